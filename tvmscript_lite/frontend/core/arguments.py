"""Binds the arguments of a call to the parameters of a macro or of a library function."""

import inspect
from collections.abc import Callable, Mapping, Sequence

from tvmscript_lite.diagnostics import error, misspelt
from tvmscript_lite.frontend.core.values import Closure, ScriptValue, as_lasting

_STARS: dict[int, str] = {
    inspect.Parameter.VAR_POSITIONAL: "*",
    inspect.Parameter.VAR_KEYWORD: "**",
}


class Signature:
    """`parameters` are pairs of stars and a name, as in `tree.Parameter`."""

    def __init__(
        self, name: str, parameters: Sequence[tuple[str, str]], defaults: Mapping[str, ScriptValue]
    ) -> None:
        self.name, self.parameters, self.defaults = name, parameters, defaults
        self._plain = [name for stars, name in parameters if name and not stars]
        self._variadic = {stars: name for stars, name in parameters if stars}
        star = next((i for i, (stars, _) in enumerate(parameters) if stars), None)
        self._positional = [name for _, name in parameters[:star] if name]

    def bind(
        self, args: Sequence[ScriptValue], keywords: Mapping[str, ScriptValue]
    ) -> dict[str, ScriptValue]:
        plain, variadic, positional = self._plain, self._variadic, self._positional
        bound = dict(zip(positional, args, strict=False))
        extra: dict[ScriptValue, ScriptValue] = {}
        for key, value in keywords.items():
            if key in bound:
                raise error(f"`{self.name}` is given the argument `{key}` twice", code="arguments")
            if key in plain:
                bound[key] = value
            elif "**" in variadic:
                extra[key] = as_lasting(value)
            else:
                raise misspelt(f"`{self.name}` has no argument `{key}`", key, plain, "arguments")
        if variadic.get("*"):
            bound[variadic["*"]] = tuple(map(as_lasting, args[len(positional) :]))
        elif len(args) > len(positional):
            raise error(f"`{self.name}` is given too many arguments", code="arguments")
        if "**" in variadic:
            bound[variadic["**"]] = extra
        for name in plain:
            if name not in bound and name not in self.defaults:
                raise error(f"`{self.name}` is missing its argument `{name}`", code="arguments")
        return {**self.defaults, **bound}


def bind_arguments(
    closure: Closure, args: Sequence[ScriptValue], keywords: Mapping[str, ScriptValue]
) -> dict[str, ScriptValue]:
    """The value of each parameter of a closure."""
    parameters = [(each.stars, each.name) for each in closure.parameters if each.stars != "/"]
    return Signature(closure.name, parameters, closure.defaults).bind(args, keywords)


def check_arguments(
    function: Callable[..., object],
    name: str,
    args: Sequence[ScriptValue],
    keywords: Mapping[str, ScriptValue],
) -> None:
    """Raise an error if a library function cannot take these arguments from a script.

    Its positional-only parameters are the reader's, so they do not count.
    """
    parameters: list[tuple[str, str]] = []
    defaults: dict[str, ScriptValue] = {}
    for each in inspect.signature(function).parameters.values():
        if each.kind is each.KEYWORD_ONLY and not any(stars for stars, _ in parameters):
            parameters.append(("*", ""))
        if each.kind is not each.POSITIONAL_ONLY:
            parameters.append((_STARS.get(each.kind, ""), each.name))
        if each.default is not each.empty:
            defaults[each.name] = each.default
    Signature(name, parameters, defaults).bind(args, keywords)

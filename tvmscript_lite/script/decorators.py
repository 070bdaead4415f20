"""The decorators, and `from_source`."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import reduce
from types import FunctionType, MethodType
from typing import Any, NoReturn

from tvmscript_lite import ir
from tvmscript_lite.api import only_script
from tvmscript_lite.diagnostics import ScriptError, error, misspelt
from tvmscript_lite.frontend.core.values import Closure, Member, ScriptValue
from tvmscript_lite.script import reading
from tvmscript_lite.script.bridge import Handle, HelperError, to_script
from tvmscript_lite.script.places import calling_frame, calling_span
from tvmscript_lite.script.reading import LiveDefinition
from tvmscript_lite.syntax import tree

_Options = dict[str, ScriptValue]


class Decorator(Handle):
    """Used bare, or called with options. A script that names it sees its path, as in a file."""

    __slots__ = ("_module", "_options")

    def __init__(self, path: str, module: str, options: _Options) -> None:
        super().__init__(Member(path))
        self._module, self._options = module, options

    def __call__(self, target: Any = None, /, **options: Any) -> Any:
        path = repr(self)
        apply, known = _DECORATORS[path]
        try:
            for name in sorted(options.keys() - known.split()):
                raise misspelt(
                    f"`@{path}` has no argument `{name}`", name, known.split(), "arguments"
                )
            given = self._options | {name: bool(value) for name, value in options.items()}
            if target is None:
                return Decorator(path, self._module, given)
            return apply(target, self._module, given)
        except ScriptError as failure:
            _raise(failure.at(calling_span()))


def _raise(failure: ScriptError) -> NoReturn:
    """Raise an error without the reader's frames, or its advice for the command line."""
    shown = [x._replace(hint="") if "-D" in x.hint else x for x in failure.diagnostics]
    cause = failure.cause if isinstance(failure, HelperError) else None
    raise ScriptError(*shown) from cause


def _definition(target: Any, kind: Any, module: str, options: _Options) -> LiveDefinition:
    if type(function := inspect.unwrap(target) if callable(target) else target) is not FunctionType:
        raise error(f"expected a function, not a `{type(target).__name__}`", code="type")
    return reading.of_function(function, kind, module, options, calling_frame())


def _function(target: Any, module: str, options: _Options) -> ir.Script | LiveDefinition:
    """A module's function is read with the module, since it may call the others."""
    definition = _definition(target, "function", module, options)
    return definition if _is_in_module(definition) else definition.read()


def _is_in_module(definition: LiveDefinition) -> bool:
    owner = next((x for x in definition.script.line.ancestors() if x.defines()), None)
    for line in owner.decorators if owner and owner.code.startswith("class") else ():
        head, *rest = map(str.strip, line.code[1:].partition("(")[0].split("."))
        with suppress(AttributeError, ScriptError):
            if reduce(getattr, rest, definition.names.find(head)) == ir_module:
                return True
    return False


def _module(target: Any, module: str, options: _Options) -> ir.Script:
    if not isinstance(target, type):
        raise error(f"expected a class, not a `{type(target).__name__}`", code="type")
    return reading.of_class(target, options, calling_frame()).read()


def _macro(target: Any, module: str, options: _Options) -> Handle:
    definition = _definition(target, "macro", module, options)
    definition.names.freeze()
    node = definition.script.syntax
    assert isinstance(node, tree.FunctionDef)
    parameters = inspect.signature(target).parameters.values()
    defaults = {x.name: to_script(x.default) for x in parameters if x.default is not x.empty}
    scope = definition.names if options.get("hygienic", True) else None
    parts = node.parameters.items, defaults, node.suite, definition.file.source, scope
    return Macro(Closure(node.name, *parts, is_macro=True))


class Macro(Handle):
    """As a member of a class, it takes the instance first."""

    __slots__ = ()

    def __get__(self, instance: object, owner: type) -> Any:
        return self if instance is None else MethodType(self, instance)


class Jit:
    """A function of `@T.jit`, which is read once its `T.constexpr` parameters have values."""

    def __init__(self, target: Any, module: str, options: _Options) -> None:
        options = {key.replace("is_stir", "s_tir"): value for key, value in options.items()}
        self._definition = _definition(target, "function", module, options)
        self._definition.names.freeze()
        self._parameters = inspect.signature(target).parameters

    def specialize(self, **values: Any) -> ir.PrimFunc:
        """The function for these constants, and without the `T.Optional` ones that are None."""
        try:
            for name in sorted(values.keys() - self._parameters.keys()):
                raise misspelt(f"there is no parameter `{name}`", name, self._parameters)
            made = self._definition.read({key: to_script(x) for key, x in values.items()})
            assert type(made) is ir.PrimFunc
            for name in sorted(values.keys() & {x.name for x in made.params}):
                raise error(f"`{name}` is not a `T.constexpr` parameter", code="arguments")
        except ScriptError as failure:
            _raise(failure.at(calling_span()))
        return made


_DECORATORS: dict[str, tuple[Callable[[Any, str, _Options], object], str]] = {
    "T.prim_func": (_function, "private s_tir persistent check_well_formed"),
    "T.jit": (Jit, "private is_stir persistent check_well_formed"),
    "R.function": (_function, "pure private check_well_formed"),
    "I.ir_module": (_module, "check_well_formed s_tir"),
    **dict.fromkeys(["T.macro", "T.inline", "R.macro"], (_macro, "hygienic")),
    **dict.fromkeys(["T.meta_class", "I.pyfunc"], (lambda target, module, options: target, "")),
}
ir_module = Decorator("I.ir_module", "ir", {})


class _ClassStatement(Handle):
    """Python runs it with the body of a class. It takes effect when the class is read."""

    __slots__ = ()

    def __call__(self, /, *args: Any, **keywords: Any) -> None:
        pass


def named(path: str, module: str) -> Handle | None:
    """What Python is to call for a name such as `T.prim_func`, if that is not the reader."""
    if path in ("I.module_attrs", "I.module_global_infos"):
        return _ClassStatement(Member(path))
    return Decorator(path, module, {}) if path in _DECORATORS else None


def from_source(
    program: str,
    extra_vars: Mapping[str, Any] | None = None,
    check_well_formed: bool = True,
    s_tir: bool = False,
) -> Any:
    """The one function or module in a text, which may use the values and helpers in `extra_vars`.

    The other arguments are TVM's, and change nothing: `tvms.verify` checks a script's form.
    """
    values = {name: to_script(value) for name, value in (extra_vars or {}).items()}
    try:
        return only_script(reading.LiveText(program, values))
    except ScriptError as failure:
        _raise(failure)

"""The NAME=VALUE sizes of `tvms analyze` and `tvms features`."""

from collections.abc import Iterable
from typing import Any

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import did_you_mean, error
from tvmscript_lite.query.functions import prim_funcs, public_models, select_model


class Sizes:
    """Each function takes those of the sizes that it has."""

    def __init__(self, values: Iterable[tuple[str, str]]) -> None:
        self._texts = dict(values)
        self._seen: dict[str, None] = {}
        self.were_tried = False

    def put_in(self, function: Any) -> Any:
        """One function with the sizes. What it calls stays as it is."""
        return function.specialize(self._values(function)) if self._texts else function

    def kernels(self, script: Any, member: str | None) -> ir.Script:
        """The kernels of a script, or those that `member` is or calls, with the sizes.

        A model passes its sizes on, so a kernel may come once for each set of sizes.
        """
        if isinstance(script, ir.IRModule) and member and not select_model(script, member):
            script = script[member]
        if not isinstance(script, ir.IRModule):
            function = self.put_in(script)
            return function if isinstance(function, ir.PrimFunc) else ir.IRModule.of({})
        called: list[str] = []
        for name in public_models(script, member) if self._texts or member else ():
            from tvmscript_lite.relax.calls import called_kernels
            from tvmscript_lite.specialization.models import specialize_model

            values = self._values(script[name])
            script = specialize_model(script, name, values, every_constant=True)
            called += called_kernels(name, script)
        own = {} if member else prim_funcs(script)
        rest = {name: self.put_in(each) for name, each in own.items() if name not in called}
        return ir.IRModule.of({name: script[name] for name in called if name in script} | rest)

    def require_used(self, path: str) -> None:
        for name in [each for each in self._texts if each not in self._seen]:
            message = f"no function in {path} has a parameter or size `{name}`"
            raise error(message, hint=did_you_mean(name, self._seen), code="usage")

    def _values(self, function: Any) -> dict[str, Any]:
        from tvmscript_lite.cli.commands.specialize import given_value

        self.were_tried = True
        if isinstance(function, ir.RelaxFunction):
            from tvmscript_lite.specialization.models import stand_in

            function = stand_in(function)
        keys = {each.name: each for each in (*ir.find(function.params, ir.Var), *function.params)}
        keys = {x.handle: x for x in function.params if type(x) is ir.Buffer and x.handle} | keys
        self._seen |= dict.fromkeys(keys)
        return {
            name: given_value(text, type(keys[name]) is ir.Buffer)
            for name, text in self._texts.items()
            if name in keys
        }

"""The NAME=VALUE sizes of `tvms analyze` and `tvms features`."""

from collections.abc import Iterable
from typing import Any

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import did_you_mean, error
from tvmscript_lite.query.functions import prim_funcs, public_models


class Sizes:
    """Each function takes those of the sizes that it has."""

    def __init__(self, values: Iterable[tuple[str, str]]) -> None:
        self._texts = dict(values)
        self._seen: dict[str, None] = {}
        self.were_tried = False

    def put_in(self, script: Any, member: str | None) -> Any:
        """A script with the sizes, or with them in `member`. A model passes its sizes on."""
        if not self._texts:
            return script
        self.were_tried = True
        if not isinstance(script, ir.IRModule):
            return script.specialize(self._values(script))
        called: set[str] = set()
        for name in public_models(script, member):
            from tvmscript_lite.relax.calls import reached

            script = script.specialize(self._values(script[name]), func=name)
            called.update(reached([name], script))
        kernels = {
            name: kernel.specialize(self._values(kernel))
            for name, kernel in prim_funcs(script).items()
            if name not in called and member in (None, name)
        }
        return script.replace(functions=tuple([kernels.get(k, x) for k, x in script.items()]))

    def require_used(self, path: str) -> None:
        for name in [each for each in self._texts if each not in self._seen]:
            message = f"no function in {path} has a parameter or size `{name}`"
            raise error(message, hint=did_you_mean(name, self._seen), code="usage")

    def _values(self, function: Any) -> dict[str, Any]:
        from tvmscript_lite.cli.commands.specialize import given_value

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

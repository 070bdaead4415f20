"""A Relax function that takes arrays and returns them."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from typing import Any

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import ScriptError, did_you_mean, error
from tvmscript_lite.faults import SanitizerError
from tvmscript_lite.ir import relax as rx
from tvmscript_lite.recursion import recursion_limit_for
from tvmscript_lite.relax import calls
from tvmscript_lite.runtime.arguments import as_array, in_order
from tvmscript_lite.runtime.relax.evaluator import CALLS, MOST_CALLS, Observer, Plan, Run
from tvmscript_lite.runtime.relax.operators import expression
from tvmscript_lite.runtime.relax.values import leaves
from tvmscript_lite.runtime.signature import Kernel


class Model:
    """Call it with a value for each parameter of the Relax function `entry`.

    `functions` has that and all that it calls, and `kernels` has the kernels among them by name.
    """

    def __init__(
        self,
        script: ir.Definition,
        name: str,
        make_kernels: Callable[[list[str]], dict[str, Kernel]],
        packed: Mapping[str, Callable[..., Any]] | None,
        constants: Sequence[Any],
    ) -> None:
        self._module = module = calls.functions_of(script)
        entry = module[name]
        assert isinstance(entry, ir.RelaxFunction)
        self.entry, self.functions = entry, calls.reached([name], module)
        self._packed, self._constants = dict(packed or {}), constants
        self._plan = Plan()
        self._is_nested = False
        for function in self.functions.values():
            if isinstance(function, ir.RelaxFunction):
                self._prepare(function)
        self.kernels = make_kernels(calls.called_kernels(name, module))
        for node, target in self._plan.globals.items():
            if isinstance(target, str):
                self._plan.globals[node] = self.kernels.get(target) or module[target]

    def __repr__(self) -> str:
        return f"<Model {self.entry.name}({', '.join([p.name for p in self.entry.params])})>"

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        if keywords:
            args = in_order(self.entry.name, self.entry.params, args, keywords)
        return self.observed(args, None)

    def observed(self, args: Sequence[Any], observer: Observer | None) -> Any:
        """The result of a run that tells `observer` of each binding."""
        run = Run(self._plan, observer)
        with recursion_limit_for(2 * MOST_CALLS) if self._is_nested else nullcontext():
            result = run.call(self.entry, args)
        if run.reports:
            raise SanitizerError(*run.reports)
        return result

    def inputs(self, args: Sequence[Any]) -> dict[str, Any]:
        """Some arguments by name, with their tuples taken apart."""
        pairs = zip(self.entry.params, args, strict=True)
        return dict(leaf for param, arg in pairs for leaf in leaves(param.name, arg))

    def outputs(self, result: Any) -> dict[str, Any]:
        """A result likewise, by the names of the variables that the function returns."""
        returned = self.entry.body.result
        if isinstance(returned, rx.Tuple):
            names = [each.name for each in returned.fields if type(each) is rx.Var]
            if len({*names}) == len(result):
                return dict(
                    leaf for pair in zip(names, result, strict=True) for leaf in leaves(*pair)
                )
        return dict(leaves(returned.name if type(returned) is rx.Var else "result", result))

    def _prepare(self, function: ir.RelaxFunction) -> None:
        """Look up all that a function needs, so that what cannot run is refused before a run."""
        span = function.span
        for node in ir.walk(function.body):
            try:
                match node:
                    case rx.Binding():
                        span = node.span or span
                    case rx.FunctionCall() | rx.Call("invoke_closure" | "invoke_pure_closure"):
                        self._is_nested = True
                    case rx.Call(op, args, attrs) if op not in CALLS:
                        self._plan.operators[node] = expression(op, len(args), attrs)
                    case rx.GlobalRef() | rx.ExternFunc() | rx.MetadataRef():
                        self._plan.globals[node] = self._looked_up(node)
                    case rx.Call(_, (rx.String(name) as target, *_)):
                        self._plan.globals[target] = self._looked_up(rx.ExternFunc(name))
            except NotImplementedError as refusal:
                raise error(str(refusal), node.span or span, code="unsupported") from None
            except ScriptError as failure:
                raise failure.at(node.span or span) from None

    def _looked_up(self, node: rx.GlobalRef | rx.ExternFunc | rx.MetadataRef) -> Any:
        """A constant, a packed function, or the name of a function of the module."""
        if isinstance(node, rx.MetadataRef):
            if node.index >= len(self._constants):
                hint = "pass `constants=[...]` in Python, or `--constants FILE.npz`"
                raise error(f"the text leaves out constant {node.index}", hint=hint, code="name")
            return as_array(self._constants[node.index], f"constants[{node.index}]")
        if type(node) is rx.ExternFunc and node.name in self._packed:
            if not callable(function := self._packed[node.name]):
                raise TypeError(f"packed[{node.name!r}] is not a function")
            return function
        name = calls.named_function(node, self._module)
        if name is None:
            hint = did_you_mean(node.name, self._packed)
            hint = hint or f'in Python, pass `packed={{"{node.name}": function}}`'
            raise error(f"the packed function `{node.name}` is not given", hint=hint, code="name")
        if name not in self._module:
            raise error(f"there is no function `{name}` to call", code="name")
        if isinstance(text := self._module[name], ir.OpaqueFunction):
            raise error(f"`{name}` could not be read", hint=text.reason, code="unsupported")
        return name

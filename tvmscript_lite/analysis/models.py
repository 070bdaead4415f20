"""What a Relax function costs, kernel by kernel, and its graph."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from tvmscript_lite import ir
from tvmscript_lite.analysis.drawing import Graph
from tvmscript_lite.analysis.formula import Count, total
from tvmscript_lite.analysis.summary import Cost, summarize
from tvmscript_lite.analysis.work import Counting
from tvmscript_lite.arith.simplify import simplify
from tvmscript_lite.diagnostics import error
from tvmscript_lite.ir import ops
from tvmscript_lite.ir import relax as rx
from tvmscript_lite.printer import expression_text
from tvmscript_lite.query.functions import chosen_name, relax_functions
from tvmscript_lite.recursion import with_recursion_limit
from tvmscript_lite.relax import calls

_FIELDS = ("flops", "bytes_read", "bytes_written")


@dataclass(frozen=True)
class ModelSummary:
    """`costs` has the sum over each kernel's `calls`, the costliest first.

    Bytes are those of a kernel's parameters. `not_counted` has the operators and the other calls
    that are in no figure, each with its number of calls.
    """

    RANKING_SIZE = 128  # Formulas are ranked by their values with this for every size.

    function: ir.RelaxFunction
    calls: dict[str, int]
    costs: dict[str, Cost]
    total: Cost
    not_counted: dict[str, int]

    @property
    def graph(self) -> Graph:
        """For `to_dot` and `to_mermaid`."""
        return _graph(self.function)

    def evaluated(self) -> "ModelSummary":
        """This summary with `RANKING_SIZE` for every size."""

        def numbers(cost: Cost) -> Cost:
            counts: dict[str, Any] = {field: _weight(getattr(cost, field)) for field in _FIELDS}
            return replace(cost, **counts)

        costs = {name: numbers(each) for name, each in self.costs.items()}
        return replace(self, costs=costs, total=numbers(self.total))


@with_recursion_limit
def summarize_model(
    script: ir.IRModule | ir.RelaxFunction,
    *,
    counting: Counting = "executed",
    func: str | None = None,
) -> ModelSummary:
    """All that `tvms analyze` shows of a Relax function. Both sides of an `if` are counted."""
    if isinstance(script, ir.IRModule):
        function = script[chosen_name(script, relax_functions(script), func, "Relax function")]
    else:
        function = script
    if not isinstance(function, ir.RelaxFunction):
        raise error(f"`{function.name}` is not a Relax function", function.span)
    tally = _Tally(calls.functions_of(script), counting)
    tally.add(function.body, {}, (function,), False)
    costs = {name: _summed(each) for name, each in tally.costs.items()}
    ranked = sorted(costs, key=lambda x: (-_weight(costs[x].flops), -_weight(costs[x].bytes_moved)))
    return ModelSummary(
        function,
        {name: len(tally.costs[name]) for name in ranked},
        {name: costs[name] for name in ranked},
        _summed([*costs.values()]),
        dict(tally.not_counted.most_common()),
    )


def _summed(costs: list[Cost]) -> Cost:
    sums: Any = [total(getattr(cost, field) for cost in costs) for field in _FIELDS]
    bounds = [field for field in _FIELDS if any(field in cost.upper_bounds for cost in costs)]
    return Cost(sums[0], sums[1], sums[2], tuple(bounds))


class _EverySize(dict[str, int]):
    def __contains__(self, name: object) -> bool:
        return True

    def __missing__(self, name: str) -> int:
        return ModelSummary.RANKING_SIZE


def _weight(count: Count) -> int:
    return count if isinstance(count, int) else count.evaluate(_EverySize())


class _Tally:
    def __init__(self, module: calls.Functions, counting: Counting) -> None:
        self._module, self._counting = module, counting
        self._local: dict[rx.Expr, ir.RelaxFunction] = {}
        self._known: dict[tuple[Any, ...], Cost] = {}
        self.costs: dict[str, list[Cost]] = {}
        self.not_counted: Counter[str] = Counter()

    def add(
        self, body: rx.Body, sizes: dict[ir.Var, ir.Expr], callers: tuple[Any, ...], may_skip: bool
    ) -> None:
        """`sizes` gives those of this body in terms of the outermost function's."""
        for binding in body.bindings:
            value = binding.value
            if isinstance(value, ir.RelaxFunction):
                self._local[binding.var] = value
            elif isinstance(value, rx.If):
                self.add(value.then, sizes, callers, True)
                self.add(value.otherwise, sizes, callers, True)
            elif (site := self._site(value)) and site.callee not in callers:
                passed = {
                    var: ops.cast(var.dtype, simplify(ir.substitute(given, sizes)))
                    for var, given in [*site.size_pairs()][::-1]
                }
                if isinstance(site.callee, ir.RelaxFunction):
                    self.add(site.callee.body, sizes | passed, (*callers, site.callee), may_skip)
                    continue
                cost = self._cost(site.callee, passed)
                bounds = _FIELDS if may_skip else cost.upper_bounds
                counts = cost.flops, cost.bytes_read, cost.bytes_written
                self.costs.setdefault(site.name, []).append(Cost(*counts, bounds))
            elif isinstance(value, rx.Call | rx.FunctionCall):
                self.not_counted[_label(value) + (" (recursive)" if site else "")] += 1

    def _site(self, call: rx.Expr) -> calls.Site | None:
        if isinstance(call, rx.FunctionCall) and call.callee in self._local:
            named = call.replace(callee=rx.GlobalRef(""))
            return calls.call_site(named, {"": self._local[call.callee]})
        return calls.call_site(call, self._module)

    def _cost(self, kernel: ir.PrimFunc, passed: dict[ir.Var, ir.Expr]) -> Cost:
        key = kernel, frozenset([(var, expression_text(each)) for var, each in passed.items()])
        if key not in self._known:
            # A scalar parameter's place is taken by its value, whose sizes are then free.
            params = tuple([each for each in kernel.params if each not in passed])
            sized = ir.substitute(kernel.replace(params=params), passed)
            self._known[key] = summarize(sized, counting=self._counting).fused
        return self._known[key]


def _label(value: ir.Node) -> str:
    """The function that a value calls, or else its operator."""
    match value:
        case rx.Call(_, (rx.GlobalRef(name) | rx.ExternFunc(name), *_)):
            return name
        case rx.FunctionCall(rx.GlobalRef(name) | rx.ExternFunc(name) | rx.Var(name)):
            return name
        case rx.Call(op):
            return f"R.{op}"
    return "if" if isinstance(value, rx.If) else "call"


def _graph(function: ir.RelaxFunction) -> Graph:
    """A node for each parameter, call and `if`. An edge is named after the variable that it is."""
    nodes = [("input", each.name) for each in function.params]
    edges: dict[tuple[int, int, str], None] = {}
    sources: dict[rx.Var, list[int]] = {each: [i] for i, each in enumerate(function.params)}
    tuples: dict[rx.Expr, rx.Tuple] = {}

    def used(value: ir.Node) -> list[tuple[int, str]]:
        if isinstance(value, rx.TupleItem) and value.value in tuples:
            value = tuples[value.value].fields[value.index]
        return [(i, var.name) for var in ir.find(value, rx.Var) for i in sources.get(var, ())]

    for binding in function.body.bindings:
        value, operands = binding.value, used(binding.value)
        if isinstance(value, rx.Tuple):
            tuples[binding.var] = value
        if isinstance(value, rx.Call | rx.FunctionCall | rx.If):
            edges |= dict.fromkeys([(i, len(nodes), name) for i, name in operands])
            sources[binding.var] = [len(nodes)]
            nodes.append(("stage", _label(value)))
        else:
            sources[binding.var] = [*dict.fromkeys([i for i, _ in operands])]
    for i, _ in used(function.body.result):
        nodes[i] = ("output", nodes[i][1]) if nodes[i][0] == "stage" else nodes[i]
    return Graph(function.name, nodes, [*edges])

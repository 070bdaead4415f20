"""Finds values of the loop variables for which a point is reached and a condition holds.

Each variable's range is halved until bounds rule a half out or one value is left. What is found
is then computed exactly, so a witness is never wrong. The search has a budget, and may miss one.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

from tvmscript_lite import ir
from tvmscript_lite.arith.bounds import Bounds, constant_bounds
from tvmscript_lite.arith.evaluate import Values, evaluate, truth_from_bounds
from tvmscript_lite.arith.variables import loop_bounds
from tvmscript_lite.check.conditions import all_of, test, within
from tvmscript_lite.check.function_info import FunctionInfo
from tvmscript_lite.ir import ops
from tvmscript_lite.query.paths import Guard, Path

_Loops = dict[ir.Var, tuple[ir.For, bool]]  # Each with whether it may stop early.

_BUDGET = 250  # Ranges tried in one direction.
_FEW = 3
DEEPEST_PATH = 300  # In steps. No rule looks for a witness beyond it.
_MOST_VARIABLES = 100
_MOST_SIZES = 6
# A size is tried at several values. A fault that any of them avoids is the caller's to avoid.
_USUAL_SIZE, _ODD_SIZE, _HUGE_SIZE = 64, 7, 3 * 5 * 7 * 2**16
_LARGE_PRIME = 1031
_SHOWN = 6


@dataclass(frozen=True)
class Witness:
    """`values` has every variable that matters; `chosen` are the sizes and loops among them."""

    values: Values
    chosen: Sequence[ir.Var]

    def __getitem__(self, expr: ir.Expr) -> int | None:
        return evaluate(expr, self.values)

    def when(self) -> str:
        """The end of a sentence: ` when i = 3, j = 0`."""
        shown = [f"{var.name} = {self.values[var]}" for var in self.chosen]
        more = ", ..." if shown[_SHOWN:] else ""
        return f" when {', '.join(shown[:_SHOWN])}{more}" if shown else ""


class _Problem(NamedTuple):
    """Whether all `conditions` can hold. Of their `variables`, the caller gives the `free` ones."""

    conditions: list[ir.Expr]
    variables: set[ir.Var]
    loops: list[ir.For]
    free: list[ir.Var]
    is_solvable: bool


def find_witness(
    info: FunctionInfo,
    path: Path,
    goal: ir.Expr,
    sizes: object = (),
    premise: ir.Expr | None = None,
    *,
    is_pair: bool = False,
) -> Witness | None:
    """Values that reach the end of a path and meet the goal.

    Nothing that the caller supplies may matter, except the variables in `sizes`, and the goal must
    then be met for every value of those that is tried. A `premise` says which sizes the author
    expects: those that fail it, or that fail a guard on sizes alone, are not tried. `is_pair` says
    that the path leads through two runs, which meet early if they meet at all.
    """
    if not path.is_certain or path.depth > DEEPEST_PATH:
        return None
    if truth_from_bounds(goal, info.bounds) is False:
        return None
    loops: _Loops = {}
    guards: list[ir.Expr] = []
    for each in [*path.outwards()][::-1]:
        match each.step:
            case ir.For(var=var) as loop:
                loops[var] = loop, each.may_stop
            case Guard() as guard:
                guards += [part for part in ops.conjuncts(guard.condition) if not _is_on_data(part)]
            case ir.Block(axes=axes):  # An axis outside its domain is a finding of its own.
                guards += [p for a in axes for p in ops.conjuncts(within(a.var, a.min, a.extent))]
    problem, others = _problem(info, goal, loops, guards)
    if not problem.is_solvable or not info.variables(sizes).issuperset(problem.free):
        return None
    found = None
    samples = _samples(problem.free)
    if premise is not None and problem.free:
        tests = info.inline((premise, *problem.conditions[1:]))
        samples = [*_odd_samples(problem.free), *samples]
        samples = [each for each in samples if all(evaluate(x, each) != 0 for x in tests)]
    for sample in samples:
        if (values := _Search(info, problem).run(sample, is_pair)) is None:
            return None
        found = found or Witness(values, [*problem.free, *[loop.var for loop in problem.loops]])
    return None if not found or _is_dead(info, loops, others) else found


def _is_dead(info: FunctionInfo, loops: _Loops, guards: list[ir.Expr]) -> bool:
    """Whether some loop is empty, or some guards that no input affects are never passed."""
    for loop, _ in loops.values():
        if loop.step is None and constant_bounds(loop.extent, info.bounds)[1] <= 0:
            return True
    while guards:
        problem, guards = _problem(info, guards[0], loops, guards[1:])
        if any(truth_from_bounds(each, info.bounds) is False for each in problem.conditions):
            return True
        if problem.is_solvable and not problem.free:
            search = _Search(info, problem)
            if search.run({}) is None and not search.met_unknown:
                return True
    return False


def _is_on_data(condition: ir.Expr) -> bool:
    """Whether it compares a float element, which some input takes either way.

    An integer element is different: it may be a length that the caller keeps in range.
    """
    if type(condition) is ir.Unary:
        condition = condition.a
    if type(condition) is not ir.Binary or not condition.a.dtype.is_float:
        return False
    return any(load.dtype.is_float for load in ir.find(condition, ir.Load))


def _problem(
    info: FunctionInfo, goal: ir.Expr, loops: _Loops, guards: list[ir.Expr]
) -> tuple[_Problem, list[ir.Expr]]:
    """A goal with all that is tied to it by some variable, and the guards that are not."""
    tied = [goal]
    relevant = info.variables(goal)
    loose = [(guard, info.variables(guard)) for guard in guards]
    size = -1
    while size < (size := len(relevant)) <= _MOST_VARIABLES:
        for var, (loop, _) in reversed([*loops.items()]):
            # An inner loop that is empty for some values of ours is a guard as well.
            used = info.variables((loop.min, loop.extent, loop.step))
            if var in relevant or not relevant.isdisjoint(used & loops.keys()):
                relevant |= {var, *used}
        touching = [not relevant.isdisjoint(used) for _, used in loose]
        for (guard, used), touches in zip(loose, touching, strict=True):
            if touches:
                relevant |= used
                tied.append(guard)
        loose = [each for each, touches in zip(loose, touching, strict=True) if not touches]
    free = [var for var in relevant if var not in loops and var not in info.values]
    varied = [loops[var] for var in loops if var in relevant]
    is_small = len(relevant) <= _MOST_VARIABLES and len(free) <= _MOST_SIZES
    problem = _Problem(
        tied,
        relevant,
        [loop for loop, _ in varied],
        sorted(free, key=lambda var: var.name),
        is_solvable=is_small and not any(may_stop for _, may_stop in varied),
    )
    return problem, [guard for guard, _ in loose]


def assume_large(sizes: Iterable[ir.Var]) -> ir.Expr:
    """The assumption that some sizes are larger than any tile."""
    return all_of([test("GE", size, ops.const(_LARGE_PRIME)) for size in sizes])


def _samples(sizes: Sequence[ir.Var]) -> list[Values]:
    if not sizes:
        return [{}]
    usual = dict.fromkeys(sizes, _USUAL_SIZE)
    alone = [usual | {size: _HUGE_SIZE} for size in sizes]
    return [usual, dict.fromkeys(sizes, _ODD_SIZE), dict.fromkeys(sizes, _HUGE_SIZE), *alone]


def _odd_samples(sizes: Sequence[ir.Var]) -> list[Values]:
    """Sizes that no tile divides, both within one tile and over several."""
    small = dict.fromkeys(sizes, _ODD_SIZE)
    alone = [small | {size: _HUGE_SIZE} for size in sizes if sizes[1:]]
    return [small, dict.fromkeys(sizes, _LARGE_PRIME), *alone]


class _State(NamedTuple):
    """The bounds of every variable, the values of those with only one, and the conditions met."""

    known: dict[ir.Var, Bounds]
    values: dict[ir.Var, int]
    met: set[ir.Expr]


class _Affected(NamedTuple):
    """The variables to compute anew after a choice, in order, and the conditions to test anew."""

    sources: list[tuple[ir.Var, ir.For | ir.Expr, set[ir.Var]]]
    conditions: list[ir.Expr]


class _Search:
    def __init__(self, info: FunctionInfo, problem: _Problem) -> None:
        self._loops = problem.loops
        self._conditions = [part for each in problem.conditions for part in ops.conjuncts(each)]
        self.met_unknown = False  # A condition or an extent that cannot be computed.
        self._all = _Affected([], self._conditions)
        by_var = {loop.var: loop for loop in problem.loops}
        pending = {var: by_var.get(var) or info.values.get(var) for var in problem.variables}
        for var in [*by_var, *problem.variables]:
            self._place(var, pending)
        self._tested = [set(_variables(each)) for each in self._conditions]
        self._budget = 0
        self._backwards = False
        self._most_values = inf  # Of one loop, that are followed into the next.

    def _place(self, var: ir.Var, pending: dict[ir.Var, ir.For | ir.Expr | None]) -> None:
        """Each variable goes after those that it is computed from."""
        if (source := pending.pop(var, None)) is not None:
            parts = (source.min, source.extent) if isinstance(source, ir.For) else source
            for each in (used := _variables(parts)):
                self._place(each, pending)
            self._all.sources.append((var, source, set(used)))

    def run(self, sizes: Values, is_pair: bool = False) -> Values | None:
        """The first witness in the order of execution. If that takes too long, the last one.

        For a pair, the second try takes the short loops first, which often have the long strides,
        and only a few values of each.
        """
        start = _State({var: (value, value) for var, value in sizes.items()}, dict(sizes), set())
        if not _propagate(start, self._all):
            return None
        tries = [(self._loops, False, inf), (self._loops, True, inf)]
        if is_pair:
            tries[1] = sorted(self._loops, key=_constant_extent), False, _FEW
        for self._loops, self._backwards, self._most_values in tries:
            self._budget = _BUDGET
            found = self._choose(0, start, [self._affected_by(loop.var) for loop in self._loops])
            if found is not None or self._budget > 0:
                return found
        return None

    def _affected_by(self, var: ir.Var) -> _Affected:
        changed, sources = {var}, []
        for each in self._all.sources:
            if not changed.isdisjoint(each[2]):
                changed.add(each[0])
                sources.append(each)
        tests = zip(self._conditions, self._tested, strict=True)
        return _Affected(sources, [each for each, used in tests if not changed.isdisjoint(used)])

    def _choose(self, position: int, state: _State, affected: list[_Affected]) -> Values | None:
        if position == len(self._loops):
            outcomes = [evaluate(each, state.values) for each in self._conditions]
            self.met_unknown |= None in outcomes
            return state.values if all(outcomes) else None
        loop = self._loops[position]
        low, extent = evaluate(loop.min, state.values), evaluate(loop.extent, state.values)
        step = 1 if loop.step is None else evaluate(loop.step, state.values)
        if low is None or extent is None or not step:
            self.met_unknown = True
            return None
        pending = [range(low, low + extent, step)]
        followed = 0
        while pending and self._budget > 0 and followed < self._most_values:
            if not (part := pending.pop()):
                continue
            self._budget -= 1
            bounds = min(part[0], part[-1]), max(part[0], part[-1])
            value = {} if part[1:] else {loop.var: part[0]}
            narrowed = _State(state.known | {loop.var: bounds}, state.values | value, {*state.met})
            if not _propagate(narrowed, affected[position]):
                continue
            if value:
                if (found := self._choose(position + 1, narrowed, affected)) is not None:
                    return found
                followed += 1
                continue
            # The very first value is often a witness, so it does not wait for the halving.
            count = (part[-1] - part[0]) // step + 1
            cut = 1 if count == -(-extent // step) else count // 2
            ordered = part[::-1] if self._backwards else part
            halves = [ordered[cut:], ordered[:cut]]
            pending += [half[::-1] for half in halves] if self._backwards else halves
        return None


def _propagate(state: _State, affected: _Affected) -> bool:
    """Bring a state up to date; False if its ranges rule a condition out."""
    known, values, met = state
    for var, source, used in affected.sources:
        if isinstance(source, ir.For):
            known[var] = low, high = loop_bounds(source, known)
            if high < low:
                return False
        elif values.keys() >= used and (value := evaluate(source, values)) is not None:
            values[var], known[var] = value, (value, value)
        else:
            known[var] = constant_bounds(source, known)
    for condition in affected.conditions:
        if condition not in met:
            if (holds := truth_from_bounds(condition, known)) is False:
                return False
            if holds:
                met.add(condition)
    return True


def _constant_extent(loop: ir.For) -> float:
    is_constant = all(type(x) is ir.IntImm for x in (loop.min, loop.extent, loop.step or loop.min))
    return (ops.int_value(loop.extent) or 0) if is_constant else inf


def _variables(root: object) -> list[ir.Var]:
    return [node for node in ir.walk_operations(root) if type(node) is ir.Var]

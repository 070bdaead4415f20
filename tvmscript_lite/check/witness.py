"""Finds values of the loop variables for which a point is reached and a condition holds.

Each variable's range is halved until bounds rule a half out or one value is left. What is found
is then computed exactly, so a witness is never wrong. The search has a budget, and may miss one.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tvmscript_lite import ir
from tvmscript_lite.arith.bounds import INDEX_TYPES, UNBOUNDED, Bounds, constant_bounds, decide
from tvmscript_lite.check.paths import Guard, Loop, Path, Survey
from tvmscript_lite.ir import ops

Values = Mapping[ir.Var, int]

_BUDGET = 250  # Ranges tried in one direction.
_DEEPEST_PATH = 300
_MOST_VARIABLES = 100
_MOST_SIZES = 6
# A size is tried at several values. A fault that any of them avoids is the caller's to avoid.
_USUAL_SIZE, _ODD_SIZE, _HUGE_SIZE = 64, 7, 3 * 5 * 7 * 2**16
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
        shown = [f"{var.name} = {self.values[var]}" for var in self.chosen if var.name]
        more = ", ..." * (len(shown) > _SHOWN)
        return f" when {', '.join(shown[:_SHOWN])}{more}" if shown else ""


class _Question(NamedTuple):
    """Can all `conditions` hold? Of their `variables`, the `free` ones come from the caller."""

    conditions: list[ir.Expr]
    variables: set[ir.Var]
    loops: list[Loop]
    free: list[ir.Var]

    @property
    def is_answerable(self) -> bool:
        is_small = len(self.variables) <= _MOST_VARIABLES and len(self.free) <= _MOST_SIZES
        return is_small and not any(loop.may_stop for loop in self.loops)


def evaluate(expr: ir.Value, values: Values) -> int | None:
    """An integer or a truth value; None if unknown. As in `constant_bounds`, no index wraps."""
    match expr:
        case ir.IntImm(value):
            return value
        case ir.Var():
            return values.get(expr)
        case ir.Binary(op, a, b):
            left, right = evaluate(a, values), evaluate(b, values)
            if op in ops.LOGICAL:
                decisive = int(op == "Or")
                return decisive if decisive in (left, right) else None if left is None else right
            if left is None or right is None or (op in ops.DIVISIONS and right == 0):
                return None
            if op in ("LShift", "RShift") and not 0 <= right < a.dtype.bits:
                return None
            return _held(int(ops.COMPUTE[op](left, right)), expr.dtype)
        case ir.Unary(op, a) if (operand := evaluate(a, values)) is not None:
            return int(not operand) if op == "Not" else expr.dtype.wrap(~operand)
        case ir.Cast(dtype, value) if dtype.is_integer:
            operand = evaluate(value, values)
            return None if operand is None else dtype.wrap(operand)
        case ir.Select(test, a, b) | ir.Call("if_then_else", (test, a, b)):
            taken = evaluate(test, values)
            return None if taken is None else evaluate(a if taken else b, values)
        case ir.Call("likely", (inner,)):
            return evaluate(inner, values)
        case ir.Let(value, var, body) if (operand := evaluate(value, values)) is not None:
            return evaluate(body, {**values, var: operand})
    return None


def _held(value: int, dtype: ir.DType) -> int | None:
    if dtype in INDEX_TYPES or dtype is ir.BOOL:
        return value if value.bit_length() <= 128 else None
    return dtype.wrap(value) if dtype.is_integer else None


def verdict(condition: ir.Value, known: Mapping[ir.Var, Bounds]) -> bool | None:
    """Whether a condition holds, if bounds settle that."""
    match condition:
        case ir.Binary("And" | "Or" as op, a, b):
            decisive = op == "Or"
            if (left := verdict(a, known)) is decisive or (right := verdict(b, known)) is decisive:
                return decisive
            return None if left is None else right
        case ir.Binary(op, a, b) if op in ops.COMPARISONS and a.dtype.is_integer:
            (low, high), (least, most) = constant_bounds(a, known), constant_bounds(b, known)
            return decide(op, (low - most, high - least))
        case ir.Unary("Not", inner):
            return None if (holds := verdict(inner, known)) is None else not holds
        case ir.Call("likely", (inner,)):
            return verdict(inner, known)
        case ir.IntImm(value):
            return bool(value)
    return None


def find_witness(
    survey: Survey, path: Path, goal: ir.Expr, sizes: object = (), also: Sequence[Loop | Guard] = ()
) -> Witness | None:
    """Values that reach the end of a path, then pass the steps in `also`, and meet the goal.

    Nothing that the caller supplies may matter, except the variables in `sizes`, and the goal must
    then be met for every value of those that is tried.
    """
    if not path.certain or path.depth > _DEEPEST_PATH or verdict(goal, survey.bounds) is False:
        return None
    steps = [*[each.step for each in path.outwards()][::-1], *also]
    loops = {step.var: step for step in steps if type(step) is Loop}
    guards = [step.condition for step in steps if type(step) is Guard]
    guards = [part for guard in guards for part in _conjuncts(guard) if not _is_on_data(part)]
    question, others = _question(survey, goal, loops, guards)
    if not question.is_answerable or not survey.variables(sizes).issuperset(question.free):
        return None
    found = None
    for sample in _samples(question.free):
        if (values := _Search(survey, question).run(sample)) is None:
            return None
        found = found or Witness(values, [*question.free, *[loop.var for loop in question.loops]])
    return None if _is_dead(survey, loops, others) else found


def _is_dead(survey: Survey, loops: Mapping[ir.Var, Loop], guards: list[ir.Expr]) -> bool:
    """Whether some loop is empty, or some guards that no input affects are never passed."""
    for loop in loops.values():
        if loop.step is None and constant_bounds(loop.extent, survey.bounds)[1] <= 0:
            return True
    while guards:
        question, guards = _question(survey, guards[0], loops, guards[1:])
        if any(verdict(each, survey.bounds) is False for each in question.conditions):
            return True
        if question.is_answerable and not question.free:
            search = _Search(survey, question)
            if search.run({}) is None and not search.met_unknown:
                return True
    return False


def _conjuncts(condition: ir.Expr) -> Iterator[ir.Expr]:
    pending = [condition]
    while pending:
        part = pending.pop()
        if type(part) is ir.Binary and part.op == "And":
            pending += [part.b, part.a]
        else:
            yield part


def _is_on_data(condition: ir.Expr) -> bool:
    """Whether it compares a float element, which some input takes either way.

    An integer element is different: it may be a length that the caller keeps in range.
    """
    if type(condition) is ir.Unary:
        condition = condition.a
    if type(condition) is not ir.Binary or not condition.a.dtype.is_float:
        return False
    return any(load.dtype.is_float for load in ir.find(condition, ir.Load))


def _question(
    survey: Survey, goal: ir.Expr, loops: Mapping[ir.Var, Loop], guards: list[ir.Expr]
) -> tuple[_Question, list[ir.Expr]]:
    """A goal with all that is tied to it by some variable, and the guards that are not."""
    tied = [goal]
    relevant = survey.variables(goal)
    loose = [(guard, survey.variables(guard)) for guard in guards]
    size = -1
    while size < (size := len(relevant)) <= _MOST_VARIABLES:
        for var, loop in reversed([*loops.items()]):
            # An inner loop that is empty for some values of ours is a guard as well.
            used = survey.variables((loop.min, loop.extent, loop.step))
            if var in relevant or not relevant.isdisjoint(used & loops.keys()):
                relevant |= {var, *used}
        touching = [not relevant.isdisjoint(used) for _, used in loose]
        for (guard, used), touches in zip(loose, touching, strict=True):
            if touches:
                relevant |= used
                tied.append(guard)
        loose = [each for each, touches in zip(loose, touching, strict=True) if not touches]
    free = [var for var in relevant if var not in loops and var not in survey.values]
    varied = [loop for var, loop in loops.items() if var in relevant]
    question = _Question(tied, relevant, varied, sorted(free, key=lambda var: var.name))
    return question, [guard for guard, _ in loose]


def _samples(sizes: Sequence[ir.Var]) -> Iterable[Values]:
    if not sizes:
        return [{}]
    usual = dict.fromkeys(sizes, _USUAL_SIZE)
    alone = [usual | {size: _HUGE_SIZE} for size in sizes]
    return [usual, dict.fromkeys(sizes, _ODD_SIZE), dict.fromkeys(sizes, _HUGE_SIZE), *alone]


class _Search:
    def __init__(self, survey: Survey, question: _Question) -> None:
        self._conditions, relevant, loops, _ = question
        self._loops = loops
        self.met_unknown = False  # A condition or an extent that cannot be computed.
        # Each variable after those that it is computed from.
        self._order: dict[ir.Var, Loop | ir.Expr] = {}
        by_var = {loop.var: loop for loop in loops}

        def place(var: ir.Var) -> None:
            source = by_var.get(var) or survey.values.get(var)
            if var in pending and source is not None:
                pending.remove(var)
                parts = (source.min, source.extent) if isinstance(source, Loop) else source
                for used in ir.find(parts, ir.Var):
                    place(used)
                self._order[var] = source

        pending = set(relevant)
        for var in [*by_var, *relevant]:
            place(var)
        self._budget = 0
        self._backwards = False

    def run(self, sizes: Values) -> Values | None:
        """The first witness in the order of execution; if that takes too long, the last."""
        for self._backwards in False, True:
            self._budget = _BUDGET
            found = self._choose(0, {var: (value, value) for var, value in sizes.items()})
            if found is not None or self._budget > 0:
                return found
        return None

    def _consequences(self, chosen: Mapping[ir.Var, Bounds]) -> dict[ir.Var, int] | None:
        """The values that the chosen ranges fix; None if those ranges rule a condition out."""
        known = dict(chosen)
        values = {var: int(low) for var, (low, high) in chosen.items() if low == high}
        for var, source in self._order.items():
            if not isinstance(source, Loop):
                if (value := evaluate(source, values)) is not None:
                    values[var] = value
                known[var] = constant_bounds(source, known) if value is None else (value, value)
            elif var not in chosen:
                low, high = constant_bounds(source.min, known)
                high += constant_bounds(source.extent, known)[1] - 1
                if source.step is None and high < low:
                    return None
                known[var] = (low, high) if source.step is None else UNBOUNDED
        for condition in self._conditions:
            if verdict(condition, known) is False:
                return None
        return values

    def _choose(self, position: int, chosen: dict[ir.Var, Bounds]) -> Values | None:
        values = self._consequences(chosen)
        if values is None:
            return None
        if position == len(self._loops):
            outcomes = [evaluate(each, values) for each in self._conditions]
            self.met_unknown |= None in outcomes
            return values if all(outcomes) else None
        loop = self._loops[position]
        low, extent = evaluate(loop.min, values), evaluate(loop.extent, values)
        step = 1 if loop.step is None else evaluate(loop.step, values)
        if low is None or extent is None or not step:
            self.met_unknown = True
            return None
        pending = [range(low, low + extent, step)]
        while pending and self._budget > 0:
            if not (part := pending.pop()):
                continue
            self._budget -= 1
            narrowed = chosen | {loop.var: (min(part[0], part[-1]), max(part[0], part[-1]))}
            if not part[1:]:
                if (found := self._choose(position + 1, narrowed)) is not None:
                    return found
            elif self._consequences(narrowed) is not None:
                # The very first value is often a witness, so it does not wait for the halving.
                count = (part[-1] - part[0]) // step + 1
                cut = 1 if count == -(-extent // step) else count // 2
                ordered = part[::-1] if self._backwards else part
                halves = [ordered[cut:], ordered[:cut]]
                pending += [half[::-1] for half in halves] if self._backwards else halves
        return None

"""Runs two models on the same inputs, and finds the binding at which they part.

Bindings are paired by their values and not by their names, so the models may be fused, renamed or
ordered differently.
"""

from collections.abc import Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import counted, error
from tvmscript_lite.faults import FAILURES, SanitizerError
from tvmscript_lite.ir import relax as rx
from tvmscript_lite.runtime.arguments import Array
from tvmscript_lite.runtime.comparison import TOLERANCES, Discrepancy, compare
from tvmscript_lite.runtime.relax.model import Model
from tvmscript_lite.runtime.relax.sample import BYTES, Sample, variations
from tvmscript_lite.runtime.relax.values import Frame, bind_arguments, leaves

Tolerances = tuple[float | None, float | None]


class Step(NamedTuple):
    """A tensor as a binding left it, and the positions of the steps that it was computed from."""

    binding: rx.Binding
    value: Array
    parents: list[int]


class Trace:
    """A run of a model. `returned` and `inputs` have the values by name, as it left them."""

    def __init__(self, model: Model, inputs: Sequence[Any]) -> None:
        self.steps: list[Step] = []
        self.ran: set[rx.Binding] = set()
        self._latest: dict[int, tuple[Any, int | None]] = {}  # By `id`, so the array is kept too.
        given = deepcopy(inputs)
        for _, each in leaves("", tuple(given)):
            self._latest[id(each)] = each, None
        result = model.observed(given, self._record)
        self.returned, self.nesting = model.outputs(result), _nesting(result)
        self.inputs = model.inputs(given)

    def _record(self, binding: rx.Binding, used: list[Any], value: Any, written: list[Any]) -> None:
        self.ran.add(binding)
        parents = self.steps_of(tuple(used))
        new = [each for _, each in leaves("", value) if id(each) not in self._latest]
        for array in {id(x): x for x in (*new, *written) if isinstance(x, np.ndarray)}.values():
            self._latest[id(array)] = array, len(self.steps)
            self.steps.append(Step(binding, array.copy(), parents))

    def steps_of(self, value: Any) -> list[int]:
        """The steps that last wrote the tensors in a value."""
        found = [self._latest.get(id(each), (None, None))[1] for _, each in leaves("", value)]
        return [each for each in found if each is not None]

    def ancestors(self, positions: list[int]) -> set[int]:
        """Some steps, and all that they were computed from."""
        found = set(positions)
        for position in range(len(self.steps))[::-1]:
            found.update(self.steps[position].parents if position in found else ())
        return found


def _nesting(value: Any) -> str:
    """The tuples of a value, as in `(_, (_, _))`."""
    return f"({', '.join(map(_nesting, value))})" if type(value) is tuple else "_"


@dataclass
class ModelComparison:
    """`unproven` and `untested` are as for kernels. `mismatches` has outputs of different kinds.

    `parting` has, for each model, the first step towards a difference that the other never
    computes. There is none if a model only returns another of the values that both compute.
    """

    differences: dict[str, Discrepancy] = field(default_factory=dict)
    inputs: str = "ordinary"  # Those that showed the differences.
    mismatches: dict[str, str] = field(default_factory=dict)
    parting: tuple[Step | None, Step | None] = (None, None)
    unproven: dict[str, str] = field(default_factory=dict)
    untested: dict[str, str] = field(default_factory=dict)


def compare_models(
    ours: Model, theirs: Model, sample: Sample, limits: Tolerances
) -> ModelComparison:
    """`limits` are the relative and the absolute tolerance."""
    _require_same_inputs(theirs.entry, sample.inputs)
    ran: set[rx.Binding] = set()
    result, tried = _trial(ours, theirs, sample.inputs, limits, ran), []
    for name, inputs in variations(sample):
        if result.differences or result.mismatches:
            break
        # Such inputs may well be invalid, as indices for one.
        with suppress(*FAILURES, SanitizerError):
            other = _trial(ours, theirs, inputs, limits, ran)
            if other.differences or other.mismatches or (result.unproven and not other.unproven):
                result, other.inputs = other, name
            tried.append(name)
    _note_gaps((ours, theirs), ran, sample, tried, result.untested)
    return result


def _trial(
    ours: Model, theirs: Model, inputs: list[Any], limits: Tolerances, ran: set[rx.Binding]
) -> ModelComparison:
    a, b = Trace(ours, inputs), Trace(theirs, inputs)
    ran.update(a.ran, b.ran)
    result = ModelComparison()
    if len(a.returned) != len(b.returned):
        returns = f"has {counted(len(a.returned), 'value')} here, and {len(b.returned)} there"
        result.mismatches["the result"] = returns
    elif a.nesting != b.nesting:
        result.mismatches["the result"] = f"is {a.nesting} here, and {b.nesting} there"
    if result.mismatches:
        return result
    pairs = {
        name: (x, y) for (name, x), y in zip(a.returned.items(), b.returned.values(), strict=True)
    }
    for (name, x), y, before in zip(
        a.inputs.items(), b.inputs.values(), ours.inputs(inputs).values(), strict=True
    ):
        if isinstance(x, np.ndarray) and not x.tobytes() == y.tobytes() == before.tobytes():
            pairs[f"{name} (changed in place)"] = x, y
    for name, (x, y) in pairs.items():
        _compare_output(name, np.asarray(x), np.asarray(y), limits, result)
    if wrong := [pairs[name] for name in (*result.differences, *result.mismatches)]:
        here, there = zip(*wrong, strict=True)
        result.parting = _parting(a, b, here, limits), _parting(b, a, there, limits)
    elif len(result.untested) == len(pairs) and all(map(_shows_nothing, result.untested.values())):
        result.unproven, result.untested = result.untested or {"the model": "returns nothing"}, {}
    return result


def _require_same_inputs(function: ir.RelaxFunction, inputs: list[Any]) -> None:
    try:
        bind_arguments(function, inputs, Frame())
    except (TypeError, ValueError) as failure:
        raise error(f"the models take different inputs: {failure}", function.span) from None


def _compare_output(
    name: str, x: Array, y: Array, limits: Tolerances, result: ModelComparison
) -> None:
    if x.dtype.kind in "OU" or y.dtype.kind in "OU":
        result.untested[name] = "is no tensor, and was not compared"
    elif (x.dtype, x.shape) != (y.dtype, y.shape):
        here, there = f"{x.dtype}{list(x.shape)}", f"{y.dtype}{list(y.shape)}"
        result.mismatches[name] = f"is {here} here, and {there} there"
    elif found := _discrepancy(x, y, limits):
        result.differences[name] = found
    elif not x.size:
        result.untested[name] = "is empty"
    elif (lost := int((~np.isfinite(x.astype(np.float64))).sum())) == x.size:
        result.unproven[name] = "is NaN or infinite"
    elif lost:
        result.untested[name] = f"has, of {x.size} elements, {lost} NaN or infinite"
    elif x.size > 1 and _is_uniform(x):
        result.untested[name] = "is one value throughout"


def _shows_nothing(gap: str) -> bool:
    return gap.startswith("is ")


def _is_uniform(x: Array) -> bool:
    return not x.size or bool((x == x.flat[0]).all())


def _discrepancy(x: Array, y: Array, limits: Tolerances) -> Discrepancy | None:
    """Sums grow from layer to layer, and the absolute tolerance grows with their typical size.

    A mask of -1e9 must not count as typical: so the small elements that differ at all decide.
    """
    rtol, atol = limits
    if atol is None and y.dtype.kind not in "biu":
        sizes = np.abs(y[x != y].astype(np.float64))
        if (sizes := sizes[np.isfinite(sizes) & (sizes > 0)]).size:
            lowest_tenth, median = np.quantile(sizes, [0.1, 0.5], method="lower")
            if (typical := min(median, 10 * lowest_tenth)) > 1:
                atol = TOLERANCES[y.itemsize] * float(typical)
    return compare(x, y, rtol, atol)


def _parting(ours: Trace, theirs: Trace, wrong: tuple[Any, ...], limits: Tolerances) -> Step | None:
    """Leave out what the other model computes too, and what led to that: it may have been fused."""
    known: dict[tuple[Any, ...], list[Array]] = {}
    for step in theirs.steps:
        known.setdefault((step.value.dtype, step.value.shape), []).append(step.value)

    def is_shared(x: Array) -> bool:
        others = known.get((x.dtype, x.shape), ())
        return any(not _discrepancy(x, y, limits) for y in others)

    suspects = ours.ancestors(ours.steps_of(wrong))
    for position in sorted(suspects, reverse=True):
        if position in suspects and is_shared(value := ours.steps[position].value):
            # One value throughout may have come from anything, so it clears only itself.
            suspects -= {position} if _is_uniform(value) else ours.ancestors([position])
    return ours.steps[min(suspects)] if suspects else None


def _note_gaps(
    models: tuple[Model, Model],
    ran: set[rx.Binding],
    sample: Sample,
    tried: list[str],
    untested: dict[str, str],
) -> None:
    functions = [
        x for each in models for x in each.functions.values() if type(x) is ir.RelaxFunction
    ]
    if skipped := {*ir.find(tuple(functions), rx.Binding)} - ran:
        untested[counted(len(skipped), "binding")] = "did not run with these inputs"
    kinds = {each.dtype.kind for each in sample.random.values()}
    if kinds - {*"biu"}:
        untested["random floats"] = "lay in [-1, 1)"
    if kinds & {*"iu"}:
        untested["random integers"] = "had 8 bits" if BYTES in tried else "lay in [0, 8)"
    if sample.sizes:
        untested["the sizes"] = "were " + " ".join([f"{k}={v}" for k, v in sample.sizes.items()])

"""Runs two kernels on the same arguments, and says what that shows and what it does not."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from tvmscript_lite import ir
from tvmscript_lite.faults import FAILURES
from tvmscript_lite.query.control_data import control_parameters
from tvmscript_lite.runtime.arguments import Array
from tvmscript_lite.runtime.sample import duplicate
from tvmscript_lite.runtime.signature import Kernel

RETURNED = "the returned value"
_SHOWN = 5
TOLERANCES = {8: 1e-10, 4: 1e-4, 2: 2e-2, 1: 0.25}  # By the bytes of a float.
_WIDE_TOLERANCE = 1e-6  # A call of libm's float functions stays in float32.

Pair = tuple[Kernel, Kernel]


class Discrepancy(NamedTuple):
    """How two arrays differ. `first` holds an index and the two values, for the first few."""

    of: int
    elements: int
    largest: float
    first: list[tuple[tuple[int, ...], Any, Any]]


@dataclass
class Comparison:
    """`unproven` has the outputs that showed nothing, and `untested` parts of others, with why.

    `rounding` says, for each float output that differs, whether the two agree in float64.
    """

    differences: dict[str, Discrepancy] = field(default_factory=dict)
    inputs: str = "ordinary"  # Those that showed the differences.
    rounding: dict[str, bool | None] = field(default_factory=dict)
    unproven: dict[str, str] = field(default_factory=dict)
    untested: dict[str, str] = field(default_factory=dict)


def compare_kernels(
    kernels: Pair,
    arguments: list[Any],
    random: Collection[int],
    seed: int,
    tolerances: tuple[float | None, float | None],
    widened: Callable[[], Pair | None],
) -> Comparison:
    """`random` holds the positions of the arguments that were made up, and so may be changed.

    `tolerances` are the relative and the absolute one. `widened` gives the kernels in float64.
    """
    result, evidence = Comparison(), dict[str, list[tuple[int, int, int]]]()
    varied: set[str] = set()
    for inputs, start in _trials(kernels, arguments, random, seed, result.untested):
        try:
            outputs = _outputs(kernels, start)
        except FAILURES as failure:
            if inputs == "ordinary":
                raise
            result.unproven["integers of the whole range"] = f"make a run fail: {failure}"
            break
        for name, (before, a, b) in outputs.items():
            evidence.setdefault(name, []).append(_evidence(before, a, b))
            varied |= {name} if a.size < 2 or (a != a.flat[0]).any() else set()
            if found := compare(a, b, *tolerances, may_be_large=inputs != "ordinary"):
                result.differences[name], result.inputs = found, inputs
        if floats := [name for name in result.differences if _is_float(outputs[name][1])]:
            result.rounding = _agree_when_widened(widened(), start, floats, outputs)
        if result.differences:
            return result
    for name, counts in evidence.items():
        good, unwritten, not_finite = max(counts)
        parts = {"never changed": unwritten, "NaN or infinite": not_finite}
        if not good:
            result.unproven[name] = "is " + (" or ".join([x for x in parts if parts[x]]) or "empty")
        elif any(parts.values()):
            listed = " and ".join([f"{count} {what}" for what, count in parts.items() if count])
            result.untested[name] = f"has, of {sum(max(counts))} elements, {listed}"
    # One value throughout is what a loop that the inputs left empty gives, whatever is in it.
    has_inputs = any(kernels[0].signature.params[i] not in kernels[0].only_written for i in random)
    for name in [x for x in evidence if has_inputs and x not in (*varied, *result.unproven)]:
        (result.untested if varied else result.unproven)[name] = "has one value throughout"
    if not evidence:
        result.unproven["neither kernel"] = "writes or returns anything"
    return result


def _trials(
    kernels: Pair,
    arguments: list[Any],
    random: Collection[int],
    seed: int,
    untested: dict[str, str],
) -> Iterator[tuple[str, list[Any]]]:
    """The arguments with noise in the outputs, and then with integers of the whole range too."""
    generator, params = np.random.default_rng([seed, len(arguments)]), kernels[0].signature.params
    start = [duplicate(each) for each in arguments]
    control = set().union(*[control_parameters(each.entry) for each in kernels])
    for i in random:
        if params[i] in kernels[0].only_written:  # A store of zero must not look like no store.
            start[i][...] = generator.uniform(1, 2 if _is_float(start[i]) else 8, start[i].shape)
    if any(_is_float(start[i]) and params[i] not in kernels[0].only_written for i in random):
        untested["random floats"] = "lay in [-1, 1)"
    yield "ordinary", start
    outputs = {i for i in random if all(x.signature.params[i] in x.only_written for x in kernels)}
    integers = [i for i in random if start[i].dtype.kind in "iu" and i not in outputs]
    untested.update(
        {
            params[i].name: "feeds indices or bounds, so it lay in [0, 8)"
            for i in integers
            if i in control
        }
    )
    if data := [i for i in integers if i not in control]:
        for i in data:
            limits, array = np.iinfo(start[i].dtype), start[i]
            array[...] = generator.integers(limits.min, limits.max, array.shape, array.dtype, True)
            if any(_divides(each.entry) for each in kernels):
                array[array == 0] = 1
        yield "integers of the whole range", start


def _divides(func: ir.PrimFunc) -> bool:
    divisions = [x for x in ir.find(func.body, ir.Binary) if x.op in ir.ops.DIVISIONS]
    return any(any(ir.find(each.b, ir.Load)) for each in divisions)


def _outputs(kernels: Pair, start: list[Any]) -> dict[str, tuple[Array | None, Array, Array]]:
    """What either kernel writes or returns: before the runs, and after each."""
    ours, theirs = ([duplicate(each) for each in start] for _ in kernels)
    returned = kernels[0](*ours), kernels[1](*theirs)
    outputs: dict[str, tuple[Array | None, Array, Array]] = {
        param.name: (start[i], ours[i], theirs[i])
        for i, param in enumerate(kernels[0].signature.params)
        if any(each.signature.params[i] in each.written for each in kernels)
    }
    if returned.count(None) == 1:
        raise TypeError("only one of the two kernels returns a value")
    if None not in returned:
        outputs[RETURNED] = None, np.array(returned[0]), np.array(returned[1])
    return outputs


def _evidence(before: Array | None, a: Array, b: Array) -> tuple[int, int, int]:
    """How many elements show something, how many stayed as they were, and how many overflowed."""
    is_finite = np.isfinite(a.astype(np.float64))
    is_same = np.zeros(a.shape, bool) if before is None else (a == before) & (b == before)
    if a.dtype == bool or (a.dtype.kind in "iu" and 0 < is_same.sum() <= a.size // 4):
        is_same &= is_same.all()  # With so few values, some stay the same by chance.
    return int((is_finite & ~is_same).sum()), int(is_same.sum()), int((~is_finite & ~is_same).sum())


def _agree_when_widened(
    kernels: Pair | None,
    start: list[Any],
    names: list[str],
    narrow: dict[str, tuple[Any, Array, Array]],
) -> dict[str, bool | None]:
    wide = [
        x.astype(np.float64) if isinstance(x, np.ndarray) and _is_float(x) else x for x in start
    ]
    try:
        outputs = _outputs(kernels, wide) if kernels else {}
    except FAILURES:
        outputs = {}
    return {
        name: _are_close(*outputs[name][1:])
        if name in outputs and (name == RETURNED or narrow[name][1].itemsize < 8)
        else None
        for name in names
    }


def _are_close(a: Array, b: Array) -> bool:
    scale = float(np.abs(b[np.isfinite(b)]).max(initial=0))
    return not compare(a, b, _WIDE_TOLERANCE, _WIDE_TOLERANCE * scale)


def _is_float(array: Array) -> bool:
    return array.dtype.kind not in "biu"


def compare(
    a: Array, b: Array, rtol: float | None, atol: float | None, may_be_large: bool = False
) -> Discrepancy | None:
    """Integers must be equal. For floats, a tolerance that is not given follows from the type.

    The absolute one shrinks with small results, which would all lie within it. It grows with large
    ones only if the inputs `may_be_large`.
    """
    is_exact = not _is_float(a) and not _is_float(b)
    default = 0.0 if is_exact else TOLERANCES[a.itemsize]
    x, y = a.astype(np.float64), b.astype(np.float64)
    with np.errstate(invalid="ignore", over="ignore"):
        if is_exact and rtol is None and atol is None:
            wrong = a != b
        else:
            scale = float(np.abs(y[np.isfinite(y)]).max(initial=0))
            rtol = default if rtol is None else rtol
            if atol is None:
                atol = default * (scale if may_be_large else min(scale, 1))
            wrong = ~np.isclose(x, y, rtol, atol, equal_nan=True)
        if not wrong.any():
            return None
        x, y = (a.astype(object), b.astype(object)) if is_exact else (x, y)
        largest = float(np.abs(x[wrong] - y[wrong]).max())
    places = [tuple(map(int, index)) for index in np.argwhere(wrong)[:_SHOWN]]
    first = [(i, a[i].item(), b[i].item()) for i in places]
    return Discrepancy(a.size, int(wrong.sum()), largest, first)

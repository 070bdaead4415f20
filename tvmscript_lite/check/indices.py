"""Indices and bindings that leave their range."""

from collections.abc import Iterator
from itertools import islice
from math import inf

from tvmscript_lite import ir
from tvmscript_lite.arith.bounds import constant_bounds
from tvmscript_lite.check.paths import Access, Survey, negated, within
from tvmscript_lite.check.witness import find_witness
from tvmscript_lite.diagnostics import Diagnostic
from tvmscript_lite.ir import ops

_ZERO = ir.IntImm(0, ir.INT32)
_INT32_MIN, _INT32_MAX = ir.INT32.limits
_INT32_RANGE = ir.IntImm(_INT32_MIN, ir.INT64), ir.IntImm(2**32, ir.INT64)
_MOST_SUMS = 16  # In one access.


def end_lanes(index: ir.Expr) -> list[ir.Expr]:
    """A scalar index itself; of a vector, its first and last lanes if those are known."""
    match index:
        case ir.Ramp(base, stride, dtype) if not dtype.scalable:
            reach = ir.Binary("Mul", stride, ir.IntImm(dtype.lanes - 1, ir.INT32), base.dtype)
            return [base, ir.Binary("Add", base, reach, base.dtype)]
        case ir.Broadcast(value):
            return [value]
    return [index] if index.dtype.is_integer and not index.dtype.is_vector else []


def bad_indices(survey: Survey) -> Iterator[Diagnostic]:
    for access in survey.accesses:
        if finding := _overflow(survey, access) or _out_of_bounds(survey, access):
            yield finding


def _out_of_bounds(survey: Survey, access: Access) -> Diagnostic | None:
    buffer, indices = access.node.buffer, access.node.indices
    for dimension, (index, size) in enumerate(zip(indices, buffer.shape, strict=True)):
        # A vector that is longer than a row is meant to run on into the next.
        spans_rows = len(indices) > 1 and index.dtype.lanes > (ops.int_value(size) or inf)
        for lane in end_lanes(index)[: 1 if spans_rows else 2]:
            outside = negated(within(lane, _ZERO, size))
            if witness := find_witness(survey, access.path, outside, size):
                where = f" in dimension {dimension}" * (len(indices) > 1)
                verb = "written" if access.is_write else "read"
                message = (
                    f"`{buffer.name}` is {verb} at index {witness[lane]}{where}{witness.when()}, "
                    f"but its size is {witness[size]}"
                )
                hint = "shorten the loop, or guard the access with `if` or `T.if_then_else`"
                hint = hint if witness.chosen else "indices run from 0 to one less than the size"
                return Diagnostic(message, access.span, hint, "out-of-bounds")
    return None


def _overflow(survey: Survey, access: Access) -> Diagnostic | None:
    buffer, indices = access.node.buffer, access.node.indices
    suspects = [("this index", each) for each in islice(_int32_sums(survey, indices), _MOST_SUMS)]
    if (offset := _int32_offset(buffer, indices)) is not None:
        suspects.append((f"the offset into `{buffer.name}`", offset))
    for what, value in suspects:
        low, high = constant_bounds(value, survey.bounds)
        if not (-inf < low < _INT32_MIN or _INT32_MAX < high < inf):
            continue
        if witness := find_witness(survey, access.path, negated(within(value, *_INT32_RANGE))):
            message = f"{what} overflows int32: it reaches {witness[value]}{witness.when()}"
            hint = "write the extents and the shape with `T.int64(...)`"
            return Diagnostic(message, access.span, hint, "index-overflow")
    return None


def _int32_sums(survey: Survey, indices: tuple[ir.Expr, ...]) -> Iterator[ir.Expr]:
    """The outermost int32 sums and products within some indices, and within their variables."""
    pending: list[tuple[ir.Expr, bool]] = [(index, False) for index in indices]
    seen: set[ir.Var] = set()
    while pending and len(seen) < _MOST_SUMS * 4:
        match pending.pop():
            case ir.Var() as var, in_sum if var in survey.values and var not in seen:
                seen.add(var)
                pending.append((survey.values[var], in_sum))
            case ir.Binary(op, a, b) as node, in_sum:
                is_sum = op in ("Add", "Sub", "Mul") and node.dtype is ir.INT32
                if is_sum and not in_sum:
                    yield node
                pending += [(a, is_sum), (b, is_sum)]
            case (ir.Cast(value=inner) | ir.Ramp(base=inner), _):
                pending.append((inner, False))


def _int32_offset(buffer: ir.Buffer, indices: tuple[ir.Expr, ...]) -> ir.Expr | None:
    """The offset that lowering computes, if it does so in int32 for a buffer too large for that."""
    count = 1
    for size in buffer.shape:
        count *= ops.int_value(size) or 0
    is_narrow = all(each.dtype is ir.INT32 for each in (*buffer.shape, *indices))
    if count <= _INT32_MAX or len(indices) < 2 or buffer.strides or not is_narrow:
        return None
    offset = indices[0]  # Not `ops.flat_offset`, which would wrap constants.
    for index, size in zip(indices[1:], buffer.shape[1:], strict=True):
        offset = ir.Binary("Add", ir.Binary("Mul", offset, size, ir.INT32), index, ir.INT32)
    return offset


def bad_bindings(survey: Survey) -> Iterator[Diagnostic]:
    for block, path in survey.blocks:
        for axis in block.axes:
            outside = negated(within(axis.value, axis.min, axis.extent))
            if witness := find_witness(survey, path, outside, (axis.min, axis.extent)):
                low, extent = witness[axis.min] or 0, witness[axis.extent] or 0
                message = (
                    f"`{axis.var.name}` is bound to {witness[axis.value]}{witness.when()}, "
                    f"outside its domain of {low} to {low + extent - 1}"
                )
                hint = "correct the axis's extent, or skip those iterations with `T.where`"
                yield Diagnostic(message, axis.span or block.span, hint, "axis-domain")

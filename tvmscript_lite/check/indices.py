"""Indices and bindings that leave their range."""

from collections.abc import Iterator
from itertools import islice
from math import inf

from tvmscript_lite import ir
from tvmscript_lite.arith.bounds import constant_bounds
from tvmscript_lite.check.conditions import end_lanes, negated, test, within
from tvmscript_lite.check.function_info import FunctionInfo, span_of
from tvmscript_lite.check.tails import TAIL_HINT, Tails
from tvmscript_lite.check.witness import find_witness
from tvmscript_lite.diagnostics import Diagnostic
from tvmscript_lite.ir import ops
from tvmscript_lite.query.accesses import Access

_ZERO = ir.IntImm(0, ir.INT32)
_INT32_MIN, _INT32_MAX = ir.INT32.limits
_INT32_RANGE = ir.IntImm(_INT32_MIN, ir.INT64), ir.IntImm(2**32, ir.INT64)
_MOST_SUMS = 16  # In one access.


def bad_indices(info: FunctionInfo) -> Iterator[Diagnostic]:
    tails = Tails(info)
    for access in info.accesses:
        finding = _overflow(info, access) or _out_of_bounds(info, access, tails)
        if not finding and access.buffer in info.matches:
            finding = _out_of_bounds(info, info.at_source(access), tails)
        if finding:
            yield finding


def out_of_bounds(info: FunctionInfo) -> Iterator[Diagnostic]:
    """Without the search for overflows, which `bad_indices` reports first."""
    tails = Tails(info)
    yield from filter(None, (_out_of_bounds(info, access, tails) for access in info.accesses))


def _out_of_bounds(info: FunctionInfo, access: Access, tails: Tails) -> Diagnostic | None:
    buffer, indices = access.buffer, access.indices
    for dimension, lanes in enumerate(end_lanes(buffer, indices)):
        size = buffer.shape[dimension]
        for lane in lanes:
            low, high = constant_bounds(lane, info.bounds)
            if low >= 0 and high < constant_bounds(size, info.bounds)[0]:
                continue
            outside = negated(within(lane, _ZERO, size))
            always = find_witness(info, access.path, outside, size)
            if not always and high < 0:
                # The size does not matter, so nor do the guards that mention it.
                always = find_witness(info, access.path, test("LT", lane, _ZERO))
            if witness := always or tails.witness(access.path, outside, size):
                where = f" in dimension {dimension}" if indices[1:] else ""
                verb = "written" if access.is_write else "read"
                message = (
                    f"`{buffer.name}` is {verb} at index {witness[lane]}{where}{witness.when()}"
                )
                if (limit := witness[size]) is not None:
                    message += f", but its size is {limit}"
                if not always:
                    return Diagnostic(message, span_of(access), TAIL_HINT, "missing-tail-guard")
                hint = "shorten the loop, or guard the access with `if` or `T.if_then_else`"
                hint = hint if witness.chosen else "indices run from 0 to one less than the size"
                return Diagnostic(message, span_of(access), hint, "out-of-bounds")
    return None


def _overflow(info: FunctionInfo, access: Access) -> Diagnostic | None:
    buffer, indices = access.buffer, access.indices
    suspects = [("this index", each) for each in islice(_int32_sums(info, indices), _MOST_SUMS)]
    if (offset := _int32_offset(buffer, indices)) is not None:
        suspects.append((f"the offset into `{buffer.name}`", offset))
    for what, value in suspects:
        low, high = constant_bounds(value, info.bounds)
        if not (-inf < low < _INT32_MIN or _INT32_MAX < high < inf):
            continue
        if witness := find_witness(info, access.path, negated(within(value, *_INT32_RANGE))):
            message = f"{what} overflows int32: it reaches {witness[value]}{witness.when()}"
            hint = "write the extents and the shape with `T.int64(...)`"
            return Diagnostic(message, span_of(access), hint, "index-overflow")
    return None


def _int32_sums(info: FunctionInfo, indices: tuple[ir.Expr, ...]) -> Iterator[ir.Expr]:
    """The outermost int32 sums and products within some indices, and within their variables."""
    pending: list[tuple[ir.Expr, bool]] = [(index, False) for index in indices]
    seen: set[ir.Var] = set()
    while pending and len(seen) < _MOST_SUMS * 4:
        node, in_sum = pending.pop()
        if type(node) is ir.Var and node in info.values and node not in seen:
            seen.add(node)
            pending.append((info.values[node], in_sum))
        elif type(node) is ir.Binary:
            is_sum = node.op in ("Add", "Sub", "Mul") and node.dtype is ir.INT32
            if is_sum and not in_sum:
                yield node
            pending += [(node.a, is_sum), (node.b, is_sum)]
        elif type(node) is ir.Cast:
            pending.append((node.value, False))
        elif type(node) is ir.Ramp:
            pending.append((node.base, False))


def _int32_offset(buffer: ir.Buffer, indices: tuple[ir.Expr, ...]) -> ir.Expr | None:
    """The offset that lowering computes, if it does so in int32 for a buffer too large for that."""
    count = 1
    for size in buffer.shape:
        count *= ops.int_value(size) or 0
    is_narrow = all(each.dtype is ir.INT32 for each in (*buffer.shape, *indices))
    if count <= _INT32_MAX or len(indices) < 2 or buffer.strides or not is_narrow:
        return None
    return ops.flat_offset(buffer, [ops.cast(ir.INT64, index) for index in indices])


def bad_bindings(info: FunctionInfo) -> Iterator[Diagnostic]:
    tails = Tails(info)
    for block, inside in info.blocks:
        path = inside.outer or inside
        for axis in block.axes:
            outside = negated(within(axis.value, axis.min, axis.extent))
            always = find_witness(info, path, outside, domain := (axis.min, axis.extent))
            if witness := always or tails.witness(path, outside, domain):
                low, extent = witness[axis.min] or 0, witness[axis.extent] or 0
                message = (
                    f"`{axis.var.name}` is bound to {witness[axis.value]}{witness.when()}, "
                    f"outside its domain of {low} to {low + extent - 1}"
                )
                hint = "correct the axis's extent, or skip those iterations with `T.where`"
                hint, code = (hint, "axis-domain") if always else (TAIL_HINT, "missing-tail-guard")
                yield Diagnostic(message, axis.span or block.span, hint, code)

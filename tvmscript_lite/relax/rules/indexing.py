"""The type rules of operators that pick elements, or put them in place."""

from tvmscript_lite import ir
from tvmscript_lite.ir import ops
from tvmscript_lite.ir import relax as rx
from tvmscript_lite.relax import sizes, types
from tvmscript_lite.relax.rules.operands import (
    RULES,
    Operands,
    UnknownError,
    constant,
    known,
    like,
    replaced,
    rule,
    shape_of,
    shapes_of,
)

RULES["dynamic_slice"] = lambda call: like(call.tensor(), None, call.tensor().ndim)


@rule("take")
def _take(call: Operands) -> rx.Type:
    data, found = call.tensor(), call.type(1)
    indices = types.tensor((), found.dtype) if isinstance(found, rx.PrimType) else call.tensor(1)
    call.require_indices(indices)
    if call["axis"] is None:
        call.require_ndim(data, 1, "an `axis`, or a tensor")
    if -1 in (data.ndim, indices.ndim):
        return like(data, None)
    axis = call.axis(call["axis"] or 0, data.ndim)
    shapes = shapes_of([data, indices])
    return like(
        data,
        replaced(shapes[0], axis, *shapes[1]) if shapes else None,
        data.ndim + indices.ndim - 1,
    )


@rule("strided_slice")
def _strided_slice(call: Operands) -> rx.Type:
    data = call.tensor()
    axes, begins, ends = [_scalars(call.arg(index)) for index in (1, 2, 3)]
    steps = _scalars(call.arg(4)) if call.found[4:] else [sizes.ONE] * len(axes)
    if not len(axes) == len(begins) == len(ends) == len(steps):
        call.fail("needs one `begin`, `end` and stride for each of its `axes`")
    if (shape := shape_of(data)) is None:
        return data
    result = list(shape)
    chosen = call.axes([known(ops.int_value(each)) for each in axes], data.ndim)
    for axis, begin, end, step in zip(chosen, begins, ends, steps, strict=True):
        stride = known(ops.int_value(step))
        if not stride:
            call.fail("cannot take steps of 0")
        if not call["assume_inbound"]:
            begin, end = _clamped(begin, shape[axis], stride), _clamped(end, shape[axis], stride)
            if stride < 0:
                begin, end, step = end, begin, types.size(-stride)
        result[axis] = sizes.simplified(sizes.ceildiv(ops.sub(end, begin), step))
    return like(data, result)


def _scalars(value: rx.Expr) -> list[ir.Expr]:
    if not isinstance(value, rx.Tuple):
        raise UnknownError
    return [types.size(known(types.scalar_of(each))) for each in value.fields]


def _clamped(index: ir.Expr, extent: ir.Expr, stride: int) -> ir.Expr:
    """A bound of a slice, counted from the front and moved into the axis."""
    from_front = ops.add(index, extent) if (ops.int_value(index) or 0) < 0 else index
    if ops.int_value(index) is None:
        is_negative = ops.binary("LT", index, types.size(0))
        from_front = ops.select(is_negative, ops.add(index, extent), index)
    low, high = (0, extent) if stride > 0 else (-1, ops.sub(extent, 1))
    return ops.binary("Min", ops.binary("Max", from_front, types.size(low)), high)


@rule("gather_elements")
def _gather_elements(call: Operands) -> rx.Type:
    data, indices = call.tensors(2)
    call.require_indices(indices)
    if -1 in (data.ndim, indices.ndim):
        return like(data, None)
    call.axis(call["axis"], data.ndim)
    call.require_ndim(indices, data.ndim, "indices")
    return data.replace(shape=indices.shape)


@rule("gather_nd")
def _gather_nd(call: Operands) -> rx.Type:
    data, indices = call.tensors(2)
    call.require_indices(indices)
    shape, places = shape_of(data), shape_of(indices)
    if data.ndim < 0 or not places or (depth := constant(places[-1])) is None:
        return like(data, None)
    used = call["batch_dims"] + depth
    if used > data.ndim:
        call.misfit(f"cannot index {used} axes")
    result = None if shape is None else [*places[:-1], *shape[used:]]
    return like(data, result, indices.ndim - 1 + data.ndim - used)


@rule("index_tensor")
def _index_tensor(call: Operands) -> rx.Type:
    data, indices = call.tensor(), call.fields(1)
    for each in indices:
        call.require_indices(each)
    if 0 <= data.ndim < len(indices):
        call.misfit(f"cannot index {len(indices)} axes")
    shapes = shapes_of(indices)
    if not shapes or data.ndim < 0 or (picked := call.broadcast(*shapes)) is None:
        return like(data, None)
    shape = shape_of(data)
    result = None if shape is None else [*picked, *shape[len(indices) :]]
    return like(data, result, len(picked) + data.ndim - len(indices))


@rule("scatter")
def _scatter(call: Operands) -> rx.Type:
    data = call.tensor()
    updates = call.tensor(1 if call.call.op == "slice_scatter" else 2)
    call.common(data, updates)
    return like(data, shape_of(data), data.ndim)

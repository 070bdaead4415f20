"""The type rules of operators that rearrange, join and split tensors."""

from functools import reduce
from itertools import pairwise

from tvmscript_lite import ir
from tvmscript_lite.ir import ops
from tvmscript_lite.ir import relax as rx
from tvmscript_lite.relax import sizes, types
from tvmscript_lite.relax.rules.operands import (
    RULES,
    Operands,
    UnknownError,
    are_equal,
    constant,
    known,
    like,
    replaced,
    rule,
    shape_of,
    shapes_of,
)

# More parts than this make a type that is too large to be of use.
_MOST_PARTS = 4096

RULES["size"] = lambda _: types.tensor((), ir.INT64)


@rule("shape_of")
def _shape_of(call: Operands) -> rx.Type:
    data = call.tensor()
    return rx.ShapeType(None if isinstance(data.shape, rx.Var) else data.shape, data.ndim)


@rule("shape_to_tensor")
def _shape_to_tensor(call: Operands) -> rx.Type:
    ndim = call.shape(0).ndim
    return types.tensor([known(None if ndim < 0 else ndim)], ir.INT64)


@rule("tensor_to_shape")
def _tensor_to_shape(call: Operands) -> rx.Type:
    call.require_ndim(call.tensor(), 1)
    shape = shape_of(call.tensor())
    ndim = constant(shape[0]) if shape else None
    return rx.ShapeType(None, -1 if ndim is None else ndim)


def _shaped_by_operand(call: Operands) -> rx.TensorType:
    data = call.tensor()
    return sizes.shaped_by(call.arg(1), call.shape(1), data.dtype).replace(device=data.device)


@rule("reshape")
def _reshape(call: Operands) -> rx.Type:
    data, new = call.tensor(), call.shape(1).shape
    if new is None:
        return _shaped_by_operand(call)
    old = types.sizes_of(data)
    if -1 in map(ops.int_value, new):
        new = sizes.reshaped(known(old), new)
    if old is not None:
        call.require_same(sizes.product(old), sizes.product(new), "the numbers of elements")
    return like(data, new)


@rule("broadcast_to")
def _broadcast_to(call: Operands) -> rx.Type:
    data, target = call.tensor(), call.shape(1)
    if 0 <= target.ndim < data.ndim:
        call.misfit("cannot remove axes")
    for old, new in zip(
        (types.sizes_of(data) or ())[::-1], (target.shape or ())[::-1], strict=False
    ):
        if ops.int_value(old) not in (None, 1):
            call.require_same(old, new, "sizes other than 1")
    return _shaped_by_operand(call)


@rule("collapse")
def _collapse(call: Operands) -> rx.Type:
    if call.call.op == "collapse_sum_to":
        return _shaped_by_operand(call)
    return call.tensor(1).replace(dtype=call.tensor().dtype)


@rule("flatten", "batch_flatten")
def _flatten(call: Operands) -> rx.Type:
    data = call.tensor()
    kept = int(call.family == "batch_flatten")
    if kept and 0 <= data.ndim <= 1:
        call.misfit("needs at least 2 axes")
    if data.ndim == kept + 1:
        return data
    shape = () if data.ndim == 0 else shape_of(data)
    if shape is None:
        return like(data, None, kept + 1)
    return like(data, [*shape[:kept], sizes.product(shape[kept:])])


@rule("expand_dims")
def _expand_dims(call: Operands) -> rx.Type:
    data = call.tensor()
    if not call["axis"]:
        return data
    if data.ndim < 0:
        return like(data, None)
    ndim = data.ndim + len(call["axis"])
    new = call.axes(call["axis"], ndim)
    if (shape := shape_of(data)) is None:
        return like(data, None, ndim)
    old = iter(shape)
    return like(data, [1 if axis in new else next(old) for axis in range(ndim)])


@rule("squeeze")
def _squeeze(call: Operands) -> rx.Type:
    data, axes = call.tensor(), call["axis"]
    shape = shape_of(data)
    if axes == () or data.ndim < 0:
        return data
    chosen = range(data.ndim) if axes is None else call.axes(axes, data.ndim)
    if shape is None:
        return like(data, None, -1 if axes is None else data.ndim - len(axes))
    values = {axis: constant(shape[axis]) for axis in chosen}
    if axes is None and None in values.values():
        return like(data, None)
    return like(data, [size for i, size in enumerate(shape) if values.get(i, 0) not in (1, None)])


@rule("permute_dims")
def _permute_dims(call: Operands) -> rx.Type:
    data, axes = call.tensor(), call["axes"]
    if axes is None and data.ndim < 0:
        return like(data, None)
    axes = range(data.ndim)[::-1] if axes is None else axes
    call.require_ndim(data, len(axes))
    order = call.axes(axes, data.ndim)
    if order == sorted(order) or (shape := shape_of(data)) is None:
        return data
    return like(data, [shape[axis] for axis in order])


@rule("layout_transform")
def _layout_transform(call: Operands) -> rx.Type:
    data, index_map = call.tensor(), call["index_map"]
    call.require_ndim(data, len(index_map.indices))
    if (shape := shape_of(data)) is None:
        return like(data, None, len(index_map.results))
    extents = dict(zip(index_map.indices, shape, strict=True))
    return like(data, [sizes.simplified(_extent(each, extents)) for each in index_map.results])


def _extent(index: ir.Expr, extents: dict[ir.Var, ir.Expr]) -> ir.Expr:
    """The size of an axis that an index map splits from others or fuses of them."""
    match index:
        case ir.Var() if index in extents:
            return extents[index]
        case ir.Binary("FloorDiv", whole, ir.IntImm(factor)) if factor > 0:
            return sizes.ceildiv(_extent(whole, extents), types.size(factor))
        case ir.Binary("FloorMod", whole, ir.IntImm(factor)) if factor > 0:
            extent = ops.int_value(_extent(whole, extents))
            if extent is None or extent > 1:
                return types.size(factor)
        case ir.Binary("Add", ir.Binary("Mul", outer, ir.IntImm(factor)), inner):
            if ops.int_value(_extent(inner, extents)) == factor:
                return ops.mul(_extent(outer, extents), factor)
    raise UnknownError


def _joined(call: Operands, axis: int | None) -> rx.Sizes | None:
    """The shape of the first of some tensors, if the others have it too, apart from one axis."""
    if not (shapes := shapes_of(call.fields())):
        return None
    first, *others = shapes
    pairs = [(size, other[i]) for other in others for i, size in enumerate(first) if i != axis]
    for pair in pairs:
        call.require_same(*pair, "the sizes of the axes that it does not join")
    return first if all(are_equal(*pair) for pair in pairs) else None


@rule("concat")
def _concat(call: Operands) -> rx.Type:
    tensors = call.fields()
    result = call.common(*tensors)
    ndim = 1 if call["axis"] is None else max(each.ndim for each in tensors)
    for each in tensors:
        call.require_ndim(each, ndim)
    axis = call.axis(call["axis"] or 0, ndim) if ndim >= 0 else 0
    if len(tensors) == 1:
        return tensors[0]
    if (shape := _joined(call, axis)) is None:
        return like(result, None, ndim)
    lengths = [known(shape_of(each))[axis] for each in tensors]
    is_even = all(ir.identical(lengths[0], each) for each in lengths)
    total = ops.mul(lengths[0], len(lengths)) if is_even else reduce(ops.add, lengths)
    return like(result, replaced(shape, axis, total))


@rule("stack")
def _stack(call: Operands) -> rx.Type:
    tensors = call.fields()
    result, ndim = call.common(*tensors), tensors[0].ndim
    for each in tensors:
        call.require_ndim(each, known(None if ndim < 0 else ndim))
    axis = call.axis(call["axis"] or 0, ndim + 1)
    if (shape := _joined(call, None)) is None:
        return like(result, None, ndim + 1)
    return like(result, [*shape[:axis], len(tensors), *shape[axis:]])


@rule("meshgrid")
def _meshgrid(call: Operands) -> rx.Type:
    tensors = call.fields()
    for each in tensors:
        call.require_ndim(each, 1)
        known(each.dtype)
    shapes = shapes_of(tensors)
    grid = like(
        call.common(*tensors), [each[0] for each in shapes] if shapes else None, len(tensors)
    )
    return rx.TupleType((grid,) * len(tensors))


@rule("split")
def _split(call: Operands) -> rx.Type:
    data, cuts = call.tensor(), call["indices_or_sections"]
    axis = call.axis(call["axis"], data.ndim) if data.ndim >= 0 else 0
    count = cuts if isinstance(cuts, int) else len(cuts) + 1
    if count < 1:
        call.fail(f"cannot split a tensor into {count} parts")
    if count == 1:
        return data
    if count > _MOST_PARTS:
        raise UnknownError
    if (shape := shape_of(data)) is None:
        return rx.TupleType((data,) * count)
    whole = shape[axis]
    if isinstance(cuts, int):
        part = sizes.simplified(sizes.ceildiv(whole, types.size(count)))
        parts = [part] * (count - 1) + [ops.sub(whole, ops.mul(part, count - 1))]
    else:
        starts = [ops.binary("Min", types.size(max(cut, 0)), whole) for cut in (0, *cuts)]
        lengths = [ops.sub(end, start) for start, end in pairwise([*starts, whole])]
        parts = [ops.binary("Max", each, types.size(0)) for each in lengths]
    shapes = [replaced(shape, axis, sizes.simplified(each)) for each in parts]
    return rx.TupleType(tuple([like(data, each) for each in shapes]))


@rule("repeat")
def _repeat(call: Operands) -> rx.Type:
    data, axis = call.tensor(), call["axis"]
    if axis is not None and data.ndim >= 0:
        axis = call.axis(axis, data.ndim)
    if (shape := shape_of(data)) is None:
        return like(data, None, 1 if axis is None else data.ndim)
    if axis is None:
        shape, axis = (sizes.product(shape),), 0
    size = sizes.simplified(ops.mul(shape[axis], call["repeats"]))
    return like(data, replaced(shape, axis, size))


@rule("tile")
def _tile(call: Operands) -> rx.Type:
    data, counts = call.tensor(), call["repeats"]
    if (shape := shape_of(data)) is None:
        return like(data, None, -1 if data.ndim < 0 else max(data.ndim, len(counts)))
    shape = (sizes.ONE,) * (len(counts) - len(shape)) + shape
    kept = len(shape) - len(counts)
    tiled = [sizes.simplified(ops.mul(*pair)) for pair in zip(shape[kept:], counts, strict=True)]
    return like(data, [*shape[:kept], *tiled])


@rule("pad")
def _pad(call: Operands) -> rx.Type:
    data, widths = call.tensor().replace(device=""), call["pad_width"]
    if data.ndim >= 0 and len(widths) != 2 * data.ndim:
        call.misfit(f"needs two widths for each axis, but is given {len(widths)}")
    if (shape := shape_of(data)) is None:
        return data
    return like(data, [ops.add(x, sum(widths[2 * i : 2 * i + 2])) for i, x in enumerate(shape)])


@rule("pixel_shuffle")
def _pixel_shuffle(call: Operands) -> rx.Type:
    data, factor = call.tensor().replace(device=""), call["upscale_factor"]
    if 0 <= data.ndim < 3:
        call.misfit("needs at least 3 axes")
    if (shape := shape_of(data)) is None:
        return data
    *batch, channels, height, width = shape
    call.require_multiple(channels, factor**2, "channels")
    left = known(ops.int_value(channels)) // factor**2
    return like(data, [*batch, left, ops.mul(height, factor), ops.mul(width, factor)])

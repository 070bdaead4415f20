"""The type rules of the layers of neural networks."""

import re
from collections.abc import Sequence

from tvmscript_lite import ir
from tvmscript_lite.ir import ops
from tvmscript_lite.ir import relax as rx
from tvmscript_lite.relax import sizes, types
from tvmscript_lite.relax.rules.operands import (
    Operands,
    UnknownError,
    are_equal,
    known,
    like,
    rule,
    shape_of,
    shapes_of,
)
from tvmscript_lite.relax.rules.reductions import product_of

# ---- Layouts


def _axes(layout: str) -> list[tuple[str, int]]:
    """Each axis of a layout such as `NCHW4c`. One that is split off has its size, and others 0."""
    parts = re.findall(r"[A-Z]|[1-9]\d{0,8}[a-z]", layout)
    if "".join(parts) != layout:
        raise UnknownError
    return [(part[-1].upper(), int(part[:-1] or 0)) for part in parts]


def _spatial(call: Operands) -> str:
    """The letters of the axes that an operator such as `conv2d` slides along."""
    return "W" if "1d" in call.call.op else "DHW" if "3d" in call.call.op else "HW"


def _check_letters(call: Operands, layout: str, letters: str) -> None:
    if sorted(letter for letter, inner in _axes(layout) if not inner) != sorted(letters):
        call.fail(f"needs a layout with the axes {letters}, not {layout}")


def _unpacked(call: Operands, index: int, layout: str, leading: str) -> list[ir.Expr] | None:
    """The sizes of an operand's `leading` axes and then of its spatial ones, in any layout."""
    tensor, axes, letters = call.tensor(index), _axes(layout), leading + _spatial(call)
    _check_letters(call, layout, letters)
    call.require_ndim(tensor, len(axes), f"a tensor of layout {layout}")
    if (shape := shape_of(tensor)) is None:
        return None
    pairs = list(zip(axes, shape, strict=True))
    for (_, inner), size in pairs:
        if inner:
            call.require_same(size, types.size(inner), f"a size and that in the layout {layout}")
    return [sizes.product([size for (x, _), size in pairs if x == letter]) for letter in letters]


def _packed(
    call: Operands, result: rx.TensorType, shape: Sequence[ir.Expr] | None
) -> rx.TensorType:
    """The inverse of `_unpacked`, for the result."""
    layout = call.get("out_layout") or call["layout"]
    axes, letters = _axes(layout), "NC" + _spatial(call)
    _check_letters(call, layout, letters)
    if shape is None:
        return like(result, None, len(axes))
    outer = dict(zip(letters, shape, strict=True))
    for letter, inner in axes:
        if inner:
            outer[letter] = sizes.ceildiv(known(outer.get(letter)), types.size(inner))
    return like(result, [inner or sizes.simplified(outer[letter]) for letter, inner in axes])


# ---- Windows


def _slid(call: Operands, shape: Sequence[ir.Expr], window: Sequence[ir.Expr]) -> list[ir.Expr]:
    """The number of places that a window takes along each spatial axis."""
    result = []
    for axis, (size, width) in enumerate(zip(shape, window, strict=True)):
        before, after = call["padding"][axis :: len(shape)]
        stride = call["strides"][axis]
        if stride < 1:
            call.fail(f"cannot take steps of {stride}")
        reach = ops.add(ops.mul(ops.sub(width, 1), call["dilation"][axis]), 1)
        if call.get("output_padding"):
            margin = call["output_padding"][axis] - before - after
            result.append(ops.add(ops.add(ops.mul(ops.sub(size, 1), stride), reach), margin))
            continue
        room = ops.sub(ops.add(size, before + after), reach)
        last = ops.floordiv(ops.add(room, stride - 1 if call.get("ceil_mode") else 0), stride)
        if call.get("ceil_mode"):
            # A window that would start in the padding at the end does not count.
            is_outside = ops.binary("GE", ops.mul(last, stride), ops.add(size, before))
            last = ops.select(is_outside, ops.sub(last, 1), last)
        result.append(ops.add(last, 1))
    return result


@rule("conv")
def _conv(call: Operands) -> rx.Type:
    result, groups = product_of(call, *call.tensors(2)), call["groups"]
    data = _unpacked(call, 0, call["data_layout"], "NC")
    weight = _unpacked(call, 1, call["kernel_layout"], "OI")
    if not data or not weight:
        return _packed(call, result, None)
    outputs, inputs, *window = weight
    if call.get("output_padding"):
        call.require_multiple(inputs, groups, "channels")
        outputs = ops.mul(outputs, groups)
    else:
        call.require_multiple(outputs, groups, "channels")
        inputs = ops.mul(inputs, groups)
    call.require_same(data[1], inputs, "the channels of the data and of the weight")
    return _packed(call, result, [data[0], outputs, *_slid(call, data[2:], window)])


@rule("pool")
def _pool(call: Operands) -> rx.Type:
    data = _unpacked(call, 0, call["layout"], "NC")
    window = [types.size(each) for each in call["pool_size"]]
    return _packed(call, call.tensor(), data and [*data[:2], *_slid(call, data[2:], window)])


@rule("resize")
def _resize(call: Operands) -> rx.Type:
    result = call.tensor().replace(dtype=call.stated_dtype(call.tensor().dtype))
    data = _unpacked(call, 0, call["layout"], "NC")
    if call.found[1:]:
        if call.shape(1).ndim not in (-1, count := len(_spatial(call))):
            call.misfit(f"needs {count} new sizes")
        new = getattr(call.arg(1), "sizes", None)
    else:
        new = [types.size(each) for each in call["output_size"] or ()] or (data and data[2:])
    return _packed(call, result, [*data[:2], *new] if data and new else None)


@rule("roi")
def _roi(call: Operands) -> rx.Type:
    data = known(_unpacked(call, 0, call["layout"], "NC"))
    call.require_ndim(call.tensor(1), 2, "regions")
    count = known(shape_of(call.tensor(1)))[0]
    return _packed(call, call.tensor(), [count, data[1], *map(types.size, call["pooled_size"])])


# ---- Others


def _normalized(call: Operands, axes: Sequence[int]) -> rx.TensorType:
    """The type of the data, without its shape if the other operands may not fit that."""
    data, *others = call.tensors()
    call.require_float(data)
    call.common(data, *others)
    for each in others:
        call.require_ndim(each, len(axes), "weights")
    shapes = [shape for shape in map(shape_of, others) if shape is not None]
    if (shape := shape_of(data)) is not None:
        shapes.insert(0, tuple([shape[axis] for axis in call.axes(axes, data.ndim)]))
    pairs = [pair for other in shapes[1:] for pair in zip(shapes[0], other, strict=True)]
    for pair in pairs:
        call.require_same(*pair, "the sizes of the normalized axes and of the weights")
    return data if all(are_equal(*pair) for pair in pairs) else like(data, None, data.ndim)


@rule("norm")
def _norm(call: Operands) -> rx.Type:
    return _normalized(call, call["axes"])


@rule("channel_norm")
def _channel_norm(call: Operands) -> rx.Type:
    data, *weights = call.tensors()
    call.common(data, *weights)
    for each in weights:
        call.require_ndim(each, 1, "weights")
    if (shape := types.sizes_of(data)) is not None:
        channels = shape[call.axis(call["channel_axis"], data.ndim)]
        call.require_multiple(channels, call.get("num_groups") or 1, "channels")
        for (size,) in filter(None, map(types.sizes_of, weights)):
            call.require_same(channels, size, "the numbers of channels and of weights")
    return data


@rule("batch_norm")
def _batch_norm(call: Operands) -> rx.Type:
    data = _normalized(call, [call["axis"]])
    if data is call.tensor():
        return rx.TupleType((data, call.tensor(3), call.tensor(4)))
    return rx.TupleType((data, like(data, None, 1), like(data, None, 1)))


@rule("attention")
def _attention(call: Operands) -> rx.Type:
    for each in call.tensors(3):
        call.require_ndim(each, 4)
    query, key, value = known(shapes_of(call.tensors(3)))
    call.require_same(query[0], key[0], "the batch sizes of the query and the key")
    call.require_same(query[0], value[0], "the batch sizes of the query and the value")
    call.require_same(query[3], key[3], "the head sizes of the query and the key")
    call.require_same(key[1], value[1], "the lengths of the key and the value")
    return like(call.tensor(), [*query[:3], value[3]])

"""The type rules of operators that work element by element, or that make a new tensor."""

import math

from tvmscript_lite import ir
from tvmscript_lite.ir import ops
from tvmscript_lite.ir import relax as rx
from tvmscript_lite.ir.dtype import to_float32
from tvmscript_lite.relax import sizes, types
from tvmscript_lite.relax.rules.operands import (
    RULES,
    Operands,
    UnknownError,
    device_of,
    known,
    like,
    ndim_of,
    rule,
    shape_of,
    shapes_of,
)

RULES["predicate"] = lambda call: call.tensor().replace(dtype=ir.BOOL)
RULES["dropout"] = lambda call: rx.TupleType((call.tensor(), call.tensor()))


@rule("unary", "same")
def _same(call: Operands) -> rx.Type:
    data = call.tensor()
    if call.get("axis") is not None and data.ndim > 0:
        call.axis(call["axis"], data.ndim)
    return data


@rule("float")
def _float(call: Operands) -> rx.Type:
    call.require_float(call.tensor())
    return _same(call)


@rule("cast")
def _cast(call: Operands) -> rx.Type:
    data = call.tensor()
    return data.replace(dtype=call.stated_dtype(data.dtype))


@rule("quantize")
def _quantize(call: Operands) -> rx.Type:
    is_known = all(each.dtype for each in call.tensors())
    return call.tensor().replace(dtype=call.stated_dtype(None) if is_known else None)


@rule("bucketize")
def _bucketize(call: Operands) -> rx.Type:
    data = call.tensor().replace(dtype=ir.INT32 if call["out_int32"] else ir.INT64)
    call.require_ndim(call.tensor(1), 1, "boundaries")
    return like(data, shape_of(data), data.ndim)


def _broadcast(call: Operands, result: rx.TensorType, tensors: list[rx.TensorType]) -> rx.Type:
    first = tensors[0]
    is_shared = first.shape is not None and all(each.shape is first.shape for each in tensors)
    if is_shared and (type(first.shape) is tuple or types.sizes_of(first) is None):
        return result.replace(shape=first.shape, ndim=first.ndim)
    shapes = shapes_of(tensors)
    return like(result, call.broadcast(*shapes) if shapes else None, ndim_of(tensors))


@rule("broadcast", "compare")
def _binary(call: Operands) -> rx.Type:
    found = [call.type(0), call.type(1)]
    # TVM takes a scalar for a tensor of one element.
    tensors = [
        types.tensor([1], each.dtype) if isinstance(each, rx.PrimType) else call.tensor(index)
        for index, each in enumerate(found)
    ]
    if call.family == "compare":
        result = rx.TensorType(dtype=ir.BOOL, device=device_of(tensors))
    else:
        result = call.common(*tensors, mixes_bool=True)
    if all(isinstance(each, rx.PrimType) for each in found):
        return rx.PrimType(known(result.dtype))
    return _broadcast(call, result, tensors)


@rule("where")
def _where(call: Operands) -> rx.Type:
    condition, a, b = call.tensors(3)
    if condition.dtype not in (None, ir.BOOL):
        call.fail(f"needs a condition of dtype bool, not {condition.dtype}", "dtype")
    result = call.common(a, b, mixes_bool=True).replace(device=device_of([condition, a, b]))
    return _broadcast(call, result, [condition, a, b])


@rule("fma")
def _fma(call: Operands) -> rx.Type:
    tensors = call.tensors(3)
    ndim = max(each.ndim for each in tensors)
    for each in tensors:
        call.require_ndim(each, ndim)
    shapes = shapes_of(tensors)
    for a, b, c in zip(*shapes or [], strict=True):
        call.require_same(a, b, "the operands' sizes")
        call.require_same(a, c, "the operands' sizes")
    return like(call.common(*tensors), shapes[0] if shapes else None, ndim)


# ---- New tensors


@rule("fill")
def _fill(call: Operands) -> rx.Type:
    value = call.tensor(1) if call.call.op == "full" else rx.TensorType()
    call.require_ndim(value, 0, "a value")
    result = sizes.shaped_by(call.arg(0), call.shape(0), call.stated_dtype(value.dtype))
    return result.replace(device=value.device)


def _extent(size: ir.Expr) -> ir.Expr:
    size = types.size(size)
    return known(size if size.dtype is ir.INT64 else None)


@rule("eye")
def _eye(call: Operands) -> rx.Type:
    shape = [_extent(call.scalar(0)), _extent(call.scalar(1))]
    return types.tensor(shape, call.stated_dtype(None))


@rule("hamming_window")
def _hamming_window(call: Operands) -> rx.Type:
    return types.tensor([sizes.simplified(_extent(call.scalar(0)))], call.stated_dtype(None))


@rule("arange")
def _arange(call: Operands) -> rx.Type:
    bounds = start, end, step = call.scalar(0), call.scalar(1), call.scalar(2)
    numbers = [each.value for each in bounds if isinstance(each, ir.IntImm | ir.FloatImm)]
    if isinstance(step, ir.IntImm | ir.FloatImm) and not step.value:
        call.fail("cannot take steps of 0")
    if all(each.dtype.kind == "int" for each in bounds):
        if (ops.int_value(step) or 0) < 0:
            raise UnknownError  # The size that TVM infers is not the one that it computes.
        count = sizes.simplified(sizes.ceildiv(ops.sub(end, start), step))
        return types.tensor([_extent(count)], call.stated_dtype(None))
    if len(numbers) < len(bounds) or any(each.dtype.bits < 32 for each in bounds):
        raise UnknownError
    # TVM rounds some of the steps to float32, so only a count that rounding leaves alone is sure.
    span = numbers[1] - numbers[0]
    quotients = [a / numbers[2] for a in (span, to_float32(span))]
    quotients += map(to_float32, tuple(quotients))
    counts = {math.ceil(each) if math.isfinite(each) else None for each in quotients}
    return types.tensor(
        [known(counts.pop() if len(counts) == 1 else None)], call.stated_dtype(None)
    )


@rule("one_hot")
def _one_hot(call: Operands) -> rx.Type:
    call.require_indices(call.tensor())
    result = call.tensor().replace(dtype=call.scalar(1).dtype)
    if (shape := shape_of(result)) is None:
        return like(result, None, result.ndim + (result.ndim >= 0))
    axis = call.axis(call["axis"], result.ndim + 1)
    return like(result, [*shape[:axis], call["depth"], *shape[axis:]])


@rule("multinomial")
def _multinomial(call: Operands) -> rx.Type:
    for each in call.tensors(3):
        call.require_ndim(each, 2)
    shapes = known(shapes_of(call.tensors(3)))
    return like(call.tensor().replace(dtype=call.stated_dtype(None)), [shapes[1][0], 1])

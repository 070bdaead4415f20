"""The type rules of operators that reduce, search or sort along axes, and of products."""

from tvmscript_lite import ir
from tvmscript_lite.ir import ops
from tvmscript_lite.ir import relax as rx
from tvmscript_lite.relax import sizes, types
from tvmscript_lite.relax.rules.operands import (
    RULES,
    Operands,
    UnknownError,
    constant,
    device_of,
    known,
    like,
    replaced,
    rule,
    shape_of,
    shapes_of,
)

RULES["nonzero"] = lambda call: rx.TensorType(None, ir.INT64, 2, call.tensor().device)


def _reduced(call: Operands, axes: tuple[int, ...] | None) -> rx.TensorType:
    data, keeps = call.tensor(), call["keepdims"]
    if axes is None and not keeps:
        return like(data, ())
    if data.ndim < 0:
        return like(data, None)
    if axes is None:
        return like(data, [1] * data.ndim)
    gone = call.axes(axes, data.ndim)
    if (shape := shape_of(data)) is None:
        ndim = data.ndim if keeps else data.ndim - len(gone)
        return like(data, None if ndim else (), ndim)
    kept = [(i, size) for i, size in enumerate(shape) if keeps or i not in gone]
    return like(data, [1 if i in gone else size for i, size in kept])


RULES["reduce"] = lambda call: _reduced(call, call["axis"])


@rule("search")
def _search(call: Operands) -> rx.Type:
    axis = call["axis"]
    return _reduced(call, None if axis is None else (axis,)).replace(dtype=ir.INT64)


@rule("median")
def _median(call: Operands) -> rx.Type:
    known(shape_of(call.tensor()))
    values = _reduced(call, call["axis"])
    if call["axis"] is None or len(call["axis"]) > 1:
        return values
    return rx.TupleType((values, values.replace(dtype=ir.INT64)))


@rule("scan")
def _scan(call: Operands) -> rx.Type:
    data = call.tensor()
    data = data.replace(dtype=call.stated_dtype(data.dtype))
    if call["axis"] is not None or (shape := shape_of(data)) is None:
        return data
    return like(data, [sizes.product(shape)])


@rule("topk")
def _topk(call: Operands) -> rx.Type:
    values, count = call.tensor(), call["k"]
    if (shape := shape_of(values)) is not None:
        axis = call.axis(call["axis"], values.ndim)
        length = constant(shape[axis])
        if count > 0 and (length is None or count < length):
            values = like(values, replaced(shape, axis, count))
    indices = values.replace(dtype=call.stated_dtype(values.dtype))
    results = {"values": values, "indices": indices, "both": rx.TupleType((values, indices))}
    return known(results.get(call["ret_type"]))


@rule("unique")
def _unique(call: Operands) -> rx.Type:
    data = call.tensor()
    extras = sum(bool(known(ops.int_value(call.scalar(index)))) for index in (2, 3, 4))
    shape = [1] if data.ndim == 0 else None
    values = like(data, shape, data.ndim if call.found[5:] else 1)
    indices = like(data, shape, 1).replace(dtype=ir.INT64)
    return rx.TupleType((values, *[indices] * extras)) if extras else values


# ---- Products


def product_of(call: Operands, a: rx.TensorType, b: rx.TensorType) -> rx.TensorType:
    """The dtype and the device of a sum of products."""
    if dtype := call.stated_dtype(None):
        return rx.TensorType(dtype=dtype, device=device_of([a, b]))
    return call.common(a, b, mixes_bool=True)


@rule("matmul")
def _matmul(call: Operands) -> rx.Type:
    a, b = call.tensors(2)
    result = product_of(call, a, b)
    if 0 in (a.ndim, b.ndim):
        call.misfit("cannot multiply a tensor without axes")
    if -1 in (a.ndim, b.ndim):
        return result
    ndim = max(a.ndim, b.ndim, 2) - (a.ndim == 1) - (b.ndim == 1)
    if not (shapes := shapes_of([a, b])):
        return like(result, None, ndim)
    left, right = shapes
    call.require_same(left[-1], right[-min(2, b.ndim)], "the sizes that it sums over")
    if (batch := call.broadcast(left[:-2], right[:-2])) is None:
        return like(result, None, ndim)
    return like(result, [*batch, *left[-2:-1], *right[1:][-1:]])


@rule("outer")
def _outer(call: Operands) -> rx.Type:
    a, b = call.tensors(2)
    call.require_ndim(a, 1)
    call.require_ndim(b, 1)
    shapes = shapes_of([a, b])
    return like(rx.TensorType(dtype=a.dtype), shapes[0] + shapes[1] if shapes else None, 2)


@rule("einsum")
def _einsum(call: Operands) -> rx.Type:
    tensors = call.fields()
    shapes = known(shapes_of(tensors))
    inputs, arrow, output = call["subscripts"].replace(" ", "").replace("...", ".").partition("->")
    terms = inputs.split(",")
    if len(terms) != len(shapes):
        call.fail(f"has subscripts for {len(terms)} operands, but is given {len(shapes)}")
    # Each letter stands for one size, and the dot for any number of them.
    found: dict[str, rx.Sizes] = {".": ()}
    for term, shape in zip(terms, shapes, strict=True):
        spare = len(shape) - len(term.replace(".", ""))
        if spare < 0 or term.count(".") > 1 or (spare and "." not in term):
            call.misfit(f"cannot match the subscripts `{term.replace('.', '...')}` with the axes")
        for letter in term:
            width = spare if letter == "." else 1
            part, shape = shape[:width], shape[width:]
            found[letter] = known(call.broadcast(found.get(letter, ()), part))
    if not arrow:
        output = "." + "".join(sorted(x for x in found if x != "." and inputs.count(x) == 1))
    if not found.keys() >= set(output):
        raise UnknownError
    result = [size for letter in output for size in found[letter]]
    return like(call.common(*tensors), result)


@rule("cross_entropy")
def _cross_entropy(call: Operands) -> rx.Type:
    a, b = call.tensors(2)
    if a.ndim >= 0:
        call.require_ndim(b, a.ndim, "labels")
    for pair in types.size_pairs(a, b):
        call.require_same(*pair, "the sizes of predictions and labels")
    return like(call.common(a, b, mixes_bool=True), ())


@rule("nll_loss")
def _nll_loss(call: Operands) -> rx.Type:
    predictions, targets, *weights = call.tensors()
    call.require_indices(targets)
    result = call.common(predictions, *weights, mixes_bool=True)
    if call["reduction"] != "none":
        return like(result, ())
    if (shape := shape_of(predictions)) is None:
        return like(result, None, max(predictions.ndim - 1, -1))
    return like(result, replaced(shape, 1) if shape[1:] else ())

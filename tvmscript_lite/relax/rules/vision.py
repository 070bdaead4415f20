"""The type rules of operators on grids and on boxes."""

from tvmscript_lite import ir
from tvmscript_lite.ir import relax as rx
from tvmscript_lite.relax import sizes
from tvmscript_lite.relax.rules.operands import Operands, known, like, rule, shape_of


def _shape(call: Operands, index: int, ndim: int) -> rx.Sizes:
    call.require_ndim(call.tensor(index), ndim)
    return known(shape_of(call.tensor(index)))


def _of(call: Operands, dtype: ir.DType | None, *shape: int | ir.Expr) -> rx.TensorType:
    """A tensor on the device of the first operand. Without a dtype it has that one's too."""
    return like(call.tensor().replace(dtype=dtype or call.tensor().dtype), shape)


@rule("affine_grid")
def _affine_grid(call: Operands) -> rx.Type:
    extents = known(getattr(call.arg(1), "sizes", None))
    return _of(call, None, _shape(call, 0, 3)[0], len(extents), *extents)


@rule("grid_sample")
def _grid_sample(call: Operands) -> rx.Type:
    ndim = known({"NCHW": 4, "NCDHW": 5}.get(call["layout"]))
    shape = [*_shape(call, 0, ndim)[:2], *_shape(call, 1, ndim)[2:]]
    return _of(call, None, *map(sizes.simplified, shape))


@rule("valid_counts")
def _valid_counts(call: Operands) -> rx.Type:
    batch, anchors, _ = _shape(call, 0, 3)
    counts, indices = _of(call, ir.INT32, batch), _of(call, ir.INT32, batch, anchors)
    return rx.TupleType((counts, call.tensor(), indices))


@rule("multibox")
def _multibox(call: Operands) -> rx.Type:
    batch, _, anchors = _shape(call, 0, 3)
    return rx.TupleType((_of(call, None, batch, anchors, 4), call.tensor()))


@rule("suppression")
def _suppression(call: Operands) -> rx.Type:
    batch, anchors, _ = _shape(call, 0, 3)
    if not call["return_indices"]:
        return call.tensor()
    fields = _of(call, ir.INT32, batch, anchors), _of(call, ir.INT32, batch, 1)
    return rx.TupleType((call.tensor(), *fields) if call["soft_nms_sigma"] > 0 else fields)


@rule("class_suppression")
def _class_suppression(call: Operands) -> rx.Type:
    (batch, boxes, _), (_, classes, _) = _shape(call, 0, 3), _shape(call, 1, 3)
    if call["output_format"] == "onnx":
        total = sizes.product([batch, classes, boxes])
        return rx.TupleType((_of(call, ir.INT64, total, 3), _of(call, ir.INT64, 1)))
    total = sizes.product([classes, boxes])
    indices, scores = _of(call, ir.INT64, batch, total, 2), _of(call, ir.FLOAT32, batch, total)
    return rx.TupleType((indices, scores, _of(call, ir.INT64, batch)))

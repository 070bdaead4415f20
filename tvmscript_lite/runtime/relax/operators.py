"""What each operator of Relax computes, as a numpy expression.

An expression takes the operands, and the attributes by their names in TVM. Tensors are arrays,
shapes and tuples are tuples, and scalars are numbers.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from inspect import signature
from typing import Any

import numpy as np

from tvmscript_lite import ir
from tvmscript_lite.interpreter import arithmetic
from tvmscript_lite.numpy_types import numpy_type
from tvmscript_lite.runtime.relax import layers
from tvmscript_lite.runtime.relax.layers import Ints, Tensor, along, in_bounds
from tvmscript_lite.runtime.relax.values import ShapeValue

Expression = Callable[..., Any]
_MATH = arithmetic.FLOAT_FUNCTIONS


def _type(name: str | None, otherwise: Any = None) -> Any:
    return numpy_type(ir.dtype(name)) if name else otherwise


def _cast(x: Tensor, dtype: str) -> Tensor:
    x = np.asarray(x)
    return arithmetic.cast(x, ir.dtype(x.dtype.name), ir.dtype(dtype))


def _alike(function: Expression) -> Expression:
    """A function of two operands, which TVM does not promote."""

    def checked(a: Tensor, b: Tensor) -> Tensor:
        if isinstance(a, np.ndarray) and isinstance(b, np.ndarray) and a.dtype != b.dtype:
            raise TypeError(f"the operands are {a.dtype} and {b.dtype}")
        return function(a, b)

    return checked


def _division(name: str, of_floats: Expression) -> Expression:
    def divide(a: Tensor, b: Tensor) -> Tensor:
        if np.result_type(a, b).kind == "f":
            return of_floats(a, b)
        if not np.all(b):
            raise ZeroDivisionError("integer division by zero")
        return arithmetic.INTEGER_OPERATORS[name](a, b)

    return divide


def _reduction(function: Expression) -> Expression:
    return lambda x, *, axis, keepdims: function(x, axis=axis, keepdims=keepdims)


def _scan(function: Any) -> Expression:
    def scan(x: Tensor, *, axis: int | None, dtype: str | None, exclusive: bool) -> Tensor:
        x, axis = (x.ravel(), 0) if axis is None else (x, axis)
        out = function.accumulate(x, axis, _type(dtype, x.dtype))
        if exclusive:
            out = np.roll(out, 1, axis)
            np.moveaxis(out, axis, 0)[:1] = function.identity
        return out

    return scan


def _order(x: Tensor, axis: int, descending: bool) -> Tensor:
    """The indices that sort an axis. Equal elements keep their order."""
    if not descending:
        return np.argsort(x, axis, kind="stable")
    return x.shape[axis] - 1 - np.flip(np.argsort(np.flip(x, axis), axis, kind="stable"), axis)


def _topk(x: Tensor, *, k: int, axis: int, ret_type: str, largest: bool, dtype: str) -> Any:
    order = _order(x, axis, largest).take(range(k if k > 0 else x.shape[axis]), axis)
    both = np.take_along_axis(x, order, axis), order.astype(dtype)
    return {"both": both, "values": both[0], "indices": both[1]}[ret_type]


def _take(x: Tensor, indices: Tensor, *, axis: int | None, mode: Any) -> Tensor:
    size = x.size if axis is None else x.shape[axis]
    if mode == "fast":
        indices, mode = in_bounds(indices, size), "raise"
    return np.take(x, indices, axis, mode=mode)


def _sliced(x: Tensor, axes: Ints, begin: Ints, end: Ints, strides: Ints | None = None) -> Tensor:
    """A view of `x`."""
    index = [slice(None)] * x.ndim
    steps = [1] * len(axes) if strides is None else strides
    for axis, *bounds in zip(axes, begin, end, steps, strict=True):
        index[axis] = slice(*bounds)
    return x[tuple(index)]


def _slice_scatter(x: Tensor, part: Tensor, start: int, end: int, step: int, *, axis: int) -> Any:
    _sliced(x := x.copy(), [axis], [start], [end], [step])[...] = part
    return x


def _split(x: Tensor, *, indices_or_sections: int | Ints, axis: int) -> tuple[Tensor, ...]:
    cuts = indices_or_sections
    if isinstance(cuts, int):
        cuts = [-(-x.shape[axis] // cuts) * i for i in range(1, cuts)]
    return tuple(np.split(x, cuts, axis))


def _elements(indices: Tensor, axis: int) -> tuple[Tensor, ...]:
    """The index that takes `indices` along one axis, and each element's own place on the others."""
    places = [*np.indices(indices.shape, sparse=True)]
    places[axis] = indices
    return tuple(places)


def _gather_nd(x: Tensor, indices: Tensor, *, batch_dims: int) -> Tensor:
    batches = np.indices(indices.shape[:-1], sparse=True)[:batch_dims]
    parts = enumerate(np.moveaxis(indices, -1, 0), batch_dims)
    return x[(*batches, *[in_bounds(each, x.shape[axis]) for axis, each in parts])]


_COMBINERS: dict[str, Any] = {
    "update": np.ndarray.__setitem__,
    "add": np.add.at,
    "mul": np.multiply.at,
    "min": np.minimum.at,
    "max": np.maximum.at,
}


def _scattered(x: Tensor, index: tuple[Tensor, ...], updates: Tensor, reduction: str) -> Tensor:
    _COMBINERS[reduction](x := x.copy(), index, updates)
    return x


def _layout_transform(x: Tensor, *, index_map: ir.IndexMap, pad_value: Any, **hints: Any) -> Tensor:
    places = dict(zip(index_map.indices, np.indices(x.shape, sparse=True), strict=True))

    def place(expr: ir.Expr) -> Any:
        match expr:
            case ir.Binary(op, a, b):
                return arithmetic.INTEGER_OPERATORS[op](place(a), place(b))
            case ir.IntImm(value):
                return value
            case ir.Var() if expr in places:
                return places[expr]
        raise NotImplementedError("an index map may have only its indices and constants")

    index = tuple([place(each) for each in index_map.results])
    shape = [np.max(each) + 1 for each in index]
    for axis, each in enumerate(index_map.results):
        if type(each) is ir.Binary and each.op == "FloorMod":  # A part of a block is padded.
            shape[axis] = place(each.b)
    out = np.full(shape, getattr(pad_value, "value", pad_value) or 0, x.dtype)
    out[index] = x
    return out


def _one_hot(indices: Tensor, on: Any, off: Any, *, depth: int, axis: int) -> Tensor:
    return np.moveaxis(np.where(indices[..., None] == np.arange(depth), on, off), -1, axis)


def _collapse_sum(x: Tensor, shape: Ints) -> Tensor:
    x = x.sum(tuple(range(x.ndim - len(shape))))
    return x.sum(tuple([axis for axis, size in enumerate(shape) if size == 1]), keepdims=True)


def _saturated(x: Tensor, dtype: str) -> Tensor:
    kind = ir.dtype(dtype)
    limits = kind.limits if kind.is_integer else (-65504, 65504) if kind.bits == 16 else None
    return (np.clip(x, *limits) if limits else x).astype(_type(dtype))


def _quantize(x: Tensor, scale: Tensor, zero: Tensor, *, out_dtype: str, axis: int) -> Tensor:
    scaled = x / along(axis, scale, x)
    rounded = np.rint(scaled) if "int" in out_dtype else scaled
    return _saturated(rounded + along(axis, zero, x), out_dtype)


def _dequantize(x: Tensor, scale: Tensor, zero: Tensor, *, out_dtype: str, axis: int) -> Tensor:
    centered = x.astype(np.float64) - along(axis, zero, x)
    return _saturated(centered * along(axis, scale, x), out_dtype)


def _view(x: Tensor, shape: Any, dtype: str | tuple[()], offset: int | tuple[()]) -> Tensor:
    """An operand that is left out is an empty tuple."""
    shape = shape if isinstance(shape, ShapeValue) else x.shape
    return np.ndarray(shape, _type(dtype or None, x.dtype), x, offset or 0)


def _formatted(values: Sequence[Any], text: str) -> str:
    if not text:
        return " ".join(map(str, values))
    pieces = text.split("{}")
    return "".join([f"{a}{b}" for a, b in zip(pieces, [*values, ""], strict=True)])


def _assert(condition: Tensor, text: str = "", *values: Any) -> tuple[()]:
    if not condition:
        raise AssertionError(_formatted(values, text) or "the assertion failed")
    return ()


def _print(text: str = "", *values: Any) -> tuple[()]:
    print(_formatted(values, text))
    return ()


def _named(names: str) -> dict[str, Expression]:
    return {name: getattr(np, name) for name in names.split()}


def _windows(pattern: str, function: Expression) -> dict[str, Expression]:
    return {pattern.format(rank): function for rank in (1, 2, 3)}


_OF_FLOATS = """acos acosh asin asinh atan atanh cos cosh erf exp log rsqrt sigmoid sin sinh sqrt
    tan tanh"""
_BINARY: dict[str, Expression] = {
    **_named("add subtract multiply maximum minimum bitwise_and bitwise_or bitwise_xor"),
    **_named("left_shift right_shift logical_and logical_or logical_xor"),
    "divide": _division("Div", np.divide),
    "mod": _division("Mod", np.fmod),
    "floor_divide": _division("FloorDiv", lambda a, b: np.floor(a / b)),
    "floor_mod": _division("FloorMod", lambda a, b: a - np.floor(a / b) * b),
    "power": lambda a, b: (np.power if a.dtype.kind == "f" else arithmetic.integer_power)(a, b),
    "atan2": np.arctan2,
    "log_add_exp": np.logaddexp,
}

# The result has the first operand's dtype, or `out_dtype`. Narrow floats are computed in float32.
ARITHMETIC: dict[str, Expression] = {
    **{name: _MATH[name] for name in _OF_FLOATS.split()},
    **_named("abs negative sign square ceil floor trunc round bitwise_not logical_not"),
    **{name: _alike(function) for name, function in _BINARY.items()},
    **{name: _reduction(f) for name, f in _named("sum prod max min mean std").items()},
    "variance": _reduction(np.var),
    "clip": lambda x, low, high: np.maximum(np.minimum(x, np.array(high)), np.array(low)),
    "ewise_fma": lambda a, b, c: a * b + c,
    "matmul": lambda a, b: a @ b,
    "outer": lambda a, b: np.outer(a, b),
    "einsum": lambda operands, *, subscripts: np.einsum(subscripts, *operands),
    "collapse_sum_to": _collapse_sum,
    "collapse_sum_like": lambda x, like: _collapse_sum(x, like.shape),
    "nn.relu": lambda x: np.maximum(x, 0),
    "nn.leakyrelu": lambda x, *, alpha: np.where(x > 0, x, x * alpha),
    "nn.prelu": lambda x, slope, *, axis: np.where(x > 0, x, x * along(axis, slope, x)),
    "nn.gelu": lambda x: x * (0.5 + 0.5 * _MATH["erf"](x * 0.5**0.5)),
    "nn.gelu_tanh": lambda x: x / 2 * (1 + np.tanh((2 / math.pi) ** 0.5 * (x + 0.044715 * x**3))),
    "nn.silu": lambda x: x * _MATH["sigmoid"](x),
    "nn.selu": lambda x: 1.0507009873554805 * np.where(x > 0, x, 1.6732632423543772 * np.expm1(x)),
    "nn.softplus": lambda x, *, beta, threshold: np.where(
        beta * x > threshold, x, np.log1p(np.exp(beta * x)) / beta
    ),
    "nn.dropout": lambda x, *, rate: (x, np.ones_like(x)),
    "nn.cross_entropy_with_logits": lambda x, y: -(x * y).sum() / (len(x) if x.ndim > 1 else 1),
    **{
        f"nn.{each.__name__}": each
        for each in (
            *(layers.softmax, layers.log_softmax, layers.attention, layers.nll_loss),
            *(layers.layer_norm, layers.rms_norm, layers.instance_norm, layers.group_norm),
            *(layers.batch_norm, layers.pad, layers.pixel_shuffle),
        )
    },
    "nn.attention_bias": layers.attention,
    **_windows("nn.conv{}d", layers.conv),
    **_windows("nn.conv{}d_transpose", layers.conv_transpose),
    **_windows("nn.max_pool{}d", partial(layers.pool, True)),
    **_windows("nn.avg_pool{}d", partial(layers.pool, False)),
    **_windows("nn.adaptive_avg_pool{}d", layers.adaptive_avg_pool),
    **dict.fromkeys(["image.resize2d", "image.resize3d"], layers.resize),
}

# The result has the dtype that the expression gives it.
EXACT: dict[str, Expression] = {
    **_named("equal not_equal less less_equal greater greater_equal isnan isinf isfinite"),
    **{name: _reduction(f) for name, f in _named("argmax argmin").items()},
    "cumsum": _scan(np.add),
    "cumprod": _scan(np.multiply),
    "sort": lambda x, *, axis, descending: np.take_along_axis(x, _order(x, axis, descending), axis),
    "argsort": lambda x, *, axis, descending, dtype: _order(x, axis, descending).astype(dtype),
    "topk": _topk,
    "nonzero": lambda x: np.array(np.nonzero(np.atleast_1d(x))),
    "where": lambda test, a, b: _alike(partial(np.where, test))(a, b),
    **dict.fromkeys(["astype", "wrap_param"], _cast),
    "quantize": _quantize,
    "dequantize": _dequantize,
    # Making tensors.
    "zeros": lambda shape, *, dtype: np.zeros(shape, _type(dtype)),
    "ones": lambda shape, *, dtype: np.ones(shape, _type(dtype)),
    "full": lambda shape, value, *, dtype: np.full(shape, value, _type(dtype)),
    "zeros_like": lambda x, *, dtype: np.zeros_like(x, _type(dtype)),
    "ones_like": lambda x, *, dtype: np.ones_like(x, _type(dtype)),
    "full_like": lambda x, value, *, dtype: np.full_like(x, value, _type(dtype)),
    "arange": lambda start, end, step, *, dtype: np.arange(start, end, step).astype(_type(dtype)),
    "eye": lambda n, m, k, *, dtype: np.eye(n, m, k, _type(dtype)),
    "tril": lambda x, k: np.tril(x, int(k)),
    "triu": lambda x, k: np.triu(x, int(k)),
    "one_hot": _one_hot,
    "shape_to_tensor": lambda shape: np.array(shape, np.int64),
    "size": lambda x: np.array(x.size, np.int64),
    # Moving elements.
    "reshape": lambda x, shape: x.reshape(shape),
    "flatten": lambda x: x.ravel(),
    "nn.batch_flatten": lambda x: x.reshape(len(x), math.prod(x.shape[1:])),
    "permute_dims": lambda x, *, axes: x.transpose(axes),
    "expand_dims": lambda x, *, axis: np.expand_dims(x, axis),
    "squeeze": lambda x, *, axis: x.squeeze(axis and tuple([i for i in axis if x.shape[i] == 1])),
    "broadcast_to": lambda x, shape: np.broadcast_to(x, shape),
    "concat": lambda parts, *, axis: np.concatenate(parts, axis, casting="no"),
    "stack": lambda parts, *, axis: np.stack(parts, axis or 0, casting="no"),
    "split": _split,
    "layout_transform": _layout_transform,
    "tile": lambda x, *, repeats: np.tile(x, repeats),
    "repeat": lambda x, *, repeats, axis: np.repeat(x, repeats, axis),
    "flip": lambda x, *, axis: np.flip(x, axis),
    "meshgrid": lambda parts, *, indexing: tuple(np.meshgrid(*parts, indexing=indexing or "ij")),
    "strided_slice": lambda x, axes, begin, end, strides=None, *, assume_inbound: _sliced(
        x, axes, begin, end, strides
    ),
    "dynamic_strided_slice": lambda x, *bounds: _sliced(x, range(x.ndim), *bounds),
    "slice_scatter": _slice_scatter,
    "take": _take,
    "index_tensor": lambda x, indices: x[tuple(indices)],
    "gather_elements": lambda x, at, *, axis: x[_elements(in_bounds(at, x.shape[axis]), axis)],
    "gather_nd": _gather_nd,
    "scatter_elements": lambda x, at, updates, *, axis, reduction: _scattered(
        x, _elements(at, axis), updates[tuple(map(slice, at.shape))], reduction
    ),
    "scatter_nd": lambda x, at, updates, *, reduction: _scattered(
        x, tuple(np.moveaxis(at, -1, 0)), updates, reduction
    ),
    "index_put": lambda x, at, updates, *, accumulate: _scattered(
        x, tuple(at), updates, "add" if accumulate else "update"
    ),
}

_MARKERS = """builtin.stop_lift_params grad.no_grad grad.start_checkpoint grad.end_checkpoint
    to_vdevice hint_on_device memory.ensure_zero_offset"""
# The result is no new tensor: it is another kind of value, or it shares an operand's memory.
DIRECT: dict[str, Expression] = {
    **dict.fromkeys(_MARKERS.split(), lambda x, *where, **how: x),
    "shape_of": lambda x: ShapeValue(x.shape),
    "tensor_to_shape": lambda x: ShapeValue(x.tolist()),
    "null_value": lambda: None,
    "print": _print,
    "assert_op": _assert,
    "memory.view": _view,
    "builtin.alloc_tensor": lambda shape, dtype, *where: np.zeros(shape, _type(dtype)),
    "memory.alloc_storage": lambda size, *where: np.zeros(size, np.uint8),
    "vm.alloc_storage": lambda shape, _, dtype, *where: np.zeros(shape, _type(dtype)),
    **dict.fromkeys(
        ["memory.alloc_tensor", "vm.alloc_tensor"],
        lambda storage, offset, shape, dtype, *where: _view(storage, shape, dtype, offset),
    ),
    **dict.fromkeys(["memory.kill_tensor", "memory.kill_storage", "vm.kill_object"], lambda x: ()),
}

EXPRESSIONS = ARITHMETIC | EXACT | DIRECT

# Attributes with values that no expression implements, and the values that are implemented.
_CHOICES: dict[str, Any] = {
    "method": ("nearest_neighbor", "linear"),
    "coordinate_transformation_mode": (*layers.COORDINATES,),
    "rounding_method": ("", *layers.ROUNDINGS),
    "pad_mode": (*layers.PAD_MODES,),
    "causal_mask": (None, "TopLeft", "BottomRight"),
    "mode": ("fast", "clip", "wrap"),
    "reduction": (*_COMBINERS,),
}
_LOSS_REDUCTIONS = ("none", "sum", "mean")
# An expression that lacks one of these attributes implements only this value of it.
_USUAL = {"center": True, "scale": True, "window_size": None}


def expression(op: str, count: int, attrs: Mapping[str, Any]) -> Expression:
    """A function of an operator's operands. `NotImplementedError` says why there is none."""
    if op not in EXPRESSIONS:
        raise NotImplementedError(f"`R.{op}` has no numpy expression")
    function, attrs = EXPRESSIONS[op], dict(attrs)
    out_dtype = attrs.pop("out_dtype", None) if op in ARITHMETIC else None
    if not isinstance(function, np.ufunc):
        taken = signature(function)
        choices = _CHOICES | {k: (v,) for k, v in _USUAL.items() if k not in taken.parameters}
        choices |= {"reduction": _LOSS_REDUCTIONS} if function is layers.nll_loss else {}
        for name, value in attrs.items():
            if name in choices and value not in choices[name]:
                raise NotImplementedError(f"`R.{op}` cannot run with {name}={value!r}")
        attrs = {k: v for k, v in attrs.items() if k in taken.parameters or k not in _USUAL}
        try:
            taken.bind(*[None] * count, **attrs)
        except TypeError as failure:
            raise NotImplementedError(f"this call of `R.{op}` cannot run: {failure}") from None
    function = partial(function, **attrs)
    if op in ARITHMETIC:
        return partial(_arithmetic, function, _type(out_dtype))
    return function if op in DIRECT else lambda *args: _fresh(function(*args), None)


def _arithmetic(function: Expression, out_dtype: Any, *args: Any) -> Any:
    first = args[0][0] if isinstance(args[0], tuple) else args[0]
    if not any(isinstance(each, np.ndarray | tuple) for each in args):  # Scalars give a scalar.
        return function(*map(np.array, args)).item()
    dtype = out_dtype or (first if isinstance(first, np.ndarray) else args[1]).dtype
    return _fresh(function(*[_widened(each, out_dtype) for each in args]), dtype)


def _widened(x: Any, out_dtype: Any) -> Any:
    if not isinstance(x, np.ndarray):
        return x
    if x.dtype.kind not in "biu" and x.itemsize < 4:
        x = x.astype(np.float32)
    is_wider = out_dtype and np.dtype(out_dtype).itemsize > x.itemsize
    return x.astype(out_dtype) if is_wider else x


def _fresh(value: Any, dtype: Any) -> Any:
    """Contiguous arrays with memory of their own, which an in-place call may then change."""
    if isinstance(value, tuple):
        return tuple([_fresh(each, dtype) for each in value])
    return np.asarray(value).astype(dtype or value.dtype, order="C")

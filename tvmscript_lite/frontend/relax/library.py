"""The functions after `R.` and `I.` that are no operators: types, leaves and global infos."""

import math
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import error
from tvmscript_lite.frontend.core import python
from tvmscript_lite.frontend.core.values import (
    LiveValue,
    ScriptValue,
    as_int,
    as_items,
    as_text,
    expected,
    plain,
)
from tvmscript_lite.frontend.relax.values import DataflowFrame, as_scalar, as_sizes
from tvmscript_lite.frontend.tir.library import calls
from tvmscript_lite.ir import relax as rx
from tvmscript_lite.ir.dtype import rounded
from tvmscript_lite.relax import types

if TYPE_CHECKING:
    from tvmscript_lite.frontend.relax.language import Relax

_V: TypeAlias = ScriptValue

# DLPack's numbers for the kinds of device.
_DEVICES = {"cpu": 1, "cuda": 2, "gpu": 2, "opencl": 4, "vulkan": 7, "metal": 8, "vpi": 9}
_DEVICES |= {"rocm": 10, "ext_dev": 12, "webgpu": 15, "hexagon": 16}

# ---- Types


def tensor_type(
    r: "Relax", /, shape: _V = None, dtype: _V = None, vdevice: _V = None, ndim: _V = -1
) -> rx.TensorType:
    if isinstance(shape, str) and dtype is None:
        shape, dtype = None, shape
    element = ir.VOID if dtype is None else r.builder.as_dtype(dtype)
    stated = shape if shape is None or isinstance(shape, rx.Var) else as_sizes(shape, True)
    return rx.TensorType(
        stated,
        None if element is ir.VOID else element,
        _rank(stated, ndim),
        "" if vdevice is None else as_text(vdevice),
    )


def _rank(shape: rx.Sizes | rx.Var | None, ndim: _V) -> int:
    if isinstance(shape, rx.Var):
        if not isinstance(shape.type, rx.ShapeType | None):
            raise expected("a shape", shape)
        return shape.type.ndim if shape.type else as_int(ndim)
    if shape is not None and as_int(ndim) not in (-1, len(shape)):
        raise error(f"`ndim` is {ndim}, but the shape has {len(shape)} sizes", code="rank")
    return as_int(ndim) if shape is None else len(shape)


def distributed_type(
    r: "Relax",
    /,
    shape: _V = None,
    dtype: _V = None,
    device_mesh: _V = "",
    placement: _V = "",
    *,
    ndim: _V = -1,
) -> rx.TensorType:
    places = ", ".join([each.strip() for each in as_text(placement).split(",")])
    local = tensor_type(r, shape, dtype, None, ndim)
    return local.replace(mesh=as_text(device_mesh), placement=places)


def shape_type(r: "Relax", /, values: _V = None, ndim: _V = -1) -> rx.ShapeType:
    if values is None:
        return rx.ShapeType(None, as_int(ndim))
    sizes = as_sizes(values, True)
    return rx.ShapeType(sizes, _rank(sizes, ndim))


def prim_type(r: "Relax", /, dtype: _V = None, value: _V = None) -> rx.PrimType:
    if dtype is None and value is None:
        raise error("`R.Prim` needs a dtype", code="arguments")
    stated = None if dtype is None else r.builder.as_dtype(dtype)
    if value is None or isinstance(value, str):
        return rx.PrimType(stated or ir.INT64, None if value is None else ir.StringImm(value))
    scalar = as_scalar(value, stated)
    return rx.PrimType(scalar.dtype, scalar)


def tuple_type(r: "Relax", /, *fields: _V) -> rx.TupleType:
    is_listed = len(fields) == 1 and isinstance(fields[0], tuple | list)
    return rx.TupleType(tuple(map(r.as_written_type, as_items(fields[0]) if is_listed else fields)))


def callable_type(
    r: "Relax", /, params: _V = None, ret: _V = None, purity: _V = None, derive_func: _V = None
) -> rx.CallableType:
    listed = params if isinstance(params, tuple | list) else [params]
    return rx.CallableType(
        None if params is None else tuple(map(r.as_written_type, listed)),
        rx.ANY if ret is None else r.as_written_type(ret),
        params is not None if purity is None else bool(purity),
        "" if derive_func is None else as_text(derive_func),
    )


TYPES: dict[str, Callable[..., rx.Type]] = {
    "R.Tensor": tensor_type,
    "R.DTensor": distributed_type,
    "R.dist.DTensor": distributed_type,
    "R.Shape": shape_type,
    "R.Prim": prim_type,
    "R.Tuple": tuple_type,
    "R.Callable": callable_type,
    "R.Any": lambda r, /: rx.ANY,
    "R.Object": lambda r, /: rx.ANY,
    "I.StringType": lambda r, /: rx.StringType(),
}

# ---- Constants


def constant(r: "Relax", /, value: _V, dtype: _V = None) -> rx.Constant:
    if isinstance(value, LiveValue) and not dtype:  # As in TVM, 64 bits are taken for Python's.
        own = str(getattr(value.original, "dtype", ""))
        dtype = {"int64": "int32", "float64": "float32"}.get(own, own)
    value, dtype = plain(value), plain(dtype)
    shape, items = [], [value]
    while items and all(isinstance(each, list | tuple | range) for each in items):
        rows = [as_items(each) for each in items]
        if len({len(each) for each in rows}) > 1:
            raise error("the rows of this constant differ in length", code="shape")
        shape.append(len(rows[0]))
        items = [item for each in rows for item in each]
    numbers = [_number(each) for each in items]
    if dtype:
        element = r.builder.as_dtype(dtype)
    elif not numbers or any(type(each) is float for each in numbers):
        element = ir.FLOAT32
    else:
        element = ir.BOOL if all(type(each) is bool for each in numbers) else ir.INT32
    values = tuple([_converted(each, element) for each in numbers])
    return rx.Constant(values, types.tensor(shape, element))


def _number(value: Any) -> int | float:
    if isinstance(value, str):  # TVM prints `"inf"`.
        value = python.attempt(float, value)
    if not isinstance(value, int | float):
        raise expected("a number", value)
    return value


def _converted(number: int | float, dtype: ir.DType) -> int | float:
    if dtype.is_float:
        return rounded(float(number), dtype)
    if not math.isfinite(number):
        raise error(f"{number} is no value of `{dtype}`", code="range")
    ir.ops.const(int(number), dtype if dtype is not ir.BOOL else ir.INT64)  # It checks the range.
    return bool(number) if dtype is ir.BOOL else int(number)


def distributed_constant(r: "Relax", /, value: _V, ty: _V = None, struct_info: _V = None) -> _V:
    stated = r.as_type(ty or struct_info)
    if not isinstance(stated, rx.TensorType):
        raise expected("an `R.DTensor`", stated)
    return constant(r, value, stated.dtype).replace(type=stated)


# ---- Global infos


def virtual_device(
    r: "Relax", /, target: _V, vdevice_id: _V = 0, memory_scope: _V = "global"
) -> rx.GlobalInfo:
    arguments = calls.target(r.builder, target), as_int(vdevice_id), as_text(memory_scope)
    return rx.GlobalInfo("I.vdevice", arguments)


def device_mesh(r: "Relax", /, shape: _V, device_ids: _V) -> rx.GlobalInfo:
    return rx.GlobalInfo("R.device_mesh", (r.builder.carry(shape), r.builder.carry(device_ids)))


def device_range(r: "Relax", /, begin: _V, end: _V) -> rx.GlobalInfo:
    return rx.GlobalInfo("I.Range", (as_int(begin), as_int(end)))


def device(r: "Relax", /, device_type: _V, index: _V = 0, dev_id: _V = 0) -> rx.GlobalInfo:
    kind = _DEVICES.get(device_type, device_type) if type(device_type) is str else device_type
    return rx.GlobalInfo("R.device", (as_int(kind), as_int(index or dev_id)))


def _named_device(kind: str, r: "Relax", /, dev_id: _V = 0) -> rx.GlobalInfo:
    return device(r, kind, dev_id)


# ---- The rest


def match_cast(r: "Relax", /, value: _V, ty: _V = None, struct_info: _V = None) -> rx.MatchCast:
    if (ty or struct_info) is None:
        raise error("`R.match_cast` is missing its type", code="arguments")
    return rx.MatchCast(r.as_value(value), r.as_type(ty or struct_info))


def match_shape(r: "Relax", /, value: _V, pattern: _V) -> rx.MatchCast:
    """The `match_cast` of 2022, which kept all of a type but its shape."""
    matched, sizes = r.as_value(value), as_sizes(pattern)
    known = types.type_of(matched)
    if not isinstance(known, rx.TensorType | rx.ShapeType):
        raise error("`R.match_shape` needs a variable of a known type", code="unsupported")
    return rx.MatchCast(matched, known.replace(shape=sizes, ndim=len(sizes)))


FUNCTIONS: dict[str, Callable[..., ScriptValue]] = {
    **TYPES,
    "R.const": constant,
    "R.dist.const": distributed_constant,
    "R.prim_value": lambda r, /, value: rx.PrimValue(as_scalar(value)),
    "R.shape": lambda r, /, value: rx.Shape(as_sizes(value)),
    "R.ShapeExpr": lambda r, /, values: rx.Shape(as_sizes(values)),
    "R.str": lambda r, /, value: rx.String(as_text(value)),
    "R.dtype": lambda r, /, value: rx.DTypeValue(r.builder.as_dtype(value)),
    "R.tuple": lambda r, /, *fields: r.as_value(fields),
    "R.TupleGetItem": lambda r, /, tuple_value, index: r.item(r.as_value(tuple_value), index),
    "R.ExternFunc": lambda r, /, global_symbol: rx.ExternFunc(as_text(global_symbol)),
    "R.match_cast": match_cast,
    "R.match_shape": match_shape,
    "R.dataflow": lambda r, /: DataflowFrame(),
    "I.vdevice": virtual_device,
    "I.dummy_global_info": lambda r, /: rx.GlobalInfo("I.dummy_global_info", ()),
    "I.Range": device_range,
    "R.Range": device_range,
    "R.device_mesh": device_mesh,
    "R.dist.device_mesh": device_mesh,
    "R.device": device,
    **{f"R.{kind}": partial(_named_device, kind) for kind in _DEVICES},
}

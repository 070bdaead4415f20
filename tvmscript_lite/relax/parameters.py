"""The kinds of parameter that operators have, and how each turns an argument into IR."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal, NamedTuple

from tvmscript_lite import ir
from tvmscript_lite.ir import ops
from tvmscript_lite.ir import relax as rx
from tvmscript_lite.relax import types


class UnfitError(Exception):
    """An argument is not of its parameter's kind."""


class Kind(NamedTuple):
    """`place` is the field of `rx.Call` that holds the argument. `wanted` is for messages."""

    place: Literal["args", "attrs", "types"]
    read: Callable[[Any], Any]
    wanted: str


def _checked(value: Any, kinds: Any) -> Any:
    if not isinstance(value, kinds):
        raise UnfitError
    return value


def _listed(value: Any) -> tuple[Any, ...]:
    if isinstance(value, rx.Tuple):
        return value.fields
    return tuple(value) if isinstance(value, tuple | list) else (value,)


def _bare(value: Any) -> Any:
    """The size or scalar that a value of Relax stands for, or else the value."""
    return types.scalar_of(value) or value


# ---- Operands


def leaf(value: Any) -> rx.Expr:
    """A value of Relax for a Python one. Numbers have 64 bits."""
    match value:
        case int():
            return rx.PrimValue(types.size(value))
        case float():
            return rx.PrimValue(ir.FloatImm(value, ir.FLOAT64))
        case str() | ir.StringImm():
            return rx.String(_string(value))
        case ir.Expr():
            return rx.PrimValue(value)
        case ir.DType():
            return rx.DTypeValue(value)
        case tuple() | list():
            return rx.Tuple(tuple(map(leaf, value)))
    operand: rx.Expr = _checked(value, rx.Expr)
    return operand


def _scalar(value: Any) -> rx.Expr:
    return leaf(ops.const(value) if isinstance(value, bool) else value)


def _operand(value: Any) -> rx.Expr:
    """Where TVM expects a tensor, a number that it is given has only 32 bits."""
    return leaf(ops.const(value) if isinstance(value, int | float) else value)


def _shape(value: Any) -> rx.Expr:
    if not isinstance(value, tuple | list):
        return leaf(_checked(value, rx.Expr))
    sizes = [types.size(_checked(_bare(each), int | ir.Expr)) for each in value]
    if not all(each.dtype.is_integer for each in sizes):
        raise UnfitError
    return rx.Shape(tuple([ops.cast(ir.INT64, each) for each in sizes]))


def _extents(count: int, value: Any) -> rx.Expr:
    if isinstance(value, int | ir.Expr):
        value = [value]
    return _shape(value * count if isinstance(value, tuple | list) and len(value) == 1 else value)


def _arguments(value: Any) -> rx.Expr:
    operand = leaf(value)
    is_tuple = type(operand) is rx.Tuple or type(types.type_of(operand)) is rx.TupleType
    return operand if is_tuple else rx.Tuple((operand,))


def _callee(value: Any) -> rx.Expr:
    is_name = isinstance(value, str | rx.String)
    return rx.ExternFunc(_string(value)) if is_name else leaf(_checked(value, rx.Expr))


def _dtype_operand(value: Any) -> rx.Expr:
    return leaf(ir.dtype(value) if isinstance(value, str) else value)


# ---- Attributes


def _number(value: Any) -> Any:
    match value := _bare(value):
        case ir.IntImm(number) | ir.FloatImm(number) | rx.Constant((number,)):
            return _number(number)
    return _checked(value, int | float)


def _integer(value: Any) -> int:
    return int(_checked(_number(value), int))


def _float(value: Any) -> float:
    return float(_number(value))


def _string(value: Any) -> str:
    return str(value.value if isinstance(value, rx.String | ir.StringImm) else _checked(value, str))


def _dtype(value: Any) -> str | None:
    name = str(value) if isinstance(value, ir.DType) else value
    if isinstance(value, rx.DTypeValue | rx.PrimType):
        name = value.dtype.name
    return None if name in ("", "void") else ir.dtype(_string(name)).name


def _integers(value: Any) -> tuple[int, ...]:
    return tuple(map(_integer, _listed(value)))


def _widened(read: Callable[[Any], Any], lengths: tuple[int, ...], value: Any) -> tuple[float, ...]:
    """A list that is repeated to the last of the `lengths` that it may have."""
    items = tuple(map(read, _listed(value)))
    if len(items) not in lengths:
        raise UnfitError
    return items * (lengths[-1] // len(items))


def _sections(value: Any) -> int | tuple[int, ...]:
    return _integers(value) if isinstance(value, tuple | list) else _integer(value)


def _attribute(value: Any) -> Any:
    return tuple(map(_attribute, value)) if isinstance(value, tuple | list) else _bare(value)


def _device(value: Any) -> rx.GlobalInfo:
    if isinstance(value, str):
        name, _, index = value.partition(":")
        if name not in DEVICE_TYPES or not (index or "0").isdecimal():
            raise UnfitError
        return rx.GlobalInfo("R.device", (DEVICE_TYPES[name], int(index or 0)))
    device: rx.GlobalInfo = _checked(value, rx.GlobalInfo)
    return device


# The numbers that DLPack gives to kinds of device.
DEVICE_TYPES = {"cpu": 1, "llvm": 1, "cuda": 2, "gpu": 2, "opencl": 4, "vulkan": 7, "metal": 8}
DEVICE_TYPES |= {"vpi": 9, "rocm": 10, "ext_dev": 12, "webgpu": 15, "hexagon": 16}

# ---- Types


def _types(value: Any) -> tuple[rx.Type, ...]:
    return tuple([_checked(each, rx.Type) for each in _listed(value)])


def _outputs(value: Any) -> tuple[rx.Type, ...]:
    fields = _types(value)
    return fields if len(fields) == 1 else (rx.TupleType(fields),)


KINDS = {
    "operand": Kind("args", _operand, "a value of Relax"),
    "value": Kind("args", leaf, "a value of Relax"),
    "scalar": Kind("args", _scalar, "a scalar"),
    "shape": Kind("args", _shape, "a shape"),
    "arguments": Kind("args", _arguments, "a tuple of values"),
    "callee": Kind("args", _callee, "a function or its name"),
    "dtype_operand": Kind("args", _dtype_operand, "a dtype"),
    "int": Kind("attrs", _integer, "an integer"),
    "float": Kind("attrs", _float, "a number"),
    "float32": Kind("attrs", _float, "a number"),
    "bool": Kind("attrs", lambda value: bool(_integer(value)), "True or False"),
    "str": Kind("attrs", _string, "a string"),
    "dtype": Kind("attrs", _dtype, "a dtype"),
    "ints": Kind("attrs", _integers, "a list of integers"),
    "floats": Kind("attrs", lambda value: tuple(map(_float, _listed(value))), "a list of numbers"),
    "sections": Kind("attrs", _sections, "an integer or a list of integers"),
    "index_map": Kind("attrs", lambda value: _checked(value, ir.IndexMap), "a lambda"),
    "device": Kind("attrs", _device, "a device, such as `R.cpu()`"),
    "sizes": Kind("attrs", _shape, "a shape"),
    "any": Kind("attrs", _attribute, "a value"),
    "types": Kind("types", _types, "a type or a list of types"),
    "outputs": Kind("types", _outputs, "a tensor type or a list of them"),
}
for _n in 1, 2, 3:
    KINDS |= {
        f"extents{_n}": Kind("args", partial(_extents, _n), "a shape"),
        f"ints{_n}": Kind("attrs", partial(_widened, _integer, (1, _n)), "one integer per axis"),
        f"padding{_n}": Kind(
            "attrs", partial(_widened, _integer, (1, _n, 2 * _n)), "one or two integers per axis"
        ),
        f"box{_n}": Kind("attrs", partial(_widened, _float, (1, 2 * _n)), "two numbers per axis"),
    }

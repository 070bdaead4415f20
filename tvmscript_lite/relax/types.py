"""Making and comparing Relax types."""

from collections.abc import Container, Iterator, Sequence
from typing import Any

from tvmscript_lite import ir
from tvmscript_lite.arith.simplify import simplify
from tvmscript_lite.diagnostics import counted
from tvmscript_lite.ir import ops
from tvmscript_lite.ir import relax as rx

_Shaped = rx.TensorType | rx.ShapeType

PACKED = rx.CallableType(None, rx.ANY, False)


def size(value: int | ir.Expr) -> ir.Expr:
    """A size. Constants are int64, as in TVM."""
    if isinstance(value, int):
        return ir.IntImm(int(value), ir.INT64)
    return size(value.value) if type(value) is ir.IntImm and value.dtype is not ir.INT64 else value


def tensor(shape: Sequence[int | ir.Expr], dtype: ir.DType | None, **rest: Any) -> rx.TensorType:
    """The type of a tensor with a known shape."""
    return rx.TensorType(tuple([size(each) for each in shape]), dtype, len(shape), **rest)


def sizes_of(type_: rx.Type | None) -> rx.Sizes | None:
    """The sizes of a tensor or a shape, if they are known."""
    shape = type_.shape if isinstance(type_, _Shaped) else None
    return sizes_of(shape.type) if isinstance(shape, rx.Var) else shape


def type_of(value: ir.Node) -> rx.Type | None:
    """The type of a leaf, a tuple or a function. For a call, see `relax.inference`."""
    match value:
        case rx.Var(type=rx.PrimType(dtype)) | rx.PrimValue(value=ir.Expr(dtype=dtype)):
            return rx.PrimType(dtype)
        case rx.Var() | rx.Constant() | rx.GlobalRef() | rx.MatchCast():
            return value.type
        case rx.Shape(sizes):
            return rx.ShapeType(sizes, len(sizes))
        case rx.String():
            return rx.StringType()
        case rx.DTypeValue():
            return rx.ANY
        case rx.ExternFunc():
            return PACKED
        case rx.Tuple(fields):
            return tuple_of([type_of(each) for each in fields])
        case ir.RelaxFunction():
            params = tuple([type_of(each) or rx.ANY for each in value.params])
            return value.returns and rx.CallableType(params, value.returns, value.is_pure)
    return None


def tuple_of(fields: Sequence[rx.Type | None]) -> rx.TupleType | None:
    """The type of a tuple, if those of all its fields are known."""
    known = tuple([each for each in fields if each is not None])
    return rx.TupleType(known) if len(known) == len(fields) else None


def scalar_of(value: object) -> ir.Expr | None:
    """The size or the number that a value stands for."""
    match value:
        case rx.PrimValue(scalar) | rx.Var(type=rx.PrimType(value=ir.Expr() as scalar)):
            return scalar
    return None


def is_void(type_: rx.Type | None) -> bool:
    return type(type_) is rx.TupleType and not type_.fields


# ---- Comparing


def are_same_size(a: ir.Expr, b: ir.Expr) -> bool | None:
    """Whether two sizes are equal; None if that depends on the values of their variables."""
    if type(a) is ir.IntImm and type(b) is ir.IntImm:
        return a.value == b.value
    if ir.identical(a, b):
        return True
    difference = ops.int_value(simplify(ops.sub(a, b)))
    return None if difference is None else difference == 0


def is_base_of(base: rx.Type, other: rx.Type) -> bool:
    """Whether every value of the type `other` certainly has the type `base`."""
    return all(verdict is True for verdict in _verdicts(base, other))


def contradicts(a: rx.Type, b: rx.Type) -> bool:
    """Whether no value can have both types."""
    return any(verdict is False for verdict in _verdicts(a, b))


def _verdicts(base: rx.Type, other: rx.Type) -> Iterator[bool | None]:
    """For each thing that `base` says: whether `other` implies it, denies it, or leaves it open."""
    if base is other or type(base) is rx.AnyType:
        return
    match base, other:
        case _, rx.AnyType():
            yield None
        case rx.PrimType(), rx.PrimType():
            yield base.dtype is other.dtype
        case _ if isinstance(base, _Shaped) and type(other) is type(base):
            for name, unknown in ("dtype", None), ("device", ""), ("mesh", ""), ("ndim", -1):
                said, found = getattr(base, name, unknown), getattr(other, name, unknown)
                if said != unknown:
                    yield None if found == unknown else said == found
            yield from _shape_verdicts(base, other)
        case rx.TupleType(), rx.TupleType():
            yield len(base.fields) == len(other.fields)
            for pair in zip(base.fields, other.fields, strict=False):
                yield from _verdicts(*pair)
        case rx.CallableType(), rx.CallableType():
            yield other.is_pure or not base.is_pure
            result = other.result if type(base.result) is rx.AnyType else base.result
            alike = base.replace(is_pure=other.is_pure, result=result)
            yield ir.structural_equal(alike, other) or None
        case _:
            yield type(base) is type(other)


def _shape_verdicts(base: _Shaped, other: Any) -> Iterator[bool | None]:
    if base.shape is not None and base.shape is not other.shape:
        stated, actual = sizes_of(base), sizes_of(other)
        yield from (
            [None] if stated is None or actual is None else map(are_same_size, stated, actual)
        )


def common_type(a: rx.Type, b: rx.Type) -> rx.Type:
    """The most precise type that the values of two types all have."""
    if isinstance(a, _Shaped) and type(b) is type(a):
        unknown = type(a)()
        differing = [name for name in a.marks.data if getattr(a, name) != getattr(b, name)]
        if "ndim" in differing or not all(_shape_verdicts(a, b)):
            differing.append("shape")
        return a.replace(**{name: getattr(unknown, name) for name in differing})
    if type(a) is rx.TupleType and type(b) is rx.TupleType and len(a.fields) == len(b.fields):
        return rx.TupleType(tuple(map(common_type, a.fields, b.fields)))
    return a if is_base_of(a, b) else rx.ANY


# ---- The sizes in a type


def size_pairs(stated: rx.Type | None, actual: rx.Type | None) -> Iterator[tuple[ir.Expr, ir.Expr]]:
    """Each size of one type, with the size in the same place of another."""
    match stated, actual:
        case rx.TupleType(), rx.TupleType():
            for pair in zip(stated.fields, actual.fields, strict=False):
                yield from size_pairs(*pair)
        case rx.PrimType(value=ir.Expr() as a), rx.PrimType(value=ir.Expr() as b):
            yield a, b
        case _:
            yield from zip(sizes_of(stated) or (), sizes_of(actual) or (), strict=False)


def defined_sizes(type_: rx.Type | None) -> list[ir.Var]:
    """The variables that get a value when a value is matched with a type: the bare ones."""
    return [each for each, _ in size_pairs(type_, type_) if type(each) is ir.Var]


def erased(type_: rx.Type, visible: Container[ir.Symbol]) -> rx.Type:
    """A type without the shapes that mention a symbol which is not `visible`."""
    if isinstance(type_, rx.TupleType):
        return type_.replace(fields=tuple([erased(each, visible) for each in type_.fields]))
    if isinstance(type_, _Shaped):
        symbols = [type_.shape] if type(type_.shape) is rx.Var else ir.find(type_.shape, ir.Var)
        if not all(each in visible for each in symbols):
            return type_.replace(shape=None)
    return type_


# ---- In messages

_SIGNS = {"Add": "+", "Sub": "-", "Mul": "*", "FloorDiv": "//", "FloorMod": "%"}


def shown(value: ir.Expr | rx.Sizes) -> str:
    """A size or a shape, without the dtypes of its constants."""
    match value:
        case tuple():
            return "(" + ", ".join(map(shown, value)) + ("," if len(value) == 1 else "") + ")"
        case ir.IntImm():
            return str(value.value)
        case ir.Var():
            return value.name
        case ir.Binary(op, a, b) if op in _SIGNS:
            parts = [f"({shown(x)})" if type(x) is ir.Binary else shown(x) for x in (a, b)]
            return f" {_SIGNS[op]} ".join(parts)
        case ir.Binary("Min" | "Max" as op, a, b):
            return op.lower() + shown((a, b))
    return "..."


def described(type_: rx.Type) -> str:
    """A type in words, such as `a tensor of int8 with shape (n, 4)`."""
    shape = sizes_of(type_)
    match type_:
        case rx.TensorType(dtype=dtype, ndim=ndim):
            axes = f" with {counted(ndim, 'axis', 'axes')}" if ndim >= 0 else ""
            extent = axes if shape is None else f" with shape {shown(shape)}"
            return "a tensor" + (f" of {dtype}" if dtype else "") + extent
        case rx.ShapeType():
            return "a shape" if shape is None else f"the shape {shown(shape)}"
        case rx.TupleType(fields):
            return f"a tuple of {counted(len(fields), 'item')}"
        case rx.PrimType(dtype):
            return f"a scalar of {dtype}"
    return "a function" if type(type_) is rx.CallableType else "an object"

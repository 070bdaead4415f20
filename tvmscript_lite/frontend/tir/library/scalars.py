"""Variables, constants, casts, operators by name, vectors and reducers."""

import math
from functools import partial, reduce
from typing import get_args

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import error
from tvmscript_lite.dialects import Trait
from tvmscript_lite.frontend.core import python
from tvmscript_lite.frontend.core.values import (
    Closure,
    Member,
    MetaVar,
    ScriptValue,
    as_dict,
    as_items,
    as_text,
    expected,
)
from tvmscript_lite.frontend.tir import operators
from tvmscript_lite.frontend.tir.builder import Builder
from tvmscript_lite.frontend.tir.library.registry import LIBRARY, builtin
from tvmscript_lite.frontend.tir.values import (
    OptionalType,
    as_condition,
    as_expr,
    as_exprs,
    as_integer,
    as_var,
)
from tvmscript_lite.ir import intrinsics, ops
from tvmscript_lite.ir.operators import FUNCTION_OPS

# ---- Variables, constants and casts


def construct(
    dtype: ir.DType, b: Builder, /, expr: ScriptValue = None, is_size_var: ScriptValue = False
) -> ScriptValue:
    """`T.int32()` makes a variable, and `T.int32(x)` converts."""
    if expr is None:
        return b.new_var(dtype, bool(is_size_var))
    if type(expr) is str:
        expr = python.attempt(float, expr)
    if isinstance(expr, (int, float)):
        return ops.const(expr, dtype)
    return ops.cast(dtype, as_expr(expr))


@builtin("var")
def var(b: Builder, /, dtype: ScriptValue = "int32", name: ScriptValue = "") -> ir.Var:
    return b.new_var(b.as_dtype(dtype))


@builtin("Var")
def named_var(
    b: Builder, /, name: ScriptValue = "", dtype: ScriptValue = "int32", ty: ScriptValue = None
) -> ir.Var:
    return var(b, ty or dtype)


@builtin("SizeVar", "size_var")
def size_var(b: Builder, /, name: ScriptValue = "", dtype: ScriptValue = "int32") -> ir.Var:
    return b.new_var(b.as_dtype(dtype), b.has(Trait.SIZE_VARIABLES))


@builtin("handle")
def handle(
    b: Builder, /, dtype: ScriptValue = None, storage_scope: ScriptValue = "global"
) -> ir.Var:
    if dtype in ("TensorMap", "tensormap", "CUtensorMap"):
        return tensor_map(b)
    pointee = ir.VOID if dtype is None else b.as_dtype(dtype)
    name = "" if pointee is ir.VOID else pointee.name
    return b.new_var(ir.pointer(name, as_text(storage_scope)))


@builtin("TensorMap")
def tensor_map(b: Builder, /) -> ir.Var:
    return b.new_var(ir.pointer("TensorMap"))


def data_type(b: Builder, /, dtype: ScriptValue) -> ir.DType:
    """`tvm.DataType`."""
    return b.as_dtype(dtype)


@builtin("Optional")
def optional(b: Builder, /, annotation: ScriptValue) -> OptionalType:
    return OptionalType(annotation)


@builtin("meta_var")
def meta_var(b: Builder, /, value: ScriptValue) -> MetaVar:
    return MetaVar(value)


def _check_order(value: ScriptValue, dtype: ScriptValue) -> None:
    if isinstance(value, str | ir.DType | Member) and isinstance(dtype, ir.Expr | int | float):
        hint = "swap them: it is `T.cast(value, dtype)`, but `T.Cast(dtype, value)`"
        raise error("the value and the dtype are in the wrong order", hint=hint, code="type")


@builtin("cast", "const")
def cast(b: Builder, /, value: ScriptValue, dtype: ScriptValue) -> ir.Expr:
    _check_order(value, dtype)
    target = b.as_dtype(dtype)
    if target.kind == "handle":
        return intrinsics.call("reinterpret", as_expr(value), dtype=target)
    if isinstance(value, int | float):
        return ops.const(value, target)
    return ops.cast(target, as_expr(value))


@builtin("IntImm", "FloatImm")
def immediate(b: Builder, /, dtype: ScriptValue, value: ScriptValue) -> ir.Expr:
    return cast(b, value, dtype)


@builtin("StringImm")
def string(b: Builder, /, value: ScriptValue) -> ir.Expr:
    return ir.StringImm(as_text(value))


@builtin("Cast")
def exact_cast(b: Builder, /, dtype: ScriptValue, value: ScriptValue) -> ir.Expr:
    _check_order(value, dtype)
    return ops.exact_cast(b.as_dtype(dtype), as_expr(value))


def _extreme(sign: int, b: Builder, /, dtype: ScriptValue) -> ir.Expr:
    return ops.extreme(b.as_dtype(dtype), sign)


LIBRARY.update(min_value=partial(_extreme, -1), max_value=partial(_extreme, 1))


@builtin("infinity")
def infinity(b: Builder, /, dtype: ScriptValue) -> ir.Expr:
    return ops.const(math.inf, b.as_dtype(dtype))


# ---- Operators by name


def _folding(
    op: ir.BinaryOp, _: Builder, /, a: ScriptValue, b: ScriptValue, dtype: ScriptValue = None
) -> ir.Expr:
    if op in ops.BITWISE:
        return operators.bitwise(op, a, b)
    return ops.binary(op, as_expr(a), as_expr(b))


def _exact(op: ir.BinaryOp, _: Builder, /, a: ScriptValue, b: ScriptValue) -> ir.Expr:
    return ops.exact_binary(op, as_expr(a), as_expr(b))


def _exact_unary(op: ir.UnaryOp, _: Builder, /, a: ScriptValue) -> ir.Expr:
    return ops.exact_unary(op, as_expr(a))


def _logical_chain(
    op: ir.BinaryOp, b: Builder, /, first: ScriptValue, *rest: ScriptValue
) -> ir.Expr:
    return reduce(partial(ops.binary, op), map(as_condition, rest), as_condition(first))


LIBRARY.update({name: partial(_folding, op) for name, op in FUNCTION_OPS.items()})
LIBRARY.update({op: partial(_exact, op) for op in get_args(ir.BinaryOp)})
LIBRARY.update({op: partial(_exact_unary, op) for op in get_args(ir.UnaryOp)})
LIBRARY.update(all=partial(_logical_chain, "And"), any=partial(_logical_chain, "Or"))


@builtin("bitwise_not")
def bitwise_not(b: Builder, /, x: ScriptValue, dtype: ScriptValue = None) -> ir.Expr:
    return ops.unary("BitwiseNot", as_expr(x))


@builtin("ceildiv")
def ceildiv(
    b: Builder, /, lhs: ScriptValue, rhs: ScriptValue, dtype: ScriptValue = None
) -> ir.Expr:
    dividend, divisor = ops.unify(as_expr(lhs), as_expr(rhs))
    return ops.floordiv(ops.sub(ops.add(dividend, divisor), 1), divisor)


@builtin("isinf")
def isinf(b: Builder, /, x: ScriptValue, dtype: ScriptValue = None) -> ir.Expr:
    return intrinsics.is_infinite(as_expr(x))


@builtin("isfinite")
def isfinite(b: Builder, /, x: ScriptValue, dtype: ScriptValue = None) -> ir.Expr:
    return intrinsics.is_finite(as_expr(x))


@builtin("Select")
def select(
    b: Builder, /, condition: ScriptValue, true_value: ScriptValue, false_value: ScriptValue
) -> ir.Expr:
    return ops.select(as_condition(condition), as_expr(true_value), as_expr(false_value))


@builtin("Let")
def let(b: Builder, /, expr: ScriptValue, where: ScriptValue, body: ScriptValue = None) -> ir.Expr:
    if body is not None:  # Before 0.12: the variable, its value, the body.
        expr, where = body, {as_var(expr): where}
    if len(as_dict(where)) != 1:
        raise error("`where` must bind exactly one variable")
    ((variable, value),) = as_dict(where).items()
    result = as_expr(expr)
    return ir.Let(as_expr(value), as_var(variable), result, result.dtype)


# ---- Vectors


@builtin("Ramp")
def ramp(b: Builder, /, base: ScriptValue, stride: ScriptValue, lanes: ScriptValue) -> ir.Expr:
    return ops.ramp(as_expr(base), as_expr(stride), as_expr(lanes))


@builtin("Broadcast")
def broadcast(b: Builder, /, value: ScriptValue, lanes: ScriptValue) -> ir.Expr:
    return ops.broadcast(as_expr(value), as_expr(lanes))


@builtin("Shuffle")
def shuffle(b: Builder, /, vectors: ScriptValue, indices: ScriptValue) -> ir.Expr:
    return ops.shuffle(as_exprs(vectors), as_exprs(indices))


# ---- Functions as values


def _parameters(function: ScriptValue) -> list[str]:
    if not isinstance(function, Closure):
        raise expected("a lambda", function)
    return [parameter.name for parameter in function.parameters]


@builtin("comm_reducer")
def comm_reducer(b: Builder, /, combiner: ScriptValue, identity: ScriptValue) -> ir.Reducer:
    names, starts = _parameters(combiner), as_exprs([*as_items(identity)])
    if len(names) != 2 * len(starts):
        raise error("a reducer's lambda takes two parameters for each identity element")
    variables = [ir.Var(name, start.dtype) for name, start in zip(names, starts * 2, strict=True)]
    results = as_exprs(b.call(combiner, variables, {}))
    lhs, rhs = variables[: len(starts)], variables[len(starts) :]
    return ir.Reducer(tuple(lhs), tuple(rhs), results, starts)


@builtin("index_map")
def index_map(
    b: Builder,
    /,
    mapping: ScriptValue,
    inverse_index_map: ScriptValue = None,
    index_dtype: ScriptValue = "int64",
) -> ir.IndexMap:
    indices = [ir.Var(name, b.as_dtype(index_dtype)) for name in _parameters(mapping)]
    inverse = None
    if inverse_index_map is not None:
        inverse = index_map(b, inverse_index_map, None, index_dtype)
    return ir.IndexMap(tuple(indices), as_exprs(b.call(mapping, indices, {})), inverse)


@builtin("Range")
def range_between(b: Builder, /, begin: ScriptValue, end: ScriptValue) -> ir.Range:
    start = as_integer(begin)
    return ir.Range(start, ops.sub(as_integer(end), start))


@builtin("iter_var")
def iter_var(
    b: Builder, /, v: ScriptValue, dom: ScriptValue, iter_type: ScriptValue, thread_tag: ScriptValue
) -> ir.IterVar:
    if isinstance(dom, tuple | list) and len(dom) == 2:
        dom = range_between(b, *dom)
    if dom is not None and type(dom) is not ir.Range:
        raise expected("`T.Range(...)` or None", dom)
    variable = ir.Var(v, ir.INT32) if type(v) is str else as_var(v)
    return ir.IterVar(variable, dom, as_text(iter_type), as_text(thread_tag))

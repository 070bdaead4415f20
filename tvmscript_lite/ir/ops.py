"""Building expressions by TVM's rules: operands are promoted, and constants folded.

Folding is local to one node and never reassociates. `binary` folds as TVM's parser does, which
takes a float `x * 0` for zero; rewrites use `fold_exactly`. Faults raise errors without a span.
"""

import math
import operator
from collections.abc import Callable, Iterable, Sequence
from functools import partial, reduce
from typing import Any

from tvmscript_lite.diagnostics import ScriptError, counted, error
from tvmscript_lite.ir.dtype import (
    BOOL,
    FLOAT32,
    FLOAT64,
    FLOAT_LIMITS,
    INT32,
    INT64,
    UINT64,
    UNKNOWN,
    DType,
    promote,
    rounded,
    to_float32,
)
from tvmscript_lite.ir.expr import (
    Binary,
    BinaryOp,
    Broadcast,
    Buffer,
    Call,
    Cast,
    Expr,
    FloatImm,
    IntImm,
    Let,
    Load,
    Ramp,
    Range,
    Region,
    Select,
    Shuffle,
    Unary,
    UnaryOp,
    Var,
)
from tvmscript_lite.ir.node import Node, set_field_in_place
from tvmscript_lite.ir.stmt import Store

COMPARISONS = frozenset(["EQ", "NE", "LT", "LE", "GT", "GE"])
LOGICAL = frozenset(["And", "Or"])
BITWISE = frozenset(["BitwiseAnd", "BitwiseOr", "BitwiseXor", "LShift", "RShift"])
DIVISIONS = frozenset(["Div", "Mod", "FloorDiv", "FloorMod"])
_INTEGER_ONLY = BITWISE | {"FloorDiv", "FloorMod"}


# ---- Constants


_HOLD_INT32 = frozenset([None, UNKNOWN, INT32, INT64])


def const(value: int | float, dtype: DType | None = None) -> Expr:
    """A constant. Without a type, an int is int32 if it fits, and a float is float32."""
    if type(value) is int and -0x8000_0000 <= value <= 0x7FFF_FFFF and dtype in _HOLD_INT32:
        return IntImm(value, INT64 if dtype is INT64 else INT32)
    if dtype is None or dtype is UNKNOWN:
        wide = INT64 if value < 2**63 else UINT64
        dtype = {bool: BOOL, float: FLOAT32}.get(type(value), wide)
    if dtype.is_vector:
        return Broadcast(const(value, dtype.element), dtype)
    if dtype.is_float:
        if abs(value) > FLOAT_LIMITS[dtype.name] and abs(value) != math.inf:
            raise error(f"{value} is out of range for {dtype}", code="range")
        return FloatImm(float(value), dtype)
    if not dtype.is_number:
        raise error(f"there is no constant of type {dtype}", code="dtype")
    low, high = dtype.limits
    if not low - 1 < value < high + 1:
        raise error(f"{value} is out of range for {dtype}", code="range")
    return IntImm(int(value), dtype)


def int_value(expr: object) -> int | None:
    """The value of an integer constant; None for anything else."""
    return expr.value if type(expr) is IntImm else None


def extreme(dtype: DType, sign: int) -> Expr:
    """The greatest finite value of a type, or for a negative sign the least."""
    if dtype.is_float:
        return const(sign * FLOAT_LIMITS[dtype.element.name], dtype)
    return const(dtype.limits[sign > 0], dtype)


# ---- Casts and vectors


def cast(dtype: DType, value: Expr) -> Expr:
    """A conversion, which retypes constants and vanishes if it changes nothing."""
    if value.dtype is dtype:
        return value
    if not dtype.is_vector and isinstance(value, IntImm | FloatImm):
        return const(value.value, dtype)
    if dtype.is_vector and not value.dtype.is_vector and value.dtype is not UNKNOWN:
        return Broadcast(cast(dtype.element, value), dtype)
    if _same_lanes(dtype, value.dtype):
        if type(value) is Broadcast:
            return Broadcast(cast(dtype.element, value.value), dtype)
        if type(value) is Ramp and dtype.is_integer:
            return Ramp(cast(dtype.element, value.base), cast(dtype.element, value.stride), dtype)
    return exact_cast(dtype, value)


def fold_cast(node: Cast) -> Expr:
    """What a cast gives when it runs, if that is a constant or its own operand."""
    dtype, value = node.dtype, node.value
    if type(value) is IntImm and dtype.is_integer:
        return IntImm(dtype.wrap(value.value), dtype)
    if type(value) is IntImm and dtype in (FLOAT32, FLOAT64) and abs(value.value) < 2**53:
        return const(value.value, dtype)
    return value if value.dtype is dtype else node


def exact_cast(dtype: DType, value: Expr) -> Cast:
    if not _same_lanes(dtype, value.dtype) and value.dtype is not UNKNOWN:
        raise error(f"cannot cast {value.dtype} to {dtype}: the lanes differ", code="lanes")
    return Cast(dtype, value)


def _same_lanes(a: DType, b: DType) -> bool:
    return a.lanes == b.lanes and a.scalable == b.scalable


def lane_count(dtype: DType) -> Expr:
    """A vector type's lanes, as the expression that `T.Ramp` and `T.Broadcast` take."""
    lanes = IntImm(dtype.lanes, INT32)
    return Binary("Mul", Call("vscale", (), INT32), lanes, INT32) if dtype.scalable else lanes


def _vector_of(element: DType, lanes: Expr) -> DType:
    if element.is_vector:
        raise error(f"a vector's lanes must be scalars, not {element}", code="lanes")
    element = INT32 if element is UNKNOWN else element  # Most likely a thread id. It needs lanes.
    match lanes:
        case IntImm(count) if count > 1:
            return element.with_lanes(count)
        case Binary("Mul", Call("vscale"), IntImm(count)) | Binary(
            "Mul", IntImm(count), Call("vscale")
        ) if count > 0:
            return element.with_lanes(count, scalable=True)
    raise error("lanes must be a constant above 1, or a multiple of `T.vscale()`", code="lanes")


def ramp(base: Expr, stride: Expr, lanes: Expr) -> Expr:
    return Ramp(base, cast(base.dtype, stride), _vector_of(base.dtype, lanes))


def broadcast(value: Expr, lanes: Expr) -> Expr:
    return Broadcast(value, _vector_of(value.dtype, lanes))


def shuffle(vectors: tuple[Expr, ...], indices: tuple[Expr, ...]) -> Expr:
    if not vectors or not indices or len({each.dtype.element for each in vectors}) > 1:
        raise error("a shuffle needs indices, and vectors of one element type", code="dtype")
    return Shuffle(vectors, indices, vectors[0].dtype.with_lanes(len(indices)))


def unify(a: Expr, b: Expr) -> tuple[Expr, Expr]:
    """Two operands, broadcast and cast to their common type."""
    first, second = a.dtype, b.dtype
    if first is second or UNKNOWN in (first, second) or first.kind == second.kind == "handle":
        return a, b
    if first.is_vector and second.is_vector and not _same_lanes(first, second):
        raise error(f"cannot combine {first} with {second}: the lanes differ", code="lanes")
    common = promote(first.element, second.element)
    common = common.with_lanes_of(first if first.is_vector else second)
    return cast(common, a), cast(common, b)


# ---- Operators


def _truncated_quotient(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _nan_or(choose: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda a, b: a if a != a else b if b != b else choose(a, b)


COMPUTE: dict[str, Callable[[Any, Any], Any]] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mul": operator.mul,
    "Div": lambda a, b: a / b if type(a) is float else _truncated_quotient(a, b),
    "Mod": lambda a, b: a - b * _truncated_quotient(a, b),
    "FloorDiv": operator.floordiv,
    "FloorMod": operator.mod,
    "Min": _nan_or(min),
    "Max": _nan_or(max),
    "EQ": operator.eq,
    "NE": operator.ne,
    "LT": operator.lt,
    "LE": operator.le,
    "GT": operator.gt,
    "GE": operator.ge,
    "BitwiseAnd": operator.and_,
    "BitwiseOr": operator.or_,
    "BitwiseXor": operator.xor,
    "LShift": operator.lshift,
    "RShift": operator.rshift,
}
# The constant that leaves the other operand unchanged, when it stands on the right or on the left.
_RIGHT_IDENTITY = {
    **dict.fromkeys(["Add", "Sub", "Or", "LShift", "RShift"], 0),
    **dict.fromkeys(["Mul", "Div", "FloorDiv", "And"], 1),
}
_LEFT_IDENTITY = {"Add": 0, "Or": 0, "Mul": 1, "And": 1}
# The constant that is itself the result.
_RIGHT_ABSORBING = {"Mul": 0, "And": 0, "Or": 1}
_LEFT_ABSORBING = _RIGHT_ABSORBING | dict.fromkeys(DIVISIONS, 0)


def binary(op: BinaryOp, a: Expr, b: Expr) -> Expr:
    """An operator applied to two operands."""
    if a.dtype is not b.dtype:
        a, b = unify(a, b)
    node = _typed(op, a, b)
    return fold(op, a, b) or node


def exact_binary(op: BinaryOp, a: Expr, b: Expr) -> Binary:
    """The very node, as `T.Add` makes it. Integers may differ in width, as in TVM's own dumps."""
    if a.dtype is not b.dtype and UNKNOWN not in (a.dtype, b.dtype):
        if a.dtype.element.is_float or b.dtype.element.is_float:
            raise error(f"`T.{op}` needs one dtype, not {a.dtype} and {b.dtype}", code="dtype")
        a, b = unify(a, b)
    return _typed(op, a, b)


def _typed(op: BinaryOp, a: Expr, b: Expr) -> Binary:
    dtype = UNKNOWN if b.dtype is UNKNOWN else a.dtype
    if op in COMPARISONS:
        return Binary(op, a, b, BOOL.with_lanes_of(dtype))
    if op in LOGICAL:
        return Binary(op, condition(a), condition(b), BOOL.with_lanes_of(dtype))
    if dtype is not INT32 and dtype is not UNKNOWN:
        if not dtype.is_number:
            raise error(f"arithmetic needs numbers, not a {dtype}", code="dtype")
        if dtype.is_float and op in _INTEGER_ONLY:
            raise error(f"this operator needs integers, not {dtype}", code="dtype")
    return Binary(op, a, b, dtype)


def fold(op: BinaryOp, a: Expr, b: Expr) -> Expr | None:
    """What TVM folds an operator on operands of one type to, if anything."""
    left = a.value if type(a) is IntImm or type(a) is FloatImm else None
    right = b.value if type(b) is IntImm or type(b) is FloatImm else None
    if left is None and right is None:
        return a if a is b and op in ("Min", "Max") else None
    dtype = a.dtype
    if dtype is not b.dtype:
        return None
    if right == 0 and op in DIVISIONS:
        raise error("division by zero", code="range")
    if right is not None and op in ("LShift", "RShift") and not 0 <= right < dtype.bits:
        raise error(f"cannot shift {dtype} by {right} bits", code="range")
    if left is not None and right is not None and op in COMPUTE:
        if op in COMPARISONS:
            return IntImm(int(COMPUTE[op](left, right)), BOOL)
        if not dtype.is_float:
            return IntImm(dtype.wrap(COMPUTE[op](left, right)), dtype)
        if op in ("Min", "Max") or (dtype is FLOAT64 and op != "Mod"):
            return FloatImm(COMPUTE[op](left, right), dtype)
        if dtype is FLOAT32 and op != "Mod" and (op != "Div" or to_float32(right)):
            return FloatImm(to_float32(COMPUTE[op](to_float32(left), to_float32(right))), dtype)
    if left is not None:
        if left == _LEFT_IDENTITY.get(op):
            return b
        if left == _LEFT_ABSORBING.get(op):
            return a
    if right is not None:
        if right == _RIGHT_IDENTITY.get(op):
            return a
        if right == _RIGHT_ABSORBING.get(op):
            return b
        if right == 1 and op in ("Mod", "FloorMod") and dtype in (INT32, INT64):
            return IntImm(0, dtype)
    return None


def fold_exactly(op: BinaryOp, a: Expr, b: Expr) -> Expr | None:
    """Like `fold`, but only where the result, and any error in computing it, stays the same."""
    if a.dtype.is_float:
        return _fold_floats(op, a, b) if a.dtype is b.dtype else None
    if a.dtype is BOOL and op in ("Add", "Sub"):  # These saturate when run.
        return None
    try:
        result = fold(op, a, b)
    except ScriptError:  # A division by zero may be in code that never runs.
        return None
    if type(result) is not IntImm or (op in LOGICAL and type(a) is IntImm):
        return result
    may_divide_by_zero = op in DIVISIONS and type(b) is not IntImm
    return None if may_divide_by_zero or not cannot_fail(a, b) else result


def _fold_floats(op: BinaryOp, a: Expr, b: Expr) -> Expr | None:
    dtype = a.dtype
    if type(a) is FloatImm and type(b) is FloatImm and op != "Mod":
        left, right = rounded(a.value, dtype), rounded(b.value, dtype)
        if op in COMPARISONS:
            return IntImm(int(COMPUTE[op](left, right)), BOOL)
        if right or op != "Div":
            return FloatImm(rounded(COMPUTE[op](left, right), dtype), dtype)
    if type(b) is FloatImm and b.value == 1 and op in ("Mul", "Div"):
        return a
    return b if type(a) is FloatImm and a.value == 1 and op == "Mul" else None


def cannot_fail(*exprs: Expr) -> bool:
    """Whether expressions are plain arithmetic: no load, no call, no divisor that may be zero."""
    pending = [*exprs]
    while pending:
        match pending.pop():
            case Binary(op, a, b) if op not in DIVISIONS or a.dtype.is_float or int_value(b):
                pending += [a, b]
            case Unary(_, a) | Cast(_, a):
                pending.append(a)
            case Var() | IntImm() | FloatImm():
                pass
            case _:
                return False
    return True


def _shorthand(op: BinaryOp) -> Callable[[Expr, Expr | int], Expr]:
    return lambda a, b: binary(op, a, b if isinstance(b, Expr) else const(b, a.dtype))


add = _shorthand("Add")
sub = _shorthand("Sub")
mul = _shorthand("Mul")
floordiv = _shorthand("FloorDiv")
floormod = _shorthand("FloorMod")
minimum = _shorthand("Min")
maximum = _shorthand("Max")


def product(factors: Sequence[Expr]) -> Expr:
    result = factors[0] if factors else IntImm(1, INT32)
    for factor in factors[1:]:
        result = mul(result, factor)
    return result


def unary(op: UnaryOp, a: Expr) -> Expr:
    node = exact_unary(op, a)
    return IntImm(a.dtype.wrap(~a.value), a.dtype) if type(a) is IntImm else node


def exact_unary(op: UnaryOp, a: Expr) -> Unary:
    if op == "Not":
        condition(a)
    elif a.dtype.kind not in ("int", "uint", "bool", "unknown"):
        raise error(f"`~` needs an integer, not {a.dtype}", code="dtype")
    return Unary(op, a, a.dtype)


def condition(test: Expr) -> Expr:
    """The expression itself, once it is known to be a truth value."""
    # Before TVM 0.23, `uint1` was another name for bool.
    if test.dtype.kind not in ("bool", "unknown") and test.dtype.bits != 1:
        hint = "compare it with zero" if test.dtype.is_number else ""
        raise error(f"a condition must be a bool, not {test.dtype}", hint=hint, code="dtype")
    return test


def conjunction(tests: Iterable[Expr]) -> Expr:
    """All of some conditions, joined by `and`; true if there are none."""
    return reduce(partial(binary, "And"), tests, const(True))


def conjuncts(test: Expr) -> list[Expr]:
    """The operands of a chain of `and`, from left to right."""
    found, pending = [], [test]
    while pending:
        part = pending.pop()
        if type(part) is Binary and part.op == "And":
            pending += [part.b, part.a]
        else:
            found.append(part)
    return found


def select(test: Expr, a: Expr, b: Expr) -> Expr:
    a, b = unify(a, b)
    return Select(condition(test), a, b, a.dtype)


def if_then_else(test: Expr, a: Expr, b: Expr) -> Expr:
    a, b = unify(a, b)
    if type(condition(test)) is IntImm:
        return a if int_value(test) else b
    return Call("if_then_else", (test, a, b), a.dtype)


# ---- Buffers


def _access_type(buffer: Buffer, indices: Sequence[Expr]) -> DType:
    if len(indices) != len(buffer.shape):
        raise rank_error(buffer, len(indices))
    if indices and (last := indices[-1].dtype) is not INT32 and last.is_vector:
        lanes = buffer.dtype.lanes * last.lanes
        return buffer.dtype.with_lanes(lanes, last.scalable or buffer.dtype.scalable)
    return buffer.dtype


def rank_error(buffer: Buffer, count: int) -> ScriptError:
    has, given = counted(len(buffer.shape), "dimension"), counted(count, "index", "indices")
    return error(f"`{buffer.name}` has {has}, but is given {given}", code="rank")


def load(buffer: Buffer, indices: Sequence[Expr]) -> Load:
    return Load(buffer, tuple(indices), _access_type(buffer, indices))


def store(buffer: Buffer, value: Expr, indices: Sequence[Expr]) -> Store:
    """A store. The value is cast to the buffer's type, but a scalar is not broadcast."""
    wanted, given = _access_type(buffer, indices), value.dtype
    if wanted is not given and given is not UNKNOWN and not wanted.kind == given.kind == "handle":
        if not _same_lanes(wanted, given) or not (wanted.is_number and given.is_number):
            code = "lanes" if given.is_number else "dtype"
            raise error(f"cannot store {given} where `{buffer.name}` takes {wanted}", code=code)
        value = cast(wanted, value)
    return Store(buffer, value, tuple(indices))


def index_type(shape: Sequence[Expr]) -> DType:
    """The type of the variables that declaring a buffer of this shape may create."""
    return shape[0].dtype if shape and shape[0].dtype.is_integer else INT32


def zero_offset(shape: Sequence[Expr]) -> Expr:
    """A buffer's offset unless it states one."""
    return IntImm(0, index_type(shape) if shape else INT64)


def new_buffer(name: str, shape: Sequence[Expr], dtype: DType, **fields: Any) -> Buffer:
    """A compact buffer at offset zero, unless `fields` say otherwise."""
    defaults: dict[str, Any] = {"strides": (), "elem_offset": zero_offset(shape)}
    return Buffer(name, tuple(shape), dtype, **defaults | fields)


def point(index: Expr) -> Range:
    """The range that an index covers."""
    if type(index) is Ramp:
        return Range(index.base, mul(index.stride, lane_count(index.dtype)))
    return Range(index, IntImm(1, index.dtype if index.dtype.is_integer else INT32))


def whole(buffer: Buffer) -> Region:
    return Region(buffer, tuple([Range(const(0, size.dtype), size) for size in buffer.shape]))


def check_strides(buffer: Buffer) -> None:
    if len(buffer.strides) not in (0, len(buffer.shape)):
        message = f"`{buffer.name}` needs one stride for each dimension"
        raise error(message, buffer.span, code="rank")


def flat_offset(buffer: Buffer, indices: Sequence[Expr]) -> Expr:
    """How many elements from the start of its memory an element lies."""
    _access_type(buffer, indices)
    check_strides(buffer)
    offset: Expr = IntImm(0, INT32)
    for i, index in enumerate(indices):
        if buffer.strides:
            offset = add(offset, mul(index, buffer.strides[i]))
        else:
            offset = add(mul(offset, buffer.shape[i]), index)
    return add(buffer.elem_offset, offset)


def refold(node: Node) -> Node:
    """Promote and fold an expression again after its operands were replaced, keeping its value."""
    result: Node
    match node:
        case Binary(op, a, b):
            result = exact_binary(op, *unify(a, b))
            result = fold_exactly(op, result.a, result.b) or result
        case Unary(op, a):
            result = unary(op, a)
        case Load(buffer, indices):
            result = load(buffer, indices)
        case Select(test, a, b):
            result = select(test, a, b)
        case Call("if_then_else", (Expr() as test, Expr() as a, Expr() as b)):
            a, b = unify(a, b)
            return node.replace(args=(test, a, b), dtype=a.dtype)
        case Let(body=body):
            return node.replace(dtype=body.dtype)
        case _:
            return node
    if result.span is None and isinstance(result, Binary | Unary | Load | Select):
        set_field_in_place(result, "span", node.span)
    return result

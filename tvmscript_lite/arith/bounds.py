"""The least and the greatest value that an integer expression can take, as numbers."""

import operator
from collections.abc import Callable, Mapping
from math import inf
from typing import Any

from tvmscript_lite import ir

Bounds = tuple[float, float]  # Both included. Each is an exact int, or an infinity.
UNBOUNDED: Bounds = (-inf, inf)
INDEX_TYPES = _INT32, _INT64 = ir.INT32, ir.INT64
_LEAST, _MOST = -(2**128), 2**128


def constant_bounds(expr: ir.Expr, known: Mapping[Any, Bounds]) -> Bounds:
    """Bounds of an expression, given those of some of its variables or other parts.

    Like TVM, it takes int32 and int64 arithmetic not to overflow. The other types wrap.
    """
    # The search for a witness spends its time here, so the usual nodes go without a `match`.
    dtype = expr.dtype
    if (dtype is _INT32 or dtype is _INT64) and type(expr) is ir.IntImm:
        return expr.value, expr.value
    if not dtype.is_integer:
        return (0, 1) if dtype.kind == "bool" else UNBOUNDED
    if type(expr) is ir.IntImm:
        low: float = expr.value
        high = low
    elif expr in known:
        low, high = known[expr]
    elif type(expr) is ir.Binary and expr.op in _RULES:
        low, high = _RULES[expr.op](constant_bounds(expr.a, known), constant_bounds(expr.b, known))
    else:
        low, high = _unwrapped(expr, known)
    if low < _LEAST or high > _MOST:  # Wider bounds are still true, and products stay small.
        low = -inf if low < _LEAST else min(low, _MOST)
        high = inf if high > _MOST else max(high, _LEAST)
    if dtype is _INT32 or dtype is _INT64 or dtype.element in INDEX_TYPES:
        return low, high
    least, most = dtype.limits
    return (low, high) if least <= low <= high <= most else (least, most)


def _unwrapped(expr: ir.Expr, known: Mapping[Any, Bounds]) -> Bounds:
    match expr:
        case ir.Var(is_size=True):
            return 0, inf
        case ir.Cast(dtype, value):
            low, high = constant_bounds(value, known)
            widens = value.dtype.kind == dtype.kind and value.dtype.bits <= dtype.bits
            fits = dtype.element.limits[0] <= low and high <= dtype.element.limits[1]
            return (low, high) if widens or fits else UNBOUNDED
        case ir.Select(_, a, b) | ir.Call("if_then_else", (_, ir.Expr() as a, ir.Expr() as b)):
            first, second = constant_bounds(a, known), constant_bounds(b, known)
            return min(first[0], second[0]), max(first[1], second[1])
        case ir.Broadcast(value):
            return constant_bounds(value, known)
        case ir.Ramp(base, stride, dtype):
            steps = (0, inf if dtype.scalable else dtype.lanes - 1)
            reach = _multiply(constant_bounds(stride, known), steps)
            return _RULES["Add"](constant_bounds(base, known), reach)
        case ir.Call("vscale"):
            return 1, inf
    return UNBOUNDED


def _corners(combine: Callable[[float, float], float], a: Bounds, b: Bounds) -> Bounds:
    values = combine(a[0], b[0]), combine(a[0], b[1]), combine(a[1], b[0]), combine(a[1], b[1])
    return min(values), max(values)


def _multiply(a: Bounds, b: Bounds) -> Bounds:
    if 0 < b[0] == b[1] < inf and a[0] <= a[1]:  # A stride.
        return a[0] * b[0], a[1] * b[0]
    return _corners(lambda x, y: x * y if x and y else 0, a, b)


def _floor_quotient(x: float, y: float) -> float:
    return x if abs(x) == inf else -(x < 0) if y == inf else x // y


def _floor_divide(a: Bounds, b: Bounds) -> Bounds:
    if 0 < b[0] == b[1] < inf and -inf < a[0] <= a[1] < inf:
        return a[0] // b[0], a[1] // b[0]
    return _corners(_floor_quotient, a, b) if b[0] > 0 else UNBOUNDED


def _floor_modulo(a: Bounds, b: Bounds) -> Bounds:
    if b[0] <= 0:
        return UNBOUNDED
    if a[0] >= 0 and a[1] < b[0]:
        return a
    if b[0] == b[1] and a[1] - a[0] < b[0] and a[0] % b[0] <= a[1] % b[0]:
        return a[0] % b[0], a[1] % b[0]  # It stays within one period.
    return 0, min(b[1] - 1, a[1] if a[0] >= 0 else inf)


def _truncated(rule: Callable[[Bounds, Bounds], Bounds]) -> Callable[[Bounds, Bounds], Bounds]:
    """Truncating is flooring for a dividend that is not negative, and its mirror image below."""

    def bounds(a: Bounds, b: Bounds) -> Bounds:
        ends = [*rule((max(a[0], 0), a[1]), b)] if a[1] >= 0 else []
        if a[0] < 0:
            ends += [-end for end in rule((max(-a[1], 0), -a[0]), b)]
        return min(ends, default=-inf), max(ends, default=inf)

    return bounds


def _if_nonnegative(rule: Callable[[Bounds, Bounds], Bounds]) -> Callable[[Bounds, Bounds], Bounds]:
    return lambda a, b: rule(a, b) if a[0] >= 0 and b[0] >= 0 else UNBOUNDED


def _power_of_two(a: Bounds) -> Bounds:
    return (2 ** a[0], 2 ** a[1]) if a[0] >= 0 and a[1] < 64 else UNBOUNDED


def _bitwise_and(a: Bounds, b: Bounds) -> Bounds:
    ceilings = [high for low, high in (a, b) if low >= 0]
    return (0, min(ceilings)) if ceilings else UNBOUNDED


def _all_bits(a: Bounds, b: Bounds) -> Bounds:
    high = max(a[1], b[1])
    return 0, high if high == inf else 2 ** int(high).bit_length() - 1


_RULES: dict[str, Callable[[Bounds, Bounds], Bounds]] = {
    "Add": lambda a, b: (a[0] + b[0], a[1] + b[1]),
    "Sub": lambda a, b: (a[0] - b[1], a[1] - b[0]),
    "Mul": _multiply,
    "FloorDiv": _floor_divide,
    "FloorMod": _floor_modulo,
    "Div": _truncated(_floor_divide),
    "Mod": _truncated(_floor_modulo),
    "Min": lambda a, b: _corners(min, a, b),
    "Max": lambda a, b: _corners(max, a, b),
    "LShift": lambda a, b: _multiply(a, _power_of_two(b)),
    "RShift": lambda a, b: _floor_divide(a, _power_of_two(b)),
    "BitwiseAnd": _bitwise_and,
    "BitwiseOr": _if_nonnegative(_all_bits),
    "BitwiseXor": _if_nonnegative(_all_bits),
}

_ORDERS = {"LT": operator.lt, "LE": operator.le, "GT": operator.gt, "GE": operator.ge}


def decide(op: str, difference: Bounds) -> bool | None:
    """What a comparison gives, if the bounds of its left side minus its right settle that."""
    low, high = difference
    if op in _ORDERS:
        at_low, at_high = _ORDERS[op](low, 0), _ORDERS[op](high, 0)
        return bool(at_low) if at_low == at_high else None
    if low == high == 0:
        return op == "EQ"
    return op == "NE" if low > 0 or high < 0 else None

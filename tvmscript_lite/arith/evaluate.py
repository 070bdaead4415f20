"""The value of an integer expression or a condition, from values or bounds of its variables."""

from collections.abc import Mapping

from tvmscript_lite import ir
from tvmscript_lite.arith.bounds import INDEX_TYPES, Bounds, constant_bounds, decide
from tvmscript_lite.ir import ops

Values = Mapping[ir.Var, int]


def evaluate(expr: ir.Value, values: Values) -> int | None:
    """An integer or a truth value; None if unknown. As in `constant_bounds`, no index wraps."""
    if type(expr) is ir.IntImm:  # A `match` is slow, so the usual nodes go without.
        return expr.value
    if type(expr) is ir.Var:
        return values.get(expr)
    if type(expr) is ir.Binary:
        op, left, right = expr.op, evaluate(expr.a, values), evaluate(expr.b, values)
        if op in ops.LOGICAL:
            decisive = int(op == "Or")
            return decisive if decisive in (left, right) else None if left is None else right
        if left is None or right is None or (op in ops.DIVISIONS and right == 0):
            return None
        if op in ("LShift", "RShift") and not 0 <= right < expr.a.dtype.bits:
            return None
        return _in_type(int(ops.COMPUTE[op](left, right)), expr.dtype)
    match expr:
        case ir.Unary(a=a) if (operand := evaluate(a, values)) is not None:
            return int(not operand) if expr.op == "Not" else expr.dtype.wrap(~operand)
        case ir.Cast(dtype, value) if dtype.is_integer:
            operand = evaluate(value, values)
            return None if operand is None else dtype.wrap(operand)
        case ir.Select(test, a, b) | ir.Call("if_then_else", (test, a, b)):
            taken = evaluate(test, values)
            return None if taken is None else evaluate(a if taken else b, values)
        case ir.Call("likely", (inner,)):
            return evaluate(inner, values)
        case ir.Let(value, var, body) if (operand := evaluate(value, values)) is not None:
            return evaluate(body, {**values, var: operand})
    return None


def _in_type(value: int, dtype: ir.DType) -> int | None:
    if dtype in INDEX_TYPES or dtype is ir.BOOL:
        return value if value.bit_length() <= 128 else None
    return dtype.wrap(value) if dtype.is_integer else None


def truth_from_bounds(condition: ir.Value, known: Mapping[ir.Var, Bounds]) -> bool | None:
    """Whether a condition holds; None if the bounds of its variables allow both."""
    if type(condition) is ir.Binary:
        op, a, b = condition.op, condition.a, condition.b
        if op in ops.LOGICAL:
            decisive = op == "Or"
            if (left := truth_from_bounds(a, known)) is decisive:
                return decisive
            right = truth_from_bounds(b, known)
            return None if left is None and right is not decisive else right
        if op in ops.COMPARISONS and a.dtype.is_integer:
            (low, high), (least, most) = constant_bounds(a, known), constant_bounds(b, known)
            return decide(op, (low - most, high - least))
    match condition:
        case ir.Unary("Not", inner):
            return None if (holds := truth_from_bounds(inner, known)) is None else not holds
        case ir.Call("likely", (inner,)):
            return truth_from_bounds(inner, known)
        case ir.IntImm(value):
            return bool(value)
    return None

"""TensorIR's own kinds of script value, and the conversions of any value to its IR."""

from collections.abc import Callable

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import counted, error
from tvmscript_lite.frontend.core.values import Construct, LiveValue, MetaVar, ScriptValue, expected
from tvmscript_lite.ir import ops
from tvmscript_lite.records import record


@record
class WithFrame(Construct):
    """A statement whose body is the suite of a `with`, or else the rest of its own suite.

    `wrap` builds the statement from its body; without one, it has been emitted already.
    `result` is what `as` or `=` binds.
    """

    description = "a statement"
    wrap: Callable[[ir.Stmt], ir.Stmt] | None
    result: ScriptValue = None


@record
class Loops(Construct):
    """The loops that one `for` opens, outermost first, still without a body."""

    description = "a loop"
    loops: list[ir.For]


@record
class Method(Construct):
    """A method of a buffer or an expression, as a library function bound to its object."""

    description = "a function"
    function: Callable[..., ScriptValue]


@record
class LetType(Construct):
    """The annotation `T.let`, or `T.let[dtype]`."""

    description = "a type annotation"
    dtype: ir.DType | None


@record
class OptionalType(Construct):
    """The annotation `T.Optional(...)`, of a parameter that the caller may leave out."""

    description = "a type annotation"
    annotation: ScriptValue


@record
class ArrayType(Construct):
    """The annotation `T.float32[4]`."""

    description = "a type annotation"
    dtype: ir.DType
    shape: tuple[ir.Expr, ...]


def as_expr(value: ScriptValue) -> ir.Expr:
    if type(value) is int:  # First, since an `isinstance` that fails is slow.
        return ops.const(value)
    if isinstance(value, ir.Expr):
        return value
    if isinstance(value, (int, float)):  # A tuple of types is quicker than a union.
        return ops.const(value)
    match value:
        case MetaVar(inner):
            return as_expr(inner)
        case LiveValue() if isinstance(inner := value.plain(), int | float | str):
            return as_expr(inner)
        case str():
            return ir.StringImm(value)
        case ir.Region(buffer, ranges) if ranges and (ops.int_value(ranges[-1].extent) or 0) > 1:
            *outer, last = ranges
            if all(ops.int_value(each.extent) == 1 for each in outer):
                lanes = ops.ramp(last.min, ops.const(1), last.extent)
                return ops.load(buffer, [*[each.min for each in outer], lanes])
        case ir.Region(buffer, ranges) if all(ops.int_value(each.extent) == 1 for each in ranges):
            return ops.load(buffer, [each.min for each in ranges])
        case ir.Region(buffer, (*outer, ir.Range(first, ir.Binary() as lanes))):
            if any(call.op == "vscale" for call in ir.find(lanes, ir.Call)):
                indices = [*[each.min for each in outer], ops.ramp(first, ops.const(1), lanes)]
                return ops.load(buffer, indices)
    if type(value) is ir.Region:
        rank = counted(len(value.ranges), "dimension")
        raise error(f"`{value.buffer.name}` has {rank}, and needs one index for each", code="rank")
    hint = "index it to load an element" if type(value) is ir.Buffer else ""
    raise expected("an expression", value, hint)


def as_integer(value: ScriptValue) -> ir.Expr:
    """A scalar integer expression."""
    expr = as_expr(value)
    if (expr.dtype.is_integer and not expr.dtype.is_vector) or expr.dtype is ir.UNKNOWN:
        return expr
    raise expected("an integer", value)


def as_condition(value: ScriptValue) -> ir.Expr:
    return ops.condition(as_expr(bool(value) if value in (0, 1) else value))


def as_branch_condition(value: ScriptValue) -> ir.Expr:
    """`if` and `while` also take an integer, which is true unless it is zero."""
    is_integer = isinstance(value, ir.Expr) and value.dtype.is_integer
    return as_expr(value) if is_integer else as_condition(value)


def as_exprs(value: ScriptValue) -> tuple[ir.Expr, ...]:
    """Several expressions; one alone counts as a tuple of one."""
    items = value if isinstance(value, (tuple, list, range)) else (value,)
    return tuple([as_expr(item) for item in items])


def as_shape(value: ScriptValue) -> tuple[ir.Expr, ...]:
    return tuple([as_integer(size) for size in as_exprs(value)])


def as_buffer(value: ScriptValue) -> ir.Buffer:
    if type(value) is not ir.Buffer:
        raise expected("a buffer", value)
    return value


def as_var(value: ScriptValue) -> ir.Var:
    if type(value) is not ir.Var:
        raise expected("a variable", value)
    return value


def as_pointer(value: ScriptValue) -> ir.Expr:
    if not isinstance(value, ir.Expr) or value.dtype.kind not in ("handle", "unknown"):
        raise expected("a pointer", value, "use its `.data`" if type(value) is ir.Buffer else "")
    return value


def as_region(value: ScriptValue) -> ir.Region:
    match value:
        case ir.Region():
            return value
        case ir.Load(buffer, indices):
            return ir.Region(buffer, tuple([ops.point(i) for i in indices]), span=value.span)
        case ir.Buffer():
            return ops.whole(value)
    raise expected("a region such as `A[0:4]`", value)

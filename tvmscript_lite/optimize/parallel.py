"""Which loops are worth handing to several threads."""

from collections.abc import Sequence

from tvmscript_lite import ir
from tvmscript_lite.ir import intrinsics, ops
from tvmscript_lite.optimize.nests import greatest_extent

PARALLEL_IF = "tvms.parallel_if"  # A loop's annotation: the condition under which threads pay.
_LEAST_WORK = 100_000  # In operations. Starting the threads takes about as long.
_ENOUGH_ITERATIONS = 64  # To share evenly; more loops than that needs are left inside.
_CALL, _DIVISION = 40, 12
CHEAP = 40  # With more operations in an update, arithmetic sets the pace and not latency.


def operation_count(node: ir.Node) -> int:
    """A rough cost of a statement or an expression without loops. Indices are free."""
    match node:
        case ir.Symbol() | ir.IntImm() | ir.FloatImm():
            return 0
        case ir.Load():
            return 1
        case ir.Store(_, value):
            return 1 + operation_count(value)
    own = int(isinstance(node, ir.Expr))
    if (type(node) is ir.Call and node.op in intrinsics.MATH) or type(node) is ir.FunctionCall:
        own = _CALL
    elif type(node) is ir.Binary and node.op in ops.DIVISIONS and type(node.b) is not ir.IntImm:
        own = 4 if node.dtype.is_float else _DIVISION
    elif isinstance(node, ir.Expr) and node.dtype.is_float and node.dtype.bits < 32:
        own = 8
    return own + sum([operation_count(each) for each in ir.children(node)])


def work(stmt: ir.Stmt, unknown: list[ir.Expr]) -> int:
    """The operations of a statement, but for the symbolic extents of its largest part."""
    if type(stmt) is ir.For:
        if type(extent := greatest_extent(stmt)) is not ir.IntImm:
            unknown.append(extent)
        return (ops.int_value(extent) or 1) * work(stmt.body, unknown)
    parts = [each for each in ir.children(stmt) if isinstance(each, ir.Stmt)]
    if not parts:
        return operation_count(stmt)
    extents: list[list[ir.Expr]] = [[] for _ in parts]
    costs = [work(part, found) for part, found in zip(parts, extents, strict=True)]
    if type(stmt) is ir.If:
        unknown += extents[costs.index(max(costs))]
        return max(costs)
    most = max(map(len, extents))
    unknown += next(found for found in extents if len(found) == most)
    return sum(cost for cost, found in zip(costs, extents, strict=True) if len(found) == most)


def in_parallel(loops: Sequence[ir.For], whole: ir.Stmt, is_asked: bool) -> list[ir.For]:
    """Independent loops, with the outer ones parallel if that is asked for or `whole` is large."""
    unknown: list[ir.Expr] = []
    known = max(work(whole, unknown), 1)
    if not is_asked and not unknown and known < _LEAST_WORK:
        return [*loops]
    result, count = [], 1
    for loop in loops:
        result.append(loop.replace(kind="parallel") if count < _ENOUGH_ITERATIONS else loop)
        count *= ops.int_value(greatest_extent(loop)) or 1  # A symbolic one may be short.
    inner = [s.var for s in ir.walk_statements(whole) if isinstance(s, ir.For | ir.Bind)]
    sizes = [ops.exact_cast(ir.FLOAT64, each) for each in unknown if not ir.mentions(each, inner)]
    if result and sizes and not is_asked:
        least = _LEAST_WORK / known / 8 ** (len(unknown) - len(sizes))
        test = ops.binary("GE", ops.product(sizes), ops.const(float(round(least)), ir.FLOAT64))
        result[0] = result[0].replace(annotations=ir.Attrs.of({PARALLEL_IF: test}))
    return result

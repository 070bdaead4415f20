"""Perfect loop nests, and ways to recut their loops that keep the order of iterations."""

from collections.abc import Iterable
from typing import NamedTuple

from tvmscript_lite import ir
from tvmscript_lite.arith.bounds import INDEX_TYPES
from tvmscript_lite.arith.linear import Linear
from tvmscript_lite.arith.simplify import Simplifier
from tvmscript_lite.arith.variables import bounds_defined
from tvmscript_lite.ir import ops
from tvmscript_lite.ir.intrinsics import IN_BOUNDS
from tvmscript_lite.ir.loops import is_rectangular, perfect_nest, wrap_in_loops
from tvmscript_lite.transform.simplify import simplify_statement

TYPICAL_EXTENT = 256  # What a symbolic extent is taken to be, in weighing one plan against another.
_NOTHING = ir.sequence([])
_PRECEDENCE = ["parallel", "vectorized", "unroll", "serial"]  # Of kinds, when loops merge.


class Nest(NamedTuple):
    """Loops around a body, outermost first. The loops' own bodies mean nothing here."""

    loops: list[ir.For]
    body: ir.Stmt

    @staticmethod
    def at(stmt: ir.Stmt) -> "Nest":
        """The loops that start at a statement, as far as their bounds ignore each other."""
        return Nest(*perfect_nest(stmt, is_rectangular))

    def build(self) -> ir.Stmt:
        return wrap_in_loops(self.loops, self.body)

    @property
    def is_innermost(self) -> bool:
        plain = ir.Seq | ir.Store | ir.Bind | ir.If
        return all(isinstance(stmt, plain) for stmt in ir.walk_statements(self.body))


def variables(loops: Iterable[ir.For]) -> list[ir.Var]:
    return [loop.var for loop in loops]


def greatest_extent(loop: ir.For) -> ir.Expr:
    """A loop's extent, or for the loop within a tile the size of a whole tile."""
    match loop.extent:
        case ir.Binary("Min", _, ir.IntImm() as most):
            return most
    return loop.extent


def trips(loop: ir.For) -> int:
    count = ops.int_value(greatest_extent(loop))
    return TYPICAL_EXTENT if count is None else max(count, 1)


def can_fail(root: object) -> bool:
    """Whether some code has a bounds check, or an integer divisor that may be zero."""
    return any(
        (type(node) is ir.Call and node.op == IN_BOUNDS)
        or (
            type(node) is ir.Binary
            and node.op in ops.DIVISIONS
            and not node.dtype.is_float
            and not ops.int_value(node.b)
        )
        for node in ir.walk(root)
    )


def new_loop(
    simplifier: Simplifier,
    like: ir.Var,
    suffix: str,
    extent: ir.Expr | int,
    kind: ir.LoopKind = "serial",
) -> ir.For:
    """A loop from zero without a body, whose variable's bounds the simplifier learns."""
    var = ir.Var(like.name + suffix, like.dtype)
    extent = ops.const(extent, var.dtype) if isinstance(extent, int) else extent
    loop = ir.For(ops.const(0, var.dtype), extent, var, _NOTHING, kind)
    simplifier.known.update(bounds_defined(loop, simplifier.known))
    return loop


def split(
    simplifier: Simplifier, loop: ir.For, size: int, suffix: str
) -> tuple[ir.For, ir.For, ir.Expr]:
    """A loop from zero as one over tiles and one within a tile, and its variable in their terms."""
    total = ops.int_value(loop.extent)
    outer = new_loop(
        simplifier, loop.var, suffix, ops.floordiv(ops.add(loop.extent, size - 1), size)
    )
    start = ops.mul(outer.var, size)
    count: ir.Expr | int = ops.minimum(ops.sub(loop.extent, start), size)
    if total is not None and (total < size or total % size == 0):
        count = min(total, size)
    inner = new_loop(simplifier, loop.var, "", count)
    return outer, inner, ops.add(start, inner.var)


def even_size(loop: ir.For, most: int, unit: int) -> int:
    """A size of tile up to `most`, in whole units, which leaves the last tile about as large."""
    most = max(most // unit, 1) * unit
    if type(loop.extent) is not ir.IntImm:
        return most
    total = trips(loop)
    for size in range(most, most // 2, -unit):
        if total % size == 0:
            return size
    tiles = -(-total // most)
    return min(-(-total // (tiles * unit)) * unit, total)


def normalized(nest: Nest, simplifier: Simplifier) -> Nest:
    """Loops from zero, with those that were split merged, and those that were fused apart."""
    loops, body = [*nest.loops], nest.body
    for i, loop in enumerate(loops):
        if ops.int_value(loop.min) != 0:
            loops[i] = new_loop(simplifier, loop.var, "", loop.extent, loop.kind)
            start = ops.cast(loop.var.dtype, loop.min)
            body = ir.substitute(body, {loop.var: ops.add(loops[i].var, start)})
    nest = Nest(loops, simplify_statement(body, simplifier))
    while merged := first_merge(nest, zip(nest.loops, nest.loops[1:], strict=False), simplifier):
        nest = merged
    nest = _clipped(nest, simplifier)
    while split := _first_split(nest, simplifier):
        nest = split
    return nest


def first_merge(
    nest: Nest, pairs: Iterable[tuple[ir.For, ir.For]], simplifier: Simplifier
) -> Nest | None:
    """Makes one loop of the first pair that is used only as `outer * extent + inner`."""
    sums = index_sums(nest.body, simplifier)
    for outer, inner in pairs:
        count = ops.int_value(inner.extent)
        scales = [(each.coefficient(outer.var), each.coefficient(inner.var)) for each in sums]
        if not count or outer.var.dtype is not inner.var.dtype or not any(b for _, b in scales):
            continue
        fits = simplifier.bounds(outer.extent)[1] * count < 2**31
        if fits and all(a == b * count for a, b in scales):
            kind = min(outer.kind, inner.kind, key=_PRECEDENCE.index)
            whole = new_loop(simplifier, inner.var, "", ops.mul(outer.extent, count), kind)
            values = {outer.var: ops.const(0, outer.var.dtype), inner.var: whole.var}
            loops = [whole if each is inner else each for each in nest.loops if each is not outer]
            return Nest(loops, simplify_statement(ir.substitute(nest.body, values), simplifier))
    return None


def index_sums(root: ir.Node, simplifier: Simplifier) -> list[Linear]:
    """All the integer sums in a tree. Every use of a loop's variable is a term of one."""
    sums, pending = [], [root]
    while pending:
        node = pending.pop()
        if isinstance(node, ir.Expr) and node.dtype in INDEX_TYPES:
            sums.append(total := simplifier.linear(node))
            pending += [part for term, _ in total for part in ir.children(term)]
        elif not isinstance(node, ir.Symbol):
            pending += ir.children(node)
    return sums


def _clipped(nest: Nest, simplifier: Simplifier) -> Nest:
    """A test that only ends a loop early becomes its extent."""
    match nest.body:
        case ir.If(ir.Binary("LT", ir.Var() as var, ir.IntImm(limit)), body, None):
            for loop in nest.loops:
                if loop.var is var and 0 < limit < (ops.int_value(loop.extent) or 0):
                    short = new_loop(simplifier, var, "", limit, loop.kind)
                    loops = [short if each is loop else each for each in nest.loops]
                    return Nest(loops, ir.substitute(body, {var: short.var}))
    return nest


def _first_split(nest: Nest, simplifier: Simplifier) -> Nest | None:
    positions = {loop.var: i for i, loop in enumerate(nest.loops)}
    for node in ir.find(nest.body, ir.Binary):
        match node:
            case ir.Binary("FloorDiv" | "FloorMod", ir.Var() as var, ir.IntImm(count)) if (
                var in positions
            ):
                loop = nest.loops[i := positions[var]]
                extent = ops.int_value(loop.extent) or 0
                if 2 < count < extent and extent % count == 0:
                    high = "serial" if loop.kind == "vectorized" else loop.kind
                    low = "serial" if loop.kind == "parallel" else loop.kind
                    outer = new_loop(simplifier, var, "_0", extent // count, high)
                    inner = new_loop(simplifier, var, "_1", count, low)
                    body = ir.substitute(
                        nest.body, {var: ops.add(ops.mul(outer.var, count), inner.var)}
                    )
                    loops = [*nest.loops[:i], outer, inner, *nest.loops[i + 1 :]]
                    return Nest(loops, simplify_statement(body, simplifier))
    return None

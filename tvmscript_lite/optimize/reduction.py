"""Nests that accumulate: a tile of the output stays in local arrays while the reduction runs."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

from tvmscript_lite import ir
from tvmscript_lite.arith.simplify import Simplifier
from tvmscript_lite.ir import ops
from tvmscript_lite.ir.loops import wrap_in_loops
from tvmscript_lite.optimize.copies import SQUARE, copy_nest
from tvmscript_lite.optimize.invariants import unswitched
from tvmscript_lite.optimize.nests import Nest, even_size, new_loop, split, trips, variables
from tvmscript_lite.optimize.packing import Packing
from tvmscript_lite.optimize.roles import Roles
from tvmscript_lite.optimize.tile_plan import Plan
from tvmscript_lite.query.accesses import AccessInfo
from tvmscript_lite.query.dependence import Dependences
from tvmscript_lite.query.privatization import first_iteration_of

_SHORT_REDUCTION = 4  # Loops this short are unrolled, from the innermost, up to `_MOST_UNROLLED`.
_MOST_UNROLLED = 9
_TASKS = 8  # For threads to share, if each can still use what it packs `_LEAST_REUSE` times.
_LEAST_REUSE, _AMPLE_REUSE = 128, 1024

_Arrays = dict[ir.Buffer, ir.Buffer]  # For each output, its accumulators.


class _Axis(NamedTuple):
    """A spatial loop, as a loop over tiles of some size and one within a tile."""

    loop: ir.For
    tile: ir.For
    part: ir.For
    size: int


class TiledReduction:
    """`roles.body` is the update, and `init` comes before the first. No loop may be empty."""

    def __init__(self, roles: Roles, init: ir.Stmt, simplifier: Simplifier) -> None:
        self._roles, self._init, self._simplifier = roles, init, simplifier
        self._places = {x.buffer: x for x in ir.find((roles.body, init), ir.Store)}
        self._turned: _Arrays = {}

    def one_at_a_time(self) -> Nest:
        """Each element in a scalar accumulator."""
        accumulators = self._accumulators([])
        update = self._redirected(self._roles.body, accumulators, [])
        stmts = [
            *map(ir.Allocate, accumulators.values()),
            self._start(accumulators, [], is_first=True),
            wrap_in_loops(_with_short_unrolled(self._roles.reduce, []), update),
            self._keep(accumulators, []),
        ]
        return Nest(self._roles.spatial, ir.sequence(stmts))

    def in_tiles(self, plan: Plan, has_threads: bool) -> Nest:
        """Independent loops, and their work. Unless `has_threads`, they need not be many."""
        roles, simplifier = self._roles, self._simplifier
        sizes = {plan.vector: plan.width} | ({plan.unrolled: plan.height} if plan.unrolled else {})
        splits = {loop: split(simplifier, loop, size, "_tile") for loop, size in sizes.items()}
        tiles = {loop: splits[loop][0] if loop in splits else loop for loop in roles.spatial}
        packing = Packing(roles, plan, simplifier)
        axes = [_Axis(loop, *splits[loop][:2], sizes[loop]) for loop in [*sizes][::-1]]
        if plan.turns_output:
            self._turned = self._accumulators([SQUARE * plan.height, plan.width], "turned")
        work = self._variants(axes, [], plan, packing)
        if plan.turns_output:
            tiles[axes[0].loop], work = self._turning(axes, work)
        order = sorted(roles.spatial, key=lambda loop: plan.turns_output and loop is plan.unrolled)
        if not plan.packed:
            return Nest([tiles[loop] for loop in order], work)
        # A packed block stays in the cache while the other operands stream by.
        tasks = [tiles[loop] for loop in packing.shared]
        free = [loop for loop in order if loop not in packing.shared]
        inner = [tiles[loop].replace(kind="serial") for loop in free]
        if free and has_threads:
            total = prod(map(trips, free))
            reuse = min(max(total * prod(map(trips, tasks)) // _TASKS, _LEAST_REUSE), _AMPLE_REUSE)
            size = even_size(inner[0], -(-trips(inner[0]) * reuse // total), 1)
            group, part, value = split(simplifier, inner[0], size, "_group")
            work = ir.substitute(work, {inner[0].var: value})
            tasks, inner = [*tasks, group], [part, *inner[1:]]
        fill = packing.fill(ops.mul(axes[-1].tile.var, plan.width), axes[-1].part.extent)
        block = ir.sequence([*fill, wrap_in_loops(inner, work)])
        return Nest(
            tasks, ir.sequence([*packing.allocations(), wrap_in_loops(packing.blocks, block)])
        )

    def _turning(self, axes: list[_Axis], work: ir.Stmt) -> tuple[ir.For, ir.Stmt]:
        """A loop over runs of tiles, and its body, which stores their results by transposing."""
        down, across = axes
        runs, tiles, value = split(self._simplifier, down.tile, SQUARE, "_run")
        same_runs, row, place = split(self._simplifier, down.loop, SQUARE * down.size, "")
        values = {
            down.loop.var: place,
            across.loop.var: ops.add(ops.mul(across.tile.var, across.size), across.part.var),
        }
        stmts: list[ir.Stmt] = [*map(ir.Allocate, self._turned.values())]
        stmts.append(tiles.replace(body=ir.substitute(work, {down.tile.var: value})))
        for buffer, array in self._turned.items():
            store = self._places[buffer].replace(value=ops.load(array, [row.var, across.part.var]))
            stmts.append(copy_nest([across.part, row], ir.substitute(store, values)))
        return runs, ir.substitute(ir.sequence(stmts), {same_runs.var: runs.var})

    def _variants(
        self, axes: list[_Axis], counts: list[ir.Expr], plan: Plan, packing: Packing
    ) -> ir.Stmt:
        """Code for a whole tile, and for the smaller ones at the edges."""
        if len(counts) == len(axes):
            return self._tile(axes, counts, plan, packing)
        loop, tile, part, size = axes[len(counts)]
        whole, extent = ops.const(size, loop.var.dtype), ops.int_value(loop.extent)
        is_padded = loop is plan.vector and plan.is_padded
        is_ragged = extent is None and any(type(count) is not ir.IntImm for count in counts)
        if is_padded or is_ragged or type(part.extent) is ir.IntImm:
            return self._variants(axes, [*counts, part.extent], plan, packing)
        left = ops.sub(ops.cast(loop.var.dtype, loop.extent), ops.mul(tile.var, size))
        rest = left if extent is None else ops.const(extent % size, loop.var.dtype)
        main, edge = (self._variants(axes, [*counts, x], plan, packing) for x in (whole, rest))
        return ir.If(ops.binary("GE", left, whole), main, edge)

    def _tile(
        self, axes: list[_Axis], counts: list[ir.Expr], plan: Plan, packing: Packing
    ) -> ir.Stmt:
        values, loops = dict(packing.values), []
        for axis, count in zip(axes, counts, strict=True):
            kind: ir.LoopKind = "unroll" if type(count) is ir.IntImm else "serial"
            kind = "vectorized" if axis.loop is plan.vector and plan.in_vectors else kind
            extent = plan.width if axis.loop is plan.vector and plan.is_padded else count
            loops.append(part := new_loop(self._simplifier, axis.loop.var, "", extent, kind))
            values[axis.loop.var] = ops.add(ops.mul(axis.tile.var, axis.size), part.var)
        position = variables(loops)
        accumulators = self._accumulators([axis.size for axis in axes])

        def over_tile(stmt: ir.Stmt, is_padded: bool = False) -> ir.Stmt:
            body = ir.with_fresh_symbols(ir.substitute(stmt, values))
            last = loops[-1].replace(body=body)
            last = last if is_padded else last.replace(extent=counts[-1])
            return wrap_in_loops(loops[:-1], unswitched(last) if plan.in_vectors else last)

        def start(is_first: bool) -> ir.Stmt:
            stmt = self._start(accumulators, position, is_first)
            if not plan.is_padded or ops.int_value(counts[-1]) == plan.width:
                return over_tile(stmt)
            if not ir.mentions(stmt, [plan.vector.var]):
                return over_tile(stmt, is_padded=True)
            zeros = [
                ir.Store(x, ops.const(0, x.dtype), (*position,)) for x in accumulators.values()
            ]
            return ir.sequence([over_tile(ir.sequence(zeros), is_padded=True), over_tile(stmt)])

        first = start(is_first=True)
        if packing.blocks and not ir.is_nothing(self._init):
            tests = [ops.binary("EQ", loop.var, loop.min) for loop in packing.blocks]
            first = ir.If(ops.conjunction(tests), first, start(is_first=False))
        update = self._redirected(self._roles.body, accumulators, position)
        update = ir.rewrite(update, lambda node: packing.redirect(node, position[-1]))
        keep = self._keep(accumulators, position)
        if plan.turns_output:
            row = ops.add(ops.mul(ops.floormod(axes[0].tile.var, SQUARE), plan.height), position[0])
            results = [(x, ops.load(accumulators[b], position)) for b, x in self._turned.items()]
            keep = ir.sequence([ir.Store(x, result, (row, position[1])) for x, result in results])
        stores = over_tile(keep, is_padded=plan.turns_output)
        if plan.is_padded and not plan.turns_output and type(counts[-1]) is not ir.IntImm:
            is_whole = ops.binary("EQ", counts[-1], loops[-1].extent)
            stores = ir.If(is_whole, over_tile(keep, is_padded=True), stores)
        tile = ir.sequence(
            [
                *map(ir.Allocate, accumulators.values()),
                first,
                wrap_in_loops(_with_short_unrolled(packing.steps, loops), over_tile(update, True)),
                stores,
            ]
        )
        return _in_scalars(tile, loops[-1]) if loops[-1].kind == "unroll" else tile

    def _accumulators(self, sizes: list[int], suffix: str = "acc") -> _Arrays:
        shape = [ops.const(size) for size in sizes]
        return {x: ops.new_buffer(f"{x.name}_{suffix}", shape, x.dtype) for x in self._places}

    def _redirected(self, stmt: ir.Stmt, accumulators: _Arrays, position: list[ir.Var]) -> ir.Stmt:
        def change(node: ir.Node) -> ir.Node | None:
            if isinstance(node, ir.Load | ir.Store) and node.buffer in accumulators:
                return node.replace(buffer=accumulators[node.buffer], indices=tuple(position))
            return None

        return ir.rewrite(stmt, change)

    def _start(self, accumulators: _Arrays, position: list[ir.Var], is_first: bool) -> ir.Stmt:
        init, stmts = self._init if is_first else ir.sequence([]), []
        for buffer, store in self._places.items():
            if not _overwrites(init, buffer):
                value = ir.Load(buffer, store.indices, buffer.dtype, span=store.span)
                stmts.append(ir.Store(accumulators[buffer], value, tuple(position)))
        return ir.sequence([*stmts, self._redirected(init, accumulators, position)])

    def _keep(self, accumulators: _Arrays, position: list[ir.Var]) -> ir.Stmt:
        places = self._places.items()
        return ir.sequence(
            [s.replace(value=ops.load(accumulators[x], position)) for x, s in places]
        )


def _in_scalars(tile: ir.Stmt, loop: ir.For) -> ir.Stmt:
    """A tile along one loop, written out with a variable for each accumulator.

    Left as an array, the compiler would keep it in memory and fill vectors element by element.
    """
    lanes = [ops.const(lane, loop.var.dtype) for lane in range(trips(loop))]
    arrays = [each.buffer for each in ir.find(tile, ir.Allocate)]
    scalars = {a: [ops.new_buffer(a.name, [], a.dtype) for _ in lanes] for a in arrays}

    def in_lane(body: ir.Stmt, lane: int) -> ir.Stmt:
        def change(node: ir.Node) -> ir.Node | None:
            if isinstance(node, ir.Load | ir.Store) and node.buffer in scalars:
                return node.replace(buffer=scalars[node.buffer][lane], indices=())
            return lanes[lane] if node is loop.var else None

        return ir.with_fresh_symbols(ir.rewrite(body, change))

    def visit(stmt: ir.Stmt) -> ir.Stmt:
        if type(stmt) is ir.Allocate:
            return ir.sequence([ir.Allocate(each) for each in scalars[stmt.buffer]])
        if type(stmt) is ir.For and stmt.var is loop.var:
            return ir.sequence([in_lane(stmt.body, lane) for lane in range(len(lanes))])
        return ir.map_statements(stmt, visit)

    return visit(tile)


def without_init(
    roles: Roles, outer: Sequence[ir.For], dependences: Dependences
) -> tuple[ir.Stmt, ir.Stmt]:
    """What a body does only at the start of the reduction, and the rest of it."""
    first, *rest = ir.statements(roles.body)
    if type(first) is ir.If and first.otherwise is None and rest:
        started = first_iteration_of(
            first.condition, [*outer, *roles.reduce], dependences.simplifier
        )
        if started and started.issuperset(variables(roles.reduce)):
            at_start = ir.substitute(first, {loop.var: loop.min for loop in roles.reduce})
            is_certain = dependences.simplifier.proves(at_start.condition)
            return at_start.then if is_certain else at_start, ir.sequence(rest)
    return ir.sequence([]), roles.body


def _overwrites(init: ir.Stmt, buffer: ir.Buffer) -> bool:
    first = next(iter(AccessInfo(init).of(buffer)), None)
    return first is not None and first.is_write and not first.path.depth


def _with_short_unrolled(loops: list[ir.For], inner: list[ir.For]) -> list[ir.For]:
    result, copies = (
        [loop.replace(kind="unroll" if loop.kind == "unroll" else "serial") for loop in loops],
        1,
    )
    for i in reversed(range(len(loops))):
        copies *= trips(loops[i])
        if (
            trips(loops[i]) > _SHORT_REDUCTION
            or copies > _MOST_UNROLLED
            or len(inner) != 1
            or inner[0].kind != "vectorized"
        ):
            break
        result[i] = loops[i].replace(kind="unroll")
    return result

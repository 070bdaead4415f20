"""Runs the stages of a function together on a few rows at a time, which then stay in the cache.

The stages of a softmax, a normalization or an attention all start with loops over the same rows.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import takewhile
from math import prod

from tvmscript_lite import ir
from tvmscript_lite.arith.bounds import INDEX_TYPES
from tvmscript_lite.ir import ops
from tvmscript_lite.ir.effects import is_pure
from tvmscript_lite.ir.loops import wrap_in_loops
from tvmscript_lite.optimize.nests import TYPICAL_EXTENT, Nest, even_size, split, trips
from tvmscript_lite.optimize.reordered import find_folds
from tvmscript_lite.query.accesses import Access
from tvmscript_lite.query.dependence import Dependences

_CACHE_BYTES = 1024 * 1024
_LEAST_BYTES = 16 * 1024  # Of a group of rows, so that starting its loops costs little.
_LEAST_GROUPS = 6  # For threads to share.
# Rows that a stage needs: to overlap sums that keep their order, and to repay packing an operand.
_FOR_ORDERED_SUMS, _FOR_PACKING = 16, 96
_MOST_STAGES = 16

# Takes the loops over groups of rows, their body, and the stages as they were.
Finish = Callable[[list[ir.For], ir.Stmt, ir.Stmt], ir.Stmt]


class RowFusion:
    def __init__(self, stmts: Sequence[ir.Stmt], dependences: Dependences, fast_math: bool) -> None:
        self._stmts = [stmt for stmt in stmts if not ir.is_nothing(stmt)]
        self._dependences, self._fast_math = dependences, fast_math

    def apply(self, fused: Finish, alone: Callable[[ir.Stmt], ir.Stmt]) -> list[ir.Stmt]:
        """The statements, after `fused` for each run of stages and `alone` for each other one."""
        result: list[ir.Stmt] = []
        stmts, moved, start = self._stmts, set(), 0
        while start < len(stmts):
            for stop in self._possible_ends(start)[::-1]:
                stages = [stmt for stmt in stmts[start:stop] if type(stmt) is ir.For]
                if found := self._rows(stages):
                    private = self._private(start, stop)
                    loops, body, shrunk = self._fuse(stages, *found, private)
                    result += [stmt for stmt in stmts[start:stop] if type(stmt) is ir.Allocate]
                    result.append(fused(loops, body, ir.sequence(stages)))
                    moved.update(shrunk)
                    start = stop
                    break
            else:
                result.append(alone(stmts[start]))
                start += 1
        return [x for x in result if type(x) is not ir.Allocate or x.buffer not in moved]

    def _possible_ends(self, start: int) -> list[int]:
        """Where runs of two or more stages end whose outermost loops are alike."""
        first, ends = self._stmts[start], []
        for stop, stmt in enumerate(self._stmts[start : start + 2 * _MOST_STAGES], start + 1):
            if type(stmt) is ir.Allocate and stmt is not first and is_pure(stmt.buffer.shape):
                continue
            if type(stmt) is not ir.For or not _common_loops([first, stmt]):
                break
            if any(type(x) is ir.For and x.kind != "serial" for x in ir.walk_statements(stmt)):
                break
            ends.append(stop)
        return ends[1:_MOST_STAGES]

    def _rows(self, stages: Sequence[ir.Stmt]) -> tuple[int, int] | None:
        """How many loops to fuse and how many iterations of the last to group, if that pays."""
        loops = _common_loops(stages)
        for depth, loop in enumerate(loops, 1):
            bodies = _bodies(stages, depth)
            if not self._dependences.is_independent(loop.replace(body=ir.sequence(bodies))):
                return None
            infos = [self._dependences.accesses(body) for body in bodies]
            accesses = [access for info in infos for access in info.accesses]
            users = Counter([memory for info in infos for memory in info.by_memory])
            own = {x.buffer: _bytes(x) for x in accesses if ir.mentions(x.indices, [loop.var])}
            common = {x.buffer: _bytes(x) for x in accesses if x.buffer not in own}
            kept = sum(size for buffer, size in own.items() if users[buffer] > 1)
            if not kept or any(info.aliased for info in infos):
                return None
            needed = max(self._needed_rows(body, loop.var) for body in bodies)
            rows = even_size(loop, max(needed, -(-_LEAST_BYTES // kept)), min(needed, 16))
            groups = prod(map(trips, loops[: depth - 1])) * -(-trips(loop) // rows)
            is_symbolic = any(type(each.extent) is not ir.IntImm for each in loops[:depth])
            if rows * kept <= _CACHE_BYTES and (groups >= _LEAST_GROUPS or is_symbolic):
                repacked = sum(common.values()) if needed == _FOR_PACKING else 0
                return (depth, rows) if rows * kept >= repacked else None
            if needed == _FOR_PACKING:  # Fusing further in would leave it one row at a time.
                return None
        return None

    def _needed_rows(self, body: ir.Stmt, row: ir.Var) -> int:
        needed = 1
        for stmt, path in self._dependences.accesses(body).statements:
            loops = [*path.loops()]
            if type(stmt) is not ir.Store:
                continue
            spatial = [loop.var for loop in loops if ir.mentions(stmt.indices, [loop.var])]
            if len(spatial) == len(loops):
                continue
            for load in ir.find(loops[-1].body, ir.Load):
                if ir.mentions(load.indices, spatial) and not ir.mentions(load.indices, [row]):
                    return _FOR_PACKING
            update = [x for x in ir.statements(loops[-1].body) if type(x) is not ir.If]
            if not spatial and not find_folds(ir.sequence(update), self._fast_math):
                needed = _FOR_ORDERED_SUMS
        return needed

    def _private(self, start: int, stop: int) -> list[ir.Buffer]:
        """The plain temporaries that only some of the statements use."""
        others = [x for x in self._stmts[:start] + self._stmts[stop:] if type(x) is not ir.Allocate]
        infos = [self._dependences.accesses(stmt) for stmt in others]
        used = {memory for info in infos for memory in (*info.by_memory, *info.aliased)}
        made = [x.buffer for x in self._stmts if type(x) is ir.Allocate and x.contents is None]
        return [x for x in made if x not in used and not x.strides and is_pure(x.shape)]

    def _fuse(
        self, stages: Sequence[ir.Stmt], depth: int, rows: int, private: list[ir.Buffer]
    ) -> tuple[list[ir.For], ir.Stmt, list[ir.Buffer]]:
        """The loops over groups, their body, and the temporaries that it replaces by its own."""
        *outer, last = _common_loops(stages)[:depth]
        group, row, value = split(self._dependences.simplifier, last, rows, "_group")
        if rows == 1:
            group, value = last, last.var
        bodies = _bodies(stages, depth)
        inside = self._dependences.accesses(ir.sequence(bodies))
        sizes = {loop.var: ops.const(1) for loop in outer}
        sizes[last.var] = ops.minimum(ops.maximum(last.extent, 0), rows)
        local = {loop.var: ops.const(0) for loop in outer} | {
            last.var: row.var if rows > 1 else row.min
        }
        smaller: dict[ir.Buffer, tuple[ir.Buffer, list[ir.Var | None]]] = {}
        for buffer in filter(inside.of, private):
            columns = zip(*[each.node.indices for each in inside.of(buffer)], strict=True)
            fixed = [next((v for v in sizes if all(i is v for i in x)), None) for x in columns]
            if set(fixed) >= set(sizes):
                shape = [sizes[v] if v else n for v, n in zip(fixed, buffer.shape, strict=True)]
                smaller[buffer] = ops.new_buffer(buffer.name, shape, buffer.dtype), fixed

        def shrink(node: ir.Node) -> ir.Node | None:
            if not isinstance(node, ir.Load | ir.Store) or node.buffer not in smaller:
                return None
            buffer, fixed = smaller[node.buffer]
            indices = [local[v] if v else i for v, i in zip(fixed, node.indices, strict=True)]
            return node.replace(buffer=buffer, indices=tuple(indices))

        stmts: list[ir.Stmt] = [ir.Allocate(buffer) for buffer, _ in smaller.values()]
        for body in bodies:
            stage = ir.substitute(ir.rewrite(body, shrink), {last.var: value})
            stmts.append(row.replace(body=stage) if rows > 1 else stage)
        return [*outer, group], ir.sequence(stmts), [*smaller]


def _common_loops(stages: Sequence[ir.Stmt]) -> list[ir.For]:
    """The first stage's outer loops, as far as all the others have the like."""

    def are_alike(loops: tuple[ir.For, ...]) -> bool:
        first = loops[0]
        return (
            first.var.dtype in INDEX_TYPES
            and is_pure(first.extent)
            and all(ops.int_value(x.min) == 0 and x.var.dtype is first.var.dtype for x in loops)
            and all(ir.identical(x.extent, first.extent) for x in loops)
        )

    levels = zip(*[Nest.at(stage).loops for stage in stages], strict=False)
    return [loops[0] for loops in takewhile(are_alike, levels)]


def _bodies(stages: Sequence[ir.Stmt], depth: int) -> list[ir.Stmt]:
    """What is inside each stage's outer loops, in the variables of the first stage's."""
    nests = [Nest.at(stage) for stage in stages]
    return [
        ir.substitute(
            wrap_in_loops(nest.loops[depth:], nest.body),
            {a.var: b.var for a, b in zip(nest.loops[:depth], nests[0].loops, strict=False)},
        )
        for nest in nests
    ]


def _bytes(access: Access) -> int:
    """About how much memory an access reaches in the loops around it."""
    moving = [loop for loop in access.path.loops() if ir.mentions(access.indices, [loop.var])]
    sizes = [ops.int_value(size) for size in access.buffer.shape]
    count = min(prod(map(trips, moving)), prod([size or TYPICAL_EXTENT for size in sizes]))
    return count * access.buffer.dtype.itemsize

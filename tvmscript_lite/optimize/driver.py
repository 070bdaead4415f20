"""Walks a function, and optimizes each loop nest as far as its dependences allow."""

from collections.abc import Iterable
from itertools import takewhile

from tvmscript_lite import ir
from tvmscript_lite.arith.bounds import INDEX_TYPES
from tvmscript_lite.ir import ops
from tvmscript_lite.ir.loops import wrap_in_loops
from tvmscript_lite.optimize.elementwise import vectorize_elementwise
from tvmscript_lite.optimize.inline import inline_temporaries
from tvmscript_lite.optimize.multiply_add import fuse_multiply_adds
from tvmscript_lite.optimize.nests import Nest, normalized
from tvmscript_lite.optimize.parallel import in_parallel, operation_count
from tvmscript_lite.optimize.reduction import TiledReduction, without_init
from tvmscript_lite.optimize.reordered import ReorderedReduction, find_folds
from tvmscript_lite.optimize.roles import Roles, find_roles
from tvmscript_lite.optimize.rows import RowFusion
from tvmscript_lite.optimize.target import Target
from tvmscript_lite.optimize.tile_plan import choose_plan
from tvmscript_lite.query.dependence import Dependences

_DEEPEST = 24  # Nests with more loops, or bodies with more operations, run as they are written.
_LARGEST = 1500


def optimize_loops(func: ir.PrimFunc, disjoint: bool, target: Target) -> ir.PrimFunc:
    """Blocks must be removed already, and accesses not yet flat."""
    body = _Optimizer(Dependences(func, disjoint), target).visit(func.body, ())
    return func.replace(body=fuse_multiply_adds(body) if target.fast_math else body)


class _Optimizer:
    def __init__(self, dependences: Dependences, target: Target) -> None:
        self._dependences, self._target = dependences, target

    def visit(self, stmt: ir.Stmt, outer: tuple[ir.For, ...]) -> ir.Stmt:
        if type(stmt) is ir.For:
            return self._loops(Nest.at(stmt), outer)
        if type(stmt) is ir.Seq:
            return self._stages(inline_temporaries(stmt.stmts, self._dependences), outer)
        return ir.map_statements(stmt, lambda each: self.visit(each, outer))

    def _stages(self, stmts: list[ir.Stmt], outer: tuple[ir.For, ...]) -> ir.Stmt:
        def fused(loops: list[ir.For], body: ir.Stmt, whole: ir.Stmt) -> ir.Stmt:
            loops = loops if _has_threads(outer) else in_parallel(loops, whole, is_asked=False)
            stages = [self.visit(stage, (*outer, *loops)) for stage in ir.statements(body)]
            return wrap_in_loops(loops, ir.sequence(stages))

        fusion = RowFusion(stmts, self._dependences, self._target.fast_math)
        return ir.sequence(fusion.apply(fused, lambda stmt: self.visit(stmt, outer)))

    def _loops(self, nest: Nest, outer: tuple[ir.For, ...]) -> ir.Stmt:
        if len(outer) + len(nest.loops) > _DEEPEST:
            return nest.build()
        is_simple = nest.is_innermost and operation_count(nest.body) <= _LARGEST
        if is_simple and (scheduled := self._innermost(nest, outer)):
            return scheduled
        independent = list(takewhile(self._dependences.is_independent, nest.loops))
        if independent == nest.loops and (parts := _parts(nest.body)):
            return ir.sequence(
                [self.visit(wrap_in_loops(nest.loops, part), outer) for part in parts]
            )
        loops = nest.loops
        if not _has_threads([*outer, *ir.walk_statements(loops[0])]):
            free = list(takewhile(lambda loop: loop.kind == "serial", independent))
            loops = in_parallel(free, loops[0], is_asked=False) + loops[len(free) :]
        return wrap_in_loops(loops, self.visit(nest.body, (*outer, *loops)))

    def _innermost(self, nest: Nest, outer: tuple[ir.For, ...]) -> ir.Stmt | None:
        dependences = self._dependences
        if any(loop.var.dtype not in INDEX_TYPES for loop in nest.loops):
            return None
        roles = find_roles(normalized(nest, dependences.simplifier), dependences)
        if roles is None or _has_threads(roles.reduce):
            return None
        whole = None if _has_threads(outer) else nest.build()
        if roles.reduce:
            tasks = self._reduction(roles, outer, whole)
        else:
            tasks = vectorize_elementwise(roles, dependences)
        if tasks is None:
            return None
        loops = [x if x.kind == "unroll" else x.replace(kind="serial") for x in tasks.loops]
        if whole:
            loops = in_parallel(loops, whole, is_asked=_has_threads(nest.loops))
        result = wrap_in_loops(loops, tasks.body)
        if not roles.reduce:
            return result
        tests = [ops.binary("GT", loop.extent, loop.min) for loop in roles.spatial + roles.reduce]
        return ir.If(ops.conjunction(tests), result)

    def _reduction(
        self, roles: Roles, outer: tuple[ir.For, ...], threads: ir.Stmt | None
    ) -> Nest | None:
        """`threads` is the whole work, unless the loops around it are parallel already."""
        dependences, target = self._dependences, self._target
        init, update = without_init(roles, outer, dependences)
        roles = roles._replace(body=update)
        always = {x.buffer for x in dependences.accesses(update).accesses if not x.path.depth}
        if any(output.buffer not in always for output in roles.outputs):
            return None  # An element that may never be accessed cannot be held in a register.
        folds = find_folds(update, target.fast_math)
        tiled = TiledReduction(roles, init, dependences.simplifier)
        if plan := choose_plan(roles, dependences, target.vectors, may_reorder=bool(folds)):
            return tiled.in_tiles(plan, has_threads=threads is not None)
        if folds:
            return ReorderedReduction(roles, folds, dependences.simplifier, target).nest(
                init, threads
            )
        return tiled.one_at_a_time()


def _has_threads(stmts: Iterable[ir.Stmt]) -> bool:
    return any(type(stmt) is ir.For and stmt.kind == "parallel" for stmt in stmts)


def _parts(body: ir.Stmt) -> list[ir.Stmt]:
    """A nest with what comes before and after it, as parts that can each have the outer loops.

    It must be the only nest, or the only one that reduces.
    """
    stmts = ir.statements(body)
    inner = [i for i, stmt in enumerate(stmts) if type(stmt) is not ir.Store]
    if not all(type(stmts[i]) is ir.For and Nest.at(stmts[i]).is_innermost for i in inner):
        return []
    inner = [i for i in inner if _reduces(Nest.at(stmts[i]))] if inner[1:] else inner
    if len(stmts) < 2 or len(inner) != 1:
        return []
    parts = ir.sequence(stmts[: inner[0]]), stmts[inner[0]], ir.sequence(stmts[inner[0] + 1 :])
    return [part for part in parts if not ir.is_nothing(part)]


def _reduces(nest: Nest) -> bool:
    places = tuple([store.indices for store in ir.find(nest.body, ir.Store)])
    return not all(ir.mentions(places, [loop.var]) for loop in nest.loops)

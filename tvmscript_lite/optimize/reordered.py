"""Reductions whose terms may be taken in any order: in vectors, and by several threads.

Those are maxima, minima and integer sums, and under `fast_math` float sums too.
"""

from math import inf, prod
from typing import NamedTuple

from tvmscript_lite import ir
from tvmscript_lite.arith.bounds import INDEX_TYPES
from tvmscript_lite.arith.simplify import Simplifier
from tvmscript_lite.ir import ops
from tvmscript_lite.ir.loops import wrap_in_loops
from tvmscript_lite.optimize.invariants import hoist_invariants
from tvmscript_lite.optimize.nests import Nest, can_fail, new_loop, trips
from tvmscript_lite.optimize.parallel import CHEAP, in_parallel, operation_count
from tvmscript_lite.optimize.roles import Roles
from tvmscript_lite.optimize.target import Target

_PARTS = 32  # Of a reduction that threads share. It is fixed, so that their number has no effect.
_FEW_OUTPUTS = 4  # With more, threads share the outputs.
_MOST_VECTORS = 4  # Enough to hide the latency of an update.
_LARGEST_UPDATE = 200  # In nodes.


class Fold(NamedTuple):
    """An update `place = op(place, term)`. An integer sum that wraps has an unsigned term."""

    store: ir.Store
    op: ir.BinaryOp
    term: ir.Expr

    @property
    def dtype(self) -> ir.DType:
        return self.term.dtype

    @property
    def identity(self) -> ir.Expr:
        if self.dtype.is_float:
            return ir.FloatImm({"Add": -0.0, "Max": -inf, "Min": inf}[self.op], self.dtype)
        low, high = self.dtype.limits
        return ir.IntImm({"Add": 0, "Max": low, "Min": high}[self.op], self.dtype)

    def into(self, buffer: ir.Buffer, indices: tuple[ir.Expr, ...], value: ir.Expr) -> ir.Store:
        old = ops.cast(self.dtype, ir.Load(buffer, indices, buffer.dtype, span=self.store.span))
        new = ops.cast(buffer.dtype, ir.Binary(self.op, old, value, self.dtype))
        return ir.Store(buffer, new, indices, span=self.store.span)


def find_folds(update: ir.Stmt, fast_math: bool) -> list[Fold]:
    """One for each store of an update, or none unless all may be reordered."""
    if ir.is_larger_than(update, _LARGEST_UPDATE):
        return []
    lets: dict[ir.Var, ir.Expr] = {}
    stores: list[ir.Store] = []
    for stmt in ir.statements(update):
        if type(stmt) is ir.Store:
            stores.append(stmt.replace(value=ir.substitute(stmt.value, lets)))
        elif type(stmt) is ir.Bind and not stores and not can_fail(stmt.value):
            lets[stmt.var] = ops.cast(stmt.var.dtype, ir.substitute(stmt.value, lets))
            if ir.is_larger_than(lets[stmt.var], _LARGEST_UPDATE):
                return []
        else:
            return []
    outputs = {store.buffer for store in stores}
    folds = [fold for store in stores if (fold := _fold(store, outputs, fast_math))]
    return folds if len(folds) == len(stores) == len(outputs) else []


def _fold(store: ir.Store, outputs: set[ir.Buffer], fast_math: bool) -> Fold | None:
    dtype, value = store.buffer.dtype, store.value
    if dtype.kind == "bool" or dtype.bits < (16 if dtype.is_float else 8):
        return None
    wraps = dtype in INDEX_TYPES and type(value) is ir.Cast
    value = value.value if type(value) is ir.Cast and wraps else value
    if type(value) is not ir.Binary or value.dtype.name != "u" * wraps + dtype.name:
        return None
    is_free_sum = value.op == "Add" and (
        fast_math if dtype.is_float else wraps or dtype not in INDEX_TYPES
    )
    if not is_free_sum and (wraps or value.op not in ("Max", "Min")):
        return None
    for old, term in (value.a, value.b), (value.b, value.a):
        old = old.value if type(old) is ir.Cast and wraps else old
        is_update = type(old) is ir.Load and old.buffer is store.buffer
        if is_update and term.dtype is value.dtype and not ir.mentions(term, outputs):
            return Fold(store, value.op, term)
    return None


class ReorderedReduction:
    """`roles.body` is the update, of which `folds` are the stores."""

    def __init__(
        self, roles: Roles, folds: list[Fold], simplifier: Simplifier, target: Target
    ) -> None:
        self._roles, self._folds, self._simplifier = roles, folds, simplifier
        self._lanes = target.vectors.lanes(*[fold.dtype for fold in folds])

    def nest(self, init: ir.Stmt, threads: ir.Stmt | None) -> Nest:
        """Unless `threads` is None it is the whole work, and they may share a reduction."""
        roles, folds = self._roles, self._folds
        shares = threads is not None and prod(map(trips, roles.spatial)) < _FEW_OUTPUTS
        stmts, totals = (
            self._in_parts(threads) if threads and shares else self._totals(roles.reduce, {})
        )
        pairs = [*zip(folds, totals, strict=True)]
        finish = ir.sequence([x.into(x.store.buffer, x.store.indices, total) for x, total in pairs])
        # Which zero or which NaN is the greatest depends on the order, so these are done again.
        chosen = [total for fold, total in pairs if fold.dtype.is_float and fold.op != "Add"]
        if chosen:
            sizes = [ir.Call("fabs", (total,), total.dtype) for total in chosen]
            tests = [ops.exact_binary("GT", size, ops.const(0, size.dtype)) for size in sizes]
            serial = [loop.replace(kind="serial") for loop in roles.reduce]
            as_written = ir.with_fresh_symbols(wrap_in_loops(serial, roles.body))
            finish = ir.If(ops.conjunction(tests), finish, as_written)
        body = ir.sequence([init, *stmts, finish])
        if any(type(x) is ir.For and x.kind == "parallel" for x in ir.walk_statements(body)):
            return Nest([], wrap_in_loops([x.replace(kind="serial") for x in roles.spatial], body))
        # The largest operand is read only once if its loops are outermost.
        loads = [load.indices for load in ir.find(tuple([x.term for x in folds]), ir.Load)]
        used = [[x for x in roles.spatial if ir.mentions(each, [x.var])] for each in loads]
        largest = max(used, key=lambda loops: prod(map(trips, loops)), default=[])
        return Nest(sorted(roles.spatial, key=lambda loop: loop not in largest), body)

    def _in_parts(self, whole: ir.Stmt) -> tuple[list[ir.Stmt], list[ir.Expr]]:
        """Threads reduce parts of the outermost loop, whose results are then combined in order."""
        first, *rest = self._roles.reduce
        simplifier, folds = self._simplifier, self._folds
        unit = 1 if rest else self._lanes * _MOST_VECTORS
        size = ops.mul(ops.floordiv(ops.add(first.extent, _PARTS * unit - 1), _PARTS * unit), unit)
        (part,) = in_parallel([new_loop(simplifier, first.var, "_part", _PARTS)], whole, False)
        if part.kind != "parallel":
            return self._totals(self._roles.reduce, {})
        start = ops.mul(part.var, size)
        count = ops.maximum(ops.minimum(ops.sub(first.extent, start), size), 0)
        if type(size) is ir.IntImm and size.value * _PARTS == trips(first):
            count = size
        own = new_loop(simplifier, first.var, "", count)
        stmts, totals = self._totals([own, *rest], {first.var: ops.add(start, own.var)})
        parts, results = self._arrays("parts", _PARTS), self._arrays("total", 1)
        stmts += [ir.Store(a, total, (part.var,)) for a, total in zip(parts, totals, strict=True)]
        each, zero = new_loop(simplifier, first.var, "_part", _PARTS), (ops.const(0),)
        triples = zip(folds, results, parts, strict=True)
        combine = [fold.into(r, zero, ops.load(p, [each.var])) for fold, r, p in triples]
        return [
            *map(ir.Allocate, parts + results),
            part.replace(body=ir.sequence(stmts)),
            *[ir.Store(r, fold.identity, zero) for fold, r in zip(folds, results, strict=True)],
            each.replace(body=ir.sequence(combine)),
        ], [ops.load(result, zero) for result in results]

    def _totals(
        self, loops: list[ir.For], values: dict[ir.Var, ir.Expr]
    ) -> tuple[list[ir.Stmt], list[ir.Expr]]:
        """Each lane reduces every so many terms, and then the lanes are combined in halves."""
        *outer, inner = [loop.replace(kind="serial") for loop in loops]
        width = self._width(inner)
        arrays = self._arrays("lanes", width)
        pairs = [*zip(self._folds, arrays, strict=True)]
        terms = [ir.substitute(fold.term, values) for fold in self._folds]

        def lanes(count: ir.Expr | int) -> ir.For:
            return new_loop(
                self._simplifier, inner.var.replace(name="lane"), "", count, "vectorized"
            )

        def take(start: ir.Expr, count: ir.Expr | int) -> ir.Stmt:
            lane = lanes(count)
            moved = ir.substitute(tuple(terms), {inner.var: ops.add(start, lane.var)})
            stores = [f.into(a, (lane.var,), x) for (f, a), x in zip(pairs, moved, strict=True)]
            return ir.with_fresh_symbols(hoist_invariants(lane.replace(body=ir.sequence(stores))))

        steps = new_loop(self._simplifier, inner.var, "", ops.floordiv(inner.extent, width))
        row = [steps.replace(body=take(ops.mul(steps.var, width), width))]
        rest = take(ops.mul(steps.extent, width), ops.floormod(inner.extent, width))
        lane = lanes(width)
        stmts: list[ir.Stmt] = [
            *map(ir.Allocate, arrays),
            lane.replace(
                body=ir.sequence([ir.Store(a, f.identity, (lane.var,)) for f, a in pairs])
            ),
            wrap_in_loops(outer, ir.sequence([*row, rest])),
        ]
        while width := width // 2:
            lane = lanes(width)
            upper = [ops.add(lane.var, width)]
            halves = [f.into(a, (lane.var,), ops.load(a, upper)) for f, a in pairs]
            stmts.append(lane.replace(body=ir.sequence(halves)))
        return stmts, [ops.load(array, [ops.const(0)]) for array in arrays]

    def _width(self, inner: ir.For) -> int:
        if not any(fold.dtype.is_float for fold in self._folds):
            return 1  # Compilers reorder these themselves, and know instructions for dot products.
        is_cheap = operation_count(self._roles.body) < CHEAP
        most = self._lanes * (max(_MOST_VECTORS // len(self._folds), 1) if is_cheap else 1)
        fitting = max(min(self._lanes, trips(inner)), min(most, trips(inner) // 8))
        return 1 << fitting.bit_length() - 1

    def _arrays(self, suffix: str, size: int) -> list[ir.Buffer]:
        names = [f"{fold.store.buffer.name}_{suffix}" for fold in self._folds]
        pairs = zip(names, self._folds, strict=True)
        return [ops.new_buffer(name, [ops.const(size)], fold.dtype) for name, fold in pairs]

"""Computes the elements of a temporary where they are used, if that saves a trip through memory."""

from collections.abc import Sequence
from math import prod

from tvmscript_lite import ir
from tvmscript_lite.ir import ops
from tvmscript_lite.optimize.nests import Nest, can_fail, trips, variables
from tvmscript_lite.optimize.parallel import operation_count
from tvmscript_lite.query.accesses import Access, AccessInfo
from tvmscript_lite.query.dependence import Dependences

# A long chain of temporaries is inlined in several parts, which keeps the work linear.
_MOST_OPERATIONS, _MOST_NODES = 400, 100
_NOTHING = ir.sequence([])


def inline_temporaries(stmts: Sequence[ir.Stmt], dependences: Dependences) -> list[ir.Stmt]:
    """The statements of a sequence, without the buffers of it that are better not stored."""
    allocations = {
        stmt.buffer: position
        for position, stmt in enumerate(stmts)
        if type(stmt) is ir.Allocate and stmt.contents is None
    }
    if not allocations:
        return [*stmts]
    sequence = _Sequence(stmts, dependences)
    for position, stmt in enumerate(sequence.stmts):
        nest = Nest.at(stmt)
        store = nest.body
        if (
            nest.loops
            and type(store) is ir.Store
            and store.buffer in allocations
            and _defines_whole(nest, store)
            and sequence.may_inline(position, nest, store)
        ):
            sequence.inline(position, store)
            sequence.stmts[allocations[store.buffer]] = _NOTHING
    return sequence.stmts


class _Sequence:
    """Statements, with an index of which of them use each buffer's memory."""

    def __init__(self, stmts: Sequence[ir.Stmt], dependences: Dependences) -> None:
        self.stmts, self._dependences = [*stmts], dependences
        self._users: dict[ir.Buffer, set[int]] = {}
        for position in range(len(stmts)):
            self._note_uses(position)

    def _info(self, position: int) -> AccessInfo:
        return self._dependences.accesses(self.stmts[position])

    def _note_uses(self, position: int) -> None:
        info = self._info(position)
        for memory in (*info.by_memory, *info.aliased):
            self._users.setdefault(memory, set()).add(position)

    def may_inline(self, position: int, nest: Nest, store: ir.Store) -> bool:
        buffer, own, users = store.buffer, self._info(position), self._users[store.buffer]
        if self._dependences.has_overlapping_strides(buffer):
            return False
        if len(users) < 2 or min(users) != position or len(own.of(buffer)) > 1:
            return False
        if own.has_side_effects or ir.is_larger_than(store.value, _MOST_NODES):
            return False
        if operation_count(store.value) > _MOST_OPERATIONS:
            return False
        sources = {each.buffer for each in own.accesses}
        uses: list[Access] = []
        for later in map(self._info, range(position + 1, max(users) + 1)):
            if buffer in later.aliased or later.has_side_effects:
                return False
            if any(self._dependences.may_overlap(a, b) for a in later.written for b in sources):
                return False
            uses += later.of(buffer)
        if any(can_fail(use.node.indices) for use in uses):
            return False
        is_copy = type(store.value) is ir.Load and ir.identical(store.value.indices, store.indices)
        computed = sum(prod(map(trips, use.path.loops())) for use in uses)
        return is_copy or computed <= prod(map(trips, nest.loops))

    def inline(self, position: int, store: ir.Store) -> None:
        """Remove the statement at a position, and put its store's value in place of each load."""

        def change(node: ir.Node) -> ir.Node | None:
            if type(node) is not ir.Load or node.buffer is not store.buffer:
                return None
            pairs = zip(store.indices, node.indices, strict=True)
            values = {v: ops.cast(v.dtype, i) for v, i in pairs if type(v) is ir.Var}
            return ir.substitute(store.value, values)

        for memory in self._info(position).by_memory:
            self._users[memory].discard(position)
        self.stmts[position] = _NOTHING
        for user in self._users.pop(store.buffer):
            self.stmts[user] = ir.rewrite(self.stmts[user], change)
            self._note_uses(user)


def _defines_whole(nest: Nest, store: ir.Store) -> bool:
    """Whether a nest gives every element a value that is a pure function of its indices."""
    loops = {loop.var: loop for loop in nest.loops if ops.int_value(loop.min) == 0}
    for index, size in zip(store.indices, store.buffer.shape, strict=True):
        loop = loops.pop(index, None) if type(index) is ir.Var else None
        if not (
            ir.identical(loop.extent, size)
            if loop
            else (ops.int_value(index), ops.int_value(size)) == (0, 1)
        ):
            return False
    uses_all = set(variables(nest.loops)) <= set(store.indices)
    is_scheduled = any(loop.kind != "serial" for loop in nest.loops)
    is_constant = not any(ir.find(store.value, ir.Load))
    return uses_all and not is_scheduled and not is_constant and not can_fail(store.value)

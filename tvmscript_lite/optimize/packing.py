"""Cache blocking: operands are copied block by block into the order in which tiles read them."""

from math import prod
from typing import NamedTuple

from tvmscript_lite import ir
from tvmscript_lite.arith.simplify import Simplifier
from tvmscript_lite.ir import ops
from tvmscript_lite.ir.intrinsics import without_checks
from tvmscript_lite.ir.loops import wrap_in_loops
from tvmscript_lite.optimize.copies import SQUARE, copy_nest
from tvmscript_lite.optimize.nests import (
    even_size,
    greatest_extent,
    new_loop,
    split,
    trips,
    variables,
)
from tvmscript_lite.optimize.roles import Roles, stride
from tvmscript_lite.optimize.tile_plan import SOME_REUSE, Plan, is_widened_first
from tvmscript_lite.query.accesses import Access

# In bytes. A block that many tiles read stays in the second cache. One that is read once is so
# short that copying the next overlaps the work on it.
_REUSED_BLOCK, _PASSING_BLOCK = 256 * 1024, 2 * 1024
_SHORT = 8  # What a symbolic inner loop of a reduction is taken to be, as a filter's width is.


class _Copy(NamedTuple):
    """`array` holds a load for each step of `loops` and each lane. `wide` has it transposed."""

    source: ir.Load
    array: ir.Buffer
    loops: list[ir.For]
    wide: ir.Buffer | None


class Packing:
    """The copies for one panel: a tile along the vector loop, and one value of each other `shared`.

    The reduction runs as the loops `blocks` around the loops `steps`, with `values` in place of
    its variables. Each block is copied before its steps.
    """

    def __init__(self, roles: Roles, plan: Plan, simplifier: Simplifier) -> None:
        self._roles, self._plan, self._simplifier = roles, plan, simplifier
        indices = tuple([each.indices for each in plan.packed])
        self._moving = [loop for loop in roles.reduce if ir.mentions(indices, [loop.var])]
        self.shared = [loop for loop in roles.spatial if ir.mentions(indices, [loop.var])]
        self.blocks: list[ir.For] = []
        self.steps = [*roles.reduce]
        self.values: dict[ir.Var, ir.Expr] = {}
        if plan.packed:
            self._cut_in_blocks()
        self._copies = [self._new_copy(access) for access in plan.packed]

    def _cut_in_blocks(self) -> None:
        plan, reduce = self._plan, self._roles.reduce
        reuse = prod([trips(loop) for loop in self._roles.spatial if loop not in self.shared])
        room = _REUSED_BLOCK if reuse >= SOME_REUSE else _PASSING_BLOCK
        room //= plan.width * sum(_widened(each.buffer.dtype).itemsize for each in plan.packed)
        room = max(room, 2 * SQUARE)
        for i, loop in reversed([*enumerate(reduce)]):
            count = ops.int_value(loop.extent) or (_SHORT if i else room + 1)
            count = count if loop in self._moving else 1
            if count > room:
                size = even_size(loop, room, 2 * SQUARE if room >= 2 * SQUARE else 1)
                block, step, self.values[loop.var] = split(self._simplifier, loop, size, "_block")
                self.blocks = [each.replace(kind="serial") for each in (*reduce[:i], block)]
                self.steps = [step, *reduce[i + 1 :]]
                return
            room //= max(count, 1)

    def _new_copy(self, access: Access) -> _Copy:
        source = next(x for x in ir.find(self._roles.body, ir.Load) if _is_same(x, access.node))
        indices = ir.substitute(access.indices, self.values)
        loops = [loop for loop in self.steps if ir.mentions(indices, [loop.var])]
        shape = [*[greatest_extent(loop) for loop in loops], ops.const(self._plan.width)]
        name, dtype = f"{access.buffer.name}_packed", _widened(access.buffer.dtype)
        wide, simplifier = None, self._simplifier
        inner = [loop for loop in self._moving if ir.mentions(access.indices, [loop.var])][-1:]
        is_across = stride(access, self._plan.vector.var, simplifier) != 1
        if inner and is_across and is_widened_first(access, inner[0], simplifier):
            wide = ops.new_buffer(f"{access.buffer.name}_wide", [shape[-1], *shape[:-1]], dtype)
        return _Copy(source, ops.new_buffer(name, shape, dtype), loops, wide)

    def allocations(self) -> list[ir.Stmt]:
        return [ir.Allocate(x) for each in self._copies for x in (each.array, each.wide) if x]

    def fill(self, start: ir.Expr, count: ir.Expr) -> list[ir.Stmt]:
        """Copies a block, for `count` values of the vector loop from `start`."""
        plan = self._plan
        stmts: list[ir.Stmt] = []
        for source, copy, loops, wide in self._copies:
            if plan.is_padded and ops.int_value(count) != plan.width:
                lane = new_loop(self._simplifier, plan.vector.var, "", plan.width)
                zero = ir.Store(copy, ops.const(0, copy.dtype), (*variables(loops), lane.var))
                is_partial = ops.binary("LT", count, lane.extent)
                serial = [loop.replace(kind="serial") for loop in loops]
                stmts.append(ir.If(is_partial, wrap_in_loops([*serial, lane], zero)))
            lane = new_loop(self._simplifier, plan.vector.var, "", count)
            values = {**self.values, plan.vector.var: ops.add(start, lane.var)}
            value = ops.cast(copy.dtype, ir.substitute(source, values))
            if wide:
                position = (lane.var, *variables(loops))
                stmts.append(copy_nest([lane, *loops], ir.Store(wide, value, position)))
                value = ops.load(wide, position)
            store = ir.Store(copy, value, (*variables(loops), lane.var))
            stmts.append(copy_nest([*loops, lane], store))
        return stmts

    def redirect(self, node: ir.Node, lane: ir.Var) -> ir.Node | None:
        """What takes the place of a node, in a rewrite that makes an update read the copies."""
        for source, copy, loops, _ in self._copies:
            if _is_same(node, source):
                return ops.cast(source.dtype, ops.load(copy, [*variables(loops), lane]))
            match node:  # A value that was widened for its copy need not be narrowed in between.
                case ir.Cast(dtype, ir.Cast(narrow, ir.Load(buffer) as packed)):
                    if buffer is copy and narrow is source.dtype:
                        return ops.cast(dtype, packed)
        return None


def _widened(dtype: ir.DType) -> ir.DType:
    """A narrow operand is widened once, and not at each use."""
    if dtype.bits >= 32 or dtype.kind == "bool":
        return dtype
    return ir.FLOAT32 if dtype.is_float else ir.INT32


def _is_same(node: ir.Node, load: ir.Load | ir.Store) -> bool:
    if type(node) is not ir.Load or node.buffer is not load.buffer:
        return False
    return ir.identical(without_checks(node.indices), without_checks(load.indices))

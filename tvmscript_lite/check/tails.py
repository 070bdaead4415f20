"""Loops over `ceildiv(n, 32)`, whose last iteration needs a guard unless 32 divides `n`."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from tvmscript_lite import ir
from tvmscript_lite.arith.simplify import Simplifier
from tvmscript_lite.check.conditions import test
from tvmscript_lite.check.function_info import FunctionInfo
from tvmscript_lite.check.witness import Witness, find_witness
from tvmscript_lite.ir import ops
from tvmscript_lite.query.paths import Path, PathCache

TAIL_HINT = "guard the tail with `if` or `T.where`, or assert that the size divides evenly"
_MOST_TAILS = 4  # Around one access.


class _Tail(NamedTuple):
    """A loop that rounds up, and the condition on sizes under which it overshoots."""

    var: ir.Var
    is_partial: ir.Expr


class Tails:
    """Rounding up shows that the author expects sizes that do not divide, so those are tried."""

    def __init__(self, info: FunctionInfo) -> None:
        self._info = info
        self._around = PathCache[tuple[_Tail, ...]]((), partial(_after, info))
        self._reported: set[Path] = set()

    def witness(self, path: Path, goal: ir.Expr, sizes: object) -> Witness | None:
        """Values that meet a goal in a partial tile: once for a path, since one guard will do."""
        if path in self._reported or not (tails := self._around[path]):
            return None
        used, own = self._info.variables(goal), self._info.variables(sizes)
        for var, is_partial in tails:
            # Against a size that the loop does not round, the caller may pass one that fits.
            if var not in used or own.isdisjoint(self._info.variables(is_partial)):
                continue
            if found := find_witness(self._info, path, goal, (sizes, is_partial), is_partial):
                self._reported.add(path)
                return found
        return None


def _after(info: FunctionInfo, outer: tuple[_Tail, ...], path: Path) -> tuple[_Tail, ...]:
    loop = path.step
    if type(loop) is not ir.For or type(loop.extent) is ir.IntImm:
        return outer
    own = [_Tail(loop.var, each) for each in _remainders(info.inline(loop.extent))]
    if type(loop.step) is ir.IntImm and loop.step.value > 1:  # `range(0, n, 32)`
        rest = ir.Binary("FloorMod", loop.extent, loop.step, loop.extent.dtype)
        own.append(_Tail(loop.var, test("NE", rest, ops.const(0))))
    return (*outer, *own)[-_MOST_TAILS:]


def _remainders(extent: ir.Expr) -> Iterator[ir.Expr]:
    """For each `(n + 31) // 32` or `(n - 1) // 32` in an extent, the condition `n % 32 != 0`."""
    for node in ir.walk_operations(extent):
        match node:
            case ir.Binary("FloorDiv" | "Div", dividend, divisor) if node.dtype.is_integer:
                pass
            case ir.Binary("RShift", dividend, ir.IntImm(bits)) if 0 < bits < node.dtype.bits - 1:
                divisor = ops.const(2**bits, node.dtype)
            case _:
                continue
        excess, tile = Simplifier().linear(dividend).constant + 1, ops.int_value(divisor)
        if (excess % tile if tile else excess) == 0:
            size = ir.Binary("Add", dividend, ops.const(1, node.dtype), node.dtype)
            yield test("NE", ir.Binary("FloorMod", size, divisor, node.dtype), ops.const(0))

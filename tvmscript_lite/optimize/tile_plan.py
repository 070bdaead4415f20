"""Chooses the tile of a reduction's output that is kept in registers.

A tile runs along one loop in vectors, and along a second by unrolling. The model is a processor
that starts two loads or two updates in a cycle.
"""

from collections.abc import Iterator
from math import inf, prod
from typing import NamedTuple

from tvmscript_lite import ir
from tvmscript_lite.arith.simplify import Simplifier
from tvmscript_lite.ir.effects import is_pure
from tvmscript_lite.optimize.copies import SQUARE
from tvmscript_lite.optimize.nests import can_fail, trips
from tvmscript_lite.optimize.parallel import CHEAP, operation_count
from tvmscript_lite.optimize.roles import Roles, stride
from tvmscript_lite.optimize.target import Vectors
from tvmscript_lite.query.accesses import Access
from tvmscript_lite.query.dependence import Dependences

_LATENCY = 4  # Cycles from one update of an accumulator to the next.
_COPYING, _ALTERNATING, _TRANSPOSING, _GATHERING = 0.1, 0.2, 0.3, 1.5  # Cycles to pack one element.
_COMBINING = 24  # Cycles to combine the lanes of a vector.
_DECODING = 4  # Cycles to widen a vector of narrow floats without an instruction for it.
_TAIL = 1.04  # A tile that does not divide its loop doubles the code.
_CODE = 1.01  # For each row of a tile, since more code takes longer to compile.
_TALLEST = 8
_NEAREST_CACHE = 16 * 1024  # In bytes. An operand this small is quick to read wherever it lies.
SOME_REUSE, _MUCH_REUSE = 4, 32


class Plan(NamedTuple):
    """`packed` are the loads to be copied beforehand into the order in which tiles read them.

    Unless `in_vectors`, the `vector` loop is unrolled too, so that its scalar updates overlap.
    If `is_padded`, the copies are filled up with zeros, and a tile at the edge is as wide as any.
    If it `turns_output`, that is contiguous along `unrolled`, and results are transposed into it.
    """

    vector: ir.For
    width: int
    unrolled: ir.For | None
    height: int
    packed: list[Access]
    in_vectors: bool = True
    is_padded: bool = False
    turns_output: bool = False


class _Operand(NamedTuple):
    access: Access
    loops: list[ir.For]  # Those that it depends on.
    is_plain: bool  # Its indices depend on nothing else.


def choose_plan(
    roles: Roles, dependences: Dependences, vectors: Vectors, may_reorder: bool
) -> Plan | None:
    """None where it is best to reduce one element at a time, or the only choice."""
    model = _Model(roles, dependences, vectors)
    asked = [loop for loop in roles.spatial if loop.kind == "vectorized"]
    options = [each for vector in asked or roles.spatial[::-1] for each in model.options(vector)]
    cycles, plan = min(options, key=lambda option: option[0], default=(0.0, None))
    return None if may_reorder and cycles > model.cycles_along_reduction() else plan


def is_widened_first(access: Access, inner: ir.For, simplifier: Simplifier) -> bool:
    """Whether a narrow operand is packed by widening its runs along `inner`, and transposing."""
    dtype = access.buffer.dtype
    is_narrow = dtype.bits < 32 and dtype.kind != "bool"
    return is_narrow and trips(inner) >= 2 * SQUARE and stride(access, inner.var, simplifier) == 1


class _Model:
    def __init__(self, roles: Roles, dependences: Dependences, vectors: Vectors) -> None:
        self._roles, self._simplifier = roles, dependences.simplifier
        inside = dependences.accesses(roles.body)
        outputs = [each.buffer for each in roles.outputs]
        self._strides: dict[tuple[ir.Node, ir.Var], int | None] = {}
        self._operands = []
        # An element that is loaded unconditionally anywhere counts as that load.
        by_depth = sorted(inside.accesses, key=lambda access: access.path.depth)
        for access in {(a.buffer, ir.identity_key(a.indices)): a for a in by_depth[::-1]}.values():
            if access.buffer not in outputs:
                loops = [
                    x for x in roles.spatial + roles.reduce if ir.mentions(access.indices, [x.var])
                ]
                is_plain = all(map(is_pure, access.indices))
                is_plain = is_plain and not ir.mentions(access.indices, inside.definitions)
                self._operands.append(_Operand(access, loops, is_plain))
        self._lanes = vectors.lanes(*[each.dtype for each in outputs])
        self._accumulators = vectors.registers * 3 // 4 // len(outputs)  # The others hold operands.
        self._steps = prod(map(trips, roles.reduce))
        self._elements = prod(map(trips, roles.spatial))
        self._is_cheap = operation_count(roles.body) < CHEAP
        self._may_pad = all(x.is_plain for x in self._operands) and not can_fail(roles.body)

    def _stride(self, access: Access, loop: ir.For) -> int | None:
        if (key := (access.node, loop.var)) not in self._strides:
            self._strides[key] = stride(access, loop.var, self._simplifier)
        return self._strides[key]

    def cycles_along_reduction(self) -> float:
        inner = self._roles.reduce[-1]
        if not {self._stride(each.access, inner) for each in self._operands} <= {0, 1}:
            return inf
        whole, rest = divmod(trips(inner), self._lanes)
        dtypes = [each.access.buffer.dtype for each in self._operands]
        decoding = _DECODING * sum(dtype.is_float and dtype.bits < 32 for dtype in dtypes)
        row = (whole + rest) * (max(len(dtypes) / 2, 1) + decoding) + 2
        return self._elements * (self._steps / trips(inner) * row + _COMBINING)

    def options(self, vector: ir.For) -> Iterator[tuple[float, Plan]]:
        roles = self._roles
        steps = [self._stride(each.access, vector) for each in self._operands]
        costs = [self._packing(o, vector, s) for o, s in zip(self._operands, steps, strict=True)]
        packed = [o for o, cost in zip(self._operands, costs, strict=True) if cost]
        kinds = [
            "contiguous" if cost or step == 1 else "same" if step == 0 else "scattered"
            for cost, step in zip(costs, steps, strict=True)
        ]
        if "scattered" in kinds and vector.kind != "vectorized" and _suits_scalars(roles.body):
            plan = Plan(vector, _evenly(trips(vector), 8 // len(roles.outputs)), None, 1, [], False)
            step = max(plan.width * len(self._operands) / 2, _LATENCY)
            yield self._elements * self._steps * step / plan.width, plan
            return
        # Each panel, which is one value of the loops that any copy depends on, is packed anew.
        free = [x for x in roles.spatial if not any(x in each.loops for each in packed)]
        reuse = prod(map(trips, free))
        packing = sum(
            cost * self._elements / reuse * prod([trips(x) for x in o.loops if x in roles.reduce])
            for o, cost in zip(self._operands, costs, strict=True)
        )
        is_padded = self._may_pad and bool(packed)
        is_padded &= all(o in packed or vector not in o.loops for o in self._operands)
        longest = -(-trips(vector) // self._lanes) * self._lanes if is_padded else trips(vector)
        widths = sorted({min(self._lanes * count, longest) for count in (1, 2, 3, 4, 6, 8)})
        most = self._accumulators
        if "scattered" in kinds or not self._is_cheap:
            widths, most = widths[:2], 2
        # Few rows are read at once, as prefetchers need.
        if max(costs, default=0) >= _TRANSPOSING and reuse < SOME_REUSE:
            widths = [width for width in widths if width <= 2 * SQUARE]
        accesses = [each.access for each in packed]
        for width in widths:
            for unrolled in [None, *[x for x in free[::-1] if x is not vector]]:
                tallest = min(most // self._registers(width), trips(unrolled) if unrolled else 1)
                turns = unrolled is not None and self._turns(vector, unrolled)
                heights = range(2, min(tallest, _TALLEST) + 1)
                for height in heights if unrolled else [1][: max(tallest, width <= self._lanes)]:
                    plan = Plan(vector, width, unrolled, height, accesses, True, is_padded, turns)
                    yield packing + self._cycles(plan, kinds), plan

    def _packing(self, operand: _Operand, vector: ir.For, step: int | None) -> float:
        """The cycles to pack an element of an operand, or zero if it is better left in place."""
        if not operand.is_plain or operand.access.path.depth or step == 0:
            return 0
        size, itemsize = prod(map(trips, operand.loops)), operand.access.buffer.dtype.itemsize
        reuse = prod([trips(x) for x in self._roles.spatial if x not in operand.loops])
        along = [loop for loop in operand.loops if loop in self._roles.reduce]
        if step == 1:
            is_near = itemsize >= 4 and size * itemsize <= _NEAREST_CACHE
            return _COPYING if along and reuse >= _MUCH_REUSE and not is_near else 0
        if step == 2 and itemsize == 4 and trips(vector) >= SQUARE:
            return _ALTERNATING
        run = 1  # How many elements follow each other along the reduction.
        for loop in along[::-1]:
            if self._stride(operand.access, loop) != run:
                break
            run *= trips(loop)
        if min(run, trips(vector)) >= SQUARE and step is not None:
            if itemsize == 4:
                return _TRANSPOSING
            if is_widened_first(operand.access, along[-1], self._simplifier):
                return _COPYING + _TRANSPOSING
        return _GATHERING if self._elements * self._steps / size >= SOME_REUSE else 0

    def _turns(self, vector: ir.For, unrolled: ir.For) -> bool:
        outputs = self._roles.outputs
        return min(trips(vector), trips(unrolled)) >= SQUARE and all(
            x.buffer.dtype.bits == 32 and self._stride(x, unrolled) == 1 for x in outputs
        )

    def _registers(self, width: int) -> int:
        """What is left over after whole vectors goes in ever shorter ones."""
        return width // self._lanes + (width % self._lanes).bit_count()

    def _cycles(self, plan: Plan, kinds: list[str]) -> float:
        total, tiled = 0.0, trips(plan.vector) * (trips(plan.unrolled) if plan.unrolled else 1)
        across = _pieces(trips(plan.vector), plan.width)
        if plan.is_padded:
            across = [(plan.width, sum(count for _, count in across))]
        down = _pieces(trips(plan.unrolled), plan.height) if plan.unrolled else [(1, 1)]
        outputs = self._roles.outputs
        stores_well = all(self._stride(each, plan.vector) == 1 for each in outputs)
        storing = _TRANSPOSING if plan.turns_output else _GATHERING
        for width, columns in across:
            registers = self._registers(width)
            for height, rows in down:
                loads = sum(
                    {"same": 1, "contiguous": registers, "scattered": 2 * width}[kind]
                    * (height if plan.unrolled in each.loops else 1)
                    for each, kind in zip(self._operands, kinds, strict=True)
                )
                step = max(loads / 2, registers * height / 2, _LATENCY) + loads / 8 + 0.5
                ends = height * (registers if stores_well else width * storing) + 4
                total += columns * rows * (self._steps * step + ends)
        total *= _TAIL ** (len(across) + len(down) - 2) * _CODE**plan.height
        return total * self._elements / tiled


def _suits_scalars(update: ir.Stmt) -> bool:
    """Whether scalar accumulators may beat vectors: the update is short and has no branch."""
    chooses = any(
        type(node) is ir.Select
        or (type(node) is ir.Binary and node.op in ("Min", "Max") and node.dtype.is_float)
        for node in ir.walk(update)
    )
    return not chooses and operation_count(update) < CHEAP


def _evenly(extent: int, most: int) -> int:
    """A size of tile near `most`, which divides the extent if one does."""
    sizes = range(max(most, 1), most // 2, -1)
    return next((size for size in sizes if extent % size == 0), min(max(most, 1), extent))


def _pieces(extent: int, size: int) -> list[tuple[int, int]]:
    """The sizes of the tiles along a loop, each with how many there are."""
    whole, rest = divmod(extent, size)
    return [(size, whole), (rest, 1)] if rest else [(size, whole)]

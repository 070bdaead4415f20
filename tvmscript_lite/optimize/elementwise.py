"""Nests that visit each element once."""

from itertools import pairwise

from tvmscript_lite import ir
from tvmscript_lite.arith.bounds import INDEX_TYPES
from tvmscript_lite.arith.simplify import Simplifier
from tvmscript_lite.ir import ops
from tvmscript_lite.ir.effects import is_pure
from tvmscript_lite.ir.views import element_offset
from tvmscript_lite.optimize.copies import SQUARE, copy_nest
from tvmscript_lite.optimize.halves import with_halves_in_runs
from tvmscript_lite.optimize.invariants import unswitched
from tvmscript_lite.optimize.nests import (
    Nest,
    can_fail,
    even_size,
    first_merge,
    new_loop,
    split,
    trips,
)
from tvmscript_lite.optimize.roles import Roles, stride
from tvmscript_lite.query.dependence import Dependences
from tvmscript_lite.transform.simplify import simplify_statement

_MOST_CUTS = 2
_LONGEST_ROW = 8192  # A longer loop with none around it is cut in rows, for threads to share.
_ROW = 1024
_TILE, _COPIED_TILE = 64, (16, 256)
_VECTOR = 16  # The most lanes that a processor has for elements of four bytes.


def vectorize_elementwise(roles: Roles, dependences: Dependences) -> Nest:
    """The loop along which the output is contiguous goes innermost, and becomes vectors."""
    simplifier = dependences.simplifier

    def distance(loop: ir.For) -> tuple[bool, float]:
        step = stride(roles.outputs[0], loop.var, simplifier)
        return loop.kind != "vectorized", abs(step) if step else float("inf")

    inner = min(roles.spatial[::-1], key=distance)
    outer = [loop for loop in roles.spatial if loop is not inner]
    if joined := _joined(outer, inner, roles.body, simplifier):
        *outer, inner = joined.loops
        roles = roles._replace(spatial=joined.loops, body=joined.body)
    is_long = type(inner.extent) is not ir.IntImm or trips(inner) > _LONGEST_ROW
    if (not outer and (is_long or inner.kind == "parallel")) or (joined and is_long):
        rows = _in_rows(inner, roles.body, simplifier)
        return Nest([*outer, *rows.loops], rows.body)
    if inner.kind == "unroll":
        return Nest(outer, inner.replace(body=roles.body))
    if tiles := _transposing(roles, inner, dependences):
        return tiles
    pieces = []
    for start, stop in pairwise(_cuts(inner, roles.body, simplifier)):
        piece = new_loop(simplifier, inner.var, "", stop - start, "vectorized")
        body = ir.substitute(roles.body, {inner.var: ops.add(piece.var, start)})
        pieces.append(
            _finished(piece.replace(body=simplify_statement(body, simplifier)), simplifier)
        )
    whole = inner.replace(kind="vectorized", body=roles.body)
    return Nest(outer, ir.sequence(pieces or [_finished(whole, simplifier)]))


def _joined(
    outer: list[ir.For], inner: ir.For, body: ir.Stmt, simplifier: Simplifier
) -> Nest | None:
    """Rows that are no whole vectors as one loop, if in every buffer they follow each other."""

    def is_ragged(loop: ir.For) -> bool:
        return loop.kind != "unroll" and trips(loop) < _ROW and trips(loop) % _VECTOR != 0

    def along_last(node: ir.Node) -> ir.Node | None:
        if not isinstance(node, ir.Load | ir.Store) or not node.indices[1:]:
            return None
        if node.buffer.strides or ops.int_value(node.buffer.elem_offset) != 0:
            return None
        zeros = [ops.const(0)] * (len(node.indices) - 1)
        return node.replace(indices=(*zeros, element_offset(node.buffer, node.indices)))

    if not outer or not is_ragged(inner) or can_fail(body):
        return None
    nest, joined = Nest([*outer, inner], ir.rewrite(body, along_last)), None
    while nest.loops[1:] and is_ragged(nest.loops[-1]):
        if not (merged := first_merge(nest, [(nest.loops[-2], nest.loops[-1])], simplifier)):
            break
        nest = joined = merged
    return joined


def _in_rows(loop: ir.For, body: ir.Stmt, simplifier: Simplifier) -> Nest:
    most = min(_ROW, -(-trips(loop) // 16)) if type(loop.extent) is ir.IntImm else _ROW
    length = even_size(loop, most, _VECTOR) if most >= _VECTOR else most
    rows, row, value = split(simplifier, loop, length, "_row")
    row = row.replace(kind="vectorized", body=ir.substitute(body, {loop.var: value}))
    return Nest([rows], _finished(row, simplifier))


def _finished(loop: ir.For, simplifier: Simplifier) -> ir.Stmt:
    def in_runs(stmt: ir.Stmt) -> ir.Stmt:
        return with_halves_in_runs(stmt, simplifier) if type(stmt) is ir.For else stmt

    return ir.rewrite_statements(unswitched(loop), in_runs)


def _transposing(roles: Roles, inner: ir.For, dependences: Dependences) -> Nest | None:
    """Tiles for a nest that reads across its rows. What a tile reads so is first transposed."""
    simplifier, inside = dependences.simplifier, dependences.accesses(roles.body)
    crossing = [
        x
        for x in inside.accesses
        if not (x.path.depth or inside.definitions or can_fail(x.node))
        and all(x.buffer is not output.buffer for output in roles.outputs)
        and is_pure(x.indices)
        and abs(stride(x, inner.var, simplifier) or 0) >= SQUARE
    ]
    for across in roles.spatial:
        loads = [x.node for x in crossing if stride(x, across.var, simplifier) == 1]
        if loads and min(trips(across), trips(inner)) >= SQUARE:
            break
    else:
        return None
    store = roles.body
    is_copy = type(store) is ir.Store and store.value is loads[0]
    height, width = _COPIED_TILE if is_copy else (_TILE, _TILE)
    down, row, i = split(simplifier, across, height, "_tile")
    along, lane, j = split(simplifier, inner, width, "_tile")
    tasks = [*[loop for loop in roles.spatial if loop not in (across, inner)], down, along]
    values = {across.var: i, inner.var: j}
    if type(store) is ir.Store and is_copy:
        return Nest(tasks, copy_nest([row, lane], ir.substitute(store, values)))
    position, shape = (row.var, lane.var), [ops.const(_TILE)] * 2
    stmts: list[ir.Stmt] = []
    copies: dict[ir.Node, ir.Node] = {}
    for load in [x for x in loads if type(x) is ir.Load]:
        array = ops.new_buffer(f"{load.buffer.name}_tile", shape, load.dtype)
        stmts += [ir.Allocate(array), copy_nest([row, lane], ir.Store(array, load, position))]
        copies[load] = ops.load(array, position)
    body = ir.substitute(ir.rewrite(roles.body, copies.get), values)
    rows = row.replace(body=_finished(lane.replace(kind="vectorized", body=body), simplifier))
    return Nest(tasks, ir.sequence([*ir.substitute((*stmts,), values), rows]))


def _cuts(loop: ir.For, body: ir.Stmt, simplifier: Simplifier) -> list[int]:
    """The ends of a loop and the points between where a test of its variable flips, if any."""
    cuts, extent = set(), ops.int_value(loop.extent) or 0
    for node in ir.find(body, ir.Binary):
        if node.op in ("LT", "LE", "GT", "GE") and node.a.dtype in INDEX_TYPES:
            difference = simplifier.linear(ops.sub(node.a, node.b))
            term, scale = difference.only_term() or (None, 0)
            if term is loop.var and abs(scale) == 1:
                includes_root = (node.op in ("LE", "GT")) == (scale > 0)
                cuts.add(-difference.constant * scale + includes_root)
    inside = sorted(cut for cut in cuts if 0 < cut < extent)
    return [0, *inside, extent] if 0 < len(inside) <= _MOST_CUTS else []

"""Converts float16 in runs, for which processors have instructions that compilers do not find."""

from tvmscript_lite import ir
from tvmscript_lite.arith.simplify import Simplifier
from tvmscript_lite.ir import ops
from tvmscript_lite.ir.effects import is_pure
from tvmscript_lite.optimize.copies import SQUARE, copy_nest
from tvmscript_lite.optimize.nests import can_fail, even_size, split, trips
from tvmscript_lite.optimize.roles import stride
from tvmscript_lite.query.accesses import Access, AccessInfo

_FLOAT16 = ir.dtype("float16")
_RUN = 256


def with_halves_in_runs(loop: ir.For, simplifier: Simplifier) -> ir.Stmt:
    """An independent loop of one store, whose contiguous float16 pass through float32 arrays."""
    store = loop.body
    if type(store) is not ir.Store or trips(loop) < 2 * SQUARE or can_fail(store):
        return loop

    def is_run(access: Access) -> bool:
        is_plain = not access.path.depth and is_pure(access.indices)
        return is_plain and stride(access, loop.var, simplifier) == 1

    inside = AccessInfo(store)
    runs = [x for x in inside.accesses if x.buffer.dtype is _FLOAT16 and is_run(x)]
    if not runs or inside.definitions or type(store.value) in (ir.Load, ir.FloatImm):
        return loop
    outer, lane, value = split(simplifier, loop, even_size(loop, _RUN, 2 * SQUARE), "_run")
    arrays: dict[object, ir.Buffer] = {}
    before: list[ir.Stmt] = []

    def new_array(like: ir.Buffer) -> ir.Buffer:
        array = ops.new_buffer(f"{like.name}_wide", [ops.const(_RUN)], ir.FLOAT32)
        before.append(ir.Allocate(array))
        return array

    for load in [x.node for x in runs if type(x.node) is ir.Load]:
        if (key := ir.identity_key(load)) not in arrays:
            arrays[key] = array = new_array(load.buffer)
            before.append(
                copy_nest([lane], ir.Store(array, ops.cast(ir.FLOAT32, load), (lane.var,)))
            )

    def redirect(node: ir.Node) -> ir.Node | None:
        match node:
            case ir.Load() if array := arrays.get(ir.identity_key(node)):
                return ir.Cast(_FLOAT16, ops.load(array, [lane.var]))
            case ir.Binary("Add" | "Sub" | "Mul" | "Div" as op, a, b) if (
                a.dtype is b.dtype is _FLOAT16
            ):
                return ir.Cast(_FLOAT16, ir.Binary(op, widened(a), widened(b), ir.FLOAT32))
            case ir.Cast(ir.FLOAT32, half) if half.dtype is _FLOAT16:
                return widened(half)
        return None

    def widened(half: ir.Expr) -> ir.Expr:
        match half:
            case ir.Cast(_, ir.Load(buffer) as load) if buffer in arrays.values():
                return load
        return ir.Cast(ir.FLOAT32, half)

    result = ir.rewrite(store.value, redirect)
    after: list[ir.Stmt] = []
    if runs[-1].is_write and result.dtype is _FLOAT16:
        array = new_array(store.buffer)
        narrowed = ir.Cast(_FLOAT16, ops.load(array, [lane.var]))
        after.append(copy_nest([lane], store.replace(value=narrowed)))
        is_rounded = type(result) is ir.Cast and result.value.dtype is ir.FLOAT32
        unrounded = result.value if type(result) is ir.Cast and is_rounded else widened(result)
        store = ir.Store(array, unrounded, (lane.var,), span=store.span)
    else:
        store = store.replace(value=result)
    body = ir.sequence([*before, lane.replace(kind="vectorized", body=store), *after])
    return outer.replace(body=ir.substitute(body, {loop.var: value}))

"""Calls to helpers in place of the optimizer's copies that transpose, skip or convert float16."""

from tvmscript_lite import ir
from tvmscript_lite.arith.simplify import Simplifier
from tvmscript_lite.codegen.calls import ExpressionEmitter
from tvmscript_lite.codegen.expressions import Code
from tvmscript_lite.ir import ops
from tvmscript_lite.ir.loops import is_rectangular, perfect_nest
from tvmscript_lite.optimize.copies import COPY, SQUARE
from tvmscript_lite.optimize.nests import variables

_CONVERSIONS = {("float16", "float32"): "widen", ("float32", "float16"): "narrow"}


def copy_call(loop: ir.For, values: ExpressionEmitter) -> Code | None:
    """The call that does the work of a nest, if there is one."""
    if COPY not in loop.annotations:
        return None
    loops, store = perfect_nest(loop, is_rectangular)
    if type(store) is not ir.Store:
        return None
    load = store.value.value if type(store.value) is ir.Cast else store.value
    if type(load) is not ir.Load or not ops.cannot_fail(*load.indices, *store.indices):
        return None
    to, source = _strides(store, loops), _strides(load, loops)
    if not to or not source or {store.buffer, load.buffer} & (values.scalars | values.decoded):
        return None

    def start(access: ir.Load | ir.Store) -> Code:
        first = ir.substitute(access.indices[0], {each.var: each.min for each in loops})
        return Code(f"&{values.element(access.buffer, (Simplifier().simplify(first),))}")

    *outer, lane = loops
    if ops.int_value(to[-1]) != 1:
        return None
    is_word = store.value is load and load.dtype.bits == 32
    if not outer:
        kind = _CONVERSIONS.get((load.dtype.name, store.value.dtype.name))
        kind, dtype, gap = ("alternate", load.dtype, 2) if is_word else (kind, None, 1)
        if not kind or ops.int_value(source[-1]) != gap:
            return None
        return values.helper(kind, dtype, start(store), start(load), values.code(lane.extent))
    if not is_word:
        return None
    # The outer loops must count as one, along which the source is contiguous.
    count: ir.Expr = ops.const(1, ir.INT64)
    for each, to_step, step in reversed([*zip(outer, to, source, strict=False)]):
        if not _is_equal(step, count) or not _is_equal(to_step, ops.mul(count, to[-2])):
            return None
        count = ops.mul(count, ops.cast(ir.INT64, each.extent))
    if min(values.bounds(count)[1], values.bounds(lane.extent)[1]) < SQUARE:
        return None
    strides = values.code(to[-2]), values.code(source[-1])
    args = (
        start(store),
        strides[0],
        start(load),
        strides[1],
        *map(values.code, (lane.extent, count)),
    )
    return values.helper("transpose", load.dtype, *args)


def _strides(access: ir.Load | ir.Store, loops: list[ir.For]) -> list[ir.Expr] | None:
    """How far a flat access moves with each loop, if that is the same everywhere in the nest."""
    steps = [_step(access.indices[0], loop.var) for loop in loops]
    strides = [Simplifier().simplify(step) for step in steps if step is not None]
    is_even = len(strides) == len(loops) and not ir.mentions(tuple(strides), variables(loops))
    return strides if is_even else None


def _step(index: ir.Expr, var: ir.Var) -> ir.Expr | None:
    """The derivative of an index, if it is linear. Signed arithmetic does not wrap here."""
    if index is var or not ir.mentions(index, [var]):
        return ops.const(int(index is var), ir.INT64)
    match index:
        case ir.Cast(ir.INT64, value) if value.dtype is ir.INT32:
            return _step(value, var)
        case ir.Binary("Add" | "Sub" as op, a, b):
            first, second = _step(a, var), _step(b, var)
            return None if first is None or second is None else ops.binary(op, first, second)
        case ir.Binary("Mul", a, b) if not (ir.mentions(a, [var]) and ir.mentions(b, [var])):
            a, b = (b, a) if ir.mentions(b, [var]) else (a, b)
            return None if (step := _step(a, var)) is None else ops.mul(step, ops.cast(ir.INT64, b))
    return None


def _is_equal(a: ir.Expr, b: ir.Expr) -> bool:
    return ops.int_value(Simplifier().simplify(ops.sub(a, b))) == 0

"""Loops, threads, lets, assertions and attributes."""

import re
from functools import partial
from typing import Literal

from tvmscript_lite import ir
from tvmscript_lite.arith.simplify import extent_between
from tvmscript_lite.diagnostics import error
from tvmscript_lite.dialects import Trait
from tvmscript_lite.frontend.core.values import ScriptValue, as_dict, as_text
from tvmscript_lite.frontend.tir.builder import Builder
from tvmscript_lite.frontend.tir.library.registry import LIBRARY, builtin
from tvmscript_lite.frontend.tir.values import (
    Loops,
    WithFrame,
    as_condition,
    as_expr,
    as_integer,
    as_var,
)
from tvmscript_lite.ir import intrinsics, ops

_NO_BODY = ir.sequence([])

# ---- Loops


def _loop_type(start: ir.Expr, stop: ir.Expr) -> ir.DType:
    if start.dtype is stop.dtype:
        return start.dtype
    known = [each.dtype for each in (start, stop) if each.dtype is not ir.UNKNOWN]
    prefix = "u" if any(dtype.kind == "uint" for dtype in known) else ""
    return ir.dtype(f"{prefix}int{max(dtype.bits for dtype in known)}")


def _bound(value: ir.Expr, dtype: ir.DType) -> ir.Expr:
    return value if value.dtype is ir.UNKNOWN else ops.cast(dtype, value)


def loop(
    kind: ir.LoopKind,
    b: Builder,
    /,
    start: ScriptValue = None,
    stop: ScriptValue = None,
    annotations: ScriptValue = None,
    *,
    step: ScriptValue = None,
    unroll: ScriptValue = None,
    dtype: ScriptValue = None,
    begin: ScriptValue = None,
    end: ScriptValue = None,
) -> Loops:
    start, stop = start if begin is None else begin, stop if end is None else end
    last = as_integer(start if stop is None else stop)
    first = ops.const(0, last.dtype) if stop is None else as_integer(start)
    var_type = _loop_type(first, last) if dtype is None else b.as_dtype(dtype)
    first, last = _bound(first, var_type), _bound(last, var_type)
    stride = None if step is None else _bound(as_integer(step), var_type)
    if ops.int_value(stride) == 0:
        raise error("a loop's step cannot be zero", code="range")
    if unroll is not None:
        hint = {"disable_unroll": True} if unroll is False else {"pragma_unroll": unroll}
        annotations = as_dict(annotations or {}) | hint
    made = ir.For(
        first,
        extent_between(first, last),
        b.new_var(var_type),
        _NO_BODY,
        kind,
        step=None if ops.int_value(stride) == 1 else stride,
        annotations=b.annotations(annotations),
    )
    return Loops([made])


_KINDS: list[ir.LoopKind] = ["serial", "parallel", "vectorized", "unroll"]
LIBRARY.update({kind: partial(loop, kind) for kind in _KINDS})


def python_range(
    b: Builder,
    /,
    start: ScriptValue,
    stop: ScriptValue = None,
    step: ScriptValue = None,
    *,
    annotations: ScriptValue = None,
    unroll: ScriptValue = None,
    dtype: ScriptValue = None,
) -> Loops:
    return loop("serial", b, start, stop, annotations, step=step, unroll=unroll, dtype=dtype)


@builtin("thread_binding")
def thread_binding(
    b: Builder,
    /,
    start: ScriptValue,
    stop: ScriptValue = None,
    thread: ScriptValue = None,
    annotations: ScriptValue = None,
) -> Loops:
    if thread is None:
        stop, thread = None, stop
    (made,) = loop("thread_binding", b, start, stop, annotations).loops
    return Loops([made.replace(thread=as_text(thread))])


@builtin("grid")
def grid(b: Builder, /, *extents: ScriptValue, dtype: ScriptValue = None) -> Loops:
    """Nested serial loops. Unlike the other loop functions, it does not simplify extents."""
    loops = []
    for item in extents:
        if type(item) is tuple and len(item) == 2:
            start, extent = as_integer(item[0]), as_integer(item[1])
        else:
            extent = as_integer(item)
            start = ops.const(0, extent.dtype)
        var_type = start.dtype if dtype is None else b.as_dtype(dtype)
        if start.dtype is not var_type or extent.dtype is not var_type:
            start, extent = _bound(start, var_type), _bound(extent, var_type)
        loops.append(ir.For(start, extent, b.new_var(var_type), _NO_BODY))
    if not loops:
        raise error("`T.grid` needs at least one extent", code="arguments")
    return Loops(loops)


def _jump(kind: Literal["break", "continue"], b: Builder, /) -> ir.Stmt:
    return ir.Jump(kind)


LIBRARY.update(dict.fromkeys(["break_loop", "Break"], partial(_jump, "break")))
LIBRARY.update(dict.fromkeys(["continue_loop", "Continue"], partial(_jump, "continue")))


@builtin("ret", "Return")
def ret(b: Builder, /, value: ScriptValue, dtype: ScriptValue = None) -> ir.Stmt:
    return ir.Return(as_expr(value))


@builtin("evaluate")
def evaluate(b: Builder, /, value: ScriptValue) -> ir.Stmt:
    return value if isinstance(value, ir.Stmt) else ir.Evaluate(as_expr(value))


# ---- Threads


@builtin("env_thread")
def env_thread(b: Builder, /, thread_tag: ScriptValue, dtype: ScriptValue = "int32") -> ir.Var:
    var = b.new_var(b.as_dtype(dtype))
    b.threads[var] = as_text(thread_tag)
    return var


@builtin("launch_thread")
def launch_thread(b: Builder, /, thread: ScriptValue, extent: ScriptValue) -> WithFrame:
    count = as_integer(extent)
    var = env_thread(b, thread, count.dtype) if type(thread) is str else as_var(thread)
    # TVM 0.27 prints a thread as a plain variable if an attribute mentions it before its launch.
    if named := re.fullmatch(r"(blockIdx|threadIdx)_([xyz])(_\d+)*", var.name):
        b.threads.setdefault(var, f"{named[1]}.{named[2]}")
    if var not in b.threads:
        raise error(f"`{var.name}` is not a thread", hint="make one with `T.env_thread`")
    return WithFrame(partial(ir.Launch, b.threads[var], count, var), var)


# ---- Lets, assertions and attributes


def let_value(value: ScriptValue, dtype: ir.DType | None) -> ir.Expr:
    """The value of a let that states its type. There is no implicit cast, except of a literal."""
    if dtype is not None and dtype.is_number and isinstance(value, int | float):
        return ops.const(value, dtype)
    expr = as_expr(value)
    if dtype is None or expr.dtype in (dtype, ir.UNKNOWN):
        return expr
    if not dtype.kind == expr.dtype.kind == "handle":
        raise error(f"this variable is {dtype}, but its value is {expr.dtype}", code="dtype")
    # Older TVM has only one type of handle, so its calls cannot state the pointer's.
    if intrinsics.states_type(expr):
        return expr.replace(dtype=dtype)
    return intrinsics.call("reinterpret", expr, dtype=dtype)


@builtin("bind")
def bind(
    b: Builder, /, value: ScriptValue, type_annotation: ScriptValue = None, var: ScriptValue = None
) -> WithFrame:
    if type(var) is ir.BufferData:  # Before 0.24, a let could give a buffer its memory.
        pointer = b.late_pointers.setdefault(
            var.buffer, ir.Var(f"{var.buffer.name}_data", var.dtype)
        )
        frame = bind(b, value, var=pointer)
        b.emit(ir.Declare(var.buffer, span=b.span))
        return frame
    dtype = None if type_annotation is None else b.as_dtype(type_annotation)
    expr = let_value(value, dtype if var is None else as_var(var).dtype)
    var = b.new_var(dtype or expr.dtype) if var is None else as_var(var)
    b.emit(ir.Bind(expr, var, span=b.span))
    return WithFrame(None, var)


@builtin("Assert")
def assertion(
    b: Builder,
    /,
    condition: ScriptValue,
    message: ScriptValue,
    error_kind: ScriptValue = "RuntimeError",
) -> WithFrame:
    parts = tuple(map(as_text, message if isinstance(message, tuple | list) else [message]))
    b.enclose_rest()
    b.emit(ir.Assert(as_condition(condition), parts, as_text(error_kind), span=b.span))
    return WithFrame(None)


@builtin("attr")
def attr(
    b: Builder, /, node: ScriptValue, attr_key: ScriptValue = None, value: ScriptValue = None
) -> WithFrame:
    subject: ScriptValue
    if attr_key is None:
        subject, items = 0, list(as_dict(node).items())
    else:
        subject, items = node, [(attr_key, value)]
    carried, span = b.carry(subject), b.span
    pairs = [(b.dialect.read_key(as_text(key)), as_expr(item)) for key, item in items]

    def wrap(body: ir.Stmt) -> ir.Stmt:
        for key, expr in reversed(pairs):
            body = ir.Attr(carried, key, expr, body, span=span)
        return body

    return WithFrame(wrap)


@builtin("device_entry")
def device_entry(b: Builder, /) -> WithFrame:
    return attr(b, {"tirx.device_entry": True})


@builtin("func_attr")
def func_attr(b: Builder, /, attrs: ScriptValue) -> None:
    b.expect_top(b.blocks[0], "func_attr", Trait.NESTED_DECLARATIONS)
    for key, value in b.annotations(attrs).items():
        if key in b.attrs:
            raise error(f"the attribute `{key}` is set twice")
        b.attrs[key] = value
    b.attrs_span = b.attrs_span or b.span

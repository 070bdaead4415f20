"""The IR verifier: the invariants that the parser establishes and that every pass must keep."""

import reprlib
from collections.abc import Iterator
from functools import cache
from typing import Any, Literal, cast, get_args, get_origin, get_type_hints

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import Diagnostic, ScriptError, counted
from tvmscript_lite.ir import intrinsics, ops
from tvmscript_lite.query.accesses import AccessInfo
from tvmscript_lite.query.functions import functions_in
from tvmscript_lite.query.scopes import scope_errors
from tvmscript_lite.recursion import with_recursion_limit


@with_recursion_limit
def verify(script: ir.Script) -> list[Diagnostic]:
    """What is ill-formed in the TensorIR of a function or a module; empty if nothing is.

    It covers the classes of fields, scopes, single definitions, ranks, dtypes, jumps and calls
    within a module. It does not look for mistakes in a well-formed script, as `check_source` does.
    """
    if not isinstance(script, ir.Script):
        raise TypeError(f"expected a PrimFunc or an IRModule, not {type(script).__name__}")
    if misfits := [*_field_errors(script)]:
        return misfits
    module = script if isinstance(script, ir.IRModule) else None
    functions = functions_in(script, "").values()
    problems = []
    for function in functions:
        malformed = [p for node in ir.walk(function) for p in _node_errors(node, module)]
        found = malformed or [*scope_errors(function), *_redefinitions(function), *_jumps(function)]
        problems += [each._replace(span=each.span or function.span) for each in found]
    return problems


def _field_errors(root: ir.Node) -> Iterator[Diagnostic]:
    """Fields that do not hold what their annotations say, which no walker could get past."""
    pending, seen = [root], {root}
    while pending:
        if type(node := pending.pop()) is ir.RelaxFunction or node.is_relax:
            continue
        hints = _annotations(cast(Any, type(node)))
        for name in (*node.marks.data, *node.marks.children):
            if _has_type(value := getattr(node, name), hints[name]):
                pending += [x for x in ir.traverse.nodes_in(value) if x not in seen]
                seen.update(ir.traverse.nodes_in(value))
            else:
                message = f"`{type(node).__name__}.{name}` cannot be {reprlib.repr(value)}"
                yield Diagnostic(message, node.span or root.span, code="type")


@cache
def _annotations(cls: Any) -> dict[str, Any]:
    return get_type_hints(cls, localns=vars(ir))


def _has_type(value: Any, hint: Any) -> bool:
    origin, args = get_origin(hint), get_args(hint)
    if origin is Literal:
        return value in args
    if origin is tuple:
        return type(value) is tuple and all(_has_type(each, args[0]) for each in value)
    if origin is not None:
        return any(_has_type(value, each) for each in args)
    return not isinstance(hint, type) or isinstance(value, int | float if hint is float else hint)


def _node_errors(node: ir.Node, module: ir.IRModule | None) -> Iterator[Diagnostic]:
    try:
        if message := _type_error(node):
            yield Diagnostic(message, node.span, code="dtype")
    except ScriptError as failure:
        yield from failure.at(node.span).diagnostics
    match node:
        case ir.Seq(stmts) if len(stmts) < 2 or ir.Seq in map(type, stmts):
            message = "a `Seq` must hold two or more statements, and no other `Seq`"
            yield Diagnostic(message, node.span, "make it with `ir.sequence`")
        case ir.FunctionCall(name, args) if module is not None:
            if (callee := module.get(name)) is None:
                yield Diagnostic(f"this module has no function `{name}`", node.span, code="name")
            elif type(callee) is ir.PrimFunc and len(args) != len(callee.params):
                message = (
                    f"`{name}` takes {counted(len(callee.params), 'argument')}, not {len(args)}"
                )
                yield Diagnostic(message, node.span, code="arguments")


def _type_error(node: ir.Node) -> str | None:
    """Builds a node again with `ops`, which raises for some faults, and compares the types."""
    match node:
        case ir.Binary(op, a, b, dtype):
            return _differ("the operands", a.dtype, b.dtype) or _differ(
                "an operation and its result", ops.exact_binary(op, a, b).dtype, dtype
            )
        case ir.Unary(op, a, dtype):
            return _differ("an operation and its result", ops.unary(op, a).dtype, dtype)
        case ir.Select(test, a, b, dtype):
            ops.condition(test)
            return _differ("the sides of a `Select`", a.dtype, b.dtype) or _differ(
                "a `Select` and its sides", dtype, a.dtype
            )
        case ir.IntImm(value, dtype) if dtype.is_integer:
            ops.const(value, dtype)
        case ir.Call(op, args) if op in intrinsics.MATH:
            if len(args) != (count := len(intrinsics.MATH[op].parameters.split())):
                return f"`T.{op}` takes {counted(count, 'argument')}, not {len(args)}"
        case ir.For(start, extent, var) | ir.Axis(_, start, extent, _, var):
            parts = [var, start, extent, *([node.value] if type(node) is ir.Axis else [])]
            if any(each.dtype.is_float or each.dtype.is_vector for each in parts):
                return f"`{var.name}` and its range must be integers"
        case ir.Cast(dtype, value):
            ops.exact_cast(dtype, value)
        case ir.Load(buffer, indices, dtype):
            return _differ("a load and its element", dtype, ops.load(buffer, indices).dtype)
        case ir.Store(buffer, value, indices):
            return _differ("a value and its element", value.dtype, ops.load(buffer, indices).dtype)
        case ir.Bind(value, var) | ir.Let(value, var):
            return _differ(f"`{var.name}` and its value", var.dtype, value.dtype)
        case ir.Region(buffer, ranges) if len(ranges) != len(buffer.shape):
            raise ops.rank_error(buffer, len(ranges))
        case ir.Buffer():
            ops.check_strides(node)
        case ir.If(test) | ir.While(test) if not test.dtype.is_integer:  # TVM takes an integer.
            ops.condition(test)
        case ir.Assert(test) | ir.Block(predicate=ir.Expr() as test):
            ops.condition(test)
    return None


def _differ(what: str, a: ir.DType, b: ir.DType) -> str | None:
    is_compatible = a is b or ir.UNKNOWN in (a, b) or a.kind == b.kind == "handle"
    return None if is_compatible else f"{what} have the types {a} and {b}"


def _redefinitions(function: ir.PrimFunc) -> Iterator[Diagnostic]:
    seen: set[ir.Symbol] = set()
    for node in ir.walk(function):
        # Launches may share a variable, and an expression with a binder may be used twice.
        if not isinstance(node, ir.Launch | ir.Let | ir.Reducer | ir.IndexMap):
            for symbol in ir.defined_by(node):
                if symbol in seen:
                    hint = "copy a statement with `ir.with_fresh_symbols`"
                    yield Diagnostic(
                        f"`{symbol.name}` is defined twice", node.span, hint, "redefined"
                    )
                seen.add(symbol)


def _jumps(function: ir.PrimFunc) -> Iterator[Diagnostic]:
    for node, path in AccessInfo(function.body).exits:
        if type(node) is ir.Jump and path.loop is None:
            yield Diagnostic(f"`{node.kind}` is outside any loop", node.span, code="placement")

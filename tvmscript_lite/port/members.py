"""Ports the methods and fields of TVM's objects, and the keywords of its functions."""

import ast
import re

from tvmscript_lite.dialects import Trait
from tvmscript_lite.dialects.host_api import CHANGED_MEMBERS, COUNTED_LLVM_ARGUMENTS
from tvmscript_lite.dialects.moves import ANY_OWNER, last_words
from tvmscript_lite.port.context import Context
from tvmscript_lite.port.names import is_scripts_own
from tvmscript_lite.port.resolver import USERS, Owners, is_tvm
from tvmscript_lite.port.successors import Successor
from tvmscript_lite.source import Edit, Span

_BUILDERS_FUNCTION = re.compile(
    r"tvm\.(script\.ir_builder\.tirx?|tirx\.script\.builder)\.prim_func"
)
_COUNT = re.compile(r"""[\w.]+\.(uint32\(\d+\)|const\(\d+, *["']uint32["']\))""")


def port_members(context: Context) -> None:
    resolver = context.resolver
    for node in context.program.all(ast.Attribute):
        if not _may_be_stale(node.attr) or resolver.named(node):
            continue
        owners = resolver.owners(node.value)
        # If the file defines this name too, only a known class shows which one is meant.
        if resolver.attributes.get(node.attr) and (
            not owners or ANY_OWNER in owners or _is_own(context, node)
        ):
            continue
        span = context.span(node)
        _port(context, span._replace(start=span.end - len(node.attr)), node.attr, owners)
    for call in context.program.all(ast.Call):
        for keyword in call.keywords:
            if (
                keyword.arg
                and _may_be_stale(f"{keyword.arg}=")
                and not is_scripts_own(context, call.func)
            ):
                span = context.span(keyword)
                span = span._replace(end=span.start + len(keyword.arg))
                _port(context, span, f"{keyword.arg}=", _callees(context, call.func))
        _report_argument_count(context, call)
        _mark_schedulable(context, call)
    for cls in context.program.all(ast.ClassDef):
        for method in (each for each in cls.body if isinstance(each, ast.FunctionDef)):
            _report_override(context, cls, method)


def _may_be_stale(name: str) -> bool:
    return name in last_words() or name in CHANGED_MEMBERS


def _is_own(context: Context, node: ast.Attribute) -> bool:
    """Whether a member may be that of the file's own subclass of one of TVM's classes."""
    bases = {
        path
        for cls in context.program.all(ast.ClassDef)
        for path in context.resolver.instances(cls)
    }
    return bool(bases & context.resolver.owners(node.value))


def _callees(context: Context, callee: ast.expr) -> Owners:
    resolver = context.resolver
    if path := resolver.path(callee):
        return frozenset([path])
    if isinstance(callee, ast.Attribute) and not resolver.attributes.get(callee.attr):
        owners = resolver.owners(callee.value)
        return frozenset(x if x in (USERS, ANY_OWNER) else f"{x}.{callee.attr}" for x in owners)
    bindings = context.program.bindings(getattr(callee, "id", ""), callee)
    is_own = isinstance(callee, ast.Attribute) or any(hasattr(each, "body") for each in bindings)
    return frozenset([USERS] * is_own)


def _port(context: Context, span: Span, name: str, owners: Owners) -> None:
    if owners == {USERS}:
        return
    outcomes = {
        context.successors.of_member(each, name) for each in owners - {USERS} or [ANY_OWNER]
    }
    outcomes = {each._replace(culprit="") for each in outcomes} - {Successor(name)}
    label = name if name.endswith("=") else f".{name}"
    if not outcomes:
        versions, advice = CHANGED_MEMBERS.get(name, ([context.target.minor], ""))
        if is_tvm(owners) and context.target.minor not in versions:
            context.report(span, label, advice)
        return
    new = min(outcomes)
    if new.problem:
        if is_tvm(owners):
            context.report(span, label, new.problem)
    elif is_tvm(owners) and len(outcomes) == 1:
        context.replace(span, name.removesuffix("="), new.path.removesuffix("="), label)
    else:
        context.report(span, label, f"if this is one of TVM's objects, write `{new.path}`")


def _report_override(context: Context, cls: ast.ClassDef, method: ast.FunctionDef) -> None:
    """A method that overrides one which has gone is never called, and nothing says so."""
    for base in context.resolver.instances(cls) - {USERS} if _may_be_stale(method.name) else ():
        new = context.successors.of_member(base, method.name)
        if new != Successor(method.name):
            advice = new.problem or f"the method that it overrides is `{new.path}`"
            span = context.span(method)
            context.report(
                span._replace(end=span.start + 4 + len(method.name)), method.name, advice
            )
            break


def _report_argument_count(context: Context, call: ast.Call) -> None:
    name = getattr(call.func, "attr", "")
    if name.startswith("call_llvm_") and context.target.minor not in COUNTED_LLVM_ARGUMENTS:
        counts = (each for each in call.args[1:3] if _COUNT.fullmatch(context.span(each).text))
        for count in counts if context.old.minor in COUNTED_LLVM_ARGUMENTS else ():
            advice = f"it takes no number of arguments now: remove `{context.span(count).text}`"
            span = context.span(call.func)
            context.report(span._replace(start=span.end - len(name)), name, advice)


def _mark_schedulable(context: Context, call: ast.Call) -> None:
    """The builder's `T.prim_func()` says `s_tir=True` wherever the decorator does."""
    if not _BUILDERS_FUNCTION.fullmatch(context.resolver.path(call.func)):
        return
    span, marks = context.span(call), [each for each in call.keywords if each.arg == "s_tir"]
    if not context.target.has(Trait.NATIVE_FUNCTIONS):
        for mark in marks:
            context.report(context.span(mark), "s_tir=", "every function is schedulable there")
    elif not marks and (
        not context.old.has(Trait.NATIVE_FUNCTIONS) or ".sblock(" in context.file.outline.code
    ):
        at = max([context.span(each).end for each in (*call.args, *call.keywords)], default=0)
        context.report(span, span.text, "add `s_tir=True`", is_fixed=True)
        if not context.is_exempt(span):
            text, at = (", s_tir=True", at) if at else ("s_tir=True", span.end - 1)
            context.edits.append(Edit(at, at, text))

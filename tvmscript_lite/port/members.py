"""Ports the methods and fields of TVM's objects, and the keywords of its functions."""

import ast
from collections.abc import Iterable

from tvmscript_lite.dialects.host_api import CHANGED_FIELDS, TENSOR_FIELDS
from tvmscript_lite.dialects.moves import ANY_OWNER, last_words
from tvmscript_lite.port.context import Context
from tvmscript_lite.port.fields import port_field, report_field
from tvmscript_lite.port.names import is_scripts_own
from tvmscript_lite.port.resolver import USERS, Owners, is_tvm
from tvmscript_lite.port.successors import Successor
from tvmscript_lite.source import Span


def port_members(context: Context) -> None:
    resolver = context.resolver
    for node in context.program.all(ast.Attribute):
        if not _may_be_stale(node.attr) or resolver.named(node):
            continue
        owners = resolver.owners(node.value)
        if resolver.definitions_for_self(node):
            continue
        # If the file defines this name too, only a known class shows which one is meant.
        if resolver.attributes.get(node.attr) and (ANY_OWNER in owners or _is_own(context, node)):
            owners |= {USERS}
        span = context.span(node)
        span = span._replace(start=span.end - len(node.attr))
        count = len(context.places)
        if not port_field(context, node, span, owners):
            _port(context, span, node.attr, owners)
        if len(context.places) == count:
            report_field(context, node, span, owners)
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
    for cls in context.program.all(ast.ClassDef):
        for method in (each for each in cls.body if isinstance(each, ast.FunctionDef)):
            _report_override(context, cls, method)


def _may_be_stale(name: str) -> bool:
    return any(name in each for each in (last_words(), CHANGED_FIELDS, TENSOR_FIELDS, ["value"]))


def _is_own(context: Context, node: ast.Attribute) -> bool:
    """Whether a member may be that of the file's own subclass of one of TVM's classes."""
    resolver = context.resolver

    def classes(paths: Iterable[str]) -> set[str]:  # The same before and after the port.
        return {context.successors.of(each).path.rpartition(".")[2] for each in paths}

    return any(
        classes(resolver.instances(cls)) & classes(resolver.owners(node.value))
        for cls in context.program.all(ast.ClassDef)
        if resolver.definitions_in(cls, node.attr)
    )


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
    by_owner = {
        each: context.successors.of_member(each, name)._replace(culprit="")
        for each in owners - {USERS} or [ANY_OWNER]
    }
    outcomes = {*by_owner.values()} - {Successor(name)}
    is_kept = any(new not in outcomes for each, new in by_owner.items() if each != ANY_OWNER)
    label = name if name.endswith("=") else f".{name}"
    if not outcomes:
        return
    new = min(outcomes)
    if new.problem:
        if owners:
            context.report(span, label, new.problem)
    elif is_tvm(owners) and len(outcomes) == 1 and not is_kept:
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

"""Ports the uses of the IR builder's `T.prim_func`, which is not the parser's decorator."""

import ast
import re

from tvmscript_lite.dialects import Trait
from tvmscript_lite.port.context import Context
from tvmscript_lite.source import Edit

_PRIM_FUNC = re.compile(r"tvm\.(script\.ir_builder\.tirx?|tirx\.script\.builder)\.prim_func")
_IMPORT = re.compile(r"from tvm\.script(\.ir_builder) import tirx?( as \w+)?")


def port_builder(context: Context) -> None:
    program, resolver = context.program, context.resolver
    decorators: dict[ast.alias | None, ast.expr] = {}
    building: set[ast.alias | None] = {None}
    for node in (each for each in program.all(ast.Attribute) if each.attr == "prim_func"):
        if (named := resolver.named(node)) and _PRIM_FUNC.fullmatch(named.path):
            call = program.parent[node]
            whole = call if isinstance(call, ast.Call) and call.func is node else node
            if whole in getattr(program.parent[whole], "decorator_list", ()):
                decorators.setdefault(named.alias, node)
            else:
                building.add(named.alias)
                if isinstance(whole, ast.Call):
                    _mark_schedulable(context, whole)
    for alias, decorator in decorators.items():
        _import_parser(context, decorator, None if alias in building else alias)


def _import_parser(context: Context, decorator: ast.expr, alias: ast.alias | None) -> None:
    """The parser's `T` has all of the builder's other names, so it can take that one's import."""
    place, advice = context.span(decorator), "the builder's is no decorator; import `T` from "
    stmt = context.span(context.program.parent[alias]) if alias else place
    match = _IMPORT.fullmatch(stmt.text)
    if any(stmt.start <= each.start < stmt.end for each in context.edits):
        match = None
    context.report(place, place.text, f"{advice}`tvm.script`", is_fixed=bool(match))
    if match and not context.is_exempt(place):
        context.remove(
            stmt._replace(start=stmt.start + match.start(1), end=stmt.start + match.end(1))
        )


def _mark_schedulable(context: Context, call: ast.Call) -> None:
    """The builder's `T.prim_func()` says `s_tir=True` wherever the decorator does."""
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

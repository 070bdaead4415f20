"""Ports `a, b = tvm.testing.parameters(...)`: one fixture of tuples, and one for each item."""

import ast

from tvmscript_lite.dialects.host_api import JOINT_FIXTURES
from tvmscript_lite.port.context import Context
from tvmscript_lite.source import Edit


def joint_fixtures(context: Context, callee: ast.expr) -> tuple[ast.Assign, list[str]] | None:
    """The statement and the names that it assigns, if it has to be ported and can be."""
    program = context.program
    is_stale = context.target.minor not in JOINT_FIXTURES
    if not is_stale or context.resolver.path(callee) != "tvm.testing.parameters":
        return None
    match stmt := program.parent.get(program.parent[callee]):
        case ast.Assign([ast.Tuple(items) as target], ast.Call(func)) if func is callee:
            names = [each.id for each in items if isinstance(each, ast.Name)]
            is_plain = len(names) == len(items) > 0 and "#" not in context.span(target).text
            is_global = isinstance(program.parent[stmt], ast.Module)
            is_free = _joint_name(names) not in context.file.outline.code
            is_last = not _rest_of_line(context, stmt).strip()
            if is_plain and is_global and is_free and is_last and isinstance(callee, ast.Attribute):
                return stmt, names
    return None


def port_fixtures(context: Context, callee: ast.expr) -> None:
    if not (found := joint_fixtures(context, callee)):
        return
    stmt, names = found
    joint, target = _joint_name(names), context.span(stmt.targets[0])
    lines = [f"{x} = pytest.fixture(lambda {joint}: {joint}[{i}])" for i, x in enumerate(names)]
    imports = context.program.globals.bindings.get("pytest", [])
    if not any(context.span(each).start < target.start for each in imports):
        lines.insert(0, "import pytest")
    end = context.span(stmt).end + len(_rest_of_line(context, stmt))
    margin = context.file.source.margin_at(target.start)
    context.edits.append(Edit(target.start, target.end, joint))
    context.edits.append(Edit(end, end, "".join(f"\n{margin}{line}" for line in lines)))


def _joint_name(names: list[str]) -> str:
    return f"{names[0]}_case"


def _rest_of_line(context: Context, stmt: ast.stmt) -> str:
    """The code after a statement on its last line, with blanks in place of a comment."""
    end = context.span(stmt).end
    return context.file.outline.code[end : context.file.source.line_around(end)[1]]

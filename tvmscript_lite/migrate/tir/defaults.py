"""Finds what the IR shows only because a parameter of a factory took its default."""

import re
from collections.abc import Iterator

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import error
from tvmscript_lite.edit.names import head_of, statements_in
from tvmscript_lite.migrate.tir.state import TirEditor
from tvmscript_lite.migrate.tir.values import integer_places, operands, shape_of
from tvmscript_lite.syntax import tree
from tvmscript_lite.syntax.literals import number_value
from tvmscript_lite.syntax.names import assigned_names
from tvmscript_lite.syntax.text import flat


def require_fixed_type(editor: TirEditor, node: tree.Node, what: str) -> None:
    """Refuse an edit that needs a node's type, if another argument could change that type."""
    if name := default_in_type(editor, node):
        message = f"the type of {what} depends on `{name}`, of which only the default is known"
        hint = f"change it by hand or, if the type is always the same, give `-D {name}=VALUE`"
        raise error(message, editor.span(node), hint=hint)


def require_float_operand(editor: TirEditor, division: tree.Node, sides: list[tree.Expr]) -> None:
    """Refuse to keep a `/` that other arguments could make a division of integers."""
    if default_in_type(editor, division) and not any(_is_float(editor, each) for each in sides):
        require_fixed_type(editor, division, "this division")


def _is_float(editor: TirEditor, node: tree.Expr) -> bool:
    """Whether an operand is a float whatever the parameters are given."""
    match node := tree.unwrap(node):
        case tree.Number(text=text):
            return type(number_value(text)) is float
        case tree.Infix(op="+" | "-" | "*" | "/", left=left, right=right):
            return _is_float(editor, left) or _is_float(editor, right)
        case tree.Call() if re.match(r"b?float", editor.names.meaning(node) or flat(node.callee)):
            return True
    if default_in_type(editor, node):
        return False
    if type(node) is tree.Name:  # It has no IR of its own.
        found = [each for each in ir.find(editor.scripts, ir.Var) if each.name == node.text]
        return bool(found) and all(each.dtype.is_float for each in found)
    read = (editor.ir_of(node, kind) for kind in (ir.Load, ir.Cast, ir.Call, ir.Select, ir.Binary))
    return any(each.dtype.is_float for each in read if each)


def default_in_type(editor: TirEditor, node: tree.Node) -> str:
    """As `default_in`, but without sizes, which are integers whatever their value."""
    if not editor.defaults:
        return ""
    nodes = tree.walk(editor.definition.syntax)
    sizes = operands([place for each in nodes for place in integer_places(editor, each)])
    return default_in(editor, node, frozenset(each.text for each in sizes))


def default_in(editor: TirEditor, node: tree.Node, ignored: frozenset[str] = frozenset()) -> str:
    """A parameter whose default reaches a node, perhaps through local names; else empty."""
    pending, seen = [node] if editor.defaults else [], set[str]()
    while pending:
        if type(node := pending.pop()) is not tree.Name:
            pending += _parts(editor, node)
        elif node.text not in ignored and (name := head_of(node)) not in seen:
            seen.add(name)
            if name in editor.names.local:
                pending += _declarations(editor, name)
            elif found := [each for each in editor.defaults_behind(name) if each not in ignored]:
                return found[0]
    return ""


def _parts(editor: TirEditor, node: tree.Node) -> list[tree.Node]:
    """A node's children, less the shapes and the operands of casts, which decide no type."""
    if type(node) is tree.Call and editor.names.meaning(node) == "Cast":
        return [*node.items[:1]]
    shape = shape_of(editor, node) if isinstance(node, tree.Call | tree.Subscript) else None
    return [each for each in tree.children(node) if each is not shape]


def _declarations(editor: TirEditor, name: str) -> Iterator[tree.Node]:
    """The code that says what a local name is. A loop variable needs none."""
    for stmt in statements_in(editor.definition.syntax):
        if isinstance(stmt, tree.FunctionDef):
            own = [each for each in stmt.parameters.items if each.name == name]
            yield from [each.annotation for each in own if each.annotation]
        elif name in assigned_names(stmt) and type(stmt) is not tree.For:
            yield from stmt.items if type(stmt) is tree.With else [stmt]

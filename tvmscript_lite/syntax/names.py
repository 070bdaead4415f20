"""The names that a syntax tree binds and uses."""

from collections.abc import Iterator
from contextlib import suppress

from tvmscript_lite.diagnostics import ScriptError
from tvmscript_lite.source import Source, Span
from tvmscript_lite.syntax import literals, tree
from tvmscript_lite.syntax.parser import parse_expression


def head(dotted: str) -> str:
    """A dotted name's first part."""
    return dotted.partition(".")[0]


def walk_with_fields(source: Source, root: tree.Node) -> Iterator[tree.Node]:
    """Like `tree.walk`, but also through the fields of f-strings."""
    for node in tree.walk(root):
        yield node
        if type(node) is tree.String and "{" in node.text:
            with suppress(ScriptError):
                for piece in literals.string_pieces(node.text):
                    if not isinstance(piece, str):
                        span = Span(source, node.start + piece.start, node.start + piece.end)
                        yield from walk_with_fields(source, parse_expression(span))


def target_names(target: tree.Node) -> list[str]:
    """The names that an assignment to a target binds."""
    match target:
        case tree.Name(text=name):
            return [name]
        case tree.Paren(inner=inner) | tree.Prefix(right=inner):
            return target_names(inner)
        case tree.Display(items=items):
            return [name for item in items for name in target_names(item)]
    return []


def assigned_names(node: tree.Node) -> list[str]:
    """The names that a statement or a `for` clause assigns, without those of statements within."""
    match node:
        case tree.Assign(targets=targets):
            return [name for target in targets for name in target_names(target)]
        case tree.AnnAssign() | tree.For() | tree.Clause():
            return target_names(node.target)
        case tree.With(items=items):
            aliases = [item for item in items if type(item) is tree.Alias]
            return [name for alias in aliases for name in target_names(alias.target)]
    return []


def free_names(source: Source, root: tree.Node) -> list[str]:
    """The dotted names that some code uses and does not bind, in the order of the text."""
    used, bound = dict[str, None](), set[str]()
    for node in walk_with_fields(source, root):
        match node:
            case tree.Name(text=name):
                used[name] = None
            case tree.Expr():
                pass
            case tree.Parameter(annotation=tree.Name(text=text)) if text.endswith(".constexpr"):
                pass  # It is the host's.
            case tree.Parameter(name=name) | tree.Definition(name=name):
                bound.add(name)
            case _:
                bound.update(assigned_names(node))
    return [name for name in used if head(name) not in bound]

"""A file's Python as `ast` trees, with the offset, the parent and the scope of each node."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TypeVar

from tvmscript_lite.source import Span
from tvmscript_lite.syntax.outline import Outline
from tvmscript_lite.syntax.quiet import parse_quietly

_N = TypeVar("_N", bound=ast.AST)
Function = ast.FunctionDef | ast.AsyncFunctionDef
_OPENS_SCOPE = Function | ast.Lambda | ast.ClassDef
_COMPREHENSION = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
# A notebook's magics that run the statement after them.
_TIMING = re.compile(r"(?m)^([ \t]*)(%time(?:it)?(?: +-[nrp] *\d+| +-[oqtc])* )(?= *\w)")


@dataclass(eq=False)
class Scope:
    """`bindings` has the nodes that bind each name: aliases, parameters, targets, definitions."""

    node: ast.AST | None = None
    parent: "Scope | None" = None
    bindings: dict[str, list[ast.AST]] = field(default_factory=dict)


class Program:
    """The cells of a notebook, or the blocks of a page, share one global scope.

    `unread` are the statements that are not Python, such as most of a notebook's magics.
    """

    def __init__(self, outline: Outline) -> None:
        self.source = outline.source
        self._lines = self.source.text.split("\n")
        self._starts = [0, *(each.end() for each in re.finditer("\n", self.source.text))]
        self.globals = Scope()
        self.unread: list[Span] = []
        self.binders: list[ast.AST] = []
        self.parent: dict[ast.AST, ast.AST] = {}
        self.quoted: dict[ast.AST, ast.expr] = {}  # The expression in each quoted annotation.
        self._scope: dict[ast.AST, Scope] = {}
        self._nodes: dict[type, list[ast.AST]] = defaultdict(list)
        for start, end in self.source.parts():
            if not self._read(start, end):
                for line in (each for each in outline.root.body if start <= each.start < end):
                    if not self._read(*outline.span(line)[1:]):
                        self.unread.append(Span(self.source, line.first, line.last))
        for declaration in self.all(ast.Global) + self.all(ast.Nonlocal):
            self._hand_outwards(declaration)

    def _read(self, start: int, end: int) -> bool:
        code, skipped = self.source.text[start:end], self.source.text.count("\n", 0, start)
        code = _TIMING.sub(lambda magic: magic[1] + "0;".ljust(len(magic[2])), code)
        opening = "if 1:\n" if re.match(r"([ \t]*(#.*)?\n)*[ \t]+[^\s#]", code) else ""
        if tree := _parsed(opening + code):
            shift = skipped - bool(opening)
            self._index(ast.increment_lineno(tree, shift) if shift else tree)
        return tree is not None

    def _index(self, tree: ast.AST) -> None:
        pending = [(tree, self.globals, False)]
        while pending:
            node, scope, is_annotation = pending.pop()
            self._scope[node] = scope
            self._nodes[type(node)].append(node)
            if name := bound_name(node):
                scope.bindings.setdefault(name, []).append(node)
                self.binders.append(node)
            opens = isinstance(node, _OPENS_SCOPE | _COMPREHENSION)
            inner = Scope(node, scope) if opens else scope
            is_annotation = is_annotation and not _is_literal_type(node)
            children = [("", self._unquoted(node))] if is_annotation else []
            for role, value in [*children, *ast.iter_fields(node)][::-1]:
                is_inside = role in ("body", "args") or not isinstance(node, _OPENS_SCOPE)
                is_outside = role in ("annotation", "defaults", "kw_defaults")
                where = inner if is_inside else scope
                if is_outside and isinstance(node, ast.arg | ast.arguments):
                    where = scope.parent or scope
                for child in value[::-1] if isinstance(value, list) else [value]:
                    if isinstance(child, ast.AST) and role != "ctx":
                        self.parent[child] = node
                        is_type = is_annotation or role in ("annotation", "returns")
                        pending.append((child, where, is_type))

    def _unquoted(self, node: ast.AST) -> ast.expr | None:
        if not isinstance(node, ast.Constant) or not isinstance(node.value, str):
            return None
        tree = _parsed(node.value) if self.span(node).text[1:-1] == node.value else None
        match tree and tree.body:
            case [ast.Expr(expr)]:
                for each in ast.walk(expr):
                    if isinstance(each, ast.expr | ast.keyword | ast.arg):
                        each.lineno = each.end_lineno = node.lineno
                        each.col_offset += node.col_offset + 1
                        each.end_col_offset = (each.end_col_offset or 0) + node.col_offset + 1
                self.quoted[node] = expr
        return self.quoted.get(node)

    def _hand_outwards(self, declaration: ast.Global | ast.Nonlocal) -> None:
        scope = self._scope[declaration]
        for name in declaration.names if scope.parent else ():
            nodes = scope.bindings.pop(name, [])
            owner = self.owner(name, declaration) if type(declaration) is ast.Nonlocal else None
            (owner or self.globals).bindings.setdefault(name, []).extend(nodes)

    # ---- Questions

    def all(self, kind: type[_N]) -> list[_N]:
        """The nodes of one class, in the order of the text."""
        return self._nodes.get(kind, [])  # type: ignore[return-value]

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parent:
            yield (node := self.parent[node])

    def suite(self, stmt: ast.AST) -> list[ast.AST]:
        """The statements among which one stands."""
        fields = (value for _, value in ast.iter_fields(self.parent[stmt]))
        return next(each for each in fields if isinstance(each, list) and stmt in each)

    def owner(self, name: str, place: ast.AST) -> Scope | None:
        """The scope in which Python would find a name. A class's is not seen from within."""
        scope: Scope | None = self._scope[place]
        while scope and name not in scope.bindings:
            scope = scope.parent
            while scope and isinstance(scope.node, ast.ClassDef):
                scope = scope.parent
        return scope

    def bindings(self, name: str, place: ast.AST) -> list[ast.AST]:
        return scope.bindings[name] if (scope := self.owner(name, place)) else []

    def reaching(self, name: ast.Name) -> ast.AST | None:
        """The last binding of a name before a use of it, or else the first."""
        bindings = [each for each in self.bindings(name.id, name) if not self._is_stand_in(each)]
        if len(bindings) < 2:
            return next(iter(bindings), None)
        at = self.span(name).start
        return next((x for x in reversed(bindings) if self.takes_effect(x) <= at), bindings[0])

    def _is_stand_in(self, binding: ast.AST) -> bool:
        """Whether a binding is like `tvm = None`, for when an import fails."""
        stmt = self.parent[binding]
        return isinstance(stmt, ast.Assign) and getattr(stmt.value, "value", 0) is None

    def takes_effect(self, binding: ast.AST) -> int:
        """The offset from which a binding holds: after the value that it is given."""
        stmt = self.parent[binding]
        while isinstance(stmt, ast.Tuple | ast.List | ast.Starred):
            stmt = self.parent[stmt]
        if isinstance(stmt, ast.Assign | ast.AnnAssign | ast.AugAssign | ast.NamedExpr):
            return self.span(stmt).end
        is_target = isinstance(stmt, ast.For) and isinstance(binding, ast.Name)
        return self.span(stmt.iter).end if is_target else self.span(binding).start  # type: ignore[attr-defined]

    def span(self, node: ast.AST) -> Span:
        first, last = node.lineno, node.end_lineno  # type: ignore[attr-defined]
        start, end = node.col_offset, node.end_col_offset  # type: ignore[attr-defined]
        return Span(self.source, self._offset(first, start), self._offset(last, end))

    def _offset(self, number: int, column: int) -> int:
        """`ast` counts columns in bytes."""
        number = max(1, min(number, len(self._lines)))
        if not (line := self._lines[number - 1]).isascii():
            column = len(line.encode()[:column].decode(errors="ignore"))
        return self._starts[number - 1] + column


def bound_name(node: ast.AST) -> str | None:
    match node:
        case ast.Name(name, ast.Store()) | ast.arg(name):
            return name
        case ast.alias(path, name):
            return name or path.partition(".")[0]
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return node.name
        case ast.ExceptHandler() | ast.MatchAs() | ast.MatchStar():
            return node.name
    return None


def last_name(node: ast.AST | None) -> str:
    """The `b` of `b` or `a.b`. Empty for anything else."""
    return getattr(node, "attr", getattr(node, "id", ""))


def _is_literal_type(node: ast.AST) -> bool:
    """Whether the strings under a part of an annotation are values, and not quoted types."""
    if isinstance(node, ast.Subscript):
        return last_name(node.value) == "Literal"
    return isinstance(node, ast.Call)


def _parsed(code: str) -> ast.Module | None:
    try:
        return parse_quietly(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None

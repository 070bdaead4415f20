"""The lines being printed, the scopes that they open, and the names given out in each."""

import keyword
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import field
from typing import NamedTuple
from unicodedata import normalize

from tvmscript_lite import ir
from tvmscript_lite.lazy import lazy_property
from tvmscript_lite.records import record

INDENT = "    "
RESERVED = frozenset([*keyword.kwlist, "T", "I", "R", "__debug__"])


@record
class TextScope:
    """An open scope of the printed text.

    Its lines join its parent's only when it closes, so a declaration can still be put before them.
    """

    node: ir.Node
    margin: str
    lines: list[str] = field(default_factory=list)
    symbols: list[ir.Symbol] = field(default_factory=list)


class _Nesting(NamedTuple):
    """A statement, and the chain of statements that enclose it."""

    node: ir.Node
    parent: "_Nesting | None"
    depth: int


def identifier(name: str, fallback: str = "v") -> str:
    """A valid Python identifier that is as close to `name` as possible."""
    if not (name.isascii() and name.isidentifier()):
        name = re.sub(r"\W", "_", normalize("NFKC", name)) or fallback
        name = "".join(c if f"_{c}".isidentifier() else "_" for c in name)
    return name if name.isidentifier() else f"_{name}"


class Output:
    """The text of one definition, `root`. `statement` is the base class of its statements."""

    def __init__(
        self,
        root: ir.Node,
        statement: type[ir.Node],
        margin: str = "",
        reserved: frozenset[str] = frozenset(),
    ) -> None:
        self.names: dict[ir.Symbol, str] = {}
        self._scopes = [TextScope(root, margin)]
        self._root, self._statement = root, statement
        self._taken = {*RESERVED, *reserved}
        self._next_suffix: dict[str, int] = {}

    # ---- Lines and scopes

    @property
    def lines(self) -> list[str]:
        """The lines of the outermost scope."""
        return self._scopes[0].lines

    @property
    def indentation(self) -> int:
        """How many levels the current line is indented."""
        return len(self._scopes[-1].margin) // len(INDENT)

    def write(self, line: str) -> None:
        scope = self._scopes[-1]
        scope.lines.append(scope.margin + line)

    def open(self, node: ir.Node, indented: bool = True) -> None:
        margin = self._scopes[-1].margin
        self._scopes.append(TextScope(node, margin + INDENT if indented else margin))

    def close(self, header: str) -> None:
        """End the innermost scope, and put it under its header."""
        lines = self.close_inline()
        self.write(header)
        self._scopes[-1].lines += lines

    def close_inline(self) -> list[str]:
        """End the innermost scope, and free its names."""
        scope = self._scopes.pop()
        for symbol in scope.symbols:
            self._taken.discard(self.names.pop(symbol, ""))
        if scope.symbols:
            self._next_suffix.clear()
        return scope.lines

    # ---- Names

    def reserve(self, hint: str, avoid: frozenset[str] = frozenset()) -> str:
        """Take a name that is not in use: the hint, with the first free suffix if it needs one."""
        name = base = identifier(hint)
        while name in self._taken or name in avoid:
            self._next_suffix[base] = suffix = self._next_suffix.get(base, 0) + 1
            name = f"{base}_{suffix}"
        self._taken.add(name)
        return name

    def define(self, symbol: ir.Symbol, avoid: frozenset[str] = frozenset()) -> str:
        """Name a symbol in the innermost scope."""
        hint = symbol.name or (
            "v" if isinstance(symbol, ir.Expr) else type(symbol).__name__.lower()
        )
        return self.alias(symbol, self.reserve(hint, avoid))

    def alias(self, symbol: ir.Symbol, text: str) -> str:
        """Let a symbol be spelled as an expression, such as `A.strides[0]`, in this scope."""
        self._scopes[-1].symbols.append(symbol)
        self.names[symbol] = text
        return text

    # ---- Where to declare a symbol

    @contextmanager
    def around_uses(self, symbol: ir.Symbol) -> Iterator[None]:
        """Write to the innermost scope that holds every use of a symbol, before its open parts."""
        depth = self._declaring_scope(symbol) + 1
        inner, self._scopes = self._scopes[depth:], self._scopes[:depth]
        yield
        self._scopes += inner

    def _declaring_scope(self, symbol: ir.Symbol) -> int:
        """The index of the innermost open scope that holds every use of a symbol."""
        if len(self._scopes) == 1:
            return 0
        open_at = {scope.node: i for i, scope in reversed([*enumerate(self._scopes)])}
        nesting = self._enclosing.get(symbol)
        while nesting is not None and nesting.node not in open_at:
            nesting = nesting.parent
        return open_at[nesting.node] if nesting else 0

    def is_local(self, symbol: ir.Symbol) -> bool:
        """Whether a symbol has no name yet, and no use outside the innermost scope."""
        if symbol in self.names:
            return False
        return self._scopes[self._declaring_scope(symbol)].node is self._scopes[-1].node

    def is_within(self, symbol: ir.Symbol, stmt: ir.Node) -> bool:
        """Whether a statement is the innermost to hold every use of a symbol."""
        return self._enclosing[symbol].node is stmt

    @lazy_property
    def _enclosing(self) -> dict[ir.Symbol, _Nesting]:
        """For each symbol, the innermost statement that holds all its uses."""
        enclosing: dict[ir.Symbol, _Nesting] = {}
        stack = [(self._root, _Nesting(self._root, None, 0))]
        while stack:
            node, nesting = stack.pop()
            if isinstance(node, ir.Symbol):
                before = enclosing.get(node)
                enclosing[node] = nesting = (
                    nesting if before is None else _common_ancestor(before, nesting)
                )
                if nesting is before:
                    continue
            elif isinstance(node, self._statement):
                nesting = _Nesting(node, nesting, nesting.depth + 1)
            stack += [(child, nesting) for child in ir.children(node)]
        return enclosing


def _common_ancestor(a: _Nesting, b: _Nesting) -> _Nesting:
    while a is not b:
        a, b = (a, b) if a.depth >= b.depth else (b, a)
        assert a.parent is not None
        a = a.parent
    return a

"""One line of host code, as Python's `ast` reads it.

Lines are parsed one at a time, so one that is not Python, such as log output, spoils no other.
"""

import ast
import re
import warnings
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from typing import NamedTuple

from tvmscript_lite.syntax.outline import Line

_KEYWORD = re.compile(
    r"(?:async\s+)?(if|elif|else|for|while|try|except|finally|with|match|case|def|class)\b"
)
# What must come before and after a clause for it to be a statement.
_COMPLETIONS = {
    "elif": ("if 0: 0\n", ""),
    "else": ("if 0: 0\n", ""),
    "try": ("", "\nfinally: 0"),
    "except": ("try: 0\n", ""),
    "finally": ("try: 0\n", ""),
    "case": ("match 0:\n ", ""),
}
_LONGEST = 20_000  # Characters. `ast` recurses in C, so a longer line could exhaust the stack.
_MAY_WARN = r"\\|\b\d[\w.]*[a-z]"


class Statement(NamedTuple):
    """A simple statement, or the header of a clause. `node` is None if `ast` refuses it.

    `text` is what was parsed, and `origin` is the offset in the file at which that would start.
    """

    line: Line
    node: ast.AST | None
    text: str = ""
    origin: int = 0

    def walk(self) -> Iterator[tuple[ast.AST, ast.AST]]:
        """Each node with its parent, outermost first. A header's suite is left out."""
        pending = [(self.node, self.node)] if self.node else []
        for node, parent in pending:
            yield node, parent
            pending += [(each, node) for each in ast.iter_child_nodes(node) if not _is_simple(each)]

    def extent(self, node: ast.expr | ast.stmt | ast.arg) -> tuple[int, int]:
        """Where a node starts and ends in the file."""
        rows = self.text.split("\n")

        def offset(row: int, column: int) -> int:  # Columns count bytes.
            within = len(rows[row - 1].encode()[:column].decode())
            return self.origin + sum(len(each) + 1 for each in rows[: row - 1]) + within

        end = offset(node.end_lineno or 1, node.end_col_offset or 0)
        return offset(node.lineno, node.col_offset), end


def keyword(line: Line) -> str:
    """The keyword with which a line opens a clause, if it does."""
    return match[1] if (match := _KEYWORD.match(line.code)) else ""


def statements_of(line: Line, file_text: str) -> list[Statement]:
    """The statements on a line. Where there are several, as in `if a: b; c`, each gets a `Line`."""
    whole = _parsed(line, file_text[line.start : line.end])
    if whole.node is None:
        return [whole]
    top = [*ast.iter_child_nodes(whole.node)]
    if len(top) == 1 and _is_simple(top[0]) and ";" not in line.code:
        return [whole._replace(node=top[0])]
    found = [whole] if any(map(_is_compound, top)) else []
    parent = line if found else line.parent
    for node in ast.walk(whole.node):
        if isinstance(node, ast.stmt) and _is_simple(node):
            start, end = whole.extent(node)
            if line.start <= start < line.end:
                code = line.code[start - line.start : end - line.start]
                part = Line(start, end, line.indent, code, parent, [], [])
                found.append(whole._replace(line=part, node=node))
    return found


def _parsed(line: Line, text: str) -> Statement:
    word = keyword(line)
    if text.startswith("@"):
        text = "+" + text[1:]  # A decorator is an expression.
    suite = "" if not text.endswith(":") else "\n case 0: 0" if word == "match" else " 0"
    # `case` may be a plain name.
    for before, after in dict.fromkeys([_COMPLETIONS.get(word, ("", "")), ("", "")]):
        whole = before + text + suite + after
        quiet = warnings.catch_warnings(action="ignore")
        with suppress(SyntaxError, ValueError, MemoryError, RecursionError):
            if len(text) <= _LONGEST:
                with quiet if re.search(_MAY_WARN, text) else nullcontext():
                    return Statement(line, ast.parse(whole), whole, line.start - len(before))
    return Statement(line, None)


def _is_compound(node: ast.AST) -> bool:
    return hasattr(node, "body") or type(node) is ast.Match


def _is_simple(node: ast.AST) -> bool:
    return isinstance(node, ast.stmt) and not _is_compound(node)

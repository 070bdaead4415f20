"""A cheap scan of any Python file: its logical lines, and how they nest.

It never fails, so scripts are found whatever surrounds them, log output included.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import chain

from tvmscript_lite.records import record
from tvmscript_lite.source import Source, Span
from tvmscript_lite.syntax.lexer import NAME, STRING_BODY, UNDERLINE

# An escaped quote is matched so that it starts no search for a string's end.
STRING_OR_COMMENT = re.compile(rf"""{STRING_BODY}|#[^\n]*|{UNDERLINE}|\\["']""")
# These cannot continue an expression, so they end whatever a stray bracket opened.
_FRESH_START = re.compile(r"(?:def|class|import) +\w|from +[\w.]+ +import\b|@[A-Za-z_]\w*\.\w")
_NEXT_COMMENT = re.compile(r"(?:[ \t]*\n)+([ \t]*)#.*")
_CONTINUATION = r"(?:elif|else|except|finally)\b"
_DEFINITION = re.compile(rf"(?:async +)?(def|class)\s+({NAME})")
# Unicode spaces, which Python refuses, count as indentation here. Otherwise a script would seem
# to end at the first of them, and the lexer would never report it.
_BLANKS = " \t\f\v\xa0\u202f\u205f\u2060\u3000\ufeff" + "".join(map(chr, range(0x2000, 0x200E)))


@record
class Line:
    """A logical line, with the lines indented under it. `code` has no strings or comments."""

    start: int
    end: int
    indent: int
    code: str
    parent: "Line | None"
    body: list["Line"]
    decorators: list["Line"]

    @property
    def first(self) -> int:
        """Where the statement starts, decorators included."""
        return (self.decorators[0] if self.decorators else self).start

    @property
    def last(self) -> int:
        """Where the statement ends, body included."""
        line = self
        while line.body:
            line = line.body[-1]
        return line.end

    def defines(self) -> tuple[str, str] | None:
        """`def` or `class`, and the name, if this line opens a definition."""
        match = self.code.startswith(("def", "class", "async")) and _DEFINITION.match(self.code)
        return (match[1], match[2]) if match else None

    def walk(self) -> Iterator["Line"]:
        """The lines under this one, in the order of the text."""
        stack = self.body[::-1]
        while stack:
            yield (line := stack.pop())
            stack += line.body[::-1]

    def ancestors(self) -> Iterator["Line"]:
        line = self.parent
        while line is not None:
            yield line
            line = line.parent


class Outline:
    """The lines of a file. `root` holds the top level; `decorated`, each decorated definition."""

    def __init__(self, source: Source) -> None:
        self.source = source
        parts = {a: STRING_OR_COMMENT.sub(_blank, source.text[a:b]) for a, b in source.parts()}
        self.code = "".join(parts.values())
        self.root = Line(0, 0, -1, "", None, [], [])
        self.decorated: list[Line] = []
        self._clauses: dict[Line, list[Line]] = {}
        parent = self.root
        decorators: list[Line] = []
        for start, end, indent in chain(*map(_logical_lines, parts.values(), parts)):
            while indent <= parent.indent and parent.parent is not None:
                parent = parent.parent
            line = Line(start, end, indent, self.code[start:end], parent, [], [])
            if line.code[0] == "@":
                decorators.append(line)
                continue
            if decorators:
                line.decorators, decorators = decorators, []
                self.decorated.append(line)
            parent.body.append(line)
            parent = line
        if decorators:  # Nothing follows them; the parser will say so.
            end = decorators[-1].end
            self.decorated.append(Line(end, end, 0, "", self.root, [], decorators))

    def span(self, line: Line) -> Span:
        """A statement's whole lines, from the margin to the end of its last comment."""
        around = self.source.line_around
        end = around(line.last)[1]
        while line.body and (comment := _NEXT_COMMENT.match(self.source.text, end)):
            if len(comment[1].expandtabs()) <= line.indent:
                break
            end = comment.end()
        return Span(self.source, around(line.first)[0], end)

    def name_span(self, line: Line) -> Span:
        """The name that a `def` or a `class` defines."""
        start, end = match.span(2) if (match := _DEFINITION.match(line.code)) else (0, 0)
        return Span(self.source, line.start + start, line.start + end)

    def clauses(self, line: Line) -> list[Line]:
        """The line alone, or all the clauses of the `if`, `try` or loop that it is one of."""
        if line.parent and line.parent.body and line.parent.body[0] not in self._clauses:
            group: list[Line] = []
            for each in line.parent.body:
                group = group if re.match(_CONTINUATION, each.code) else []
                group.append(each)
                self._clauses[each] = group
        return self._clauses.get(line, [line])


def line_at(lines: list[Line], offset: int) -> Line:
    """The innermost line, among some and those under them, that starts at or before an offset."""
    line = lines[max(bisect_right(lines, offset, key=lambda each: each.first) - 1, 0)]
    return line_at(line.body, offset) if line.body and line.body[0].first <= offset else line


def _blank(match: re.Match[str]) -> str:
    text = match[0]
    return " " * len(text) if text[0] in "#^" else f'"{" " * (len(text) - 2)}"'


def _logical_lines(code: str, offset: int, by_indent: bool = False) -> list[tuple[int, int, int]]:
    """The start, end and indentation of each. `by_indent` is for a bracket that never closes."""
    found: list[tuple[int, int, int]] = []
    base = top = offset
    start = end = indent = depth = 0
    is_open = continued = False

    def close() -> None:
        if depth > 0 and not by_indent:  # It is half written, and what follows is not part of it.
            found.extend(_logical_lines(code[top - base : end - base], top, by_indent=True))
        elif is_open:
            found.append((start, end, indent))

    for line in code.split("\n"):
        if stripped := line.strip(_BLANKS):
            margin = line.index(stripped[0])
            is_new = not (continued or depth > 0) or _FRESH_START.match(stripped)
            if is_new or (
                by_indent and _width(line[:margin]) <= indent and stripped[0] not in ")]}"
            ):
                close()
                top, start, depth, is_open = offset, offset + margin, 0, True
                indent = _width(line[:margin])
            end = offset + margin + len(stripped)
            count = stripped.count
            depth += count("(") + count("[") + count("{") - count(")") - count("]") - count("}")
        continued = stripped.endswith("\\")
        offset += len(line) + 1
    close()
    return found


def _width(margin: str) -> int:
    return len(margin.rpartition("\f")[2].expandtabs())

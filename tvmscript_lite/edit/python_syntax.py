"""Checks a definition with Python's own parser, which is independent of our grammar."""

import ast
from symtable import symtable
from typing import NamedTuple

from tvmscript_lite.diagnostics import ScriptError, error
from tvmscript_lite.source import Span
from tvmscript_lite.syntax.quiet import without_warnings

# Python walks the tree in C, so under a raised recursion limit a very long sum could crash it.
_LONGEST_CHECKED_LINE = 4000
_OPERATORS = tuple("+-*/%&|^")


class PythonCheck(NamedTuple):
    """`was_skipped` if the text is too large for Python's parser. There is no `error` then."""

    error: ScriptError | None = None
    was_skipped: bool = False


def check_python(span: Span) -> PythonCheck:
    """Whether the whole lines of a span are valid Python. Nothing is run, and nothing warns."""
    text = span.text.lstrip("\f")
    if _longest_line(text) > _LONGEST_CHECKED_LINE:
        return PythonCheck(was_skipped=True)
    opener = "if 1:\n" if text[:1].isspace() else ""
    code = opener + without_warnings(text)
    try:
        _parse(code)
    except RecursionError:  # The parser has accepted it: only the later steps count their depth.
        pass
    except MemoryError:  # The parser's own stack is full.
        return PythonCheck(was_skipped=True)
    except ValueError as failure:  # A null byte or a lone surrogate.
        return PythonCheck(_error_at(str(failure), span, 0))
    except SyntaxError as failure:
        lines_before = text.split("\n")[: max(0, (failure.lineno or 1) - 1 - opener.count("\n"))]
        offset = sum(len(line) + 1 for line in lines_before) + max(0, (failure.offset or 1) - 1)
        return PythonCheck(_error_at(failure.msg, span, offset))
    return PythonCheck()


def _parse(code: str) -> None:
    try:
        symtable(code, "<script>", "exec")  # Twice as fast as `ast.parse`, as it makes no objects.
    except SyntaxError:  # It also checks scopes, which a definition out of its context may fail.
        ast.parse(code)


def _error_at(message: str, span: Span, offset: int) -> ScriptError:
    start = min(span.start + offset, span.end)
    return error(message, Span(span.source, start, start + 1), code="syntax")


def _longest_line(text: str) -> int:
    """Lines that are broken at an operator count as one."""
    longest = length = 0
    previous = ""
    for line in filter(None, map(str.strip, text.split("\n"))):
        continues = line.startswith(_OPERATORS) or previous.endswith((*_OPERATORS, "\\"))
        length = len(line) + (length if continues else 0)
        longest, previous = max(longest, length), line
    return longest

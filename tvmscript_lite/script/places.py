"""Where the user's code is: its frames, and the text of its files and notebook cells."""

import linecache
import sys
from itertools import accumulate, islice
from types import CodeType, FrameType
from typing import Any, NamedTuple

from tvmscript_lite.source import Source, Span


class PythonSource(Source):
    """Code that Python runs, and not the reader. Its spans mark the nodes that it has made."""


class Text(NamedTuple):
    """A file as Python has it. `starts` has the offset of each line, and then of the end."""

    lines: list[str]
    starts: list[int]
    source: PythonSource


_texts: dict[str, Text] = {}


def text_of(filename: str, names: dict[str, Any]) -> Text:
    """The file of the module with these globals; empty if Python has none, as for `exec`."""
    lines = linecache.getlines(filename, names)
    if filename not in _texts or _texts[filename].lines is not lines:
        starts = [0, *accumulate(map(len, lines))]
        _texts[filename] = Text(lines, starts, PythonSource("".join(lines), _shown(filename)))
    return _texts[filename]


def _shown(filename: str) -> str:
    """A cell goes by its prompt, such as `In[3]`, as in IPython's tracebacks."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    describe = getattr(getattr(shell, "compile", None), "format_code_name", None)
    return str(cell[1]) if describe and (cell := describe(filename)) else filename


def _is_users(frame: FrameType) -> bool:
    return not frame.f_globals.get("__name__", "").startswith("tvmscript_lite.")


def calling_frame() -> FrameType:
    """The innermost frame of the user's code."""
    frame = sys._getframe(1)
    while frame.f_back and not _is_users(frame):
        frame = frame.f_back
    return frame


def calling_span() -> Span:
    frame = calling_frame()
    return span_of(frame, frame.f_lasti, frame.f_lineno)


def span_of(frame: FrameType, instruction: int, number: int) -> Span:
    """The expression that an instruction on the line `number` evaluates."""
    text = text_of(frame.f_code.co_filename, frame.f_globals)
    if not 0 < number <= len(text.lines):
        return Span(PythonSource("\n" * (number - 1), text.source.name), number - 1, number - 1)
    first, last, start, end = _position(frame.f_code, instruction)
    line = text.lines[number - 1].rstrip().encode(errors="replace")  # Columns count bytes.
    columns = start if first == number else 0, end if last == number else None
    offsets = [len(line[:each].decode(errors="ignore")) for each in columns]
    return Span(text.source, *[text.starts[number - 1] + each for each in offsets])


def _position(code: CodeType, instruction: int) -> tuple[int | None, ...]:
    return next(islice(code.co_positions(), instruction // 2, None))


def origin(failure: BaseException) -> Span | None:
    """The innermost place in the user's code that an exception has passed."""
    span, trace = None, failure.__traceback__
    while trace:
        if _is_users(frame := trace.tb_frame):
            span = span_of(frame, trace.tb_lasti, trace.tb_lineno)
        trace = trace.tb_next
    return span

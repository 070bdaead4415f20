"""What commands write. Results go to stdout and all else to stderr, in colour on a terminal."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TextIO, TypeVar

from tvmscript_lite.diagnostics import Diagnostic, ScriptError, ScriptWarning, inert
from tvmscript_lite.source import Span

if TYPE_CHECKING:
    from rich.console import Console

OK, FOUND, ERROR = 0, 1, 2  # Exit statuses.

_T = TypeVar("_T")
_STYLES = [
    (r"(?m)^\S.*?:\d+:\d+:", "bold"),
    (r"(?m)^ +\^+$", "bold red"),
    (r"(?m)^ +hint:", "cyan"),
    (r"(?m)(?<=: )warning:", "yellow"),
    (r"(?m)^(  )?-.*$", "red"),
    (r"(?m)^(  )?\+.*$", "green"),
    (r"(?m)^@@.*$", "cyan"),
]


def has_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def console(stream: TextIO) -> "Console":
    """A console that takes nothing in a text for markup. Importing rich is slow, so it is late."""
    from rich.console import Console

    return Console(file=stream, markup=False, emoji=False, highlight=False, soft_wrap=True)


def write(text: str, stream: TextIO | None = None) -> None:
    """Write a message, a diagnostic or a diff, with a newline."""
    stream = stream or sys.stdout
    if not has_colour(stream):
        encoding = stream.encoding or "utf-8"
        stream.write(text.encode(encoding, "backslashreplace").decode(encoding) + "\n")
        return
    from rich.text import Text

    styled = Text(inert(text))
    for pattern, style in _STYLES:
        styled.highlight_regex(pattern, style)
    console(stream).print(styled)


def note(text: str) -> None:
    write(inert(text), sys.stderr)


def errors(diagnostics: Iterable[Diagnostic]) -> None:
    for diagnostic in diagnostics:
        note(text_of(diagnostic))


def text_of(diagnostic: Diagnostic) -> str:
    return str(diagnostic) if diagnostic.span else f"tvms: {diagnostic}"


def warning(diagnostic: Diagnostic) -> Diagnostic:
    return diagnostic._replace(message=f"warning: {diagnostic.message}")


def show_warning(message: Warning | str, *args: Any, **keywords: Any) -> None:
    """Stands in for `warnings.showwarning`."""
    note(warning_text(message))


def warning_text(message: Warning | str) -> str:
    given = message.diagnostic if isinstance(message, ScriptWarning) else Diagnostic(str(message))
    return text_of(warning(given))


def code(text: str, output: str | None = None, language: str = "python") -> None:
    """Write source code to a file, or else to stdout."""
    text = text if text.endswith("\n") else text + "\n"
    if output and output != "-":
        from tvmscript_lite.files import write_atomically

        write_atomically(output, text.encode())
    elif has_colour(sys.stdout):
        from rich.syntax import Syntax

        highlighted = Syntax("", language, theme="ansi_dark").highlight(inert(text))
        console(sys.stdout).print(highlighted, end="")
    else:
        raw(text.encode())


def raw(content: bytes) -> None:
    sys.stdout.flush()
    sys.stdout.buffer.write(content)


def json(value: object) -> None:
    from json import dumps

    sys.stdout.write(dumps(value, indent=2) + "\n")


def position(span: Span | None) -> dict[str, object] | None:
    """A span, for JSON."""
    if span is None:
        return None
    source = span.source
    end_line, end_column = source.position(span.end)
    cell = source.cell_number(span.start)
    return {
        "path": source.name,
        **({"cell": cell} if cell else {}),
        "line": span.line,
        "column": span.column,
        "end_line": end_line,
        "end_column": end_column,
    }


def explain(failure: BaseException, path: str | None = None) -> list[Diagnostic]:
    """Any exception as something to tell the user."""
    if isinstance(failure, ScriptError):
        return list(failure.diagnostics)
    if isinstance(failure, OSError):
        name = path if re.search(r"\.tvms-\w+\.tmp$", str(failure.filename)) else failure.filename
        cause = failure.strerror or str(failure)
        prefix = f"{name or path}: " if name or path else ""
        return [Diagnostic(f"{prefix}{cause[:1].lower()}{cause[1:]}", code="io")]
    if os.environ.get("TVMS_TRACEBACK"):
        raise failure
    message = f"internal error{f' on {path}' if path else ''}: {type(failure).__name__}: {failure}"
    hint = "this is a fault in tvms; set TVMS_TRACEBACK=1 to see where"
    return [Diagnostic(message, hint=hint, code="internal")]


def progress(items: Iterable[_T], total: Sequence[object], description: str) -> Iterator[_T]:
    """The items, under a progress bar if there are many and stderr is a terminal."""
    if len(total) < 8 or not sys.stderr.isatty():
        yield from items
        return
    from rich.progress import Progress

    with Progress(console=console(sys.stderr), transient=True, redirect_stdout=False) as bar:
        yield from bar.track(items, len(total), description=description)

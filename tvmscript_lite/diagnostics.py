"""Diagnostics about the input, and the exception and the warning that carry them."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

from tvmscript_lite.source import Edit, Span

_EXCERPT_WIDTH = 120
_CONTROL = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"


Severity = Literal["error", "warning", "note"]


class Fix(NamedTuple):
    """Edits that resolve a diagnostic. `span.source.edited(fix.edits)` applies them.

    One that is not safe is a guess at what the author meant, and needs a person's consent.
    """

    title: str
    edits: tuple[Edit, ...]
    is_safe: bool = True

    @staticmethod
    def replacing(span: Span, text: str, is_safe: bool = True) -> "Fix":
        return Fix(f"replace with `{text}`", (Edit(span.start, span.end, text),), is_safe)


class Diagnostic(NamedTuple):
    """One message about the input. `code` names its kind and never changes."""

    message: str
    span: Span | None = None
    hint: str = ""
    code: str = "invalid"
    severity: Severity = "error"
    fix: Fix | None = None

    def __str__(self) -> str:
        lines = [f"{self.span}: {self.message}" if self.span else self.message]
        if self.span:
            lines += ["    " + line for line in excerpt(self.span)]
        if self.hint:
            lines.append(f"    hint: {self.hint}")
        return inert("\n".join(lines))


class ScriptError(ValueError):
    """A fault in the input. `diagnostics` holds at least one entry."""

    # A misspelt word and its correction, which the reader turns into a fix once it finds the word.
    correction: tuple[str, str] | None = None

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))

    def __copy__(self) -> "ScriptError":
        """The same error, without a traceback."""
        same = type(self).__new__(type(self), *self.args)
        vars(same).update(vars(self))
        return same

    def at(self, span: Span | None) -> "ScriptError":
        """This error, with `span` wherever it has none yet."""
        if all(diagnostic.span for diagnostic in self.diagnostics):
            return self
        return ScriptError(*[d if d.span else d._replace(span=span) for d in self.diagnostics])


class ScriptWarning(UserWarning):
    """A script was read, but perhaps not as its author meant it."""

    def __init__(self, diagnostic: Diagnostic) -> None:
        self.diagnostic = diagnostic._replace(severity="warning")
        super().__init__(self.diagnostic)


def error(
    message: str,
    span: Span | None = None,
    *,
    hint: str = "",
    code: str = "invalid",
    fix: Fix | None = None,
) -> ScriptError:
    """An error of one diagnostic. Code that knows no position leaves the span to its caller."""
    return ScriptError(Diagnostic(message, span, hint, code, fix=fix))


def closest(word: str, known: Iterable[str], cutoff: float = 0.75) -> str | None:
    """The known name that `word` is most likely a slip for."""
    from difflib import get_close_matches

    by_lowercase = {name.lower(): name for name in sorted(known)}
    word = word.lower()
    # In a short name, two swapped letters weigh too much to pass the cutoff.
    swaps = [word[:i] + word[i + 1] + word[i] + word[i + 2 :] for i in range(1, len(word[:4]) - 1)]
    found = get_close_matches(word, by_lowercase, n=1, cutoff=cutoff) or swaps
    return next((by_lowercase[name] for name in found if name in by_lowercase), None)


def did_you_mean(word: str, known: Iterable[str]) -> str:
    match = closest(word, known)
    return f"did you mean `{match}`?" if match else ""


def misspelt(message: str, word: str, known: Iterable[str], code: str = "name") -> ScriptError:
    """An error about an unknown word, which suggests the closest known one."""
    match = closest(word, known)
    failure = error(message, hint=f"did you mean `{match}`?" if match else "", code=code)
    failure.correction = (word, match) if match else None
    return failure


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count} {noun if count == 1 else plural or noun + 's'}"


def inert(text: str) -> str:
    """Text from a script, with nothing left that a terminal would obey."""
    return re.sub(_CONTROL, "\ufffd", text)


def excerpt(span: Span) -> tuple[str, str]:
    """The first line of a span, cut to a readable width, and the carets to put under it."""
    text = span.source.text
    start, end = span.source.line_around(span.start)
    start += len(lead := text[start : span.start]) - len(lead.lstrip())
    before = after = ""
    if end - start > _EXCERPT_WIDTH and span.start - start > _EXCERPT_WIDTH // 2:
        start, before = span.start - _EXCERPT_WIDTH // 2, "..."
    if end - start > _EXCERPT_WIDTH:
        end, after = start + _EXCERPT_WIDTH, "..."
    line = before + text[start:end].replace("\t", " ").rstrip() + after
    padding = len(before) + _width(text[start : span.start])
    return line, " " * padding + "^" * max(1, _width(text[span.start : min(span.end, end)]))


def _width(text: str) -> int:
    from unicodedata import east_asian_width

    return sum(2 if east_asian_width(character) in "WF" else 1 for character in text)

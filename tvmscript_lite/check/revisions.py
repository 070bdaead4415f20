"""What an edit to a file leaves as it was: which scripts, and where their text has gone."""

import re
from bisect import bisect_right
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence

from tvmscript_lite.diagnostics import Diagnostic
from tvmscript_lite.frontend.scripts import ScriptDefinition, ScriptFile
from tvmscript_lite.source import Edit, Span
from tvmscript_lite.syntax.outline import Line

_WORD = re.compile(r"\w+")
_BINDS_OUTSIDE = r"\b(?:global|nonlocal|import|builtins)\b"
_NAMES_A_LINE = re.compile(r"\blines? \d|:\d+:\d")


class Revision:
    """A file as its `parts`, the functions and macros, and the lines of the host around them.

    Under the same host, parts with equal `keys` are read alike. A key holds the text of the part,
    and of all those that it `needs`: the ones that it names, and so on. Only the rules look into
    the kernels that a Relax function calls, so its `reading_keys` hold just their headers.
    """

    def __init__(self, file: ScriptFile, before: "Revision | None") -> None:
        self.file, text = file, file.source.text
        self.parts = {part.line: part for each in file.definitions for part in each.parts}
        self._host: list[Span] = []
        self._places: dict[Line, int] = {}  # How many lines of the host come before each.
        self._indents: list[int] = []
        self._split(file.outline.root)
        self._texts = {line: file.outline.span(line).text for line in self.parts}
        known = before._words if before else {}
        self._words: dict[str, set[str]] = {
            each: known.get(each) or {*_WORD.findall(each)} for each in self._texts.values()
        }
        self._named: dict[str, list[ScriptDefinition]] = {}
        for part in self.parts.values():
            self._named.setdefault(part.name, []).append(part)
        self.needs = {line: self._closure(self._words[self._texts[line]]) for line in self.parts}
        self.keys: dict[Line, Hashable] = {line: self._key(line) for line in self.parts}
        self.reading_keys = self.keys | {
            part.line: self._key(part.line, {*self.kernels_for(part.line, module)})
            for module in file.definitions
            for part in module.members
            if part.is_relax and part.kind == "function"
        }

        code = [text[each.start : each.end] for each in self._host]
        words = {*_WORD.findall("\n".join(code))}
        # The host can call a macro. Of a function it learns only the name.
        shared = [x for name in sorted(words & self._named.keys()) for x in self._named[name]]
        self._surroundings = (
            (file.source.name, file.dialects, file.host.values, file.host.may_reflect),
            (code, self._indents),
            [
                self.keys[x.line] if x.kind == "macro" else (self._places.get(x.line), x.name)
                for x in shared
            ],
        )

    def _split(self, owner: Line) -> None:
        for line in owner.body:
            self._places[line] = len(self._host)
            if line not in self.parts:
                self._host.append(Span(self.file.source, line.first, line.end))
                self._indents.append(line.indent)
                self._split(line)

    def _closure(self, words: set[str]) -> list[Line]:
        found: set[Line] = set()
        pending = [words]
        while pending:
            for name in pending.pop() & self._named.keys():
                for part in self._named[name]:
                    if part.line not in found:
                        found.add(part.line)
                        pending.append(self._words[self._texts[part.line]])
        return sorted(found, key=lambda line: line.start)

    def kernels_for(self, line: Line, module: ScriptDefinition) -> list[Line]:
        """The kernels of a module that a part needs."""
        own = (self.parts[each] for each in self.needs[line] if each.parent is module.line)
        return [each.line for each in own if each.kind == "function" and not each.is_relax]

    def _key(self, line: Line, by_header: Collection[Line] = ()) -> Hashable:
        needs, text = self.needs[line], self.file.source.text
        written = [text[x.first : x.end] if x in by_header else self._texts[x] for x in needs]
        texts = tuple(zip(map(self._places.get, needs), written, strict=True))
        return texts, sum(each.start < line.start for each in needs)

    def key_of(self, definition: ScriptDefinition) -> Hashable:
        """As `keys`, for a module too."""
        parts = [self.keys[each.line] for each in definition.parts]
        return self._places.get(definition.line), definition.kind, *parts

    def has_host_of(self, other: "Revision", patterns: Iterable[str]) -> bool:
        """Whether both give their parts the same values.

        A line of a script can change one too, as by `sizes.pop()`. The host finds those by some
        `patterns`.
        """
        return self._surroundings == other._surroundings and all(
            [*self._matches(each, other)] == [*other._matches(each, self)]
            for each in map(re.compile, [*patterns, _BINDS_OUTSIDE])
        )

    def _matches(self, pattern: re.Pattern[str], other: "Revision") -> Iterator[Hashable]:
        """The lines with a pattern in the parts that the other lacks, and their indentation."""
        text = self.file.source.text
        kept = {(other._places.get(line), each) for line, each in other._texts.items()}
        for part, written in self._texts.items():
            if (place := self._places.get(part), written) not in kept and pattern.search(written):
                for line in part, *part.walk():
                    if pattern.search(text, line.first, line.end):
                        yield place, line.indent, text[line.first : line.end]

    def stretches(self) -> dict[Hashable, Span]:
        """The lines of the host by their number, and each part by its place and text."""
        spans: dict[Hashable, Span] = {
            (self._places.get(line), text): self.file.outline.span(line)
            for line, text in self._texts.items()
        }
        return spans | dict(enumerate(self._host))


class Move:
    """Takes problems from one revision to the next, which has the same host."""

    def __init__(self, old: Revision, new: Revision) -> None:
        self._old, self._new = old.file.source, new.file.source
        before, after = old.stretches(), new.stretches()
        pairs = [(before[key], after[key]) for key in before if key in after]
        self._pairs = sorted(pairs, key=lambda pair: pair[0].start)
        self._keeps_lines = all(str(a) == str(b) for a, b in pairs)

    def problems(self, problems: Sequence[Diagnostic]) -> list[Diagnostic]:
        """Raises `LookupError` if one of them may no longer be right."""
        return [self._problem(each) for each in problems]

    def _problem(self, problem: Diagnostic) -> Diagnostic:
        is_stale = not self._keeps_lines and _NAMES_A_LINE.search(problem.message + problem.hint)
        # What is suggested for a misspelling depends on all the names that there are.
        if is_stale or problem.code in ("name", "syntax"):
            raise LookupError(problem.code)
        span, fix = problem.span, problem.fix
        if span and span.source is not self._old:
            raise LookupError(span.source.name)
        if fix:
            edits = [Edit(*self._moved(start, end), text) for start, end, text in fix.edits]
            fix = fix._replace(edits=tuple(edits))
        span = span and Span(self._new, *self._moved(span.start, span.end))
        return problem._replace(span=span, fix=fix)

    def _moved(self, start: int, end: int) -> tuple[int, int]:
        old, new = self._pairs[bisect_right(self._pairs, start, key=lambda x: x[0].start) - 1]
        if not old.start <= start <= end <= old.end:
            raise LookupError(start)
        return start - old.start + new.start, end - old.start + new.start

"""What an editor holds, and the way between its positions and the offsets of a source."""

import json
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from tvmscript_lite.documents import SUFFIXES, source_for
from tvmscript_lite.lazy import lazy_property
from tvmscript_lite.source import Source

NOTEBOOK = "notebook"
# For each of the editor's names for a language, the suffixes of files that are read like it.
_SUFFIXES = {
    "python": (".py",),
    "markdown": (".md", ".markdown"),
    **dict.fromkeys(["rst", "restructuredtext"], (".rst",)),
    NOTEBOOK: (".ipynb",),
}
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)")


class Position(NamedTuple):
    """All count from 0, and `column` in code points. Only a notebook has several cells."""

    cell: int
    line: int
    column: int


class Change(NamedTuple):
    start: Position
    end: Position
    text: str


class Text:
    """A file in an editor: the code cells of a notebook, or else one cell with all the text."""

    def __init__(self, path: str, language: str, cells: Sequence[str]) -> None:
        self.cells, self._is_notebook = cells, language == NOTEBOOK
        # An editor may show a notebook as Python, and an unsaved file has no suffix.
        suffix = next((each for each in SUFFIXES if path.lower().endswith(each)), ".py")
        wanted = _SUFFIXES.get(language, (suffix,))
        self.path = path if suffix in wanted else path + wanted[0]

    @lazy_property
    def source(self) -> Source:
        if self._is_notebook:
            cells = [{"cell_type": "code", "source": each} for each in self.cells]
            return source_for(json.dumps({"cells": cells}), self.path)
        if self.path.lower().endswith(".ipynb"):  # As JSON, where code has no lines of its own.
            return Source("", self.path)
        return source_for(self.cells[0], self.path)

    @lazy_property
    def lines(self) -> list[list[str]]:
        return [*map(lines_of, self.cells)]

    def position(self, offset: int) -> Position:
        line, column = self.source.position(offset)
        return Position((self.source.cell_number(offset) or 1) - 1, line - 1, column - 1)

    def offset(self, position: Position) -> int | None:
        """None outside the code, as in the prose of a page."""
        offsets = range(len(self.source.text) + 1)
        offset = bisect_left(offsets, position, key=self.position)
        return offset if offset in offsets and self.position(offset) == position else None

    def changes(self, edited: str) -> Iterator[Change]:
        """Small changes that give a new `original` of the source."""
        if edited != self.source.original:
            is_json = self._is_notebook
            cells = [x["source"] for x in json.loads(edited)["cells"]] if is_json else [edited]
            for cell, new in enumerate(cells):
                yield from _changes(cell, self.lines[cell], lines_of(new))


def lines_of(text: str) -> list[str]:
    """The lines with their ends, as editors count them. The last has no end, and may be empty."""
    last = max(text.rfind("\n"), text.rfind("\r")) + 1
    return [*_LINE.findall(text, 0, last), text[last:]]


def _changes(cell: int, old: list[str], new: list[str]) -> Iterator[Change]:
    if len(old) == len(new):
        for line, (a, b) in enumerate(zip(old, new, strict=True)):
            if a != b:
                yield _change(cell, line, [a], [b])
        return
    for tag, i, j, new_i, new_j in SequenceMatcher(None, old, new).get_opcodes():
        if tag != "equal":
            yield _change(cell, i, old[i:j], new[new_i:new_j])


def _alike(a: str, b: str) -> int:
    """For how many characters two texts agree."""
    shorter = min(len(a), len(b))
    return next((i for i in range(shorter) if a[i] != b[i]), shorter)


def _change(cell: int, line: int, old: list[str], new: list[str]) -> Change:
    """Some lines in place of others, less what they start and end with alike."""
    a, b = "".join(old), "".join(new)
    head = len(a[: _alike(a, b)].removesuffix("\r"))
    tail = _alike(a[head:][::-1], b[head:][::-1])
    tail -= tail > 0 and "\r\n" in (a[-tail - 1 :][:2], b[-tail - 1 :][:2])

    def position(offset: int) -> Position:
        *before, last = lines_of(a[:offset])
        return Position(cell, line + len(before), len(last))

    return Change(position(head), position(len(a) - tail), b[head : len(b) - tail])

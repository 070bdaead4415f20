"""A page of prose, in which blocks of code stand behind a margin of indentation or quote marks."""

import re
from collections.abc import Callable, Iterable, Iterator
from difflib import SequenceMatcher
from itertools import accumulate
from typing import NamedTuple

from tvmscript_lite.documents.document import Document
from tvmscript_lite.source import Edit, Source

_PYTHON = r"(?i)\b(i?python3?|py3?|code-cell)\b"
_SCRIPT = r"@[\w.]*(prim_func|ir_module|script\.tir)\b"


class Block(NamedTuple):
    label: str  # What the page says of its language.
    first: int  # The index of its first line in the page.
    lines: list[str]  # Without their margins.
    margin: str  # What goes before a new line.

    def is_python(self) -> bool:
        return bool(re.search(_PYTHON, self.label) or re.search(_SCRIPT, "\n".join(self.lines)))


class Page(Document):
    """The Python among the blocks that `find` sees. An edit rewrites only the lines it changes."""

    def __init__(self, original: str, name: str, find: Callable[[str], Iterable[Block]]) -> None:
        self.file = Source(original, name)
        self._lines = self.file.text.split("\n")
        # A byte-order mark is no part of the first line.
        blocks = find(self.file.text.removeprefix("\f"))
        self._blocks = [block for block in blocks if block.lines and block.is_python()]
        super().__init__(original, name, [Source("\n".join(each.lines)) for each in self._blocks])

    def _in_file(self, index: int, line: int, column: int) -> tuple[int, int]:
        block = self._blocks[index]
        margin = len(self._lines[block.first + line - 1]) - len(block.lines[line - 1])
        return block.first + line, max(1, column + margin)

    def edited(self, edits: Iterable[Edit]) -> str:
        return self.file.edited(self.in_file(edits))

    def in_file(self, edits: Iterable[Edit]) -> list[Edit]:
        """Edits of the code as edits of the `file`, with a margin before each new line."""
        starts = [0, *accumulate(len(line) + 1 for line in self._lines)]
        return [
            change
            for index, code in self._edited_pieces(edits).items()
            for change in self._changes(self._blocks[index], code.split("\n"), starts)
        ]

    @staticmethod
    def _changes(block: Block, lines: list[str], starts: list[int]) -> Iterator[Edit]:
        placed = [f"\n{block.margin + line if line else block.margin.rstrip()}" for line in lines]
        for tag, i, j, new_i, new_j in SequenceMatcher(None, block.lines, lines).get_opcodes():
            if tag != "equal":  # A line goes with the break before it: the last has none after it.
                start, end = starts[block.first + i] - 1, starts[block.first + j] - 1
                yield Edit(start, end, "".join(placed[new_i:new_j]))

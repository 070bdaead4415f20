"""The outline of a file: its modules, functions, macros and blocks. It needs no valid syntax."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from tvmscript_lite.frontend.scripts import Kind, ScriptDefinition, ScriptFile
from tvmscript_lite.source import Span
from tvmscript_lite.syntax.outline import Line

BLOCK = re.compile(r'with\s+[\w.]+\.s?block\(\s*(?:(?:name\s*=\s*)?\w*("[^"]*"))?')
_DEEPEST = 50  # Blocks within blocks. The encoders of editors' messages recurse.


class Symbol(NamedTuple):
    kind: Kind | Literal["block"]
    name: str
    span: Span
    name_span: Span
    children: list["Symbol"]


def symbols(file: ScriptFile) -> list[Symbol]:
    return [_definition(file, each) for each in file.definitions if each.name]


def _definition(file: ScriptFile, definition: ScriptDefinition) -> Symbol:
    line, members = definition.line, [_definition(file, each) for each in definition.members]
    children = members if definition.kind == "module" else [*_blocks(file, line, 0)]
    span = Span(file.source, line.first, line.last)
    return Symbol(definition.kind, definition.name, span, file.outline.name_span(line), children)


def _blocks(file: ScriptFile, owner: Line, depth: int) -> Iterator[Symbol]:
    pending = owner.body[::-1] if depth < _DEEPEST else []
    while pending:
        if match := BLOCK.match((line := pending.pop()).code):
            start, end = match.span(1 if match[1] else 0)
            label = Span(file.source, line.start + start, line.start + end)
            name = label.text.strip("\"'").strip() if match[1] else ""
            span, inner = Span(file.source, line.start, line.last), _blocks(file, line, depth + 1)
            yield Symbol("block", name or "block", span, label, [*inner])
        else:
            pending += line.body[::-1]

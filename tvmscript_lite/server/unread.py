"""What a name stands for in a statement that could not be read, such as the one being typed."""

import re

from tvmscript_lite.frontend.core.references import Reference
from tvmscript_lite.frontend.core.values import FunctionRef
from tvmscript_lite.frontend.scripts import ScriptDefinition, ScriptFile
from tvmscript_lite.server.names import Names, Reading
from tvmscript_lite.source import Span
from tvmscript_lite.syntax.outline import line_at

_DOTTED = re.compile(r"(?<![\w.])[^\W\d][\w.]*")
_TARGETS = r"(?:(?!\bin\b)[\w ,()])*"


def name_at(names: Names, offset: int) -> tuple[Reference, Reading | None] | None:
    """As `Names.at`, and else going by the text. That is enough to show, but not to rename."""
    if found := names.at(offset):
        return found
    if not (part := names.part_at(offset)) or not (span := dotted_at(names.file, part, offset)):
        return None
    owner, _, member = span.text.partition(".")
    if offset <= span.start + len(owner):
        return _last_defined(names, part, span._replace(end=span.start + len(owner)))
    module = names.owners[part]
    for each in module.members if is_module_name(names.file, module, owner, offset) else ():
        if each.name == member:
            word, name = span._replace(start=span.end - len(member)), names.name_of(each)
            return Reference(word, FunctionRef(member, name, None), name), None
    return None


def dotted_at(file: ScriptFile, part: ScriptDefinition, offset: int) -> Span | None:
    line = line_at([part.line], offset)
    for match in _DOTTED.finditer(file.outline.code, line.first, line.end):
        if match.start() <= offset <= match.end():
            return Span(file.source, *match.span())
    return None


def is_module_name(file: ScriptFile, module: ScriptDefinition, word: str, offset: int) -> bool:
    """Whether a word is a module's name, or was given it before an offset as in `cls = Module`."""
    code = file.outline.code[module.span.start : offset]
    aliases = re.findall(rf"(?m)^\s*(\w+)\s*=\s*{re.escape(module.name)}\s*$", code)
    return module.kind == "module" and word in (module.name, *aliases)


def _last_defined(
    names: Names, part: ScriptDefinition, word: Span
) -> tuple[Reference, Reading] | None:
    """The last definition before a word, if it is in scope and no other text may bind the word."""
    earlier = [
        (each, reading)
        for reading in names.readings(part)
        for each in reading.references
        if each.span == each.definition and each.span.text == word.text
        if part.span.start <= each.span.start < word.start
    ]
    if not earlier:
        return None
    last, reading = max(earlier, key=lambda pair: pair[0].span.start)
    home, line = (line_at([part.line], each.start) for each in (last.span, word))
    if (home if home.body else home.parent) not in [*line.ancestors()]:
        return None
    name = rf"\b{re.escape(word.text)}\b"
    binders = [
        rf"\b(?:for|as|lambda|def)\b{_TARGETS}{name}",
        rf"(?:^|;)\s*{_TARGETS}{name}{_TARGETS}=(?!=)",
        rf"(?:^|;)\s*{name} *:",
        rf"{name} *:?=(?!=)",  # Or a keyword argument.
    ]
    if re.compile("|".join(binders), re.M).search(names.file.outline.code, home.end, line.end):
        return None
    return last._replace(span=word), reading

"""Edits to the imports of TVM's script modules, real or in the comments that head a dump."""

import re
from collections.abc import Iterator

from tvmscript_lite.dialects import Dialect, Trait
from tvmscript_lite.frontend.imports import imported
from tvmscript_lite.frontend.scripts import ScriptFile
from tvmscript_lite.source import Edit, Source
from tvmscript_lite.syntax.outline import Line

_FROM = re.compile(r"from\s+(tvm(?:\.script(?:\.parser|\.ir_builder)?)?)\s+import\b")
_ITEM = re.compile(r"(?<![\w.])(tirx?|ty)\b(?:\s+as\s+(\w+))?(?!\.)")
_DOTTED = re.compile(r"(?<=\btvm\.script\.)(?:(?:parser|ir_builder)\.)?(tirx?)\b(?!\.tile)")
_COMMENTED = re.compile(r"(?m)^[ \t]*(# )(from (?:tvm|typing)[\w.]* import [\w ]+)$")
_AXIS_IMPORT = "from tvm.tirx.layout import Axis"


def import_edits(file: ScriptFile, target: Dialect, prefix: str, new_text: str) -> Iterator[Edit]:
    """`new_text` is that of the definitions as they will be; `prefix`, their name for `T`."""
    source, lines = file.source, [*_import_lines(file.outline.root)]
    bound = {name for line in lines for name in imported(line.code)}
    used = " ".join([new_text, *_host_code(file, lines)])
    wants_module = bool(re.search(r"@I\.ir_module", new_text)) and "I" not in bound
    for line in lines:
        if line.code == _AXIS_IMPORT and not target.has(Trait.TILES) and "Axis" not in used:
            yield _deletion(source, line.start)
        elif match := _FROM.match(line.code):
            yield from _from_import(source, line, match, target, prefix, used, wants_module)
        else:
            for match in _DOTTED.finditer(line.code):
                yield Edit(line.start + match.start(1), line.start + match.end(1), target.module)
    # A dump's imports are comments. In a Python file they become real, so that it can be imported.
    is_real = type(source) is Source and prefix not in bound and "tvm" not in bound
    for match in _COMMENTED.finditer(source.text):
        if match[2] == _AXIS_IMPORT and not target.has(Trait.TILES):
            yield _deletion(source, match.start(1))
        elif file.outline.code[match.start(1)] == " ":
            text = re.sub(r"(?<=import )tirx?\b", target.module, match[2])
            yield Edit(match.start(1), match.end(), text if is_real else f"# {text}")


def _from_import(
    source: Source,
    line: Line,
    match: re.Match[str],
    target: Dialect,
    prefix: str,
    used: str,
    wants_module: bool,
) -> Iterator[Edit]:
    items = [*_ITEM.finditer(line.code, match.end())]
    items = [item for item in items if not line.code[: item.start()].rstrip().endswith(" as")]
    for item in items:
        name, alias = item[1], item[2] or item[1]
        is_alone = not line.code[match.end() :].replace(item[0], "").strip(" ()\n,")
        if name == "ty":
            text = f"{'ir as I, ' * wants_module}{target.module} as {prefix}"
        elif match[1] == "tvm" and is_alone and not re.search(rf"(?<![\w.]){alias}\b", used):
            yield _deletion(source, line.start)
            continue
        else:
            text = target.module if alias == target.module else f"{target.module} as {alias}"
        if name != target.module:
            yield Edit(line.start + item.start(), line.start + item.end(), text)


def _deletion(source: Source, offset: int) -> Edit:
    start, end = source.line_around(offset)
    comment = source.text.find("  #", offset, end)
    return (
        Edit(offset, comment + 2, "")
        if comment > offset
        else Edit(start, min(end + 1, len(source.text)), "")
    )


def _import_lines(root: Line) -> Iterator[Line]:
    stack = [root]
    while stack:
        line = stack.pop()
        if imported(line.code):
            yield line
        stack += reversed(line.body)


def _host_code(file: ScriptFile, imports: list[Line]) -> Iterator[str]:
    """The code outside the imports and the definitions."""
    skipped = [(line.start, line.end) for line in imports]
    skipped += [(found.span.start, found.span.end) for found in file.found]
    done = 0
    for start, end in sorted(skipped):
        yield file.outline.code[done:start]
        done = max(done, end)
    yield file.outline.code[done:]

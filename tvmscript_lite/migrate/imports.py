"""Edits to the imports of TVM's script modules, including the commented-out ones of a dump."""

import re
from collections.abc import Iterator

from tvmscript_lite.dialects import Dialect, Trait
from tvmscript_lite.frontend.core.imports import imported
from tvmscript_lite.frontend.scripts import ScriptFile
from tvmscript_lite.source import Edit, Source
from tvmscript_lite.syntax.outline import STRING_OR_COMMENT, Line

_FROM = re.compile(
    r"from\s+(tvm(?:(?:script_lite)?\.script(?:\.parser|\.ir_builder)?)?)\s+import\b"
)
_ITEM = re.compile(r"(?<![\w.])(tirx?|ty)\b(?:\s+as\s+(\w+))?(?!\.)")
_DOTTED = re.compile(
    r"\btvm(?:script_lite)?\.script\.(?:(?:parser|ir_builder)\.)?(tirx?)\b(?!\.tile)"
)
_MEMBERS = re.compile(r"from\s+tvm(?:script_lite)?\.script\.(?:parser\.)?tirx?\s+import\s+([^;]*)$")
_ASSIGNED = re.compile(r"(?m)^[ \t]*\w+ *= *(?:tvm\w*\.)?script\.(tirx?) *$")
_COMMENTED = re.compile(r"(?m)^[ \t]*(# )(from (?:tvm|typing)[\w.]* import [\w ]+)$")
_RETIRED = re.compile(r"tvm\.(tir|script\.ty|tirx\.layout\.Axis)")
_AXIS_IMPORT = "from tvm.tirx.layout import Axis"


def import_edits(
    file: ScriptFile, target: Dialect, prefix: str, new_text: str, host: bool
) -> Iterator[Edit]:
    """The edits for a file whose definitions become `new_text`, and call `T` by `prefix`.

    With `host`, `from tvm import tir` is left to the port of the host code.
    """
    source, lines = file.source, [*_import_lines(file.outline.root)]
    bound = {name for line in lines for name in imported(line.code)}
    used = " ".join([new_text, *_host_code(file, lines)])
    # If `T` or `I` is not imported yet, its import may replace one that is no longer needed.
    wanted = {"I": "ir as I", prefix: f"{target.module} as {prefix}"}
    is_old = any(each.has(Trait.LISTED_AXES) for each in file.dialects)
    defined = {*bound, *file.host.bindings(file.outline.root)}
    is_live = any("tvmscript_lite.script" in line.code for line in lines)
    additions = [
        f"from {'tvmscript_lite' if is_live else 'tvm'}.script import {text}"
        for name, text in wanted.items()
        if name.isidentifier() and name not in defined and _uses(new_text, rf"{name}\.")
    ]
    ours = [line for line in lines if "tvm" in line.code and line.indent == 0]
    for line in lines:
        names = imported(line.code)
        is_retired = _RETIRED.fullmatch(" ".join(names.values())) and (is_old or "Axis" in names)
        is_unused = is_retired and not any(_uses(used, rf"{name}\b") for name in names)
        added = additions if ours and line is ours[-1] else []
        if is_unused and (is_old or not target.has(Trait.TILES)):
            yield (
                Edit(line.start, line.end, "\n".join(added))
                if added
                else _deletion(source, line.start)
            )
            continue
        if members := _drop_renamed_members(line, file.dialects[0], target):
            yield members
        if not (host and re.match(r"from\s+tvm\s", line.code)):
            yield from _rename_module(line, target)
        end = source.line_around(line.end)[1]
        yield from [Edit(end, end, f"\n{each}") for each in added]
    for match in _ASSIGNED.finditer(file.outline.code):
        if match[1] != target.module:
            yield Edit(*match.span(1), target.module)
    is_importable = prefix in bound or "tvm" in bound
    yield from _commented_imports(file, target, type(source) is Source and not is_importable)


def _commented_imports(file: ScriptFile, target: Dialect, uncomment: bool) -> Iterator[Edit]:
    """Edits to the imports that a dump has as comments. A Python file needs them to be real."""
    source = file.source
    for match in _COMMENTED.finditer(source.text):
        if any(each.span.start <= match.start() < each.span.end for each in file.definitions):
            continue
        if match[2] == _AXIS_IMPORT and not target.has(Trait.TILES):
            yield _deletion(source, match.start(1))
        elif file.outline.code[match.start(1)] == " ":
            text = re.sub(r"(?<=import )tirx?\b", target.module, match[2])
            yield Edit(match.start(1), match.end(), text if uncomment else f"# {text}")


def _uses(text: str, pattern: str) -> bool:
    return re.search(rf"(?<![\w.]){pattern}", STRING_OR_COMMENT.sub("", text)) is not None


def _drop_renamed_members(line: Line, old: Dialect, target: Dialect) -> Edit | None:
    """An edit that drops from `from tvm.script.tir import ...` the names that have changed."""
    if not (match := _MEMBERS.match(line.code)):
        return None
    items = [item.strip() for item in match[1].strip("() \n").split(",") if item.strip()]
    kept = [item for item in items if target.spelling(old.meaning(n := item.split()[0])) == n]
    if kept == items:
        return None
    return Edit(line.start + match.start(1), line.end, ", ".join(kept) or "prim_func")


def _rename_module(line: Line, target: Dialect) -> Iterator[Edit]:
    """Edits between `tir` and `tirx`. The name that the import binds stays the same."""
    for match in _DOTTED.finditer(line.code):
        yield Edit(line.start + match.start(1), line.start + match.end(1), target.module)
    opening = _FROM.search(line.code)
    for item in _ITEM.finditer(line.code, opening.end()) if opening else ():
        name, alias = item[1], item[2] or item[1]
        if name != target.module and not line.code[: item.start()].rstrip().endswith(" as"):
            text = target.module if alias == target.module else f"{target.module} as {alias}"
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
    skipped += [(definition.span.start, definition.span.end) for definition in file.definitions]
    done = 0
    for start, end in sorted(skipped):
        yield file.outline.code[done:start]
        done = max(done, end)
    yield file.outline.code[done:]

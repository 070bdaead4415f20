"""Reprints a definition from its IR, and keeps its comments and docstrings."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from itertools import accumulate

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import error
from tvmscript_lite.dialects import Dialect, Trait
from tvmscript_lite.edit.definitions import comments_of, replace_lines
from tvmscript_lite.edit.names import (
    head_of,
    header_end,
    names_in,
    relax_prefix,
    statements_in,
    suites_of,
)
from tvmscript_lite.edit.safety import as_schedulable
from tvmscript_lite.frontend.core.imports import imported
from tvmscript_lite.frontend.core.values import Member
from tvmscript_lite.frontend.scripts import ScriptDefinition, ScriptFile
from tvmscript_lite.printer.definitions import DefinitionPrinter
from tvmscript_lite.source import Edit, Source, Span
from tvmscript_lite.syntax import tree
from tvmscript_lite.syntax.outline import STRING_OR_COMMENT

_HEADER = re.compile(r"\s*(def |class |@)")
_ROOT_COMMENT = re.compile(r'# with \w+\.s?block\("root"\):?')  # The printer writes this one.
_KEEP_MARGIN = "\0"  # Marks a line within a docstring, which must not be indented.


def reprint(
    file: ScriptFile, definition: ScriptDefinition, script: ir.Script, dialect: Dialect, prefix: str
) -> Edit:
    """An edit that replaces a definition with the printer's text. `prefix` is its name for `T`."""
    lines, printer = _printed_lines(file, definition, script, dialect)
    printed_file = ScriptFile(Source("\n".join(lines)), dialect.version)
    host = file.host.at(definition.line)
    helpers = imported(";".join(printer.helper_imports))
    printed_file.host.values = {name: host.lookup(name) for name in _type_vars(script)} | {
        name: Member(path) for name, path in helpers.items()
    }
    (printed,) = printed_file.definitions
    reread = printed_file.read(printed)
    if not ir.structural_equal(as_schedulable(script), as_schedulable(reread)):
        raise error(f"TVM {dialect.version} cannot express it exactly", script.span)
    if len(definition.line.decorators) > 1:
        raise error("the printer cannot keep a second decorator", definition.span)
    edits = [
        *_comment_edits(definition, printed, _matching_offsets(script, reread)),
        *_name_edits(file, definition, printed, prefix),
        *_helper_edits(file, definition, printed, helpers),
    ]
    margin = file.source.margin_at(definition.line.first)
    text = re.sub(rf"(?m)^(?=[^\n{_KEEP_MARGIN}])", margin, printed_file.source.edited(edits))
    return replace_lines(definition, text.replace(_KEEP_MARGIN, ""))


def _type_vars(script: ir.Script) -> set[str]:
    """The sizes that the file already declares as `TypeVar`s."""
    return {var.name for var in ir.find(script, ir.Var) if _is_declared_type_var(var)}


def _is_declared_type_var(var: ir.Var) -> bool:
    pattern = rf"(?m)^\s*{re.escape(var.name)}\s*=\s*(\w+\.)?TypeVar\("
    return (
        var.dtype is ir.INT64
        and var.span is not None
        and "TypeVar" in var.span.source.text
        and bool(re.search(pattern, var.span.source.text))
    )


def _printed_lines(
    file: ScriptFile, definition: ScriptDefinition, script: ir.Script, dialect: Dialect
) -> tuple[list[str], DefinitionPrinter]:
    """The printer's text, with symbolic shapes in the signature only if the file allows that."""
    code = file.outline.code
    if _is_dump(file) or re.search(r"from +__future__ +import.*\bannotations\b", code):
        printer = DefinitionPrinter(dialect, keep_names=True)
        lines = printer.definition(script, definition.member_names)
        if printer.type_vars <= _type_vars(script) | set(getattr(script, "type_vars", ())):
            return lines, printer
    plain = dialect.without(Trait.ANY_BUFFER_IN_SIGNATURE, Trait.TYPE_VARIABLES)
    printer = DefinitionPrinter(plain, keep_names=True)
    return printer.definition(script, definition.member_names), printer


def _is_dump(file: ScriptFile) -> bool:
    return not re.search(r"(?m)^\s*(from|import) +tvm(script_lite)?\b", file.outline.code)


def require_imports(file: ScriptFile, definition: ScriptDefinition, text: str) -> None:
    """Refuse a new text that needs `T` or `I`, as Relax may, if the file does not import that."""
    known = {head_of(name) for name in names_in(definition.syntax)}
    known.update(file.host.at(definition.line).visible())
    for name in () if _is_dump(file) else sorted({"T", "I"} - known):
        if re.search(rf"(?<![\w.]){name}\.", STRING_OR_COMMENT.sub("", text)):
            raise error(
                f"the printer's text needs `{name}`, which is not imported", definition.span
            )


def _name_edits(
    file: ScriptFile, definition: ScriptDefinition, printed: ScriptDefinition, prefix: str
) -> Iterator[Edit]:
    """Edits that restore the file's own names for `T`, `R` and the module decorator."""
    prefixes = {"T.": prefix, "R.": relax_prefix(file, definition)}
    for name in names_in(printed.syntax):
        if (own := prefixes.get(name.text[:2], name.text[0])) != name.text[0]:
            yield Edit(name.start, name.start + 1, own)
        elif name.text == "I.ir_module":
            own = definition.line.decorators[0].code[1:].partition("(")[0].strip()
            is_same = file.resolve(own, definition.line) == name.text
            yield Edit(name.start, name.end, own if is_same else "tvm.script.ir_module")


def _helper_edits(
    file: ScriptFile,
    definition: ScriptDefinition,
    printed: ScriptDefinition,
    helpers: Mapping[str, str],
) -> Iterator[Edit]:
    """Edits that restore the file's own names for imported helpers, from the printer's."""
    own: dict[str, str] = {}  # For each path.
    for name in names_in(definition.syntax) if helpers else ():
        for prefix in accumulate(name.text.split("."), lambda a, b: f"{a}.{b}"):
            own.setdefault(file.resolve(prefix, definition.line), prefix)
    for name in names_in(printed.syntax) if helpers else ():
        if path := helpers.get(word := head_of(name)):
            if path not in own:
                raise error(f"the definition has no name for `{path}`", definition.span)
            yield Edit(name.start, name.start + len(word), own[path])


def _matching_offsets(old: ir.Script, new: ir.Script) -> list[tuple[int, int]]:
    """Where each statement or symbol starts in the old text and in the new, in the old order."""
    pairs = zip(ir.walk(old), ir.walk(new), strict=True)
    placed: dict[int, int] = {}
    for a, b in pairs:
        if not a.span or not b.span or (isinstance(a, ir.Expr) and not isinstance(a, ir.Symbol)):
            continue
        # Where one line gave several statements, the others are implied by the last.
        if isinstance(a, ir.Stmt) or a.span.start not in placed:
            placed[a.span.start] = b.span.start
    return sorted(placed.items())


def _comment_edits(
    definition: ScriptDefinition, printed: ScriptDefinition, offsets: list[tuple[int, int]]
) -> Iterator[Edit]:
    """Edits that put each comment and docstring at the printed form of its statement."""
    source, output = definition.span.source, printed.span.source
    headers = [(stmt.start, header_end(stmt)) for stmt in statements_in(definition.syntax)]
    already_printed = comments_of(printed)
    commented_lines: set[int] = set()
    comments = [*definition.parsed.comments, *_docstrings(definition)]
    for comment in sorted(comments, key=lambda span: span.start):
        if _ROOT_COMMENT.fullmatch(comment.text) and already_printed[comment.text]:
            already_printed[comment.text] -= 1
            continue
        line_start = source.line_around(comment.start)[0]
        is_docstring = comment.text[0] != "#"
        is_trailing = not is_docstring and bool(source.text[line_start : comment.start].strip())
        owner = headers[max(0, bisect_left(headers, (comment.start, 0)) - 1)]
        is_within = is_trailing or comment.start < owner[1]
        index = bisect_left(offsets, (owner[0] if is_within else comment.start, 0))
        origin, target = offsets[min(index, len(offsets) - 1)]
        if is_docstring and (body := _documented_body(comment, definition, printed)) is not None:
            target, is_within = body, True
        start, end = output.line_around(target)
        line = output.text[start:end]
        margin = line[: len(line) - len(line.lstrip())]
        if is_trailing and start not in commented_lines:
            commented_lines.add(start)
            yield Edit(end, end, f"  {comment.text}")
        elif index == len(offsets) and not is_docstring:
            yield Edit(len(output.text), len(output.text), f"\n{margin}{comment.text}")
        else:
            if _HEADER.match(line) and not is_within:
                if _HEADER.match(source.text, source.line_around(origin)[0]):
                    start = output.line_around(start - 1)[0]
                else:  # It stood above a declaration that has moved into the signature.
                    start, margin = end + 1, f"{margin}    "
            kept = comment.text.replace("\n", f"\n{_KEEP_MARGIN}")
            yield Edit(start, start, f"{margin}{kept}\n")


def _docstrings(definition: ScriptDefinition) -> list[Span]:
    strings = filter(tree.is_docstring, statements_in(definition.syntax))
    return [Span(definition.span.source, each.start, each.end) for each in strings]


def _documented_body(
    docstring: Span, definition: ScriptDefinition, printed: ScriptDefinition
) -> int | None:
    """Where the body of a docstring's function or class starts in the printed text."""
    for old in statements_in(definition.syntax):
        if isinstance(old, tree.Definition) and old.suite.body[0].start == docstring.start:
            for new in statements_in(printed.syntax):
                if type(new) is type(old) and getattr(new, "name", "") == old.name:
                    text = printed.span.source.text
                    return text.index("\n", suites_of(new)[0].start) + 1
    return None

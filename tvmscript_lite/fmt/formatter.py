"""Formats the definitions of a file, and verifies the result."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import Diagnostic, ScriptError, error
from tvmscript_lite.dialects import writable
from tvmscript_lite.documents import source_for
from tvmscript_lite.edit.canonical import reprint, require_imports
from tvmscript_lite.edit.definitions import (
    comments_of,
    foreign_notes,
    header_of,
    outcome_of,
    replace_lines,
    try_reading,
)
from tvmscript_lite.edit.names import NameResolver
from tvmscript_lite.edit.python_syntax import check_python
from tvmscript_lite.edit.safety import breaks_python, same_syntax, without_unread
from tvmscript_lite.fmt.comments import Comments, is_suppressed
from tvmscript_lite.fmt.layout import lay_out
from tvmscript_lite.fmt.spelling import respelled, respelling_edits, rule_names
from tvmscript_lite.frontend.scripts import ScriptDefinition, ScriptFile
from tvmscript_lite.recursion import with_recursion_limit
from tvmscript_lite.source import Edit, Span
from tvmscript_lite.syntax import tree

_PASSES = 3  # One pass can enable a respelling in the next, by moving a comment for example.


class Style(NamedTuple):
    """`layout=False` only respells. `format_fenced` ignores a `# fmt: off` around a definition.

    `keep` names the respellings that are off.
    """

    line_length: int = 100
    canonical: bool = False
    layout: bool = True
    format_fenced: bool = False
    keep: frozenset[str] = frozenset()


class Formatted(NamedTuple):
    text: str
    notes: list[Diagnostic]


@with_recursion_limit
def format_source(
    text: str,
    *,
    line_length: int = 100,
    canonical: bool = False,
    layout: bool = True,
    format_fenced: bool = False,
    keep: Iterable[str] = (),
    dialect: str | None = None,
    values: Mapping[str, Any] | None = None,
    filename: str = "<script>",
) -> str:
    """A file's text with its scripts formatted, and all else as it was.

    With `line_length=0` nothing wraps. `canonical` replaces each script with the printer's text.
    `keep` names the respellings to leave off, such as `"return-none"`, or is `["all"]`.
    A `filename` that ends in `.md`, `.rst` or `.ipynb` says what kind of text this is.
    """
    file = ScriptFile(source_for(text, filename), dialect, values)
    style = Style(line_length, canonical, layout, format_fenced, rule_names(keep))
    return format_file(file, style).text


@with_recursion_limit
def format_file(file: ScriptFile, style: Style) -> Formatted:
    """Format a file. Raises a `ScriptError` for invalid Python, or if the result fails a check."""
    notes = _input_notes(file)
    if style.canonical:
        file = _canonical_pass(file, style, notes)
    pending = file.definitions
    for _ in range(_PASSES):
        if not (changes := [*_changes(file, pending, style)]):
            return Formatted(file.source.original, notes)
        file, pending = _verified(file, changes)
    raise _refusal("the result is not stable", file.definitions[0])


@with_recursion_limit
def would_change(file: ScriptFile, style: Style) -> tuple[bool, list[Diagnostic]]:
    """Whether `format_file` has something to change, and its notes.

    This is several times as fast: it stops at the first change, and has no result to verify.
    """
    if style.canonical:
        text, notes = format_file(file, style)
        return text != file.source.original, notes
    notes = _input_notes(file)
    return any(_changes(file, file.definitions, style)), notes


def _input_notes(file: ScriptFile) -> list[Diagnostic]:
    return foreign_notes(file) + [note for each in file.definitions for note in _check_input(each)]


def _check_input(definition: ScriptDefinition) -> list[Diagnostic]:
    """Raise an error for invalid Python. Valid Python outside our grammar gets only a note."""
    python = check_python(definition.span)
    try:
        node = definition.syntax
    except ScriptError as failure:
        cause = failure.diagnostics[0]
        if python.error or python.was_skipped or cause.code == "limit":
            raise
        return [outcome_of(definition, "is left as it is", cause, "note")]
    # Python 3.11 rejects type parameters, which a script may have.
    has_generics = any(getattr(each, "generics", None) for each in [node, *node.suite.body])
    if python.error and not has_generics:
        raise python.error
    return []


def _parses(definition: ScriptDefinition) -> bool:
    try:
        return bool(definition.syntax)
    except ScriptError:
        return False


def _selected(definitions: list[ScriptDefinition], style: Style) -> Iterator[ScriptDefinition]:
    for each in definitions:
        source = each.span.source
        if (style.format_fenced or not is_suppressed(source, each.line)) and _parses(each):
            yield each


class _Change(NamedTuple):
    """The edits of a definition, and the tree that they should give."""

    definition: ScriptDefinition
    edits: list[Edit]
    expected: tree.Definition


def _changes(file: ScriptFile, among: list[ScriptDefinition], style: Style) -> Iterator[_Change]:
    """What one pass changes in some of a file's definitions."""
    for definition in _selected(among, style):
        comments = Comments(definition)
        node = respelled(file, definition, comments, may_merge=style.layout, keep=style.keep)
        if style.layout:
            text = lay_out(node, file.source, comments, style.line_length, definition.relax_starts)
            is_changed = text != definition.span.text.lstrip("\f")
            edits = [replace_lines(definition, text)] if is_changed else []
        else:
            edits = [*respelling_edits(definition.syntax, node)]
        if edits:
            yield _Change(definition, edits, node)


def _verified(
    file: ScriptFile, changes: list[_Change]
) -> tuple[ScriptFile, list[ScriptDefinition]]:
    """The file after some changes, and those of its definitions that may change once more."""
    after = file.edited([edit for each in changes for edit in each.edits])
    expected = {each.definition: each.expected for each in changes}
    for old, new in _paired(file, after, [*expected]):
        if not _parses(new) or breaks_python(old, new):
            raise _refusal("the result would not parse", old)
        if not same_syntax(expected[old], new.syntax):
            raise _refusal("the result would parse differently", old)
        if comments_of(old) != comments_of(new):
            raise _refusal("a comment would be lost", old)
        if expected[old] is not old.syntax and (original := try_reading(file, old)):
            _require_equal(original, try_reading(after, new), old)
    # A respelling can change the version that is detected, and a macro is read with its users.
    if after.dialects != file.dialects or any(each.kind == "macro" for each in expected):
        return after, after.definitions
    return after, [new for _, new in _paired(file, after, [*expected])]


def _canonical_pass(file: ScriptFile, style: Style, notes: list[Diagnostic]) -> ScriptFile:
    """The file with each definition reprinted. One that cannot be gets a note."""
    edits, originals = [], {}
    for definition in _selected(file.definitions, style):
        if definition.kind == "macro":
            continue
        try:
            names = NameResolver(file, definition)
            for name in names.host_values[:1]:
                where = Span(file.source, name.start, name.end)
                raise error(f"reprinting would replace `{name.text}` with its value", where)
            if style.keep and _has_kept_spelling(file, definition, style):
                raise error("reprinting would change a spelling that `keep` names", definition.span)
            script = file.read(definition)
            if (dialect := writable(None, script.version)).version != script.version:
                raise error(f"the printer does not write TVM {script.version}", script.span)
            edit = reprint(file, definition, script, dialect, names.prefix or "T")
            require_imports(file, definition, edit.text)
            edits.append(edit)
            originals[definition] = script
        except ScriptError as failure:
            outcome = "is formatted, but not made canonical"
            notes.append(outcome_of(definition, outcome, failure.diagnostics[0], "note"))
    after = file.edited(edits)
    for old, new in _paired(file, after, [*originals]):
        _require_equal(originals[old], try_reading(after, new), old)
        if comments_of(old) - comments_of(new):
            raise _refusal("a comment would be lost", old)
    return after


def _has_kept_spelling(file: ScriptFile, definition: ScriptDefinition, style: Style) -> bool:
    respell = partial(respelled, file, definition, Comments(definition), may_merge=True)
    return not same_syntax(respell(keep=style.keep), respell())


def _paired(
    before: ScriptFile, after: ScriptFile, changed: list[ScriptDefinition]
) -> list[tuple[ScriptDefinition, ScriptDefinition]]:
    """Each changed definition with its new version."""
    if len(before.definitions) != len(after.definitions):
        raise _refusal("the result would have a different number of definitions", changed[0])
    partners = dict(zip(before.definitions, after.definitions, strict=True))
    return [(definition, partners[definition]) for definition in changed]


def _require_equal(old: ir.Script, new: ir.Script | None, definition: ScriptDefinition) -> None:
    pair = [without_unread(each, old) for each in (old, new) if each is not None]
    if new is None or not ir.structural_equal(pair[0], pair[1], compare_names=True):
        raise _refusal("the result would mean something else", definition)


def _refusal(reason: str, definition: ScriptDefinition) -> ScriptError:
    hint = "this is a bug in tvms; `# fmt: skip` or `# fmt: off` works around it"
    return error(f"not formatted: {reason}", header_of(definition), hint=hint, code="unsafe")

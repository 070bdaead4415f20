"""Migrates each definition of a file, and verifies it where its IR can be built."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import Diagnostic, ScriptError, error
from tvmscript_lite.dialects import Dialect, Trait, writable
from tvmscript_lite.dialects.tables import UNUSED_VALUE_KEYS
from tvmscript_lite.diff import differences
from tvmscript_lite.documents import source_for
from tvmscript_lite.edit.canonical import reprint
from tvmscript_lite.edit.definitions import (
    comments_of,
    foreign_notes,
    header_of,
    outcome_of,
)
from tvmscript_lite.edit.names import NameResolver, names_in
from tvmscript_lite.edit.safety import as_schedulable, breaks_python, without_unread
from tvmscript_lite.frontend.scripts import VERSION_MARK, ScriptDefinition, ScriptFile
from tvmscript_lite.frontend.tir.library import is_modelled
from tvmscript_lite.frontend.vocabulary import library_names
from tvmscript_lite.ir import ops
from tvmscript_lite.migrate import tir
from tvmscript_lite.migrate.cases import Reading, cases_of, gap, read_cases, reread
from tvmscript_lite.migrate.companions import Companions
from tvmscript_lite.migrate.editor import NEEDS_REPRINT, Task, require
from tvmscript_lite.migrate.helpers import helper_edits
from tvmscript_lite.migrate.imports import import_edits
from tvmscript_lite.migrate.sample import EDITING_SIZE, TRIAL_SIZE, sample_sizes
from tvmscript_lite.migrate.stale import HostOptions, host_outcome
from tvmscript_lite.migrate.tir.state import State
from tvmscript_lite.printer.definitions import DefinitionPrinter, for_version
from tvmscript_lite.printer.tir.statements import has_pointer_value
from tvmscript_lite.recursion import with_recursion_limit
from tvmscript_lite.source import Edit, Span

VERIFIED, UNVERIFIED, LEFT, CURRENT = "verified", "rewritten unverified", "left", "already current"
IN_PART, UNREAD = "verified in part", "unchanged but not read whole"
_ROOT_COMMENT = re.compile(r"# with \w+\.s?block")  # It is respelled, so it need not be kept.


class Migration(NamedTuple):
    """`errors` say why definitions were left. `tally` counts the definitions by their outcome."""

    text: str
    notes: list[Diagnostic]
    errors: tuple[Diagnostic, ...]
    tally: Mapping[str, int]
    host_tally: Mapping[str, int] = {}  # The host's names that are ported, stale and portable.


@with_recursion_limit
def migrate_source(
    text: str,
    *,
    to: str,
    dialect: str | None = None,
    values: Mapping[str, Any] | None = None,
    drop_size_hints: bool = False,
    host: bool = False,
    filename: str = "<script>",
) -> str:
    """A file's text with its scripts and their imports rewritten for the TVM version `to`.

    Raises a `ScriptError` if any definition cannot be rewritten; `tvms migrate` does the others.
    `drop_size_hints` turns size variables into plain ones, for a version that has none.
    `host` also ports the Python around the scripts, as far as that is certain.
    """
    migration = migrate_file(
        ScriptFile(source_for(text, filename), dialect, values), to, drop_size_hints, host=host
    )
    if migration.errors:
        raise ScriptError(*migration.errors)
    return migration.text


@dataclass(slots=True)
class _Job:
    """The progress of one definition. It is edited; failing that reprinted; failing that left."""

    definition: ScriptDefinition
    script: ir.Script | None = None
    readings: Sequence[Reading] = ()  # The IR that the new text must give in each case.
    sizes: dict[str, int] = field(default_factory=dict)  # Made up, for the `readings`.
    prefix: str = "T"
    edit: Edit | None = None
    helper_edits: Sequence[Edit] = ()
    is_converted: bool = False  # It was written for another version than the target.
    is_ill_formed: bool = False
    why_unread: Diagnostic | None = None  # Of any part.
    why_reprinted: Diagnostic | None = None
    why_left: Diagnostic | None = None

    @property
    def outcome(self) -> str:
        if self.why_left:
            return LEFT
        if not self.edit:
            return UNREAD if self.is_converted and self.why_unread else CURRENT
        if not self.readings:
            return UNVERIFIED
        return IN_PART if self.why_unread else VERIFIED

    def cause(self, failure: ScriptError) -> Diagnostic:
        return failure.at(header_of(self.definition)).diagnostics[0]


@with_recursion_limit
def migrate_file(
    file: ScriptFile,
    to: str,
    drop_size_hints: bool = False,
    explain: bool = False,
    companions: Companions | None = None,
    host: bool = False,
) -> Migration:
    """Migrate a file. With `explain`, each unverified definition gets a note that says why.

    The new text is verified against the new text of the `companions` that it imports.
    """
    target = writable(to)
    drop_size_hints = drop_size_hints and not target.has(Trait.SIZE_VARIABLES)
    after, jobs = _migrate_scripts(file, target, drop_size_hints, companions, host)

    def migrate_embedded(other: ScriptFile) -> tuple[str, tuple[Diagnostic, ...]]:
        result, jobs = _migrate_scripts(other, target, drop_size_hints, None, host)
        return result.source.original, _errors(jobs)

    exported = companions.names_taken_from(file.source) if companions else ()
    options = HostOptions(target, host, drop_size_hints, exported)
    ported = host_outcome(file, after, options, migrate_embedded)
    notes = [*foreign_notes(file), *[note for job in jobs for note in _notes(job, explain)]]
    tally = Counter(job.outcome for job in jobs)
    return Migration(ported.text, notes + ported.notes, _errors(jobs), tally, ported.tally)


def _migrate_scripts(
    file: ScriptFile,
    target: Dialect,
    drop_size_hints: bool,
    companions: Companions | None,
    host: bool,
) -> tuple[ScriptFile, list[_Job]]:
    jobs = [_Job(definition) for definition in file.definitions]
    for job in jobs:
        try:
            _edit(file, job, target, drop_size_hints)
        except ScriptError as failure:
            _reprint_or_leave(file, job, job.cause(failure), target)
    while True:
        edits = _file_edits(file, jobs, target, host)
        after = file.edited(edits, target.version) if edits else file
        if companions and edits:
            after.host.revise_imports(companions)
        if len(after.definitions) != len(jobs):
            message = "not migrated: the result would have a different number of definitions"
            raise error(message, header_of(jobs[0].definition), code="unsafe")
        pairs = zip(jobs, after.definitions, strict=True)
        failed = [(job, cause) for job, new in pairs if (cause := _fault(job, after, new, target))]
        if not failed:
            return after, jobs
        for job, cause in failed:
            _reprint_or_leave(file, job, job.cause(cause), target)


def _errors(jobs: list[_Job]) -> tuple[Diagnostic, ...]:
    left = [(job.definition, job.why_left) for job in jobs if job.why_left]
    return tuple(outcome_of(each, "is left as it is", cause, "error") for each, cause in left)


def _notes(job: _Job, explain: bool) -> Iterator[Diagnostic]:
    definition = job.definition
    if job.why_left:
        return
    if job.why_reprinted:
        yield outcome_of(definition, "was reprinted", job.why_reprinted, "note")
    if explain and job.why_unread and job.outcome in (UNVERIFIED, IN_PART, UNREAD):
        verdict = "is verified only in part" if job.outcome == IN_PART else "is unverified"
        yield outcome_of(definition, verdict, job.why_unread, "note")
    if job.is_ill_formed:
        message = f"`{definition.name}` uses a variable or buffer outside its scope"
        hint = "it is marked `check_well_formed=False`, so that it still loads"
        yield Diagnostic(message, header_of(definition), hint, "ill-formed", "warning")


# ---- Editing


def _edit(file: ScriptFile, job: _Job, target: Dialect, drop_size_hints: bool) -> None:
    """Read a definition and apply the rules to it."""
    definition = job.definition
    cases = [] if definition.kind == "macro" else cases_of(file, definition)
    typed = readings = read_cases(file, definition, cases)
    job.why_unread = gap(file, definition, readings) if readings else None
    is_exact = bool(readings) and not job.why_unread
    is_unread = bool(readings) and all(each.failure for each in readings)
    if is_unread and (sizes := sample_sizes(file, definition, TRIAL_SIZE)):
        job.sizes, readings = sizes, read_cases(file.with_values(sizes), definition, cases)
        typed = read_cases(file.with_values(dict.fromkeys(sizes, EDITING_SIZE)), definition, cases)
    scripts = tuple([each.script for each in typed if each.script is not None])
    node, old = definition.syntax, file.dialect_of(definition, scripts[0] if scripts else None)
    job.prefix = _prefix(file, definition, old, target)
    if old is target:
        return
    job.is_converted = True
    job.readings = [
        each._replace(script=_expected(each.script, target, drop_size_hints))
        for each in readings
        if each.script is not None
    ]
    real = [] if job.sizes else [each.script for each in job.readings if each.script is not None]
    job.script = real[0] if real and not job.readings[0].case else None
    job.is_ill_formed = any([_check_script(each, target) for each in real])  # noqa: C419
    job.why_unread = job.why_unread or _carried_call(real)
    if kept := _kept_as_text(scripts):
        job.script, job.why_unread = None if definition.has_relax else job.script, kept
    state = State(
        drop_size_hints, job.is_ill_formed, may_make_lets=not real or bool(job.readings[0].case)
    )
    defaults = sorted({name for each in typed for name in each.defaults})
    task = Task(file, definition, scripts, target, job.prefix, defaults, is_exact)
    if definition.has_relax:
        from tvmscript_lite.migrate.relax import with_relax_edited

        task = with_relax_edited(task, state)
    text = tir.edited_text(task, state)
    if state.has_made_lets or (kept and not any(map(_has_ir, scripts))):
        job.readings = ()
    job.helper_edits = [*helper_edits(file, definition, old, target)]
    if text != file.source.text[node.start : node.end]:
        job.edit = Edit(node.start, node.end, text)


def _expected(script: ir.Script, target: Dialect, drop_size_hints: bool) -> ir.Script:
    """A script in the target's form, without the details that migrating drops on purpose."""
    script = for_version(script, target)
    if target.has(Trait.NUMERIC_ATTRIBUTES):
        script = ir.rewrite(script, _without_unused_pointer)
    return ir.rewrite(script, _without_size_hint) if drop_size_hints else script


def _without_unused_pointer(node: ir.Node) -> ir.Node | None:
    is_unused = type(node) is ir.Attr and node.key in UNUSED_VALUE_KEYS and has_pointer_value(node)
    return node.replace(value=ops.const(0)) if is_unused else None


def _kept_as_text(scripts: Sequence[ir.Script]) -> Diagnostic | None:
    for each in [x for script in scripts for x in getattr(script, "functions", ())]:
        if type(each) is ir.OpaqueFunction:
            reason = f": {each.reason}" if each.reason else ""
            return Diagnostic(f"`{each.name}` could not be read{reason}", each.span)
    return None


def _has_ir(script: ir.Script) -> bool:
    return any(
        type(each) is not ir.OpaqueFunction for each in getattr(script, "functions", [script])
    )


def _carried_call(scripts: Sequence[ir.Script]) -> Diagnostic | None:
    """Equal IR says nothing of a call that we do not model, which the target may have changed."""
    for call in ir.find(tuple(scripts), ir.Call):
        if call.dtype is ir.UNKNOWN and "." in call.op:
            return Diagnostic(f"`T.{call.op}` is kept as it is, and may have changed", call.span)
    return None


def _check_script(script: ir.Script, target: Dialect) -> bool:
    """Refuse what the target cannot express. True if it needs `check_well_formed=False` there.

    Size variables are reported last, so that their remedy is offered only where it suffices.
    """
    lacks_sizes = not target.has(Trait.SIZE_VARIABLES)
    sizes = [var for var in ir.find(script, ir.Var) if var.is_size] if lacks_sizes else []
    printer = DefinitionPrinter(target)
    printer.definition(ir.rewrite(script, _without_size_hint) if sizes else script)
    if sizes:
        require(target, Trait.SIZE_VARIABLES, sizes[0].span)
    functions = script.functions if isinstance(script, ir.IRModule) else [script]
    is_marked = not all(getattr(each, "checked", True) for each in functions)
    return printer.is_ill_formed and not is_marked and target.has(Trait.OPTIONAL_CHECKS)


def _without_size_hint(node: ir.Node) -> ir.Node | None:
    return node.replace(is_size=False) if type(node) is ir.Var and node.is_size else None


def _prefix(file: ScriptFile, definition: ScriptDefinition, old: Dialect, target: Dialect) -> str:
    """What `T` will be called. The scripts of 2021 had no such name."""
    if old.has(Trait.LISTED_AXES):
        return "T_" if re.search(r"\bT\b(?!\.)", file.outline.code) else "T"
    return re.sub(r"(?<=\.)tirx?$", target.module, NameResolver(file, definition).prefix or "T")


def _reprint_or_leave(file: ScriptFile, job: _Job, cause: Diagnostic, target: Dialect) -> None:
    """Reprint a definition whose edits failed, if that can help and loses no host value."""
    job.why_left = cause
    if cause.code != NEEDS_REPRINT or job.why_reprinted:
        return
    if names := NameResolver(file, job.definition).host_values:
        hint = f"change it by hand: reprinting would replace `{names[0].text}` with its value"
        job.why_left = cause._replace(hint=hint)
    elif job.script is not None:
        try:
            job.edit = reprint(file, job.definition, job.script, target, job.prefix)
            job.why_left, job.why_reprinted = None, cause
        except ScriptError as failure:
            job.why_left = job.cause(failure)


def _file_edits(file: ScriptFile, jobs: list[_Job], target: Dialect, host: bool) -> list[Edit]:
    """The edits of the definitions that are not left, and of their helpers and imports."""
    migrated = [job for job in jobs if not job.why_left]
    if not (jobs if host else migrated):
        return []
    texts = [j.edit.text if j.edit and not j.why_left else j.definition.span.text for j in jobs]
    return [
        *[job.edit for job in migrated if job.edit],
        *{edit for job in migrated for edit in job.helper_edits},
        *import_edits(file, target, jobs[0].prefix, "\n".join(texts), host),
        *filter(None, [_version_mark_edit(file, job) for job in jobs]),
        *(_type_variable_edits(file, target, texts) if len(migrated) == len(jobs) else ()),
    ]


def _type_variable_edits(file: ScriptFile, target: Dialect, texts: list[str]) -> Iterator[Edit]:
    if any(x.has_relax for x in file.definitions) and not target.has(Trait.TYPE_VARIABLES):
        from tvmscript_lite.migrate.relax.type_variables import type_variable_edits

        yield from type_variable_edits(file, "\n".join(texts))


def _version_mark_edit(file: ScriptFile, job: _Job) -> Edit | None:
    """A definition that is left states its version, which the new imports no longer show."""
    definition = job.definition
    if mark := definition.version_mark:
        return None if job.why_left else Edit(*mark.span(), "")
    if not job.why_left:
        return None
    version = file.dialect_of(definition, job.script).version
    comment = f"{file.source.margin_at(definition.line.first)}{VERSION_MARK}{version}\n"
    return Edit(definition.span.start, definition.span.start, comment)


# ---- Verifying


def _fault(
    job: _Job, after: ScriptFile, new: ScriptDefinition, target: Dialect
) -> ScriptError | None:
    """Why a definition's new text will not do."""
    if job.why_left:
        return None
    if reason := _verify(job, after, new, target):
        return error(f"its edited text {reason}", code=NEEDS_REPRINT)
    for name, spelled in library_names(after, new, new.syntax) if job.is_converted else ():
        if not target.has_name(spelled):
            old = job.definition
            places = (n for n in names_in(old.syntax) if n.text.endswith(f".{spelled}"))
            span = next((Span(old.span.source, n.start, n.end) for n in places), None)
            # The printer has other forms for the names that we know.
            code = NEEDS_REPRINT if is_modelled(target.meaning(spelled)) else "inexpressible"
            return error(f"TVM {target.version} has no `{name.text}`", span, code=code)
    return None


def _verify(job: _Job, after: ScriptFile, new: ScriptDefinition, target: Dialect) -> str:
    """What is wrong with a definition's new text; empty if nothing is."""
    if job.edit and breaks_python(job.definition, new):
        return "would not parse"
    lost = comments_of(job.definition) - comments_of(new) if job.edit else ()
    if not all(map(_ROOT_COMMENT.match, lost)):
        return "would lose a comment"
    file = after.with_values(job.sizes) if job.sizes else after
    for case, script, *_ in job.readings:
        assert script is not None
        _, result, failure, _ = reread(file, new, case, target)
        if result is None:
            return f"would not load ({failure.message})" if failure else "would not load"
        if reason := _difference(script, result):
            return reason
    return ""


def _difference(old: ir.Script, new: ir.Script) -> str:
    if not all(writable(None, each.version).has(Trait.NATIVE_FUNCTIONS) for each in (old, new)):
        old, new = as_schedulable(old), as_schedulable(new)
    old, new = without_unread(old, old), without_unread(new, old)
    if ir.structural_equal(old, new, compare_names=True):
        return ""
    first = [f" ({each.message})" for each in differences(old, new, compare_names=True)[:1]]
    return "".join(["would mean something else", *first])

"""Runs the reader and every rule over the scripts of a file."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

from tvmscript_lite import ir
from tvmscript_lite.check import codes
from tvmscript_lite.check.reader import strict_context
from tvmscript_lite.check.refusals import UNCHECKED, uninferable_regions
from tvmscript_lite.check.rules import mistakes
from tvmscript_lite.check.stale import stale_names
from tvmscript_lite.check.strays import strays
from tvmscript_lite.check.suppressions import offset_of, without_suppressed
from tvmscript_lite.coverage import IN_PART, NOT_AT_ALL, WHOLE, Coverage
from tvmscript_lite.diagnostics import Diagnostic, ScriptError, Severity
from tvmscript_lite.dialects import Dialect, Trait
from tvmscript_lite.dialects.detect import generation
from tvmscript_lite.documents import source_for
from tvmscript_lite.frontend.core.language import ReadContext
from tvmscript_lite.frontend.scripts import ScriptDefinition, ScriptFile
from tvmscript_lite.lazy import lazy_property
from tvmscript_lite.query.scopes import scope_errors
from tvmscript_lite.recursion import with_recursion_limit
from tvmscript_lite.source import Span
from tvmscript_lite.syntax import tree

Function = ir.PrimFunc | ir.RelaxFunction
_F = TypeVar("_F", ir.PrimFunc, ir.RelaxFunction)

_STAR_IMPORT = re.compile(r"import(?<!\wimport)\s*\*")
_GIVES_ARGUMENTS = re.compile(r"for\b|def\s+\w+\(\s*[^\s)]")


class Report(NamedTuple):
    """`unknowns` are the host values and unmodelled constructs that left a part unchecked.

    `tried` counts the functions that were checked under values that we chose. `total_losses` are
    the unknowns of the functions that were not checked at all.
    """

    findings: list[Diagnostic]
    unknowns: list[Diagnostic]
    coverage: Coverage = Coverage()
    tried: int = 0
    total_losses: Sequence[Diagnostic] = ()


class Verdict(NamedTuple):
    """What the check of one definition gave. `coverage` is by the name of each function."""

    problems: Sequence[Diagnostic]
    coverage: Mapping[str, Coverage]
    is_tried: bool
    total_losses: Sequence[Diagnostic]


def check_source(
    text: str,
    *,
    dialect: str | None = None,
    values: Mapping[str, Any] | None = None,
    select: Sequence[str] = (),
    ignore: Sequence[str] = (),
    filename: str = "<script>",
) -> list[Diagnostic]:
    """The errors and likely mistakes of every script in a text, in the order of the text."""
    file = ScriptFile(source_for(text, filename), dialect, values)
    return check_file(file, codes.enabled(select, ignore)).findings


@with_recursion_limit
def check_file(file: ScriptFile, enabled: Collection[str] = codes.DEFAULT) -> Report:
    checks = (DefinitionCheck(file, definition, enabled) for definition in file.definitions)
    return report_on(file, [each.verdict() for each in checks], enabled)


def report_on(file: ScriptFile, verdicts: Sequence[Verdict], enabled: Collection[str]) -> Report:
    """The report on a file, given the verdict on each of its definitions."""
    problems = [problem for each in verdicts for problem in each.problems]
    unread = [*_unused_macros(file)]
    problems += [*strays(file), *unread]
    unknowns = sorted([each for each in problems if _is_unknown(each, file)], key=offset_of)
    findings = [_completed(each) for each in problems if not _is_unknown(each, file)]
    if "stale" in enabled:  # Within a script the reader may have said the same, and with a fix.
        said = {offset_of(each) for each in findings if each.code == "version"}
        findings += [each for each in stale_names(file) if offset_of(each) not in said]
    # One statement of a macro, or one `+=`, can show the same fault several times.
    places = {(offset_of(each), each.code): each for each in reversed(findings)}
    findings = [*map(_completed, without_suppressed(file.outline, [*places.values()]))]
    findings.sort(key=lambda each: (offset_of(each), each.code))
    parts = [part for each in verdicts for part in each.coverage.values()]
    return Report(
        [each for each in findings if each.code in enabled],
        unknowns,
        Coverage.total([*parts, *[NOT_AT_ALL] * len(unread)]),
        sum(len(each.coverage) for each in verdicts if each.is_tried),
        [*[problem for each in verdicts for problem in each.total_losses], *unread],
    )


def _unused_macros(file: ScriptFile) -> Iterator[Diagnostic]:
    """A macro is read only where it is called, so one that its file never names goes unchecked."""
    for macro in (each for each in file.definitions if each.kind == "macro"):
        if len(re.findall(rf"\b{re.escape(macro.name)}\b", file.outline.code)) == 1:
            message = f"the macro `{macro.name}` is not called in this file, so it is not read here"
            yield Diagnostic(message, file.outline.name_span(macro.line), code="host")


def _is_unknown(problem: Diagnostic, file: ScriptFile) -> bool:
    """Whether a problem is a limit of ours.

    After `import *` a plain name may be the host's, as is an operator that the file registers.
    """
    if problem.code != "name" or not problem.span:
        return problem.code in codes.UNKNOWNS
    _, dot, name = problem.span.text.rpartition(".")
    if not dot:
        return bool(_STAR_IMPORT.search(file.outline.code))
    registration = rf"""register_\w+\(\s*["']tir\.{re.escape(name)}["']"""
    return bool(re.search(registration, file.source.text))


def _completed(problem: Diagnostic) -> Diagnostic:
    code = problem.code if problem.code in codes.CODES else "invalid"
    code = "version" if problem.code == "inexpressible" else code
    severity: Severity = "error" if code in codes.ERRORS else "warning"
    return problem._replace(
        code=code, hint=problem.hint or codes.ERRORS.get(code, ""), severity=severity
    )


class Reading(NamedTuple):
    script: ir.Script | None
    problems: list[Diagnostic]
    version: Dialect | None = None  # None under values that were tried.

    @property
    def errors(self) -> int:
        return sum(each.code not in codes.MISTAKES for each in self.problems)


class DefinitionCheck:
    """Checks one function, module or macro. `functions` has the line of each function."""

    def __init__(self, file: ScriptFile, definition: ScriptDefinition, enabled: Collection[str]):
        self._file, self._definition, self._enabled = file, definition, enabled
        self.functions = {x.name: x.line for x in definition.parts if x.kind == "function"}
        self.is_tried = False
        self._scripts: list[ir.Script | None] = []
        self._syntax_errors: list[Diagnostic] = []
        self.problems: list[Diagnostic] = []

    def verdict(self) -> Verdict:
        node = self._parse(self._syntax_errors)
        self.problems += self._syntax_errors
        if self._definition.kind != "macro" and node:
            self.problems += self._check(node)
        return Verdict(self.problems, self.coverage, self.is_tried, [*self.total_losses()])

    def _parse(self, errors: list[Diagnostic]) -> tree.Definition | None:
        return self._file.parse_leniently(self._definition, errors)

    @lazy_property
    def coverage(self) -> dict[str, Coverage]:
        """For each function, how much of it the rules saw."""
        read = {
            function.name
            for function in _functions(ir.PrimFunc, *self._scripts)
            if any(type(each) is not ir.Hole for each in ir.statements(function.body))
        }
        read |= {
            each.name for each in _functions(ir.RelaxFunction, *self._scripts) if not _is_lost(each)
        }
        lost = [self._owner(p) for p in self.problems if p.code not in codes.LOSE_NOTHING]
        if any(each.code == "placement" for each in self.problems):  # Some are read all the same.
            lost += [f.name for f in _functions(ir.PrimFunc, *self._scripts) if has_hole(f)]
            lost += [f.name for f in _functions(ir.RelaxFunction, *self._scripts) if has_hole(f)]
        return {
            name: NOT_AT_ALL if name not in read else IN_PART if {name, None} & {*lost} else WHOLE
            for name in self.functions
        }

    def total_losses(self) -> Iterator[Diagnostic]:
        """The problems that concern only functions of which nothing was checked."""
        for problem in self.problems:
            names = [owner] if (owner := self._owner(problem)) else self.functions
            if all(self.coverage[name] == NOT_AT_ALL for name in names):
                yield problem

    def _owner(self, problem: Diagnostic) -> str | None:
        lines = self.functions.items()
        return next((n for n, line in lines if line.first <= offset_of(problem) <= line.last), None)

    def _check(self, node: tree.Definition) -> list[Diagnostic]:
        in_factory = any(_GIVES_ARGUMENTS.match(x.code) for x in self._definition.line.ancestors())
        if in_factory and (problems := self._check_by_trials(node)) is not None:
            return problems
        readings = []
        for version in self._file.dialects:
            readings.append(reading := self._read(node, version))
            if not reading.errors or any(each.code == "limit" for each in reading.problems):
                break
        reading = min(readings, key=lambda each: each.errors)
        lacks_value = not in_factory and any(p.code in codes.UNKNOWNS for p in reading.problems)
        if lacks_value and (problems := self._check_by_trials(node)) is not None:
            return problems
        self._scripts = [reading.script]
        return self._search(reading, self._enabled)

    def _check_by_trials(self, node: tree.Definition) -> list[Diagnostic] | None:
        """None if there is no name to give a value to."""
        from tvmscript_lite.check.factories import problems_under
        from tvmscript_lite.frontend.trials import Trials

        attempts = []
        for version in self._file.dialects:
            trials = Trials(self._file, self._definition, node, partial(self._context, version))
            if not trials.inputs:
                return None
            covering, missed = trials.covering()
            errors = sum(p.code in codes.ERRORS for each in covering for p in each.problems)
            attempts.append((errors, trials, covering, missed))
            if not errors:
                break
        _, trials, covering, missed = min(attempts, key=lambda attempt: attempt[0])
        self._scripts, self.is_tried = [each.script for each in covering], True
        found = problems_under(
            trials,
            covering,
            lambda trial, wanted: self._search(Reading(trial.script, trial.problems), wanted),
            self._enabled,
        )
        message, source = "no values were found for one side of this condition", self._file.source
        tests = [Span(source, each.test.start, each.test.end) for each in missed]
        return [*found, *[Diagnostic(message, test, code="host") for test in tests]]

    def _context(self, version: Dialect) -> ReadContext:
        file = self._file
        versions = file.dialects if file.is_stated else generation(file.dialects)
        problems: list[Diagnostic] = []
        context = strict_context(version, versions, problems)
        if self._definition.has_relax:
            from tvmscript_lite.frontend.relax.spellings import SpellingFinder

            context.listeners = [*context.listeners, SpellingFinder(version, versions, problems)]
        return context

    def _read(self, node: tree.Definition, version: Dialect) -> Reading:
        return self._read_in(node, self._context(version))

    def _read_in(self, node: tree.Definition, context: ReadContext) -> Reading:
        problems, version = context.problems, context.dialect
        assert problems is not None
        try:
            return Reading(self._file.read_as(self._definition, node, context), problems, version)
        except ScriptError as failure:
            return Reading(None, [*problems, *failure.diagnostics], version)

    def _search(self, reading: Reading, wanted: Collection[str]) -> list[Diagnostic]:
        """The problems met while reading, and those that the rules find in what was read."""
        script, problems, line = reading.script, [*reading.problems], self._definition.line
        is_whole = not self._syntax_errors and not reading.errors
        module = script if isinstance(script, ir.IRModule) else {}
        functions: list[Function] = [*_functions(ir.PrimFunc, script)]
        functions += _functions(ir.RelaxFunction, script)
        for function in functions:
            found = self._problems_in(function, module, wanted)
            # A statement that was lost may have been the definition.
            problems += [each for each in found if is_whole or each.code != "undefined"]
        if script is not None and is_whole and self._file.is_stated:
            problems += _inexpressible(script)
        header = Span(self._file.source, line.start, line.end)
        return [each if each.span else each._replace(span=header) for each in problems]

    def _problems_in(
        self, function: Function, module: Mapping[str, ir.Function], wanted: Collection[str]
    ) -> Sequence[Diagnostic]:
        if isinstance(function, ir.RelaxFunction):
            from tvmscript_lite.check.relax.rules import problems_of

            return [*problems_of(function, module)]
        line = self._definition.line
        decorators = [*line.decorators, *self.functions.get(function.name, line).decorators]
        is_unchecked = any(UNCHECKED.search(each.code) for each in decorators)
        found = [] if is_unchecked else scope_errors(function, self._captured(function))
        return [*found, *uninferable_regions(function), *mistakes(function, wanted)]

    def _captured(self, function: ir.PrimFunc) -> list[ir.Symbol]:
        """The symbols that the host made, if TVM accepts a fragment that leaves them free."""
        file, own = self._file, self._definition.span
        versions = file.dialects if file.is_stated else generation(file.dialects)
        checked = Trait.OPTIONAL_CHECKS if function.schedulable else Trait.CHECKED_NATIVE_SCOPES
        if all(each.has(checked) for each in versions):
            return []
        symbols = ir.find(function, ir.Symbol)
        return [x for x in symbols if x.span and not own.start <= x.span.start < own.end]


def _functions(kind: type[_F], *scripts: ir.Script | None) -> Iterator[_F]:
    for script in scripts:
        for function in script.values() if isinstance(script, ir.IRModule) else [script]:
            if isinstance(function, kind):
                yield function


def _is_lost(function: ir.RelaxFunction) -> bool:
    return not function.body.statements and has_hole(function)


def has_hole(function: Function) -> bool:
    if isinstance(function, ir.PrimFunc):
        return any(ir.find(function, ir.Hole))
    from tvmscript_lite.ir import relax as rx

    return any(ir.find(function, rx.Hole))


def _inexpressible(script: ir.Script) -> Sequence[Diagnostic]:
    """The first construct that the script's version lacks, which its printer knows."""
    # We cannot tell which versions have what we do not model.
    if any(isinstance(node, ir.Opaque | ir.Hole) for node in ir.walk(script)):
        return ()
    try:
        script.script(script.version)
    except ScriptError as failure:
        return [each for each in failure.diagnostics if each.code == "inexpressible"]
    return ()

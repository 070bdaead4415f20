"""Pairs the definitions of two files, and compares each pair in the best way that it allows."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple

from tvmscript_lite import ir
from tvmscript_lite.coverage import IN_PART, NOT_AT_ALL, WHOLE, Coverage
from tvmscript_lite.diagnostics import Diagnostic, ScriptError, error
from tvmscript_lite.diff import Difference, differences
from tvmscript_lite.diff.alignment import align
from tvmscript_lite.frontend.scripts import ScriptDefinition, ScriptFile
from tvmscript_lite.recursion import with_recursion_limit
from tvmscript_lite.source import Span
from tvmscript_lite.syntax.lexer import words
from tvmscript_lite.syntax.outline import Line


class Options(NamedTuple):
    ignore_attrs: bool = False
    ignore_index_width: bool = False
    compare_names: bool = False


@dataclass
class Comparison:
    """`differences` has each with the script that shows it first, since several may use one value.

    `notes` say what was compared only by its syntax, and `errors` what could not be compared.
    """

    differences: dict[Difference, str] = field(default_factory=dict)
    notes: list[Diagnostic] = field(default_factory=list)
    errors: list[Diagnostic] = field(default_factory=list)
    coverage: Coverage = field(default_factory=Coverage)

    def add(self, found: Sequence[Difference], subject: "Subject") -> None:
        for difference in found:
            self.differences.setdefault(difference, subject.path)

    def count(self, coverage: Coverage, times: int = 1) -> None:
        self.coverage = Coverage.total([self.coverage, *[coverage] * times])


class Subject(NamedTuple):
    """A definition in its file, or with `member` the one function of that name in a module."""

    file: ScriptFile
    definition: ScriptDefinition
    member: str | None = None

    @property
    def path(self) -> str:
        """Such as `outer.inner`."""
        return ".".join(filter(None, [self.definition.path, self.member]))

    @property
    def header(self) -> Span:
        return Span(self.file.source, self.definition.line.start, self.definition.line.end)

    def members(self) -> "list[Subject]":
        """A module's functions. Those that stay text in the IR have only syntax, as macros do."""
        known = {each.line: each for each in self.definition.members}
        return [
            Subject(self.file, known.get(line) or _as_text(self.file, line, defined[1]))
            for line in (self.definition.line.body if self.definition.kind == "module" else ())
            if (defined := line.defines()) and (line not in known or known[line].kind != "macro")
        ]

    def narrowed(self) -> "Subject":
        """The member as a definition of its own."""
        return next((m for m in self.members() if m.definition.name == self.member), self)


def _as_text(file: ScriptFile, line: Line, name: str) -> ScriptDefinition:
    return ScriptDefinition("macro", name, line, file.outline.span(line))


def subjects(file: ScriptFile) -> list[Subject]:
    return [Subject(file, each) for each in file.scripts]


@with_recursion_limit
def compare_files(
    old: ScriptFile,
    new: ScriptFile,
    options: Options,
    chosen: tuple[Sequence[Subject], Sequence[Subject]] | None = None,
) -> Comparison:
    """How the scripts of two files differ; with `chosen`, only those on each side."""
    before, after = chosen or (subjects(old), subjects(new))
    comparer = _Comparer(options)
    for a, b in (
        [(before[0], after[0])] if len(before) == len(after) == 1 else _paired(before, after)
    ):
        comparer.compare(a, b)
        # Two scripts that were picked from different places are not versions of one.
        if a and b and (not chosen or (a.path == b.path and old.source.name != new.source.name)):
            comparer.compare_conditions(a, b)
    if chosen is None:
        for a, b in _paired(_lent_macros(old), _lent_macros(new)):
            if a and b:
                comparer.compare(a, b)
        comparer.result.notes += [
            each._replace(severity="note") for each in new.foreign or old.foreign
        ]
        comparer.result.count(NOT_AT_ALL, len(new.foreign or old.foreign))
    return comparer.result


def _lent_macros(file: ScriptFile) -> list[Subject]:
    """The macros that no script of their file names, and that are thus for other files."""
    macros = [each for each in file.definitions if each.kind == "macro"]
    scripts = [file.outline.code[s.span.start : s.span.end] for s in file.scripts if macros]
    used = {word for code in scripts for word in re.findall(r"\w+", code)}
    return [Subject(file, each) for each in macros if each.name not in used]


def _paired(
    before: Sequence[Subject], after: Sequence[Subject]
) -> Iterator[tuple[Subject | None, Subject | None]]:
    """Pair by path, and what is left by name. Among namesakes, those with equal text go first."""
    partners: dict[Subject, Subject] = {}
    for key in attrgetter("path"), attrgetter("definition.name"):
        groups: dict[str, tuple[list[Subject], list[Subject]]] = {}
        taken = {*partners, *partners.values()}
        for side, found in enumerate((before, after)):
            for each in found:
                if each not in taken:
                    groups.setdefault(key(each), ([], []))[side].append(each)
        for olds, news in groups.values():
            pairs = align(olds, news, [lambda each: tuple(words(each.definition.span.text)), type])
            partners |= {a: b for a, b in pairs if a and b}
    yield from [(each, partners.get(each)) for each in before]
    taken = {*partners.values()}
    yield from [(None, each) for each in after if each not in taken]


class _Comparer:
    def __init__(self, options: Options) -> None:
        self._options = options
        self.result = Comparison()

    def compare(self, a: Subject | None, b: Subject | None) -> None:
        if a and b:
            try:
                self._pair(a, b)
            except ScriptError as failure:
                self.result.errors += failure.diagnostics
                self.result.count(NOT_AT_ALL)
        elif lone := a or b:
            message = f"{'removed' if a else 'added'} `{lone.path}`"
            self.result.add([Difference(message, a and a.header, b and b.header)], lone)
            self.result.count(WHOLE, len(lone.narrowed().members()) or 1)

    def compare_conditions(self, a: Subject, b: Subject) -> None:
        if all(each.definition.line.parent is each.file.outline.root for each in (a, b)):
            return
        from tvmscript_lite.compare.conditions import jumps
        from tvmscript_lite.compare.syntax import compare_conditions

        if any(f.host.flow.conditions(d.line) or jumps(f, d) for f, d, _ in (a, b)):
            with suppress(ScriptError):  # Invalid Python, which `compare` reports.
                self.result.add(compare_conditions(a[:2], b[:2]), b)

    def _differences(
        self, a: ir.Script, b: ir.Script, shared: Sequence[ir.Var] = ()
    ) -> list[Difference]:
        return differences(a, b, shared=shared, **self._options._asdict())

    def _pair(self, a: Subject, b: Subject) -> None:
        kinds = {each.narrowed().definition.kind for each in (a, b)}
        if "macro" in kinds:
            return self._by_syntax(a, b, Diagnostic("it has no IR of its own", b.header))
        try:
            old, new = _read(a), _read(b)
        except ScriptError as failure:
            if failure.diagnostics[0].code == "limit":
                raise
            if kinds == {"module"}:
                return self._by_members(a, b)
            return self._by_syntax(a.narrowed(), b.narrowed(), failure.diagnostics[0])
        if isinstance(old, ir.IRModule) and isinstance(new, ir.IRModule):
            return self._modules(a, old, b, new)
        self.result.add(self._differences(old, new), b)
        return self.result.count(WHOLE)

    def _modules(self, a: Subject, old: ir.IRModule, b: Subject, new: ir.IRModule) -> None:
        """A member that is kept as text is compared by its syntax, which says more than tokens."""
        pairs = [(x, y) for x, y in _paired(a.members(), b.members()) if x and y]
        kept = [x for each in (old, new) for x in each.values() if type(x) is ir.OpaqueFunction]
        texts = [(x, y) for x, y in pairs if y.definition.name in {each.name for each in kept}]
        old, new = [_without(each, {y.definition.name for _, y in texts}) for each in (old, new)]
        self.result.add(self._differences(old, new), b)
        self.result.count(WHOLE, len({*old, *new}))
        for x, y in texts:
            reasons = [each.reason for each in kept if each.name == y.definition.name]
            cause = Diagnostic(max(reasons) or "it has no IR of its own", y.header)
            self._by_syntax(x, y, cause, has_ir=False)

    def _by_members(self, a: Subject, b: Subject) -> None:
        from tvmscript_lite.compare.syntax import compare_syntax

        syntax = compare_syntax(a[:2], b[:2], self._options.ignore_attrs)
        self.result.add([*syntax.in_host, *syntax.found], b)
        for x, y in _paired(a.members(), b.members()):
            self.compare(x, y)

    def _by_syntax(self, a: Subject, b: Subject, cause: Diagnostic, has_ir: bool = True) -> None:
        """Compare the syntax and the host's statements, then the script as IR if it has any."""
        from tvmscript_lite.compare.symbols import Symbolic, require_readable
        from tvmscript_lite.compare.syntax import compare_syntax

        syntax = compare_syntax(a[:2], b[:2], self._options.ignore_attrs)
        own = syntax.found
        try:
            if not has_ir or {a.definition.kind, b.definition.kind} != {"function"}:
                raise ScriptError(cause)
            if own or syntax.uses_neighbours:
                symbolic = Symbolic(a[:2], b[:2], syntax.renamed)
                own = symbolic.differences(self._differences, own)
            else:  # The same text on the same host values is the same IR.
                require_readable(*b[:2])
            self.result.count(WHOLE)
        except ScriptError as failure:
            cause = failure.diagnostics[0]
            message = f"`{b.path}` is compared only by its syntax: {cause.message}"
            self.result.notes.append(Diagnostic(message, cause.span or b.header, severity="note"))
            self.result.count(IN_PART)
        self.result.add([*syntax.in_host, *own], b)


def _read(subject: Subject) -> ir.Script:
    """The IR, if it holds for every caller."""
    file = subject.file.with_values({})
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*is kept as text")  # The comparison has its own note.
        script = file.read(subject.definition)
    for name in file.host.defaults:
        raise error(f"`{name}` has only its default", subject.header, code="host")
    function = (
        script[subject.member] if subject.member and isinstance(script, ir.IRModule) else script
    )
    if isinstance(function, ir.OpaqueFunction):
        raise error(function.reason, subject.header, code="unsupported")
    return function


def _without(module: ir.IRModule, names: set[str]) -> ir.IRModule:
    kept = [name for name in module if name not in names]
    return module.replace(names=tuple(kept), functions=tuple([module[name] for name in kept]))

"""Checks a file again after an edit, and reads only the functions that the edit can affect."""

from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from tvmscript_lite import ir
from tvmscript_lite.check.files import (
    DefinitionCheck,
    Function,
    Reading,
    Report,
    Verdict,
    has_hole,
    report_on,
)
from tvmscript_lite.check.revisions import Move, Revision
from tvmscript_lite.check.suppressions import offset_of
from tvmscript_lite.diagnostics import Diagnostic
from tvmscript_lite.dialects import Dialect
from tvmscript_lite.frontend.scripts import ScriptDefinition, ScriptFile
from tvmscript_lite.recursion import with_recursion_limit
from tvmscript_lite.syntax import tree
from tvmscript_lite.syntax.outline import Line

_EMPTY_BODY = ir.Evaluate(ir.IntImm(0, ir.INT32))


class _Member(NamedTuple):
    """A function of a module under one version, with the problems that its reading met.

    `found` are those of the rules, if they have run since `key` last changed. Of a kernel only the
    signature is kept. A Relax function is kept whole, with the spans of its `origin`.
    """

    function: Function
    met: Sequence[Diagnostic]
    found: Sequence[Diagnostic] | None = None
    key: Hashable = None
    origin: Revision | None = None


class _Outdated(Exception):
    """A function that was kept has to be read again."""


Members = dict[tuple[Hashable, Dialect], _Member]


class Checker:
    """Gives what `check_file` does, for one text after another of the same file.

    It does not see a change to a file that the text imports; that takes a new checker.
    """

    def __init__(self, enabled: Collection[str]) -> None:
        self._enabled = enabled
        self._revision: Revision | None = None
        self._patterns: set[str] = set()
        self._verdicts: dict[Hashable, Verdict] = {}
        self._members: Members = {}

    @with_recursion_limit
    def check(self, file: ScriptFile) -> tuple[Report, list[Verdict]]:
        """The report, and the verdict on each definition."""
        revision = Revision(file, self._revision)
        keys = [revision.key_of(each) for each in file.definitions]
        self._turn_to(revision, keys)
        verdicts = []
        for key, definition in zip(keys, file.definitions, strict=True):
            if key not in self._verdicts:
                self._verdicts[key] = self._verdict(revision, definition)
                self._patterns |= file.host.flow.patterns()
            verdicts.append(self._verdicts[key])
        return report_on(file, verdicts, self._enabled), verdicts

    def _verdict(self, revision: Revision, definition: ScriptDefinition) -> Verdict:
        if not is_divisible(revision.file, definition):
            return DefinitionCheck(revision.file, definition, self._enabled).verdict()
        return module_verdict(revision, definition, self._enabled, self._members)

    def _turn_to(self, new: Revision, definitions: Collection[Hashable]) -> None:
        """Keep what still holds, at its new positions."""
        old, verdicts, members = self._revision, self._verdicts, self._members
        self._revision, self._verdicts, self._members = new, {}, {}
        if old is None or not new.has_host_of(old, self._patterns):
            self._patterns = set()
            return
        moved = Move(old, new).problems
        parts = {key: new.keys[line] for line, key in new.reading_keys.items()}
        for key in verdicts.keys() & definitions:
            problems, coverage, is_tried, losses = verdicts[key]
            with suppress(LookupError):
                self._verdicts[key] = Verdict(moved(problems), coverage, is_tried, moved(losses))
        for (key, version), member in members.items():
            with suppress(LookupError):
                found = member.found if member.key == parts[key] else None
                self._members[key, version] = member._replace(
                    met=moved(member.met), found=found and moved(found), key=parts[key]
                )


def is_divisible(file: ScriptFile, definition: ScriptDefinition) -> bool:
    """Whether it is a module whose functions can be checked one at a time."""
    names = definition.member_names
    # Under a stated version a module is also printed, which takes all of its IR.
    return bool(names) and len({*names}) == len(names) and not file.is_stated


def module_verdict(
    revision: Revision, module: ScriptDefinition, enabled: Collection[str], members: Members
) -> Verdict:
    """The verdict of a `ModuleCheck`, which starts afresh if `members` turn out not to hold."""
    with suppress(_Outdated):
        return ModuleCheck(revision, module, enabled, members).verdict()
    members.clear()
    return ModuleCheck(revision, module, enabled, members).verdict()


class ModuleCheck(DefinitionCheck):
    """Takes from `members` what is known of a module's functions, and adds the rest to it."""

    def __init__(
        self,
        revision: Revision,
        definition: ScriptDefinition,
        enabled: Collection[str],
        members: Members,
    ) -> None:
        super().__init__(revision.file, definition, enabled)
        self._revision, self._members = revision, members
        self._nodes: dict[frozenset[Line], tree.Definition | None] = {}
        self._skipped: dict[Dialect, dict[Line, _Member]] = {}
        self._version: Dialect | None = None  # That of the reading that is being searched.

    def check_kernels(self, kernels: Collection[ScriptDefinition]) -> None:
        """Add just some kernels to `members`. They need only the others' result types."""
        others = {
            each.line: _Member(_stand_in(each), ())
            for each in self._definition.members
            if each.kind == "function" and each not in kernels
            if each.is_relax or "->" not in each.line.code
        }
        node = self._file.parse_leniently(self._definition, self._syntax_errors, others)
        self._nodes[frozenset(others)] = node
        self._version = version = self._file.dialects[0]
        script = node and self._read_beside(others, version).script
        for function in script.values() if isinstance(script, ir.IRModule) else ():
            if type(function) is ir.PrimFunc and self._key(function, version) in self._members:
                self._problems_in(function, {}, self._enabled)

    def _known(self, version: Dialect, wanted: Collection[Line] = ()) -> dict[Line, _Member]:
        keys, parts = self._revision.reading_keys, self._revision.parts
        known = {
            line: member
            for line in self.functions.values()
            if line not in wanted and (member := self._members.get((keys[line], version)))
        }
        # The type of a Relax function comes from reading it.
        for line in [line for line in self.functions.values() if line not in known]:
            for needed in self._revision.needs[line]:
                if parts[needed].is_relax and parts[line].is_relax:
                    known.pop(needed, None)
        return known

    def _parse(self, errors: list[Diagnostic]) -> tree.Definition | None:
        skipped = frozenset(self._known(self._file.dialects[0]))
        self._nodes[skipped] = self._file.parse_leniently(self._definition, errors, skipped)
        if any(x.first <= offset_of(each) <= x.last for each in errors for x in skipped):
            raise _Outdated  # The text before it has drawn it into an error.
        return self._nodes[skipped]

    def _without(self, skipped: Collection[Line]) -> tree.Definition:
        if (key := frozenset(skipped)) not in self._nodes:
            self._nodes[key] = self._file.parse_leniently(self._definition, [], skipped)
        node = self._nodes[key]
        assert node, "the functions that were skipped have no syntax errors"
        return node

    def _check_by_trials(self, node: tree.Definition) -> list[Diagnostic] | None:
        return super()._check_by_trials(self._without(()))

    def _read(self, node: tree.Definition, version: Dialect) -> Reading:
        return self._read_beside(self._known(version), version)

    def _read_beside(self, known: dict[Line, _Member], version: Dialect) -> Reading:
        context, met = self._context(version), [p for x in known.values() for p in x.met]
        context.known = {line: member.function for line, member in known.items()}
        reading = self._read_in(self._without(known), context)
        if reading.script is None and met:  # It would have stopped before some of them.
            return self._read_beside({}, version)
        self._skipped[version], script = known, reading.script
        if not all(self._has_kernels(line, script) for line, x in known.items() if x.origin):
            raise _Outdated
        # A problem in a macro could be any function's.
        if isinstance(script, ir.IRModule) and all(map(self._owner, reading.problems)):
            for name in self.functions.keys() & script.keys():
                if (line := self.functions[name]) not in known and self._has_kernels(line, script):
                    self._remember(script[name], version, reading.problems)
        return reading._replace(problems=[*reading.problems, *met])

    def _has_kernels(self, line: Line, script: ir.Script | None) -> bool:
        """Whether each kernel that a function needs was read, if only in part."""
        kernels = self._revision.kernels_for(line, self._definition)
        return isinstance(script, ir.IRModule) and all(
            type(script.get(self._revision.parts[each].name)) is ir.PrimFunc for each in kernels
        )

    def _remember(self, function: ir.Function, version: Dialect, met: list[Diagnostic]) -> None:
        is_misspelt = function.name in map(self._owner, self._syntax_errors)
        if isinstance(function, Function) and not is_misspelt and not has_hole(function):
            own = [each for each in met if self._owner(each) == function.name]
            key = self._revision.keys[self.functions[function.name]]
            if isinstance(function, ir.PrimFunc):
                member = _Member(function.replace(body=_EMPTY_BODY), own, None, key)
            else:
                member = _Member(function, own, None, key, self._revision)
            self._members[self._key(function, version)] = member

    def _key(self, function: Function, version: Dialect) -> tuple[Hashable, Dialect]:
        return self._revision.reading_keys[self.functions[function.name]], version

    def _search(self, reading: Reading, wanted: Collection[str]) -> list[Diagnostic]:
        self._version = version = reading.version
        if version and isinstance(reading.script, ir.IRModule):
            whole = {*self._bodies_wanted(reading.script, version)}
            if whole & self._skipped[version].keys():
                whole |= {*self.functions.values()} - self._skipped[version].keys()
                reading = self._read_beside(self._known(version, whole), version)
        return super()._search(reading, wanted)

    def _bodies_wanted(self, module: ir.IRModule, version: Dialect) -> Iterator[Line]:
        """The kernels that the rules will look into."""
        for name, line in self.functions.items():
            member, function = self._skipped[version].get(line), module.get(name)
            if member and member.found is not None:
                continue
            if type(function) is not ir.RelaxFunction:
                yield line
                continue
            for callee in _called_directly(function) & self.functions.keys():
                if type(module.get(callee)) is ir.PrimFunc:  # Whether it is pure depends on them.
                    yield from self._revision.kernels_for(self.functions[callee], self._definition)

    def _problems_in(
        self, function: Function, module: Mapping[str, ir.Function], wanted: Collection[str]
    ) -> Sequence[Diagnostic]:
        key = self._version and self._key(function, self._version)
        if not key or not (member := self._members.get(key)):
            return super()._problems_in(function, module, wanted)
        if (found := member.found) is None:
            found = super()._problems_in(function, module, wanted)
            if found and member.origin and member.origin is not self._revision:
                try:
                    found = Move(member.origin, self._revision).problems(found)
                except LookupError:
                    raise _Outdated from None
            self._members[key] = member._replace(found=found)
        return found


def _called_directly(function: ir.RelaxFunction) -> set[str]:
    from tvmscript_lite.ir import relax as rx

    callees = [each.callee for each in ir.find(function, rx.FunctionCall)]
    return {each.name for each in callees if type(each) is rx.GlobalRef}


def _stand_in(function: ScriptDefinition) -> Function:
    if function.is_relax:
        from tvmscript_lite.ir import relax as rx

        return ir.RelaxFunction(function.name, (), ir.NO_ATTRS, rx.Body((), rx.Hole()))
    return ir.PrimFunc(function.name, (), ir.NO_ATTRS, _EMPTY_BODY)

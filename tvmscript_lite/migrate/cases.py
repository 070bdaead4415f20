"""Reads a definition once for each side of its host conditions, whatever their values are now."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import Diagnostic, ScriptError
from tvmscript_lite.dialects import Dialect, Trait
from tvmscript_lite.edit.definitions import header_of
from tvmscript_lite.edit.names import NameResolver, names_in
from tvmscript_lite.frontend.core.language import Listener, ReadContext
from tvmscript_lite.frontend.scripts import ScriptDefinition, ScriptFile
from tvmscript_lite.source import Span
from tvmscript_lite.syntax import tree
from tvmscript_lite.syntax.parser import parse_statements
from tvmscript_lite.syntax.text import flat

# The outcomes that some conditions are made to have. They go by their number, which edits keep.
Case = dict[int, bool]

_MOST_CASES = 16


class Reading(NamedTuple):
    """The IR of one case, or else the `failure`. `defaults` are the parameters that took theirs."""

    case: Case
    script: ir.Script | None
    failure: Diagnostic | None = None
    defaults: Sequence[str] = ()


class _Condition(NamedTuple):
    """`sides` has the code that is read only under one outcome. Equal tests share a `number`."""

    owner: tree.Node
    field: str
    number: int
    sides: dict[bool, tree.Node | None]


def cases_of(file: ScriptFile, definition: ScriptDefinition) -> list[Case]:
    """The definition as it stands, then cases that between them reach every side."""
    conditions = [*_conditions(file, definition, definition.syntax)]
    cases: list[Case] = []
    for condition in conditions:
        start = condition.owner.start
        path = {
            outer.number: outcome
            for outer in conditions
            for outcome, side in outer.sides.items()
            if side and outer is not condition and side.start <= start < side.end
        }
        for outcome in (True, False):
            wanted = path | {condition.number: outcome}
            fitting = (c for c in cases if all(c.get(n, v) == v for n, v in wanted.items()))
            if (case := next(fitting, None)) is not None:
                case.update(wanted)
            else:
                cases.append(wanted)
    return [{}, *cases]


def read_cases(file: ScriptFile, definition: ScriptDefinition, cases: list[Case]) -> list[Reading]:
    """All under one version: the first of the possible ones that accepts the most."""
    if not cases[1:]:
        return [_read(file, definition, case, None) for case in cases]
    attempts = []
    for version in file.dialects_of(definition):
        readings = [_read(file, definition, case, version) for case in cases[:_MOST_CASES]]
        attempts.append(readings)
        if not any(each.failure for each in readings):
            break
    return min(attempts, key=lambda each: sum(reading.script is None for reading in each))


def reread(file: ScriptFile, definition: ScriptDefinition, case: Case, target: Dialect) -> Reading:
    """A case of the new text. What we read and the target would refuse is a failure too."""
    refusals = _Refusals(target)
    listeners: list[Listener] = [refusals]
    if definition.has_relax:
        from tvmscript_lite.frontend.relax.spellings import SpellingFinder

        listeners.append(SpellingFinder(target, [target], refusals.found))
    reading = _read(file, definition, case, target, listeners)
    return Reading(case, None, refusals.found[0]) if refusals.found else reading


class _Refusals(Listener):
    def __init__(self, version: Dialect) -> None:
        self._version = version
        self.found: list[Diagnostic] = []

    def on_tolerated(self, problem: Diagnostic, unless: Trait) -> None:
        if not self._version.has(unless):
            self.found.append(problem)


def gap(
    file: ScriptFile, definition: ScriptDefinition, readings: list[Reading]
) -> Diagnostic | None:
    """Why some readings do not cover all of a definition; None if they do."""
    header, needed = header_of(definition), readings[1:] or readings
    for reading in needed:
        if reading.failure:
            return reading.failure
    for name in [name for reading in needed for name in reading.defaults]:
        message = f"only the default of `{name}` was tried"
        return Diagnostic(message, header, f"give its value with `-D {name}=VALUE`")
    if len(readings) == _MOST_CASES:
        return Diagnostic("it has too many host conditions to try them all", header)
    branches = [
        node for node in _kernel_nodes(definition, definition.syntax) if type(node) is tree.If
    ]
    if branches:
        scripts = tuple([each.script for each in readings])
        covered = {each.span.start for each in ir.find(scripts, ir.If) if each.span}
        covered |= {each.owner.start for each in _conditions(file, definition, definition.syntax)}
        for node in (each for each in branches if each.start not in covered):
            where = Span(file.source, node.test.start, node.test.end)
            return Diagnostic("only one side of this condition was read", where)
    return None


def _read(
    file: ScriptFile,
    definition: ScriptDefinition,
    case: Case,
    version: Dialect | None,
    listeners: Sequence[Listener] = (),
) -> Reading:
    node = _forced(file, definition, case) if case else definition.syntax
    if any(line.defines() for line in definition.line.ancestors()):
        file = file.with_values({})  # So that `defaults` has only those of this reading.
    else:
        file.host.defaults.clear()
    try:
        if version is None:
            script = file.read(definition, node)
        else:
            script = file.read_as(definition, node, ReadContext(version, listeners))
    except ScriptError as failure:
        return Reading(case, None, failure.at(header_of(definition)).diagnostics[0])
    return Reading(case, script, None, [*file.host.defaults])


def _forced(file: ScriptFile, definition: ScriptDefinition, case: Case) -> tree.Definition:
    """A new tree of a definition, with constants in place of some tests."""
    root = parse_statements(definition.span, definition.verbatim).statements[0]
    assert isinstance(root, tree.Definition)
    for owner, field, number, _ in [*_conditions(file, definition, root)]:
        if number in case:
            test = getattr(owner, field)
            setattr(owner, field, tree.Name(test.start, test.end, str(case[number])))
    return root


def _conditions(
    file: ScriptFile, definition: ScriptDefinition, root: tree.Node
) -> Iterator[_Condition]:
    """Those whose test has host values, and nothing of the kernel's or of TVM's."""
    names, numbers = NameResolver(file, definition), dict[str, int]()
    sides: dict[bool, tree.Node | None]
    for node in _kernel_nodes(definition, root):
        match node:
            case tree.If(test=test, suite=suite, otherwise=otherwise):
                field, sides = "test", {True: suite, False: otherwise}
            case tree.Conditional(test=test, left=left, right=right):
                field, sides = "test", {True: left, False: right}
            case tree.Infix(op="and" | "or", left=test, right=right) if names.uses_local(right):
                field, sides = "left", {node.op == "and": right}
            case _:
                continue
        if names.uses_local(test) or any(map(names.meaning, names_in(test))):
            continue
        if any(test.start <= each.start < test.end for each in names.host_values):
            yield _Condition(node, field, numbers.setdefault(flat(test), len(numbers)), sides)


def _kernel_nodes(definition: ScriptDefinition, root: tree.Node) -> Iterator[tree.Node]:
    """The nodes of a tree, less each `if` of Relax, of which both sides are always read."""
    spans = [each.span for each in definition.relax_parts]
    for node in tree.walk(root):
        if type(node) is not tree.If or not any(x.start <= node.start < x.end for x in spans):
            yield node

"""What the names in a file's scripts stand for. Only what is asked about is read."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from tvmscript_lite import ir
from tvmscript_lite.check.revisions import Revision
from tvmscript_lite.diagnostics import Diagnostic, ScriptError
from tvmscript_lite.dialects import Dialect
from tvmscript_lite.frontend.core.language import Listener, ReadContext
from tvmscript_lite.frontend.core.references import Reference, References
from tvmscript_lite.frontend.core.values import FunctionRef
from tvmscript_lite.frontend.factories import Values
from tvmscript_lite.frontend.scripts import ScriptDefinition, ScriptFile
from tvmscript_lite.frontend.trials import Trials
from tvmscript_lite.lazy import lazy_property
from tvmscript_lite.server.sizes import with_quoted_sizes
from tvmscript_lite.source import Span
from tvmscript_lite.syntax.outline import Line


class Reading(NamedTuple):
    """A function as far as it could be read. `assumed` has the values that the host leaves open."""

    function: ir.Function | None
    references: list[Reference]
    problems: list[Diagnostic]
    assumed: Values


class Names:
    """A part is a function or a macro, be it in a module or not."""

    def __init__(self, file: ScriptFile) -> None:
        self.file = file
        self.owners = {part: each for each in file.definitions for part in each.parts}
        self._readings: dict[ScriptDefinition, list[Reading]] = {}

    def part_at(self, offset: int) -> ScriptDefinition | None:
        return next((x for x in self.owners if x.span.start <= offset <= x.span.end), None)

    def name_of(self, part: ScriptDefinition) -> Span:
        return self.file.outline.name_span(part.line)

    def at(self, offset: int) -> tuple[Reference, Reading | None] | None:
        """The name under a cursor, and the reading that gave it its value."""
        if not (part := self.part_at(offset)):
            return None
        if (name := self.name_of(part)).start <= offset <= name.end:
            return Reference(name, FunctionRef(part.name, name, None), name), None
        for reading in self.readings(part):
            for each in reading.references:
                if each.span.start <= offset <= each.span.end:
                    return each, reading
        return None

    def definition(self, offset: int) -> Span | None:
        """Where the name under a cursor is defined, if that is in this file."""
        span = (found := self.at(offset)) and found[0].definition
        return span if span and span.source is self.file.source else None

    def uses(self, definition: Span) -> list[Span]:
        """The evaluated names that refer to a definition, its own included."""
        home, word = self.part_at(definition.start), re.escape(definition.text)
        parts = [x for x in self.owners if re.search(rf"\b{word}\b", x.span.text)]
        if home and definition != self.name_of(home):
            parts = [home]
        elif home and home is not self.owners[home]:  # Only a macro is seen without its module.
            parts = [x for x in parts if "macro" in (x.kind, home.kind) or may_call(x, home.name)]
        found = [
            x.span for part in parts for x in self.references(part) if x.definition == definition
        ]
        return sorted({definition, *found}, key=lambda span: span.start)

    def references(self, part: ScriptDefinition) -> Iterator[Reference]:
        """Those met in reading a part. Some may lie outside it, as in the macros that it calls."""
        for reading in self.readings(part):
            yield from reading.references

    def readings(self, part: ScriptDefinition) -> list[Reading]:
        """A factory has one for each side of its conditions, and a macro those of its callers."""
        if part not in self._readings and part.kind == "macro":
            functions = [each for each in self.owners if each.kind == "function"]
            callers = [each for each in functions if part.line in self._needs[each.line]]
            self._readings[part] = [x for each in callers for x in self.readings(each)]
        elif part not in self._readings:
            self._readings[part] = self._read(part)
        return self._readings[part]

    @lazy_property
    def _needs(self) -> dict[Line, list[Line]]:
        return Revision(self.file, None).needs

    def _read(self, part: ScriptDefinition) -> list[Reading]:
        file, definition = self.file, self.owners[part]
        known = {
            each.line: ir.PrimFunc(each.name, (), ir.NO_ATTRS, ir.Hole())
            for each in definition.members
            if each.kind == "function" and each is not part and not self._gives_type(each, part)
        }
        if not (node := file.parse_leniently(definition, [], known)):
            return []

        def context(version: Dialect, *listeners: Listener) -> ReadContext:
            return ReadContext(version, listeners, [], known=known)

        def read(version: Dialect, values: Values) -> Reading:
            given, references = file.with_values(values), References()
            script, options = None, context(version, references)
            with suppress(ScriptError):
                script = given.read_as(definition, node, options)
            function = script.get(part.name) if isinstance(script, ir.IRModule) else script
            assumed = given.host.defaults | values
            ours = [each for each in references if each.span.source is file.source]
            if part.is_relax:
                own = (x for x in (node, *node.suite.body) if x.start == part.line.first)
                ours = with_quoted_sizes(ours, file.source, next(own, node), function)
            return Reading(function, ours, options.problems or [], assumed)

        attempts = {}
        for version in file.dialects_of(definition):
            attempts[version] = read(version, {})
            if not attempts[version].problems:
                break
        version = min(attempts, key=lambda each: len(attempts[each].problems))
        if any(each.code == "host" for each in attempts[version].problems):
            trials = Trials(file, definition, node, partial(context, version))
            if trials.inputs:
                return [read(version, each.values) for each in trials.covering()[0]]
        return [attempts[version]]

    def _gives_type(self, callee: ScriptDefinition, caller: ScriptDefinition) -> bool:
        """Whether one member of a module must be read for the type of a call in another."""
        has_type = caller.is_relax if callee.is_relax else "->" in callee.line.code
        return has_type and callee.line in self._needs[caller.line]


def may_call(part: ScriptDefinition, name: str) -> bool:
    """Whether a part may name a function of its module. Early Relax did so without `cls.`."""
    before = r"\b" if part.is_relax else r"\.\s*"
    return bool(re.search(rf"{before}{re.escape(name)}\b", part.span.text))

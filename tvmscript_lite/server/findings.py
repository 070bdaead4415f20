"""The findings in an open file, with a note on each function that they do not cover."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from tvmscript_lite import reads
from tvmscript_lite.check import codes
from tvmscript_lite.check.files import Report, Verdict
from tvmscript_lite.check.incremental import Checker
from tvmscript_lite.check.suppressions import offset_of
from tvmscript_lite.coverage import NOT_AT_ALL, WHOLE
from tvmscript_lite.diagnostics import Diagnostic
from tvmscript_lite.fmt import Style
from tvmscript_lite.frontend.scripts import ScriptDefinition, ScriptFile
from tvmscript_lite.source import Source

UNCHECKED = "unchecked"  # The code of our notes.


class Settings(NamedTuple):
    """What the project says of a file. `fault` is why its settings could not be read."""

    version: str = ""
    values: Mapping[str, Any] = {}
    enabled: frozenset[str] = codes.DEFAULT
    style: Style = Style()
    is_excluded: bool = False
    fault: Diagnostic | None = None

    def open(self, source: Source) -> ScriptFile:
        source = Source("", source.name) if self.is_excluded else source
        return ScriptFile(source, None, self.values, self.version)


class Findings:
    """Checks one text after another of a file, for as long as it `is_current`."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._checker = Checker(settings.enabled)
        self._imports: frozenset[reads.Read] = frozenset()

    def is_current(self, settings: Settings) -> bool:
        """Whether the settings, and the files that values were taken from, are still the same."""
        is_same = (reads.current_digest(path) == digest for path, digest in self._imports)
        return repr(settings) == repr(self.settings) and all(is_same)  # `1 == True` will not do.

    def of(self, source: Source) -> list[Diagnostic]:
        with reads.recording() as seen:
            try:
                return self._of(self.settings.open(source))
            finally:
                self._imports |= seen

    def _of(self, file: ScriptFile) -> list[Diagnostic]:
        if fault := self.settings.fault:
            names = [file.outline.name_span(each.line) for each in file.definitions[:1]]
            message = f"nothing is checked: {fault.message}"
            return [fault._replace(message=message, span=name) for name in names]
        report, verdicts = self._checker.check(file)
        pairs = zip(file.definitions, verdicts, strict=True)
        return [*report.findings, *[x for pair in pairs for x in _gaps(file, report, *pair)]]


def _gaps(
    file: ScriptFile, report: Report, definition: ScriptDefinition, verdict: Verdict
) -> Iterator[Diagnostic]:
    unknowns = [each for each in verdict.problems if each in report.unknowns]
    for part in definition.parts:
        if (coverage := verdict.coverage.get(part.name, WHOLE)) == WHOLE:
            continue
        others = [x.line for x in definition.parts if x.kind == "function" and x is not part]
        causes = [x for x in unknowns if not any(o.first <= offset_of(x) <= o.last for o in others)]
        errors = (offset_of(each) for each in report.findings if each.severity == "error")
        if not causes and any(part.span.start <= at <= part.span.end for at in errors):
            continue
        extent = "not checked at all" if coverage == NOT_AT_ALL else "checked in part"
        reason, hint = (causes[0].message, causes[0].hint) if causes else ("it has errors", "")
        where = f"on line {causes[0].span.line}, " if causes and causes[0].span else ""
        message = f"`{part.name}` is {extent}, since {where}{reason}"
        yield Diagnostic(message, file.outline.name_span(part.line), hint, UNCHECKED, "note")

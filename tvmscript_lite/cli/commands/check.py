"""Find errors and likely mistakes in scripts. The exit status is 1 if there is any.

A comment `# tvms: ignore[CODE]` silences a finding on its line.

examples:
  tvms check
  tvms check kernels/ --select errors,out-of-bounds
  tvms check kernel.py --tvm 0.19 -D N=128 --ignore times-zero
  tvms check --fix
  tvms check --strict --output-format github
"""

import argparse
from collections.abc import Collection, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from tvmscript_lite import check
from tvmscript_lite.check import codes
from tvmscript_lite.cli import discovery, reading, report, results
from tvmscript_lite.cli.config import config_for
from tvmscript_lite.coverage import NOT_AT_ALL, Coverage
from tvmscript_lite.diagnostics import Diagnostic, ScriptError, counted, error, inert
from tvmscript_lite.source import Span

if TYPE_CHECKING:
    from tvmscript_lite.frontend.scripts import ScriptFile


def configure(parser: argparse.ArgumentParser) -> None:
    discovery.add_path_options(parser)
    for option, purpose in ("--select", "report only these"), ("--ignore", "do not report these"):
        parser.add_argument(
            option,
            action="append",
            default=[],
            metavar="CODES",
            help=f"{purpose}: codes, `errors` or `mistakes`, with commas between",
        )
    parser.add_argument("--output-format", choices=[*_FORMATS], default="text")
    parser.add_argument(
        "--json", dest="output_format", action="store_const", const="json", help="write JSON"
    )
    parser.add_argument(
        "--strict", action="store_true", help="fail if a function is not checked whole"
    )
    parser.add_argument("--fix", action="store_true", help="first apply the fixes that are certain")
    results.add_option(parser)
    reading.add_reading_options(parser, func=False)


class _FileReport(NamedTuple):
    """Already formatted, so that no source text has to come back from another process."""

    findings: Sequence[Any] = ()
    unchecked: str = ""
    failures: Sequence[Diagnostic] = ()
    coverage: Sequence[int] = Coverage()
    tried: int = 0
    fixed: int = 0


def run(args: argparse.Namespace) -> int:
    codes.enabled(args.select, args.ignore)  # A wrong code is refused once, not for each file.
    paths = discovery.discover(args)
    if args.fix and reading.STDIN in paths:
        raise error("`--fix` rewrites files, and cannot take stdin")
    args.no_cache |= args.fix
    findings: list[Any] = []
    has_failed, coverage, tried, fixed = False, Coverage(), 0, 0
    work = partial(_check, args)
    for outcome in results.for_each(
        work, paths, args, "checking", _FileReport, _is_reusable, can_spread=True
    ):
        findings += outcome.findings
        coverage = Coverage.total([coverage, Coverage(*outcome.coverage)])
        tried += outcome.tried
        fixed += outcome.fixed
        has_failed |= bool(outcome.failures)
        report.errors(outcome.failures)
        if outcome.unchecked:
            report.note(outcome.unchecked)
        for finding in outcome.findings if args.output_format != "json" else ():
            report.write(finding)
    if args.output_format == "json":
        report.json(findings)
    total = counted(len(findings), "finding") if findings else "no findings"
    total = f"{fixed} fixed, {total} left" if args.fix else total
    how = f" ({tried} with values tried for unknown names)" if tried else ""
    covered = f"; {coverage.summary('checked')}{how}" if any(coverage) else ""
    report.note(f"{total} in {counted(len(paths), 'file')}{covered}")
    is_found = findings or (args.strict and not coverage.is_complete)
    return report.ERROR if has_failed else report.FOUND if is_found else report.OK


def _is_reusable(outcome: _FileReport) -> bool:
    return not outcome.failures


def _check(args: argparse.Namespace, path: str) -> _FileReport:
    name = (args.stdin_filename or path) if path == reading.STDIN else path
    try:
        config = config_for(name)
        # What the command line selects is wanted, even if the project ignores it.
        ignored = [*args.ignore, *(() if args.select else config.ignore)]
        enabled = codes.enabled(args.select or config.select, ignored)
        fixed, failures = _fix(args, path, enabled) if args.fix else (0, ())
        try:
            source = reading.read_input(path, args.stdin_filename).source
        except ScriptError as failure:
            findings = [each for each in failure.diagnostics if each.code in enabled]
            found = check.Report(findings, [], NOT_AT_ALL)
        else:
            found = _report_on(reading.Reading.of(args).open(source), enabled)
        formatted = [_FORMATS[args.output_format](finding) for finding in found.findings]
        return _FileReport(
            formatted, _unchecked(found), failures, found.coverage, found.tried, fixed
        )
    except Exception as failure:
        return _FileReport(failures=report.explain(failure, name))


def _report_on(file: "ScriptFile", enabled: Collection[str]) -> "check.Report":
    if (jobs := discovery.processes_for_file()) <= 1:
        return check.check_file(file, enabled)
    from tvmscript_lite.check.parallel import check_in_parallel

    return check_in_parallel(file, enabled, jobs)


def _fix(
    args: argparse.Namespace, path: str, enabled: Collection[str]
) -> tuple[int, Sequence[Diagnostic]]:
    """How many findings were fixed in a file, and why it could not be written."""
    from tvmscript_lite.check.fixes import fixed
    from tvmscript_lite.files import write_atomically

    try:
        before = reading.read_input(path)
    except ScriptError:  # The check reports it.
        return 0, ()
    file, count = fixed(reading.Reading.of(args).open(before.source), enabled)
    try:
        if count:
            write_atomically(path, before.encode(file.source.original), expected=before.content)
    except OSError as failure:
        return 0, report.explain(failure, path)
    return count, ()


def _unchecked(found: "check.Report") -> str:
    if not (unknowns := found.unknowns):
        return ""
    first, others = unknowns[0], len({each.message for each in unknowns}) - 1
    more = f" (and {others} more)" if others else ""
    extent = "not checked at all" if first in found.total_losses else "checked in part"
    return f"{first.span}: note: {extent}, since {first.message}{more}"


def _as_text(finding: Diagnostic) -> str:
    return f"{finding._replace(message=f'{finding.message} [{finding.code}]')}\n"


def _as_json(finding: Diagnostic) -> dict[str, object]:
    fields = {"code": finding.code, "severity": finding.severity, "message": finding.message}
    return {
        **(report.position(finding.span) or {}),
        **fields,
        "hint": finding.hint,
        "fix": _fix_as_json(finding),
    }


def _fix_as_json(finding: Diagnostic) -> dict[str, object] | None:
    if not finding.fix or not finding.span:
        return None
    from tvmscript_lite.documents.page import Page

    source, placed = finding.span.source, finding.fix.edits
    is_multiline = any("\n" in text + source.text[start:end] for start, end, text in placed)
    if is_multiline and isinstance(source, Page):
        placed, source = (*source.in_file(placed),), source.file
    edits = [
        {**(report.position(Span(source, start, end)) or {}), "text": text}
        for start, end, text in placed
    ]
    return {"title": finding.fix.title, "safe": finding.fix.is_safe, "edits": edits}


def _as_annotation(finding: Diagnostic) -> str:
    """A workflow command, which GitHub shows beside the line."""
    at = report.position(finding.span) or {}
    names = {"path": "file", "line": "line", "column": "col", "end_line": "endLine"}
    if at.get("line") == at.get("end_line"):
        names["end_column"] = "endColumn"
    if "cell" in at:  # Its lines are not those of the file.
        names = {"path": "file"}
    fields = {"title": f"tvms ({finding.code})"} | {names[k]: at[k] for k in names if k in at}
    listed = ",".join(f"{key}={_escaped(str(value), '%:,')}" for key, value in fields.items())
    text = f"{finding.span}: {finding.message}\nhint: {finding.hint}"
    return f"::{finding.severity} {listed}::{_escaped(text, '%')}"


def _escaped(text: str, special: str) -> str:
    return "".join(f"%{ord(c):02X}" if c in special or c == "\n" else c for c in inert(text))


_FORMATS = {"text": _as_text, "json": _as_json, "github": _as_annotation}

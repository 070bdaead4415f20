"""What `fmt` and `migrate` share: rewriting many files, or showing what would change."""

import argparse
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from tvmscript_lite.cli import discovery, reading, report, results
from tvmscript_lite.diagnostics import Diagnostic, ScriptError, counted
from tvmscript_lite.files import write_atomically

if TYPE_CHECKING:
    from tvmscript_lite.frontend.scripts import ScriptFile


class Rewritten(NamedTuple):
    """A file's new text. `errors` are about parts that were left; `tally` is for the summary."""

    text: str
    notes: list[Diagnostic]
    errors: tuple[Diagnostic, ...] = ()
    tally: Mapping[str, int] = {}
    would_change: bool = False  # For `--check`, which needs no new text.


Rewriter = Callable[["ScriptFile"], Rewritten]


class _Outcome(NamedTuple):
    """The result for one file, as plain text and numbers that are cheap to pickle."""

    name: str
    messages: list[str]
    failed: bool
    changed: bool = False
    diff: str = ""
    tally: Mapping[str, int] = {}
    unwritten: tuple[bytes, bytes] | None = None  # The file's old and new content.
    output: bytes | None = None  # The new content of stdin.
    is_accident: bool = False  # It failed for a reason that lies outside the input.


def add_options(parser: argparse.ArgumentParser) -> None:
    discovery.add_path_options(parser)
    parser.add_argument("--check", action="store_true", help="write nothing; exit 1 on a change")
    parser.add_argument("--diff", action="store_true", help="write nothing; show the changes")
    reading.add_reading_options(parser, func=False)


def rewrite_files(
    args: argparse.Namespace, rewriter: Rewriter, done: str, together: list[str] | None = None
) -> tuple[int, Counter[str]]:
    """Run a rewriter on the paths given. Returns the exit status, and the tallies added up.

    `together` are the paths, if files may import each other: all are read before any is written.
    Without them, results are cached.
    """
    paths = discovery.discover(args) if together is None else together
    work = partial(_rewrite, rewriter=rewriter, args=args)
    writes = not (args.check or args.diff)
    changed = failed = 0
    tally: Counter[str] = Counter()
    outcomes: Iterable[_Outcome]
    if together is None:
        is_reusable = partial(_is_reusable, writes)
        outcomes = results.for_each(work, paths, args, "Reading", _Outcome, is_reusable)
    else:
        outcomes = [*discovery.for_each(work, paths, args.jobs, "Reading")]
    for outcome in map(_write, outcomes):
        for message in outcome.messages:
            report.note(message)
        if outcome.diff and report.has_colour(sys.stdout):
            report.write(outcome.diff.removesuffix("\n"))
        else:
            report.raw(outcome.output or outcome.diff.encode())
        if outcome.changed and args.check and not args.diff:
            report.note(f"{outcome.name}: would be {done}")
        changed += outcome.changed
        failed += outcome.failed
        tally.update(outcome.tally)
    if paths != [reading.STDIN]:
        parts = [f"{counted(changed, 'file')} {'' if writes else 'would be '}{done}"]
        parts.append(f"{len(paths) - changed} unchanged")
        if failed:
            parts.append(f"{failed} with errors")
        report.note(", ".join(parts))
    return report.ERROR if failed else report.FOUND if changed and not writes else report.OK, tally


def _is_reusable(writes: bool, outcome: _Outcome) -> bool:
    """A run that writes shares with `--check` only the results that leave nothing to do."""
    return not outcome.is_accident and not (writes and (outcome.changed or outcome.failed))


def _rewrite(path: str, rewriter: Rewriter, args: argparse.Namespace) -> _Outcome:
    name = (args.stdin_filename or "<stdin>") if path == reading.STDIN else path
    try:
        file = reading.read_input(path, name)
        is_excluded = path == reading.STDIN and discovery.is_force_excluded(name, args)
        before = file.source.original
        result = (
            Rewritten(before, [])
            if is_excluded
            else rewriter(reading.Reading.of(args).open(file.source))
        )
        changed = result.would_change or result.text != before
        diff, unwritten, output = "", None, None
        if args.diff:
            diff = _unified_diff(before, result.text, name).encode(errors="replace").decode()
        elif path == reading.STDIN and not args.check:
            output = file.encode(result.text)
        elif changed and not args.check:
            unwritten = file.content, file.encode(result.text)
    except Exception as failure:
        return _failure(name, failure)
    notes = [each._replace(message=f"{each.severity}: {each.message}") for each in result.notes]
    messages = [*map(report.text_of, [*result.errors, *notes])]
    failed = bool(result.errors)
    return _Outcome(name, messages, failed, changed, diff, result.tally, unwritten, output)


def _write(outcome: _Outcome) -> _Outcome:
    if outcome.unwritten:
        old, new = outcome.unwritten
        try:
            write_atomically(outcome.name, new, expected=old)
        except Exception as failure:
            return _failure(outcome.name, failure)
    return outcome


def _failure(name: str, failure: Exception) -> _Outcome:
    messages = [*map(report.text_of, report.explain(failure, name))]
    return _Outcome(name, messages, failed=True, is_accident=not isinstance(failure, ScriptError))


def _unified_diff(before: str, after: str, name: str) -> str:
    import difflib

    old, new = (re.findall(r"[^\n]*\n|[^\n]+", text) for text in (before, after))
    lines = difflib.unified_diff(old, new, name, name)
    return "".join(
        line if line[-1] == "\n" else f"{line}\n\\ No newline at end of file\n" for line in lines
    )

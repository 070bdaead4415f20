"""Show every structural difference between two scripts, up to renaming and TVM version.

Folders are compared file by file, and files script by script. A name that the host leaves open
stands for any value. The exit status is 1 if anything differs.

examples:
  tvms diff before.py after.py
  tvms diff --stat --strict release/ kernels/
  tvms diff old.py new.py --ignore-attrs --ignore-index-width
  tvms diff kernels.py kernels.py --func matmul --new-func matmul_tiled
  git difftool --no-prompt --extcmd "tvms diff" HEAD~ HEAD
"""

import argparse
import os
from collections import Counter
from contextlib import suppress

from tvmscript_lite.api import require_scripts
from tvmscript_lite.cli import discovery, inputs, report
from tvmscript_lite.compare import Comparison, Options, Subject, compare_files
from tvmscript_lite.coverage import NOT_AT_ALL, Coverage
from tvmscript_lite.diagnostics import ScriptError, counted, error, inert
from tvmscript_lite.documents import SUFFIXES
from tvmscript_lite.frontend.scripts import ScriptFile
from tvmscript_lite.source import Source


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="OLD", help="a file or a folder")
    parser.add_argument("new", metavar="NEW")
    parser.add_argument("--ignore-attrs", action="store_true", help="pass over attributes")
    parser.add_argument(
        "--ignore-index-width", action="store_true", help="take int32 and int64 for the same"
    )
    parser.add_argument("--compare-names", action="store_true", help="compare exported names too")
    parser.add_argument("--json", action="store_true", help="write JSON")
    parser.add_argument("--stat", action="store_true", help="only count each script's differences")
    parser.add_argument(
        "--strict", action="store_true", help="fail if a function is not compared whole"
    )
    inputs.add_reading_options(parser)
    parser.add_argument("--new-func", metavar="NAME", help="`--func` for NEW, if it differs")
    parser.add_argument(
        "--new-tvm", type=inputs.version, metavar="VERSION", help="`--tvm` for NEW, if it differs"
    )


def run(args: argparse.Namespace) -> int:
    results = []
    for name, old, new in _file_pairs(args.file, args.new):
        results.append(result := _compare(old, new, args))
        report.errors(result.errors)
        for note in result.notes:
            report.note(f"{note.span}: note: {note.message}")
        if args.json:
            continue
        if args.stat:
            for script, count in Counter(result.differences.values()).items():
                report.write(inert(f"{name}: {script} | {counted(count, 'difference')}"))
        else:
            for difference in result.differences:
                report.write(f"{difference}\n")

    found = [difference for result in results for difference in result.differences]
    coverage = Coverage.total([result.coverage for result in results])
    has_failed = any(result.errors for result in results)
    if args.func and not has_failed and not any(coverage) and os.path.isdir(args.new):
        raise error(f"no script is called `{args.func}`", code="name")
    if args.json:
        at = report.position
        listed = [
            {
                "message": d.message,
                "script": script,
                "old": at(d.old),
                "new": at(d.new),
            }
            for result in results
            for d, script in result.differences.items()
        ]
        summary = {"differences": listed, "count": len(found), "compared": coverage._asdict()}
        report.json(summary if args.stat else listed)
    if found or any(coverage):
        none = "no structural difference" if coverage.is_complete else "no difference found"
        total = counted(len(found), "difference") if found else none
        report.note(f"{total}; {coverage.summary('compared')}")
    else:
        report.note("no scripts to compare")
    is_found = found or (args.strict and not coverage.is_complete)
    return report.ERROR if has_failed else report.FOUND if is_found else report.OK


def _file_pairs(old: str, new: str) -> list[tuple[str, str, str]]:
    """A name to show, and the two paths. As in git, the null device stands for a missing file."""
    folders = [path for path in (old, new) if os.path.isdir(path)]
    if not folders:
        return [(old if new == os.devnull else new, old, new)]
    if len(folders) == 1 and (file := new if old in folders else old) != os.devnull:
        beside = os.path.join(folders[0], os.path.basename(file))
        return [(file, beside, file) if old in folders else (file, file, beside)]
    # git fills one folder with links to the work tree.
    files = [(top, path) for top in folders for path in discovery.walk(top, (), follow_links=True)]
    names = sorted({os.path.relpath(path, top) for top, path in files})
    return [(name, _within(old, name), _within(new, name)) for name in names]


def _within(folder: str, name: str) -> str:
    path = os.path.join(folder, name)
    return path if os.path.isfile(path) else os.devnull


def _compare(old_path: str, new_path: str, args: argparse.Namespace) -> Comparison:
    reading = inputs.Reading.of(args)
    options = Options(args.ignore_attrs, args.ignore_index_width, args.compare_names)
    try:
        old = _open(old_path, reading)
        new = _open(new_path, reading._replace(version=args.new_tvm or args.tvm))
        if not (args.func or args.new_func):
            return compare_files(old, new, options)
        is_lenient = os.path.isdir(args.new) or os.devnull in (old_path, new_path)
        before = _select(old, args.func, is_lenient)
        after = _select(new, args.new_func or args.func, is_lenient)
        return compare_files(old, new, options, (before, after))
    except Exception as failure:
        return Comparison(errors=report.explain(failure, new_path), coverage=NOT_AT_ALL)


def _open(path: str, reading: inputs.Reading) -> ScriptFile:
    try:
        file = reading.open(inputs.read_input(path).source)
    except ScriptError:
        if path == inputs.STDIN or path.endswith(SUFFIXES):
            raise
        return reading.open(Source("", path))  # git passes pictures and archives too.
    if "\x1b[" in file.outline.code and "prim_func" in file.source.text:
        require_scripts(file)  # It says that colour codes hide them.
    return file


def _select(file: ScriptFile, func: str | None, may_lack: bool) -> list[Subject]:
    with suppress(*[ScriptError] * may_lack):
        return [Subject(file, each.definition, each.member) for each in inputs.select(file, func)]
    return []

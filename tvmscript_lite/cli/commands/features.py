"""Extract the per-store features that TVM's cost models use: one row for each written buffer.

A file or a function that fails is reported, the others go on, and the exit status is 2.
NAME=VALUE gives a size. For a Relax function, the rows are those of the kernels that it calls.
The table shows only the columns that are not all zero; the other formats have them all.

examples:
  tvms features matmul.py m=128 n=128 k=128 --raw
  tvms features candidates/ --gpu -o features.npz
  tvms features lowered.py --convention auto_scheduler --csv
"""

import argparse
import os
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from tvmscript_lite import ir
from tvmscript_lite.analysis.features.batch import Extracted, script_features
from tvmscript_lite.analysis.features.export import to_csv, to_json, to_npz
from tvmscript_lite.analysis.features.options import CONVENTIONS, FeatureOptions
from tvmscript_lite.analysis.features.table import FeatureTable
from tvmscript_lite.cli import discovery, inputs, report
from tvmscript_lite.cli.sizes import Sizes
from tvmscript_lite.cli.table import format_table
from tvmscript_lite.diagnostics import counted, error, inert
from tvmscript_lite.files import write_atomically
from tvmscript_lite.frontend.scripts import ScriptFile


def configure(parser: argparse.ArgumentParser) -> None:
    discovery.add_path_options(parser)
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="write there, in the format of its suffix"
    )
    formats = parser.add_mutually_exclusive_group()
    formats.add_argument("--format", choices=[*_WRITERS], help="default: table")
    for name in ("json", "csv"):
        formats.add_argument(
            f"--{name}", dest="format", action="store_const", const=name, help=f"`--format {name}`"
        )
    parser.add_argument(
        "--convention", choices=[*CONVENTIONS], default="meta_schedule", help="whose features"
    )
    parser.add_argument("--gpu", action="store_true", help="fill in the columns for threads")
    for flag, least, default, meaning in (
        ("--slots", 0, 5, "buffers described in each row"),
        ("--curve-samples", 0, 10, "samples of the intensity curve"),
        ("--cache-line", 1, 64, "bytes in a cache line"),
    ):
        text = f"{meaning} (default: {default})"
        parser.add_argument(flag, type=_at_least(least), default=default, metavar="N", help=text)
    scale = parser.add_mutually_exclusive_group()
    scale.add_argument("--raw", action="store_const", const=True, help="plain counts")
    scale.add_argument(
        "--log", dest="raw", action="store_const", const=False, help="log2(x + 1) of the counts"
    )
    parser.add_argument(
        "--keep-select", action="store_true", help="do not take a `Select` without loads for 1"
    )
    inputs.add_reading_options(parser)


def _at_least(least: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if int(text) < least:
            raise argparse.ArgumentTypeError(f"must be at least {least}")
        return int(text)

    return number


def run(args: argparse.Namespace) -> int:
    options = FeatureOptions(
        convention=args.convention,
        gpu=args.gpu,
        slots=args.slots,
        curve_samples=args.curve_samples,
        cache_line_bytes=args.cache_line,
        raw=args.raw,
        keep_select=args.keep_select,
    )
    output = None if args.output == inputs.STDIN else args.output
    write = _WRITERS[_format(args.format, output)]
    sizes = [x for x in args.paths if re.match(r"\w+=", x) and not os.path.exists(x)]
    args.paths = [each for each in args.paths if each not in sizes]
    paths = discovery.discover(args)
    reading, named = inputs.Reading.of(args), frozenset([*args.paths, inputs.STDIN])
    work = _Work(reading, args.func, options, named, args.stdin_filename, sizes)
    results: list[Extracted] = []
    for found in discovery.for_each(work, paths, args.jobs, "Extracting"):
        report.errors(diagnostic for each in found for diagnostic in each.errors)
        results += found
    tables = [each.table for each in results if each.table]
    failed = len(results) - len(tables)
    if not results:
        raise error("no TensorIR function found", code="no-script")
    if tables and output:
        write_atomically(output, write(results, options))
    elif not output:
        report.raw(write(results, options))
    if output or len(results) > 1:
        rows = counted(sum(len(table.rows) for table in tables), "row")
        report.note(
            f"{rows} from {counted(len(tables), 'function')}"
            + (f"; {failed} failed" if failed else "")
        )
    return report.ERROR if failed else report.OK


def _format(chosen: str | None, output: str | None) -> str:
    if chosen == "npz" and not output and sys.stdout.isatty():
        raise error("an `.npz` file is not for a terminal", hint="use `-o FILE.npz`", code="usage")
    if chosen or not output:
        return chosen or "table"
    suffix = os.path.splitext(output)[1][1:].lower().replace("txt", "table")
    if suffix not in _WRITERS:
        hint = "end its name in .npz, .csv, .json or .txt, or use `--format`"
        raise error(f"cannot tell in which format to write {output}", hint=hint, code="usage")
    return suffix


@dataclass(frozen=True)
class _Work:
    """What a process does with one file. One found in a folder need not have the script."""

    reading: inputs.Reading
    func: str | None
    options: FeatureOptions
    named: frozenset[str]
    stdin_name: str | None
    sizes: list[str]

    def __call__(self, path: str) -> list[Extracted]:
        try:
            file = self.reading.open(inputs.read_input(path, self.stdin_name).source)
            sizes = Sizes(map(inputs.assignment, self.sizes))
            found = [
                each
                for chosen in inputs.select(file, self.func)
                for each in script_features(
                    file.source.name, chosen.name, partial(_read, file, chosen, sizes), self.options
                )
            ]
            if path in self.named and sizes.were_tried:
                sizes.require_used(path)
            return found
        except Exception as failure:
            causes = report.explain(failure, path)
            if path not in self.named and causes[0].code in ("no-script", "name"):
                return []
            return [Extracted(path, "", None, tuple(causes))]


def _read(file: ScriptFile, chosen: inputs.Selected, sizes: Sizes) -> ir.Script:
    return sizes.kernels(inputs.read(file, [chosen.definition])[0], chosen.member)


def _to_table(results: Sequence[Extracted], options: FeatureOptions) -> bytes:
    parts = [
        inert(f"{each.path}: {each.function}") + f"\n{_transposed(each.table)}\n"
        for each in results
        if each.table
    ]
    return "\n".join(parts).encode()


def _transposed(table: FeatureTable) -> str:
    """A line for each feature, since there are far more of them than of buffers."""
    if not table.rows:
        return "no store counts"
    lines = [["feature", *table.labels]]
    for name, values in zip(table.names, zip(*table.rows, strict=True), strict=True):
        slot, _, column = name.partition(".")
        if column == "acc_type.kRead":
            held = [each[int(slot[1:]) :][:1] for each in table.slots]
            lines += [[slot, *["".join(each) for each in held]]] if any(held) else []
        if any(values):
            lines.append([name, *map(_number, values)])
    return format_table(lines, right=range(1, len(table.rows) + 1))


def _number(value: float) -> str:
    return f"{value:.3f}".rstrip("0").rstrip(".") if value < 1e15 else f"{value:.6g}"


_WRITERS = {"table": _to_table, "json": to_json, "csv": to_csv, "npz": to_npz}

"""Rewrite the scripts in files for another TVM version, newer or older, by small edits.

Each definition is verified to mean the same wherever its IR can be built. One that the version
cannot express is reported and left unchanged. Stale uses of TVM's Python API are listed, and
`--host` ports those that have a certain successor.

examples:
  tvms migrate --to 0.27 --diff
  tvms migrate --to 0.27 --host
  tvms migrate --to 0.27 kernels/ -D head_dim=128
  tvms migrate --tvm 0.27 --to 0.19 kernel.py
"""

import argparse
from collections.abc import Mapping
from functools import partial

from tvmscript_lite.cli import discovery, inputs, report, rewrite
from tvmscript_lite.coverage import Coverage
from tvmscript_lite.diagnostics import counted
from tvmscript_lite.dialects import writable
from tvmscript_lite.frontend.scripts import ScriptFile
from tvmscript_lite.migrate import migrate_file
from tvmscript_lite.migrate.companions import Companions
from tvmscript_lite.migrate.migrator import (
    CURRENT,
    IN_PART,
    LEFT,
    UNREAD,
    UNVERIFIED,
    VERIFIED,
)
from tvmscript_lite.migrate.stale import PORTABLE, PORTED, STALE
from tvmscript_lite.source import Source

_FOR_SIZE_HINTS = "left for size hints"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--to", required=True, type=inputs.version, metavar="VERSION", help="the TVM to write for"
    )
    parser.add_argument(
        "--host", action="store_true", help="also port the Python around the scripts"
    )
    parser.add_argument(
        "--drop-size-hints", action="store_true", help="drop `is_size_var`, which 0.26 removed"
    )
    parser.add_argument(
        "--explain", action="store_true", help="say why a definition was not verified whole"
    )
    parser.add_argument(
        "--strict", action="store_true", help="fail unless every rewrite was verified whole"
    )
    rewrite.add_options(parser)


def run(args: argparse.Namespace) -> int:
    writable(args.to)
    paths = discovery.discover(args)
    companions = Companions(paths, partial(_new_text, args=args))
    companions.find_shared_names()
    rewriter = partial(_migrate, companions=companions, args=args)
    status, tally = rewrite.rewrite_files(args, rewriter, "migrated", together=paths)
    coverage = Coverage(tally[VERIFIED], tally[IN_PART], tally[UNVERIFIED] + tally[UNREAD])
    counts = {VERIFIED: coverage.whole, UNVERIFIED: tally[IN_PART] + tally[UNVERIFIED]}
    counts |= {LEFT: tally[LEFT]} | {each: tally[each] for each in (CURRENT, UNREAD) if tally[each]}
    if tally[PORTED] or tally[STALE]:
        report.note(_host_summary(tally, args.host))
    report.note("definitions: " + ", ".join(f"{count} {each}" for each, count in counts.items()))
    if count := tally[_FOR_SIZE_HINTS]:
        report.note(f"`--drop-size-hints` would migrate {count} of those left")
    if not coverage.is_complete:
        advice = "" if args.explain else "; `--explain` says which, and what values they need"
        report.note(coverage.summary("verified", "definition") + advice)
    return max(status, int(args.strict and not coverage.is_complete))


def _host_summary(tally: Mapping[str, int], host: bool) -> str:
    stale = counted(tally[STALE], "stale name")
    if host:
        return f"host code: {counted(tally[PORTED], 'name')} ported, {stale} left to port by hand"
    return f"host code: {stale} listed, of which `--host` would port {tally[PORTABLE]}"


def _migrate(
    file: ScriptFile, companions: Companions, args: argparse.Namespace
) -> rewrite.Rewritten:
    migration = migrate_file(
        file, args.to, args.drop_size_hints, args.explain, companions, args.host
    )
    hinted = sum("--drop-size-hints" in each.hint for each in migration.errors)
    tally = {**migration.tally, **migration.host_tally, _FOR_SIZE_HINTS: hinted}
    return rewrite.Rewritten(migration.text, migration.notes, migration.errors, tally)


def _new_text(source: Source, companions: Companions, args: argparse.Namespace) -> str:
    return _migrate(inputs.Reading.of(args).open(source), companions, args).text

"""Which check runs on which scripts, and the tables of how many pass."""

import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

import checks
import corpus
from corpus import KERNELS, RELAX, Script
from tables import markdown
from verdicts import Outcome, Verdict, verdicts


class Check(NamedTuple):
    """`column` is where its results are shown, and `sets` are glob patterns."""

    column: str
    function: Callable[[Script], None]
    sets: list[str]


class Table(NamedTuple):
    """`rows` gives each label the glob pattern of the sets that it counts."""

    corner: str
    checks: list[str]
    rows: dict[str, str]


_RANDOM = "random/schedules"  # This set is made from seeds while it is checked.
_NEWEST = "closed/v0.26.0"
_OLDER = [f"closed/{ref}" for ref in corpus.VERSIONS if f"closed/{ref}" != _NEWEST]
_READ_BY_TVM = ["closed/v0.19.0", _NEWEST, RELAX[-1], "dumps/*"]

CHECKS = {
    "roundtrip": Check("Round trip", checks.roundtrip, ["closed/*", *RELAX, "dumps/*"]),
    "meaning": Check("Same IR as TVM", checks.meaning, [*_READ_BY_TVM, "native/v0.26.0"]),
    "text": Check("Same text as TVM", checks.text, _READ_BY_TVM),
    "migrate": Check("Migrate to 0.27", checks.migrate, [*_OLDER, *RELAX[:-1]]),
    "back": Check("To 0.19 and back", checks.back, [_NEWEST, *KERNELS]),
    "equality": Check("Same equality", checks.equality, [_NEWEST, RELAX[-1], *KERNELS]),
    "imports": Check("Importable", checks.imports, KERNELS),
    "fmt": Check("Format", checks.fmt, [_NEWEST, RELAX[-1], *KERNELS, "files/*"]),
    "run": Check("Same numbers", checks.run, [*KERNELS, "dumps/lowered"]),
    "schedules": Check("Same numbers", checks.random_schedule, [_RANDOM]),
    "live": Check("Same IR", checks.live, ["closed/v0.19.0", _NEWEST, RELAX[-1]]),
    "features": Check("Agree", checks.features, KERNELS),
    "all-features": Check("Agree in all 164 columns", checks.all_features, KERNELS),
}
TABLES = [
    Table(
        "Scripts from",
        ["roundtrip", "meaning", "text", "migrate"],
        {
            "2021": "closed/29e958d",
            "0.8": "closed/v0.8.0",
            "0.10": "closed/v0.10.0",
            "0.12": "closed/v0.12.0",
            "0.19": "closed/v0.19.0",
            "0.24": "closed/v0.24.0",
            "0.26": _NEWEST,
            "0.26, tile and device": "native/v0.26.0",
            "0.19, Relax": RELAX[0],
            "0.24, Relax": RELAX[1],
            "0.26, Relax": RELAX[2],
            "printed by 0.27": "dumps/*",
        },
    ),
    Table(
        "Scripts",
        ["back", "equality", "imports", "fmt", "run", "schedules"],
        {
            "from 0.26": _NEWEST,
            "Relax from 0.26": RELAX[-1],
            "whole files, 2021 to 0.26": "files/*",
            "kernels printed by 0.27": "dumps/*",
            "random schedules": _RANDOM,
        },
    ),
    Table(
        "Decorated scripts from",
        ["live"],
        {"0.19": "closed/v0.19.0", "0.26": _NEWEST, "0.26, Relax": RELAX[-1]},
    ),
    Table(
        "Features of kernels",
        ["features", "all-features"],
        {
            "as written": "dumps/plain",
            "scheduled for a CPU": "dumps/scheduled",
            "scheduled for a GPU": "dumps/gpu",
        },
    ),
]


def scripts_for(name: str, folder: Path, seeds: int) -> list[Script]:
    if CHECKS[name].sets == [_RANDOM]:
        return [Script(folder, f"{_RANDOM}/{seed}.py") for seed in range(seeds)]
    return corpus.scripts(folder, CHECKS[name].sets)


def judge(name: str, scripts: list[Script], jobs: int) -> list[Verdict]:
    """Runs one check, and says on stderr how it went."""
    start = time.monotonic()
    found = list(verdicts(CHECKS[name].function, scripts, jobs))
    tally = Counter(verdict.outcome for verdict in found)
    print(
        f"{name}: {tally[Outcome.PASSED]} passed, {tally[Outcome.FAILED]} failed, "
        f"{tally[Outcome.NO_REFERENCE]} without a reference, in {time.monotonic() - start:.0f} s",
        file=sys.stderr,
    )
    return found


def failures(results: Mapping[str, list[Verdict]]) -> str:
    """A line for each failure: the check, the script and the reason, with tabs between them."""
    return "".join(
        f"{name}\t{verdict.script.name}\t{verdict.reason}\n"
        for name, found in results.items()
        for verdict in found
        if verdict.outcome is Outcome.FAILED
    )


def tables(results: Mapping[str, list[Verdict]]) -> Iterator[str]:
    """The tables of the checks that ran, without the rows in which nothing was judged."""
    for table in TABLES:
        columns: dict[str, list[Verdict]] = {}
        for name in table.checks:
            if name in results:
                columns.setdefault(CHECKS[name].column, []).extend(results[name])
        rows = [
            [label, *(_cell(found, pattern) for found in columns.values())]
            for label, pattern in table.rows.items()
        ]
        if rows := [row for row in rows if any(row[1:])]:
            yield markdown([table.corner, *columns], rows)


def _cell(found: list[Verdict], pattern: str) -> str:
    tally = Counter(each.outcome for each in found if fnmatch(each.script.set, pattern))
    judged = tally[Outcome.PASSED] + tally[Outcome.FAILED]
    return f"{tally[Outcome.PASSED]:,} / {judged:,}" if judged else ""

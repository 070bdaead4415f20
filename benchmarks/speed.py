"""The tables of speed on the corpus: the jobs on text, and the run times of kernels."""

import statistics
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import corpus
import oracle
import tvmscript_lite as tvms
from corpus import Script
from tables import markdown, milliseconds, ratio
from timing import JOBS, best_calls, best_times, usable_peers

_REPOSITORY_ROUNDS = 2  # One takes half a minute.


class Row(NamedTuple):
    """A job, its input, and how the table describes it and its peer."""

    job: str
    scripts: list[Script]
    label: str
    peer: str


def jobs_table(folder: Path, rounds: int) -> str:
    lines = []
    for row in _rows(folder):
        job = JOBS[row.job]
        if not usable_peers([job.peer]):
            print(f"leaving out {row.label}: {job.peer} is not installed", file=sys.stderr)
            continue
        count = min(rounds, _REPOSITORY_ROUNDS) if job.peer == "ruff" else rounds
        batches = (_renamed(row.scripts, number) for number in range(count + 1))
        ours, theirs = best_times([job.ours, job.theirs], batches)
        digits = 1 if theirs > ours else 2 if theirs > ours / 10 else 3
        lines.append([row.label, row.peer, f"{theirs / ours:.{digits}f}"])
    return markdown(["Job", "Peer", "The peer's time over ours"], lines, labels=2)


def kernels_table(plain: Sequence[Script], rounds: int) -> str:
    """The run time of each operator as written, and under its first schedule."""
    times = {}
    for script in plain:
        scheduled = Script(script.corpus, f"dumps/scheduled/{script.path.stem}_1.py")
        times[script.path.stem] = [*_run_times(script, rounds), *_run_times(scheduled, rounds)]
    means = [statistics.geometric_mean(column) for column in zip(*times.values(), strict=True)]
    rows = [[name, *_cells(*row[:2]), *_cells(*row[2:])] for name, row in times.items()]
    rows.append(["Geometric mean", *_cells(*means[:2]), *_cells(*means[2:])])
    header = ["Plain: TVM, ms", "Ours, ms", "Ratio", "Scheduled: TVM, ms", "Ours, ms", "Ratio"]
    return markdown(["Kernel", *header], rows)


def _rows(folder: Path) -> list[Row]:
    gpu, plain, scheduled = (corpus.scripts(folder, [each])[::3] for each in corpus.KERNELS)
    kernels, on_cpu = [*plain, *scheduled, *gpu], [*plain, *scheduled]
    softmax = Script(folder, "dumps/plain/softmax.py")
    model = Script(folder, "dumps/models/decoder_2_gpu.py")
    files = corpus.scripts(folder, ["files/v0.26.0"])
    ruff = "`ruff format --check` and `ruff check`, without their cache"
    return [
        Row("parse", kernels, f"parsing {len(kernels)} kernels", "TVM's parser"),
        Row(
            "start",
            [softmax],
            "a whole `tvms print` of one kernel",
            "a process that imports TVM, parses and prints",
        ),
        Row(
            "fmt",
            [model],
            "formatting a two-layer model, with the safety checks",
            "black, with its own",
        ),
        Row("print", kernels, "printing", "TVM's C++ printer"),
        Row("equal", kernels, "structural equality", "TVM's C++"),
        Row("features", on_cpu, "from text to features", "meta_schedule's extractor"),
        Row("compile", plain, "from text to a callable kernel, not cached", "TVM's LLVM back end"),
        Row("repo", files, f"`fmt --check` and `check` on {len(files)} files, not cached", ruff),
        Row("again", files, "the same a second time", ruff),
    ]


def _renamed(scripts: list[Script], number: int) -> list[str]:
    """Texts that no earlier round saw, so that no cache of texts or of kernels can help."""
    texts = [script.text.replace("def main(", f"def main{number}(") for script in scripts]
    return [f"{text}# round {number}\n" for text in texts]


def _run_times(script: Script, rounds: int) -> list[float]:
    """TVM's seconds and ours, for one call on the same random arrays."""
    func = oracle.parse(script.text)
    arrays = oracle.random_arguments(func)
    theirs, ours = oracle.build(func), tvms.build(tvms.parse(script.text))
    return best_calls([partial(theirs, *oracle.tensors(arrays)), partial(ours, *arrays)], rounds)


def _cells(theirs: float, ours: float) -> list[str]:
    return [milliseconds(theirs), milliseconds(ours), ratio(theirs, ours)]

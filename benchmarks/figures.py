"""Measure conformance and speed beside TVM 0.27, and print the tables of docs/figures.md.

The first run builds a corpus of TVM's scripts from your clone of apache/tvm. Each failure is
written with its reason to failures.tsv in the corpus's folder.

examples:
  python benchmarks/figures.py ../tvm
  python benchmarks/figures.py ../tvm conformance --every 10
  python benchmarks/figures.py ../tvm migrate text --only v0.19
  python benchmarks/figures.py ../tvm speed kernels
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import corpus
import timing
from corpus import Script
from options import at_least_one, one_of, regex

if missing := {"tvm", "black"} - timing.usable_peers({"tvm", "black"}):
    sys.exit(f"this needs {' and '.join(sorted(missing))}: pip install -e '.[figures]'")

import checks
import conformance
import speed

PARTS = ["conformance", "speed", "kernels", "pytorch"]


def command_line() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("clone", type=Path, metavar="TVM", help="a git clone of apache/tvm, which may be bare")
    add(
        "parts",
        nargs="*",
        type=one_of([*PARTS, *conformance.CHECKS]),
        metavar="PART",
        help=f"{', '.join(PARTS)} (default: all), or a check: {', '.join(conformance.CHECKS)}",
    )
    add("--corpus", type=Path, default=corpus.DEFAULT, metavar="FOLDER", help="(%(default)s)")
    add("--only", type=regex, default="", metavar="REGEX", help="take the scripts so named")
    add("--every", type=at_least_one, default=1, metavar="N", help="take every Nth of those")
    add("--seeds", type=at_least_one, default=200, metavar="N", help="random schedules (200)")
    add("--rounds", type=at_least_one, default=5, metavar="N", help="to take the best of (5)")
    add(
        "-j",
        "--jobs",
        type=at_least_one,
        default=os.cpu_count() or 1,
        metavar="N",
        help="checks to run at once (%(default)s)",
    )
    return parser


def tables(args: argparse.Namespace) -> Iterator[str]:
    def sample(scripts: list[Script]) -> list[Script]:
        return [script for script in scripts if args.only.search(script.name)][:: args.every]

    parts = args.parts or PARTS
    # The checks come first. They fork, which is safe only until a kernel has started threads.
    if names := [name for name in conformance.CHECKS if name in parts or "conformance" in parts]:
        checks.warm_up()
        chosen = {n: sample(conformance.scripts_for(n, args.corpus, args.seeds)) for n in names}
        results = {n: conformance.judge(n, each, args.jobs) for n, each in chosen.items() if each}
        corpus.write(args.corpus, [("failures.tsv", conformance.failures(results))])
        print(f"failures are listed in {args.corpus / 'failures.tsv'}", file=sys.stderr)
        yield from conformance.tables(results)
    if "speed" in parts:
        yield speed.jobs_table(args.corpus, args.rounds)
    if "kernels" in parts and (plain := sample(corpus.scripts(args.corpus, ["dumps/plain"]))):
        yield speed.kernels_table(plain, args.rounds)
    if "pytorch" in parts and not timing.usable_peers(["torch"]):
        print("leaving out the operators beside PyTorch: torch is not installed", file=sys.stderr)
    elif "pytorch" in parts:
        import pytorch

        yield pytorch.table([*pytorch.OPERATORS], args.rounds)


def main() -> None:
    args = command_line().parse_intermixed_args()
    try:
        corpus.ensure(args.corpus, args.clone)
    except (corpus.CorpusError, OSError) as error:
        sys.exit(str(error))
    print(timing.setup(timing.usable_peers(["tvm", "black", "ruff", "torch"])))
    if args.only.pattern or args.every > 1:
        print(f"A sample: --only '{args.only.pattern}' --every {args.every}")
    sys.stdout.flush()  # Or each forked process would print this again.
    printed = 0
    with tempfile.TemporaryDirectory() as cache:
        os.environ.update(TVMS_CACHE_DIR=cache, TVM_NUM_THREADS="2", OMP_NUM_THREADS="2")
        for table in tables(args):
            print(f"\n{table}", flush=True)
            printed += 1
    if not printed:
        sys.exit("no script was judged")


if __name__ == "__main__":
    main()

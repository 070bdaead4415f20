"""Time tvmscript_lite on generated scripts, beside TVM 0.27, black and ruff where installed.

The two sides take turns on the same fresh input, and each figure is the best of its rounds.
A ratio above 1 means that tvmscript_lite is faster. Compare ratios, not times, between runs.
This needs no corpus; figures.py times the same jobs on scripts that TVM printed.

examples:
  python benchmarks/compare.py
  python benchmarks/compare.py parse equal --kernels 90 --rounds 7
"""

import argparse

import timing
import workload
from options import at_least_one, one_of

ROWS = ["parse", "print", "equal", "fmt", "start", "repo", "again"]


def measure(name: str, has_peer: bool, batches: list[list[str]]) -> str:
    job = timing.JOBS[name]
    if name == "fmt":
        batches = [[workload.module(batch)] for batch in batches]
    sides = [job.ours, job.theirs] if has_peer else [job.ours]
    ours, *theirs = [seconds * 1e3 for seconds in timing.best_times(sides, batches)]
    line = f"{name:6}{ours:10.2f} ms  {job.peer:6}"
    return line + (f"{theirs[0]:10.2f} ms{theirs[0] / ours:8.3f}x" if theirs else f"{'-':>13}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("rows", nargs="*", type=one_of(ROWS), metavar="ROW", help=f"{', '.join(ROWS)} (all)")
    add("--kernels", type=at_least_one, default=30, metavar="N", help="in a round (30)")
    add("--rounds", type=at_least_one, default=5, metavar="N", help="to take the best of (5)")
    add("--alone", action="store_true", help="leave the peers out")
    args = parser.parse_args()

    names = args.rows or ROWS
    peers = set() if args.alone else timing.usable_peers(timing.JOBS[name].peer for name in names)
    batches = [workload.kernels(args.kernels, batch) for batch in range(args.rounds + 1)]
    lines = sum(text.count("\n") for text in batches[0])
    print(timing.setup(peers))
    print(f"{args.kernels} kernels of {lines} lines in all, best of {args.rounds}\n")
    print(f"{'':6}{'ours':>13}  {'peer':19}{'ratio':>9}")
    for name in names:
        print(measure(name, timing.JOBS[name].peer in peers, batches), flush=True)


if __name__ == "__main__":
    main()

"""Time tvmscript_lite on generated scripts, beside TVM 0.27 and black where they are installed.

The two sides take turns on the same fresh input, and each figure is the best of its rounds.
A ratio above 1 means that tvmscript_lite is faster. Compare ratios, not times, between runs.

examples:
  python benchmarks/compare.py
  python benchmarks/compare.py parse equal --kernels 90 --rounds 7
"""

import argparse
import gc
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from importlib import import_module, metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import workload

import tvmscript_lite as tvms

# A side prepares its input, and gives the seconds that the work alone took.
Side = Callable[[list[str]], float]

_TVM_PRINT = "import sys, tvm; print(tvm.script.from_source(open(sys.argv[1]).read()).script())"


class Row(NamedTuple):
    ours: Side
    peer: str
    theirs: Side


def seconds(work: Callable[[Any], object], inputs: list[Any]) -> float:
    gc.collect()
    start = time.perf_counter()
    for item in inputs:
        work(item)
    return time.perf_counter() - start


def parsing(parse: Callable[[str], Any]) -> Side:
    return lambda texts: seconds(parse, texts)


def printing(parse: Callable[[str], Any]) -> Side:
    return lambda texts: seconds(lambda node: node.script(), [parse(text) for text in texts])


def comparing(parse: Callable[[str], Any], equal: Callable[[Any, Any], bool]) -> Side:
    def compare(pair: tuple[Any, Any]) -> None:
        if not equal(*pair):
            raise AssertionError("two readings of one text differ")

    return lambda texts: seconds(compare, [(parse(text), parse(text + "\n")) for text in texts])


def formatting(format_file: Callable[[str], str]) -> Side:
    return lambda texts: seconds(format_file, [workload.module(texts)])


def starting(*arguments: str) -> Side:
    """A whole Python process that prints one small script."""

    def run(path: Path) -> None:
        subprocess.run([sys.executable, *arguments, str(path)], check=True, capture_output=True)

    def side(texts: list[str]) -> float:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "kernel.py")
            path.write_text(texts[0], encoding="utf-8")
            return seconds(run, [path])

    return side


def tvm_parse(text: str) -> Any:
    return sys.modules["tvm"].script.from_source(text)


def tvm_equal(a: Any, b: Any) -> bool:
    return bool(sys.modules["tvm_ffi"].structural_equal(a, b))


def black_format(text: str) -> str:
    """With its safety checks on, as ours are."""
    black = sys.modules["black"]
    return str(black.format_file_contents(text, fast=False, mode=black.Mode()))


ROWS = {
    "parse": Row(parsing(tvms.parse), "tvm", parsing(tvm_parse)),
    "print": Row(printing(tvms.parse), "tvm", printing(tvm_parse)),
    "equal": Row(
        comparing(tvms.parse, tvms.structural_equal), "tvm", comparing(tvm_parse, tvm_equal)
    ),
    "fmt": Row(formatting(tvms.format_source), "black", formatting(black_format)),
    "start": Row(starting("-m", "tvmscript_lite", "print"), "tvm", starting("-c", _TVM_PRINT)),
}


def installed_peers(names: set[str]) -> dict[str, str]:
    """The version of each peer that can take part. The scripts are in TVM 0.27's spelling."""
    versions = {name: str(import_module(name).__version__) for name in names if find_spec(name)}
    if not versions.get("tvm", "0.27").startswith("0.27"):
        print(f"leaving out TVM {versions.pop('tvm')}: the scripts need 0.27", file=sys.stderr)
    return versions


def measure(name: str, has_peer: bool, batches: list[list[str]]) -> str:
    row = ROWS[name]
    sides = [row.ours, row.theirs] if has_peer else [row.ours]
    # The first batch pays for imports and fills the caches on disk.
    _, *rounds = [[side(batch) for side in sides] for batch in batches]
    ours, *theirs = [min(times) * 1e3 for times in zip(*rounds, strict=True)]
    line = f"{name:6}{ours:10.2f} ms  {row.peer:6}"
    return line + (f"{theirs[0]:10.2f} ms{theirs[0] / ours:8.2f}x" if theirs else f"{'-':>13}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"{', '.join(ROWS)} (default: all)")
    parser.add_argument("--kernels", type=int, default=30, metavar="N", help="in a round (30)")
    parser.add_argument(
        "--rounds", type=int, default=5, metavar="N", help="to take the best of (5)"
    )
    parser.add_argument("--alone", action="store_true", help="leave the peers out")
    args = parser.parse_args()
    if unknown := [name for name in args.rows if name not in ROWS]:
        parser.error(f"there is no row {unknown[0]}; there are: {', '.join(ROWS)}")
    if min(args.kernels, args.rounds) < 1:
        parser.error("--kernels and --rounds must be at least 1")

    names = args.rows or list(ROWS)
    peers = {} if args.alone else installed_peers({ROWS[name].peer for name in names})
    batches = [workload.kernels(args.kernels, batch) for batch in range(args.rounds + 1)]
    lines = sum(text.count("\n") for text in batches[0])
    versions = {"tvmscript_lite": tvms.__version__, "lark": metadata.version("lark"), **peers}
    print(", ".join(f"{name} {version}" for name, version in versions.items()))
    print(f"Python {platform.python_version()} on {platform.system()} {platform.machine()}")
    print(f"{args.kernels} kernels of {lines} lines in all, best of {args.rounds}\n")
    print(f"{'':6}{'ours':>13}  {'peer':19}{'ratio':>9}")
    for name in names:
        print(measure(name, ROWS[name].peer in peers, batches), flush=True)


if __name__ == "__main__":
    main()

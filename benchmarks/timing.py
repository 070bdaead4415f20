"""The jobs that are timed, each as tvmscript_lite does it and as a peer does."""

import gc
import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from importlib import import_module, metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import tvmscript_lite as tvms

# A side prepares its input from some texts, and gives the seconds that the work alone took.
Side = Callable[[list[str]], float]

_TURN, _LEAST_CALLS = 0.1, 3  # In seconds, and in calls.
_TVM_PRINT = "import sys, tvm; print(tvm.script.from_source(open(sys.argv[1]).read()).script())"


class Job(NamedTuple):
    """`peer` is the module that `theirs` needs."""

    ours: Side
    peer: str
    theirs: Side


def seconds(work: Callable[[Any], object], inputs: Sequence[object]) -> float:
    start = time.perf_counter()
    for item in inputs:
        work(item)
    return time.perf_counter() - start


def best_times(sides: Sequence[Side], batches: Iterable[list[str]]) -> list[float]:
    """Each side's best round. The sides take turns, and each batch is one round.

    The first round is not counted, since it pays for imports and fills the caches on disk.
    """
    _, *rounds = [[side(batch) for side in sides] for batch in batches]
    return [min(times) for times in zip(*rounds, strict=True)]


def best_calls(calls: Sequence[Callable[[], object]], rounds: int) -> list[float]:
    """The shortest time of each call. They take turns, and a turn repeats one for a while."""

    def turn(call: Callable[[], object]) -> float:
        time.sleep(_TURN)  # Lets the threads of the one before stop spinning.
        times: list[float] = []
        end = time.perf_counter() + _TURN
        while len(times) < _LEAST_CALLS or time.perf_counter() < end:
            times.append(seconds(lambda each: each(), [call]))
        return min(times)

    turns = [[turn(call) for call in calls] for _ in range(rounds)]
    return [min(times) for times in zip(*turns, strict=True)]


def usable_peers(names: Iterable[str]) -> set[str]:
    """Those that are installed. TVM must be 0.27, since the scripts are in its spelling."""
    found = {name for name in names if find_spec(name)}
    if "tvm" in found and not (version := import_module("tvm").__version__).startswith("0.27"):
        print(f"leaving out TVM {version}: the scripts need 0.27", file=sys.stderr)
        found.remove("tvm")
    return found


def setup(peers: Iterable[str]) -> str:
    """Two lines that name the versions and the machine."""
    versions = {"tvmscript_lite": tvms.__version__, "lark": metadata.version("lark")}
    versions |= {name: _version(name) for name in sorted(peers)}
    packages = ", ".join(f"{name} {version}" for name, version in versions.items())
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    return f"{packages}\nPython {platform.python_version()} on {machine}"


def _version(peer: str) -> str:
    return getattr(import_module(peer), "__version__", None) or metadata.version(peer)


def _timed(work: Callable[[Any], object], prepare: Callable[[str], object] = str) -> Side:
    def side(texts: list[str]) -> float:
        inputs = [prepare(text) for text in texts]
        gc.collect()
        return seconds(work, inputs)

    return side


def _printing(parse: Callable[[str], Any]) -> Side:
    return _timed(lambda node: node.script(), parse)


def _comparing(parse: Callable[[str], Any], equal: Callable[[Any, Any], bool]) -> Side:
    def compare(pair: tuple[Any, Any]) -> None:
        if not equal(*pair):
            raise AssertionError("two readings of one text differ")

    return _timed(compare, lambda text: (parse(text), parse(text + "\n")))


def _starting(*arguments: str) -> Side:
    """A whole Python process that prints the first script, with its bytecode cached."""
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": ""}

    def run(path: Path) -> None:
        command = [sys.executable, *arguments, str(path)]
        subprocess.run(command, check=True, capture_output=True, env=environment)

    def side(texts: list[str]) -> float:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "kernel.py")
            path.write_text(texts[0], encoding="utf-8")
            return seconds(run, [path])

    return side


def _on_repository(
    program: Callable[[], list[str]], commands: Sequence[str], is_repeat: bool = False
) -> Side:
    """Whole processes on a folder with a file for each text: the first time, or else the second."""

    def side(texts: list[str]) -> float:
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as cache:
            for number, text in enumerate(texts):
                Path(folder, f"file_{number}.py").write_text(text, encoding="utf-8")
            environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", "TVMS_CACHE_DIR": cache}

            def run(command: str) -> None:
                words = [*program(), *command.split(), folder]
                done = subprocess.run(words, capture_output=True, text=True, env=environment)
                if done.returncode not in (0, 1, 2) or "internal error" in done.stderr:
                    raise RuntimeError(f"`{command}` failed: {done.stderr[-500:]}")

            return [seconds(run, commands) for _ in range(1 + is_repeat)][-1]

    return side


def _tvms() -> list[str]:
    return [sys.executable, "-m", "tvmscript_lite"]


def _ruff() -> list[str]:
    """The program itself, since `python -m ruff` would add Python's start."""
    return [os.fsdecode(import_module("ruff.__main__").find_ruff_bin())]


def _from_oracle(name: str) -> Callable[..., Any]:
    """A function of `oracle`, which is imported at the first call because TVM is optional."""
    load = cache(lambda: getattr(import_module("oracle"), name))
    return lambda *arguments: load()(*arguments)


def _black(text: str) -> None:
    """With its safety checks on, as ours are."""
    import black

    black.format_file_contents(text, fast=False, mode=black.Mode())


_tvm_parse, _tvm_build = _from_oracle("parse"), _from_oracle("build")
_ruff_uncached = _on_repository(_ruff, ["format --check --no-cache", "check --no-cache"])

JOBS = {
    "parse": Job(_timed(tvms.parse), "tvm", _timed(_tvm_parse)),
    "print": Job(_printing(tvms.parse), "tvm", _printing(_tvm_parse)),
    "equal": Job(
        _comparing(tvms.parse, tvms.structural_equal),
        "tvm",
        _comparing(_tvm_parse, _from_oracle("equal")),
    ),
    "fmt": Job(_timed(tvms.format_source), "black", _timed(_black)),
    "start": Job(_starting("-m", "tvmscript_lite", "print"), "tvm", _starting("-c", _TVM_PRINT)),
    "repo": Job(_on_repository(_tvms, ["fmt --check", "check"]), "ruff", _ruff_uncached),
    "again": Job(_on_repository(_tvms, ["fmt --check", "check"], True), "ruff", _ruff_uncached),
    "features": Job(
        _timed(lambda text: tvms.analysis.per_store_features(tvms.parse(text))),
        "tvm",
        _timed(_from_oracle("features")),
    ),
    "compile": Job(
        _timed(lambda text: tvms.build(tvms.parse(text))),
        "tvm",
        _timed(lambda text: _tvm_build(_tvm_parse(text))),
    ),
}

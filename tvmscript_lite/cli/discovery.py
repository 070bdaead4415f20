"""Finds the files under the paths on a command line, and works on them across processes."""

import argparse
import os
from collections.abc import Callable, Generator, Iterator, Sequence
from contextvars import ContextVar
from functools import cache
from typing import TypeVar

from tvmscript_lite.cli import report
from tvmscript_lite.cli.config import config_for
from tvmscript_lite.cli.ignore import Ignored, Patterns, relative
from tvmscript_lite.cli.reading import STDIN
from tvmscript_lite.documents import SUFFIXES

_T = TypeVar("_T")
_BYTES_PER_PROCESS = 150_000  # Below this, starting a process costs more than it saves.
_processes_for_file = ContextVar("processes_for_file", default=1)


def add_path_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="*", metavar="PATH", help="files or folders (default: .), or - for stdin"
    )
    parser.add_argument(
        "--exclude", action="append", default=[], metavar="PATTERN", help="as in .gitignore"
    )
    parser.add_argument(
        "--force-exclude", action="store_true", help="apply exclusions to named files too"
    )
    parser.add_argument(
        "--stdin-filename", metavar="NAME", help="read stdin as if it had this name"
    )
    parser.add_argument("-j", "--jobs", type=int, metavar="N", help="how many processes to use")


def discover(args: argparse.Namespace) -> list[str]:
    """The files to work on, each once. `-` stands for stdin."""
    found: dict[str, str] = {}
    for path in args.paths or [STDIN if args.stdin_filename else os.curdir]:
        if path == STDIN:
            found[STDIN] = STDIN
        elif os.path.isdir(path):
            for file, real in _walk(path, tuple(args.exclude)):
                found.setdefault(real, os.path.normpath(file))
        elif not is_force_excluded(path, args):
            found.setdefault(os.path.realpath(path), path)
    return list(found.values())


def is_force_excluded(path: str, args: argparse.Namespace) -> bool:
    if not (args.force_exclude or config_for(path).force_exclude):
        return False
    spec, root = _exclusions(os.path.dirname(path) or os.curdir, tuple(args.exclude))
    return spec.cover(relative(path, root).replace("../", ""))


def walk(top: str, patterns: tuple[str, ...], follow_links: bool = False) -> Iterator[str]:
    return (path for path, _ in _walk(top, patterns, follow_links))


def _walk(
    top: str, patterns: tuple[str, ...], follow_links: bool = False
) -> Iterator[tuple[str, str]]:
    """Each wanted file below a folder, with its real path."""
    inside = "" if follow_links else os.path.join(os.path.realpath(top), "")
    is_ignored = Ignored(top)
    pending = [(top, os.path.realpath(top))]
    while pending:
        folder, real_folder = pending.pop()
        subfolders, files = _entries(folder)
        if not (subfolders or files):
            continue
        is_excluded = _exclusion_test(folder, patterns, top)
        for file in files:
            is_link = file.is_symlink()
            real = os.path.realpath(file) if is_link else os.path.join(real_folder, file.name)
            # A link that leaves the tree leads to somebody else's file.
            is_ours = real.startswith(inside) and os.path.isfile(file)
            if is_ours and not is_excluded(file.name) and not is_ignored(folder, file.name):
                yield file.path, real
        for name in reversed(subfolders):
            if not is_excluded(name + "/") and not is_ignored(folder, name + "/"):
                pending.append((os.path.join(folder, name), os.path.join(real_folder, name)))


def _entries(folder: str) -> tuple[list[str], list[os.DirEntry[str]]]:
    """The names of a folder's subfolders, and its entries that may hold scripts, both sorted."""
    try:
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
        subfolders = [each.name for each in entries if each.is_dir(follow_symlinks=False)]
    except OSError as failure:
        report.errors(map(report.warning, report.explain(failure)))
        return [], []
    return subfolders, [each for each in entries if each.name.endswith(SUFFIXES)]


_patterns = cache(Patterns)


def _exclusions(folder: str, patterns: tuple[str, ...]) -> tuple[Patterns, str]:
    """What is excluded in a folder, and the folder from which those patterns count."""
    config = config_for(folder)
    return _patterns(config.exclude + config.extend_exclude + patterns), config.root


def _exclusion_test(folder: str, patterns: tuple[str, ...], top: str) -> Callable[[str], bool]:
    """A test of the names in a folder. What the user named, `top`, is wanted even if excluded."""
    spec, root = _exclusions(folder, patterns)
    if (above := relative(top + "/", root)) != "./":
        root = top if above.startswith("../") or spec.cover(above) else root
    prefix = relative(folder + "/", root).removeprefix("./").replace("../", "")
    is_covered = spec.cover(prefix)
    return lambda name: is_covered or bool(spec.verdict(prefix + name))


def for_each(
    work: Callable[[str], _T],
    paths: Sequence[str],
    jobs: int | None,
    description: str,
    can_spread: bool = False,
) -> Generator[_T, None, None]:
    """The result of `work` for each path, in order. `work` must be picklable, and never raise.

    If `work` `can_spread`, a file that outweighs all others has the `processes_for_file` to itself.
    """
    sizes = {path: os.path.getsize(path) if os.path.isfile(path) else 0 for path in paths}
    by_size, total = sorted(sizes, key=sizes.__getitem__, reverse=True), sum(sizes.values())
    done = {}
    if can_spread and paths and 2 * sizes[by_size[0]] > total:
        largest = by_size.pop(0)
        done[largest], total = _alone(work, largest, sizes[largest], jobs), total - sizes[largest]
    jobs = min(_processes(total) if jobs is None else jobs, len(by_size))
    if jobs <= 1 or STDIN in paths:
        results = (done[path] if path in done else work(path) for path in paths)
        yield from report.progress(results, paths, description)
        return
    from concurrent.futures import ProcessPoolExecutor

    pool = ProcessPoolExecutor(jobs, initializer=_leave_interrupts_to_parent)
    try:
        # A large file starts early, so that it is not the last to finish.
        order = dict.fromkeys([*by_size[: len(by_size) // 20], *paths])
        futures = {path: pool.submit(work, path) for path in order if path not in done}
        results = (done[path] if path in done else futures.pop(path).result() for path in paths)
        yield from report.progress(results, paths, description)
    finally:
        pool.shutdown(cancel_futures=True)


def processes_for_file() -> int:
    """How many processes the `work` of `for_each` may use for its file."""
    return _processes_for_file.get()


def _alone(work: Callable[[str], _T], path: str, size: int, jobs: int | None) -> _T:
    token = _processes_for_file.set(_processes(size) if jobs is None else jobs)
    try:
        return work(path)
    finally:
        _processes_for_file.reset(token)


def _processes(size: int) -> int:
    """How many are worth starting for so many bytes."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, size // _BYTES_PER_PROCESS)


def _leave_interrupts_to_parent() -> None:
    import signal

    signal.signal(signal.SIGINT, signal.SIG_IGN)

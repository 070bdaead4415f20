"""The cache of what a command found for each file.

An entry's key has our own source, the options, the settings and the file's path. The entry lists
every file that was read or looked for, this one included, and holds while they are all unchanged.
"""

import argparse
import json
import os
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from importlib.machinery import PathFinder
from typing import Any, NamedTuple, TypeVar

from tvmscript_lite import __version__, reads
from tvmscript_lite.cache import cache_directory
from tvmscript_lite.cli import discovery, report, store
from tvmscript_lite.cli.config import config_for
from tvmscript_lite.cli.reading import STDIN
from tvmscript_lite.diagnostics import ScriptError, ScriptWarning

_R = TypeVar("_R", bound=tuple[Any, ...])

# These choose the files, or what is done with their results. Any other option is in the key.
_NOT_IN_KEY = ("paths", "exclude", "force_exclude", "jobs", "no_cache", "strict", "check")
_LIBRARIES = ("lark", "markdown_it")  # Each has its version in its `__init__.py`.


class _Entry(NamedTuple):
    reads: Sequence[reads.Read]
    warnings: Sequence[str]
    result: Any


def add_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--no-cache", action="store_true", help="neither use nor keep results")


def for_each(
    work: Callable[[str], _R],
    paths: Sequence[str],
    args: argparse.Namespace,
    description: str,
    kind: Callable[..., _R],
    is_reusable: Callable[[_R], bool],
    can_spread: bool = False,
) -> Iterator[_R]:
    """Like `discovery.for_each`, but `work` runs only for the files whose result is not known.

    A result is a named tuple of class `kind`. JSON must be able to hold those that are reusable.
    """
    run = partial(
        discovery.for_each, jobs=args.jobs, description=description, can_spread=can_spread
    )
    if args.no_cache or not (database := _database()):
        yield from run(work, paths)
        return
    keys = _keys(paths, args)
    stored = store.exchange(database, keys.values(), {})
    current_digest, known = cache(reads.current_digest), {}
    for path, key in keys.items():
        if key in stored:
            entry = _Entry(*json.loads(stored[key]))
            entry = entry._replace(result=kind(*entry.result))
            if is_reusable(entry.result) and all(current_digest(p) == d for p, d in entry.reads):
                known[path] = entry
    missing = [path for path in paths if path not in known]
    fresh = run(partial(_observed, work), missing)
    new = {}
    try:
        for path in paths:
            entry = known.get(path) or next(fresh)
            if path in keys and path not in known and entry.reads and is_reusable(entry.result):
                new[keys[path]] = json.dumps(entry).encode()
            for text in entry.warnings:
                report.note(text)
            yield entry.result
    finally:  # What an interrupted run has finished is kept too.
        if new:
            store.exchange(database, (), new)
        fresh.close()


def _database() -> str | None:
    folder = cache_directory()
    return folder and os.path.join(folder, "results.sqlite")


def _observed(work: Callable[[str], object], path: str) -> _Entry:
    with reads.recording() as seen, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ScriptWarning)
        result = work(path)
    return _Entry([*seen], [report.warning_text(each.message) for each in caught], result)


def _keys(paths: Sequence[str], args: argparse.Namespace) -> dict[str, str]:
    """Stdin has no key, and nor has a file whose settings are wrong."""
    options = {name: value for name, value in vars(args).items() if name not in _NOT_IN_KEY}
    common = ascii([_program(), os.getcwd(), options])
    keys = {}
    for path in paths:
        with suppress(ScriptError):
            if path != STDIN:
                keys[path] = reads.digest(ascii([common, path, config_for(path)]).encode())
    return keys


@cache
def _program() -> str:
    """A digest of all the code that a result depends on. A checkout changes within one version."""
    package = os.path.dirname(os.path.dirname(__file__))
    specs = [PathFinder.find_spec(name) for name in _LIBRARIES]
    paths = [spec.origin for spec in specs if spec and spec.origin]
    for top in package, os.path.join(os.path.dirname(package), "grammar"):
        for folder, subfolders, names in os.walk(top):
            subfolders[:] = sorted({*subfolders} - {"__pycache__"})
            paths += [os.path.join(folder, name) for name in sorted(names)]
    digests = [*map(reads.current_digest, paths)]
    return reads.digest(ascii([__version__, sys.version, digests]).encode())

"""Follows a name of TVM's Python API from one release to another, by the table in `moves.txt`.

The table has a section for each pair of neighbouring releases, in each direction. A row is
`OWNERS : NAMES > SUCCESSOR`, and without a successor the names are gone. A name that has no row
moves with its owner. A successor `.x` has the same owner, and `a.b.` keeps the name under `a.b`.
After `!`, the name still exists but means something else.

A path goes on through methods and keywords: `tvm.relax.Call.ty_args=`. The keyword `2=` is the
third position. The owner `*` is any of TVM's objects, `"` holds strings, and `^` is the top level.
"""

import os
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import accumulate, pairwise
from typing import NamedTuple

from tvmscript_lite.dialects.tables import NEWEST, OLDEST_PRINTED

RELEASES = range(OLDEST_PRINTED, NEWEST + 1)
ANY_OWNER, STRINGS = "*", '"'
_Step = tuple[int, int]


class Gone(NamedTuple):
    """`path` has no successor. `last` is the last release on the way that has it."""

    path: str
    last: int


@cache
def _table() -> dict[str, dict[_Step, str]]:
    with open(os.path.join(os.path.dirname(__file__), "moves.txt"), encoding="utf-8") as file:
        sections = file.read().replace("\n ", " ").strip().split("\n\n")[1:]
    table: dict[str, dict[_Step, str]] = {}
    for header, *rows in map(str.splitlines, sections):
        old, new = map(int, header.split())
        for owners, _, rest in (row.partition(" : ") for row in rows):
            names, _, successor = rest.partition(" > ")
            for name in names.split():
                for owner in owners.split():
                    steps = table.setdefault(f"{owner}.{name}".removeprefix("^."), {})
                    steps[old, new] = successor + name * successor.endswith(".")
    return table


@cache
def last_words() -> frozenset[str]:
    """The last word of each name that has a row."""
    return frozenset(path.rpartition(".")[2] for path in _table())


def _prefixes(path: str) -> Iterator[str]:
    return accumulate(path.split("."), "{}.{}".format)


def listed() -> Iterable[str]:
    """The names that have rows of their own."""
    return _table().keys()


def is_listed(path: str) -> bool:
    """Whether a name has a row of its own."""
    return path in _table()


@cache
def releases_with(path: str) -> frozenset[int]:
    """The releases that have a name, as far as the table knows."""
    releases = set(RELEASES)
    for prefix in _prefixes(path):
        steps = [step for step, row in _table().get(prefix, {}).items() if row[:1] != "!"]
        for minor in RELEASES if steps else ():
            # The nearest change tells: the latest one up to a release, or else the first.
            earlier = [step for step in steps if max(step) <= minor]
            old, new = max(earlier, key=max) if earlier else min(steps, key=max)
            if (old < new) == bool(earlier):
                releases.discard(minor)
    return frozenset(releases)


def is_reused(path: str) -> bool:
    """Whether a name means different things in two releases that have it."""
    return any(
        row[:1] == "!" for each in _prefixes(path) for row in _table().get(each, {}).values()
    )


def route(path: str, start: int, target: int) -> Iterator[tuple[_Step, str, str | Gone]]:
    """Each step from one release to another, with what a name is before it and after it."""
    direction = 1 if target > start else -1
    for step in pairwise(range(start, target + direction, direction)):
        new: str | Gone = ""
        for prefix in _prefixes(path):
            row = _table().get(prefix, {}).get(step, f".{prefix.rpartition('.')[2]}")
            if not (row := row.removeprefix("!")):
                new = Gone(prefix, step[0])
            elif row[0] != ".":
                new = row
            elif isinstance(new, str):
                new = (new + row).removeprefix(".")
        yield step, path, new
        if isinstance(new, Gone):
            return
        path = new


@cache
def moved(path: str, start: int, target: int) -> str | Gone:
    """What a name of release `start` is in release `target`."""
    return [path, *[new for _, _, new in route(path, start, target)]][-1]


@cache
def keyword_for(path: str, index: int, start: int, target: int) -> str | None:
    """The keyword that a function's positional argument needs in `target`.

    It is empty if the position means the same there, and None if the parameter is gone.
    """
    new = moved(f"{path}.{index}=", start, target)
    if isinstance(new, Gone):
        return None
    return "" if new.endswith(f".{index}=") else new.rpartition(".")[2]

"""Chooses what a name becomes in the target release, when the file's own release is uncertain."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache
from typing import NamedTuple

from tvmscript_lite.dialects import moves
from tvmscript_lite.dialects.host_api import ADVICE
from tvmscript_lite.lazy import lazy_property


class Successor(NamedTuple):
    """A name's `path` in the target. With a `problem` there is none, and `path` is the old one.

    `culprit` is the part of the old path that the problem lies in.
    """

    path: str
    problem: str = ""
    culprit: str = ""


def likely_releases(paths: Iterable[str], preferred: set[int]) -> frozenset[int]:
    """The releases that have the most of some names; if possible, only `preferred` ones."""
    votes = Counter(minor for path in {"tvm", *paths} for minor in moves.releases_with(path))
    best = frozenset(minor for minor in votes if votes[minor] == max(votes.values()))
    return best & preferred or best


class Successors:
    """`sources` gives the releases that the file may be written for. It is asked only if needed."""

    def __init__(self, target: int, sources: Callable[[], frozenset[int]]) -> None:
        self.target, self._find_sources = target, sources

    @lazy_property
    def _sources(self) -> frozenset[int]:
        return self._find_sources()

    def _starts(self, path: str) -> list[int]:
        """The releases that a name may be meant for."""
        having = moves.releases_with(path)
        likely = sorted(having & self._sources)
        if likely and likely[0] > self.target:
            return likely[-1:]  # Whoever ports backwards comes from a recent release.
        return likely or [self._nearest(having)]

    def _nearest(self, releases: frozenset[int]) -> int:
        return min(
            releases, key=lambda r: (r > self.target, abs(r - self.target)), default=self.target
        )

    def of(self, path: str) -> Successor:
        old = _as_it_was(path, self.target)
        is_reused = moves.is_reused(old)
        starts = self._starts(old) if is_reused else [self._nearest(moves.releases_with(old))]
        outcomes = {moves.moved(old, start, self.target) for start in starts}
        if len(outcomes) > 1:
            return Successor(path, "its meaning has changed; name the version with `--tvm`", path)
        if isinstance(new := outcomes.pop(), str):
            return Successor(new)
        if self.target in moves.releases_with(old):  # It went, and came back.
            return Successor(path)
        # The parts after the culprit are the same in every release.
        after = old.count(".") - _depth_of(new, old, starts[0], self.target)
        return Successor(path, self._advice(new), path.rsplit(".", after)[0])

    def _advice(self, gone: moves.Gone) -> str:
        if gone.last > self.target:
            return f"it came with TVM 0.{gone.last}"
        advice = (text for pattern, text in ADVICE.items() if re.search(f"{pattern}$", gone.path))
        return "; ".join([f"TVM 0.{gone.last + 1} removed it", *advice][:2])

    def of_member(self, owner: str, name: str) -> Successor:
        """The new name of a method, a field or a keyword such as `out_ty=`."""
        for path in dict.fromkeys([f"{owner}.{name}", f"{moves.ANY_OWNER}.{name}"]):
            new = self.of(path)
            if new.culprit == path or (not new.problem and not new.path.endswith(f".{name}")):
                return new._replace(path=new.path.rpartition(".")[2])
        return Successor(name)

    def keywords(self, path: str, count: int) -> list[str | None]:
        """What `moves.keyword_for` says of each of a call's positional arguments."""
        old = _as_it_was(path, self.target)
        if moves.is_reused(old):  # Its positions were those of another function.
            return []
        by_start = {
            start: [moves.keyword_for(old, index, start, self.target) for index in range(count)]
            for start in moves.releases_with(old)
            if isinstance(moves.moved(old, start, self.target), str)
        }
        if all(each == "" for row in by_start.values() for each in row):
            return []
        rows = [by_start[start] for start in self._starts(old) if start in by_start]
        if [""] * count in rows:
            return []
        return [same[0] if len(set(same)) == 1 else None for same in zip(*rows, strict=True)]


def _depth_of(gone: moves.Gone, path: str, start: int, target: int) -> int:
    """How many dots the shortest prefix of a path has that is gone for the same reason."""
    prefixes = [path.rsplit(".", n)[0] for n in range(path.count("."), -1, -1)]
    return next(n for n, each in enumerate(prefixes) if moves.moved(each, start, target) == gone)


@cache
def _as_it_was(path: str, target: int) -> str:
    """A half-ported name such as `tvm.tirx.Schedule`, under the module that really had it."""
    parent, _, name = path.rpartition(".")
    if not parent or moves.is_listed(path):
        return path
    if (former := _as_it_was(parent, target)) != parent:
        return f"{former}.{name}"
    for minor in moves.RELEASES if target in moves.releases_with(parent) else ():
        old = f"{moves.moved(parent, target, minor)}.{name}"
        was_there = moves.is_listed(old) and minor in moves.releases_with(old)
        if was_there and moves.moved(old, minor, target) != path:
            return old
    return path

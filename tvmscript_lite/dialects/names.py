"""What each release of TVM has after `T.`, from the tables in `names.txt` and `signatures.txt`."""

import os
from collections.abc import Iterator
from functools import cache


def _paragraphs(filename: str) -> Iterator[tuple[range, list[str]]]:
    """Each run of minor versions, with the entries that just those have."""
    with open(os.path.join(os.path.dirname(__file__), filename), encoding="utf-8") as file:
        paragraphs = file.read().split("\n\n")[1:]
    for first, last, *entries in map(str.split, paragraphs):
        yield range(int(first[2:]), int(last[2:]) + 1), entries


@cache
def releases_by_name() -> dict[str, list[int]]:
    """The minor versions that have each name. Of a dotted name, only the first word is listed."""
    releases: dict[str, list[int]] = {}
    for minors, names in _paragraphs("names.txt"):
        for name in names:
            releases.setdefault(name, []).extend(minors)
    return releases


@cache
def signatures(minor: int) -> dict[str, str]:
    """The parameters of each name, as the table writes them. Only the latest releases have any."""
    entries = (e for minors, each in _paragraphs("signatures.txt") if minor in minors for e in each)
    return {name: bracket + rest for name, bracket, rest in (e.partition("(") for e in entries)}


def is_missing_member(minor: int, name: str) -> bool:
    """Whether some word of a dotted name is certainly not in the namespace before it."""
    while "." in name and "._" not in name:  # The table has no private names.
        table, namespace = signatures(minor), name.rpartition(".")[0]
        if f"{namespace}." in table:
            return name not in table and f"{name}." not in table
        name = namespace
    return False

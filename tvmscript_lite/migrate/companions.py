"""Gives the new text of the files that are migrated together with one that imports them."""

import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress

from tvmscript_lite.diagnostics import ScriptError
from tvmscript_lite.source import Source

_FROM = re.compile(r"\bfrom +(?!tvm(?:script_lite)?\b)[\w.]*?(\w+) +import *(\([^)]*|.*)")


class Companions:
    """Maps a file to what `migrate` makes of it, if it is among `paths`; else to itself."""

    def __init__(self, paths: Iterable[str], migrate: Callable[[Source, "Companions"], str]):
        self._paths, self._migrate = set(map(os.path.realpath, paths)), migrate
        self._migrated: dict[str, Source] = {}
        self._taken: dict[str, set[str]] = {}

    def find_shared_names(self) -> None:
        """Note which names the files import from each module, known by its last word alone."""
        for path in (each for each in self._paths if each.endswith(".py")):
            with suppress(OSError), open(path, encoding="utf-8", errors="replace") as file:
                for module, names in _FROM.findall(file.read()):
                    self._taken.setdefault(module, set()).update(re.findall(r"\w+|\*", names))

    def names_taken_from(self, source: Source) -> set[str]:
        return self._taken.get(os.path.basename(source.name).removesuffix(".py"), set())

    def __call__(self, source: Source) -> Source:
        if (path := os.path.realpath(source.name)) in self._paths and path not in self._migrated:
            self._migrated[path] = source  # For files that import each other, and for failures.
            with suppress(ScriptError):
                self._migrated[path] = Source(self._migrate(source, self), source.name)
        return self._migrated.get(path, source)

"""Gives the new text of the files that are migrated together with one that imports them."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from tvmscript_lite.diagnostics import ScriptError
from tvmscript_lite.source import Source

_FROM = re.compile(r"\bfrom +(?!tvm(?:script_lite)?\b)[\w.]*?(\w+) +import *(\([^)]*|.*)")
_IMPORT = re.compile(r"(?:from +tvm\b.*)|import +(\([^)]*|.*)")
_RENAMED = re.compile(r"\b(\w+) +as +(\w+)")


class Companions:
    """Maps a file to what `migrate` makes of it, if it is among `paths`; else to itself."""

    def __init__(self, paths: Iterable[str], migrate: Callable[[Source, "Companions"], str]):
        self._paths, self._migrate = set(map(os.path.realpath, paths)), migrate
        self._migrated: dict[str, Source] = {}
        self._taken: dict[str, set[str]] = {}

    def find_shared_names(self) -> None:
        """Note which names the files take from each module, known by its last word alone."""
        modules = set(map(_module_name, self._paths))
        for path in filter(os.path.isfile, self._paths) if len(self._paths) > 1 else ():
            with suppress(OSError), open(path, encoding="utf-8", errors="replace") as file:
                for module, names in _taken_names(file.read(), modules):
                    self._taken.setdefault(module, set()).update(names)

    def names_taken_from(self, source: Source) -> set[str]:
        return self._taken.get(_module_name(source.name), set())

    def __call__(self, source: Source) -> Source:
        if (path := os.path.realpath(source.name)) in self._paths and path not in self._migrated:
            self._migrated[path] = source  # For files that import each other, and for failures.
            with suppress(ScriptError):
                self._migrated[path] = Source(self._migrate(source, self), source.name)
        return self._migrated.get(path, source)


def _module_name(path: str) -> str:
    return os.path.basename(path).removesuffix(".py")


def _taken_names(text: str, modules: set[str]) -> Iterator[tuple[str, list[str]]]:
    """The names that a text imports from a module, or reads as attributes of one of `modules`."""
    for module, names in _FROM.findall(text):
        yield module, re.findall(r"\w+|\*", names)
    imports = " ".join(_IMPORT.findall(text))
    local = {each: each for each in modules.intersection(re.findall(r"\w+", imports))}
    local |= {name: module for module, name in _RENAMED.findall(imports) if module in modules}
    for name, module in local.items():
        yield module, re.findall(rf"\b{name}\.(\w+)", text)

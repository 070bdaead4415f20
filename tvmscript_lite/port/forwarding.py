"""Finds the names of TVM's that the user's own modules pass on."""

import re
import sys
from functools import lru_cache
from itertools import accumulate

from tvmscript_lite.frontend.core.imports import imported, module_source
from tvmscript_lite.source import Source
from tvmscript_lite.syntax.outline import Outline

TVM = re.compile(r"tvm(_ffi)?(\.|$)")
_STAR = re.compile(r"from\s+([\w.]+)\s+import\s*\*")
_IMPORT = re.compile(r"(?:\bfrom +[\w.]+ +)?\bimport\b *(?:\([^)]*|(?:\\\n|[^;\n])*)")
_DOTTED = re.compile(r"(?<![\w.])(\w+)((?:\.\w+)+)")
_DEPTH = 4


class Forwarding:
    """It reads each module once."""

    def __init__(self) -> None:
        self._imports: dict[tuple[str, str], tuple[str, dict[str, str], list[str]]] = {}

    def path(self, importer: str, dotted: str, depth: int = 0) -> str:
        """TVM's path for a name such as `..compat.tir`. Empty if it is not TVM's."""
        if TVM.match(dotted):
            return dotted
        name = dotted.rpartition(".")[2]
        module = dotted.removesuffix(name)
        module = module[:-1] if module.strip(".") else module
        if not module or depth > _DEPTH or module.partition(".")[0] in sys.stdlib_module_names:
            return ""
        file, names, stars = self._read(importer, module)
        origins = [names[name]] if name in names else [joined(each, name) for each in stars]
        return next(filter(None, (self.path(file, each, depth + 1) for each in origins)), "")

    def _read(self, importer: str, module: str) -> tuple[str, dict[str, str], list[str]]:
        """A module's file, what its imports bind, and the user's modules that it takes whole."""
        if (importer, module) not in self._imports:
            source = module_source(importer, module)
            file, text = (source.name, source.text) if source else ("", "")
            self._imports[importer, module] = file, *_imports_in(text)
        return self._imports[importer, module]


def may_take_tvm(outline: Outline) -> bool:
    """Whether a file may get one of TVM's names from another. This spares parsing the rest."""
    code, forwarding = outline.code, Forwarding()
    names, stars = _bound_by([" ".join(each.split()) for each in _IMPORT.findall(code)])
    dotted = [*names.values()]
    for head, rest in set(_DOTTED.findall(code)) if names else ():
        dotted += accumulate([names[head], *rest.split(".")[1:]], joined) if head in names else ()
    return bool(stars) or any(forwarding.path(outline.source.name, each) for each in dotted)


def joined(module: str, name: str) -> str:
    return module + name if module.endswith(".") else f"{module}.{name}"


@lru_cache(maxsize=256)
def _imports_in(text: str) -> tuple[dict[str, str], list[str]]:
    return _bound_by([x.code for x in Outline(Source(text)).root.body if "import" in x.code])


def _bound_by(lines: list[str]) -> tuple[dict[str, str], list[str]]:
    # `imported` puts a dot after the module, even if that is only dots.
    names = {
        name: re.sub(r"^\.(\.+\w+)$", r"\1", path)
        for line in lines
        for name, path in imported(line).items()
    }
    return names, [each for line in lines for each in _STAR.findall(line) if not TVM.match(each)]

"""What an import binds, and the canonical path of each of TVM's script modules."""

import os
import re
import sys
from collections.abc import Iterator, Mapping
from functools import lru_cache

from tvmscript_lite import reads
from tvmscript_lite.diagnostics import ScriptError
from tvmscript_lite.frontend.core import python
from tvmscript_lite.frontend.core.values import Member, ScriptValue
from tvmscript_lite.source import Source

# For each first word of a path: the patterns of its prefixes, and their canonical forms.
_CANONICAL = {
    "tvm": [
        (r"tvm\.tirx\.layout\.Axis", "Axis"),
        (r"tvm\.tirx\.layout(?=$|\.(R|S|Iter|(Compose|Swizzle|Tile)?Layout)\b)", "T"),
        (r"tvm\.tirx\.script(\.parser|\.builder)?", "T"),
        (r"tvm\.script\.((parser|ir_builder)\.)?(tirx?|ty)", "T"),
        (r"tvm\.(tir|tirx(?!\.[a-z_]+\.))", "T"),
        (r"tvm\.te\.var", "T.Var"),
        (r"tvm\.te\.size_var", "T.size_var"),
        (r"tvm\.script\.((parser|ir_builder)\.)?ir", "I"),
        (r"tvm\.script\.(parser\.)?ir_module", "I.ir_module"),
        (r"tvm\.script\.((parser|ir_builder)\.)?relax", "R"),
    ],
    "I": [(r"I\.meta_var", "T.meta_var")],
    "T": [
        (r"T\.tile\.(?P<keep>cluster|cta|thread|warp|warpgroup|wg)", r"T.\g<keep>"),
        (r"T\.layout\.Axis", "Axis"),
        (r"T\.(layout|script)", "T"),
    ],
}

# What these names mean without an import, as in a dump or a pasted snippet.
CONVENTIONAL = {
    "T": "T",
    "I": "I",
    "R": "R",
    "Tx": "T.tile",
    "tir": "T",
    "tirx": "T",
    "ty": "T",
    "tvm": "tvm",
    "Axis": "Axis",
    "TypeVar": "typing.TypeVar",
    "math": "math",
}


@lru_cache(maxsize=4096)
def member(path: str) -> ScriptValue:
    """The value of a dotted path that starts at a top-level module."""
    if path.startswith("tvmscript_lite.script"):  # Our decorators stand in for TVM's.
        path = "tvm" + path.removeprefix("tvmscript_lite")
    if path.startswith("math.") and path[5:] in python.MATH:
        return python.MATH[path[5:]]
    for pattern, canonical in _CANONICAL.get(path.partition(".")[0], ()):
        if match := re.match(rf"{pattern}(?=\.|$)", path):
            return Member(match.expand(canonical) + path[match.end() :])
    return Member(path)


_PROJECT_DEPTH = 4
_IMPORT = re.compile(r"(?:^|; *|(?<=^try:) *)(?:from\s+([\w.]+)\s+)?import\b([^;]*)")
_ALIAS = re.compile(r"([\w.]+)(?:\s+as\s+(\w+))?")


@lru_cache(maxsize=1024)
def imported(code: str) -> Mapping[str, str]:
    """The path that each name of an import statement stands for; empty for another statement."""
    names = {}
    for module, items in _IMPORT.findall(code) if "import" in code else ():
        for path, alias in _ALIAS.findall(items):
            if module:
                names[alias or path] = f"{module}.{path}"
            else:
                top = path.partition(".")[0]
                names[alias or top] = path if alias else top
    return names


def module_source(importer: str, module: str) -> Source | None:
    """The text of one of the user's modules, such as `..config` or `kernels.config`.

    An absolute name is looked for beside the importer's outermost package, or else the importer,
    and then in the project around that.
    """
    from tvmscript_lite.files import read_file

    if not os.path.isfile(importer):
        reads.record(importer, None)
        return None
    name, folder = module.lstrip("."), os.path.abspath(os.path.dirname(importer))
    while name == module and reads.is_file(os.path.join(folder, "__init__.py")):
        if folder == (folder := os.path.dirname(folder)):
            break
    parents = [os.pardir] * (len(module) - len(name) - 1)
    roots = _import_roots(folder, name.partition(".")[0]) if name == module else [folder]
    stems = (os.path.abspath(os.path.join(root, *parents, *name.split("."))) for root in roots)
    endings = [f"{os.sep}__init__.py", *[".py"] * bool(name)]
    for path in (stem + ending for stem in stems for ending in endings):
        if os.path.isfile(path):
            try:
                return read_file(path).source
            except ScriptError:
                continue
            except OSError:
                pass
        reads.record(path, None)
    return None


def _import_roots(folder: str, package: str) -> Iterator[str]:
    """A folder, and those that a project's tests and examples commonly import its code from."""
    yield folder
    for level in range(_PROJECT_DEPTH) if package not in sys.stdlib_module_names else ():
        yield from [folder] * bool(level)
        yield from filter(os.path.isdir, (os.path.join(folder, x) for x in ("src", "python")))
        if any(os.path.exists(os.path.join(folder, each)) for each in (".git", "pyproject.toml")):
            return
        folder = os.path.dirname(folder)

"""Writes `tvmscript_lite/dialects/names.txt`: the names after `T.` in each release of TVM.

    python benchmarks/names.py TVM_CLONE [--newest PACKAGE]

The clone may be bare. Its Python is parsed, never run. A release that it has no tag for is read
at HEAD, or from PACKAGE: the `tvm` folder of its wheel.
"""

import argparse
import ast
import re
import subprocess
import textwrap
from collections import defaultdict
from collections.abc import Callable, Iterator
from importlib.util import resolve_name
from itertools import groupby
from pathlib import Path

from tvmscript_lite.dialects import names
from tvmscript_lite.dialects.tables import NEWEST, OLDEST_PRINTED

SCRIPT_MODULES = ("tvm.tirx.script", "tvm.script.tir", "tvm.script.parser.tir")  # Newest first.
HEADER = "# The names after `T.`, under the releases that have them. Made by benchmarks/names.py."


def from_clone(clone: Path, minor: int) -> "Release":
    def git(*args: str) -> str:
        return subprocess.check_output(["git", "-C", clone, *args], text=True)

    tag = f"v0.{minor}.0"
    folder = f"refs/tags/{tag}:python" if git("tag", "--list", tag) else "HEAD:python"
    paths = git("ls-tree", "-r", "--name-only", folder).split()
    return Release(paths, lambda path: git("show", f"{folder}/{path}"))


def from_package(package: Path) -> "Release":
    paths = [path.relative_to(package.parent).as_posix() for path in package.rglob("*.py")]
    return Release(paths, lambda path: (package.parent / path).read_text("utf-8"))


class Release:
    """The modules of one release. `read` gives the text at a path such as `tvm/__init__.py`."""

    def __init__(self, paths: list[str], read: Callable[[str], str]) -> None:
        self._read = read
        self._paths = {
            re.sub(r"(/__init__)?\.py$", "", path).replace("/", "."): path
            for path in paths
            if path.endswith(".py")
        }

    def _tree(self, module: str) -> ast.Module:
        return ast.parse(self._read(self._paths[module]))

    def script_names(self) -> set[str]:
        module = next(each for each in SCRIPT_MODULES if each in self._paths)
        found = {*self._bound(module), *self._backend_namespaces()}
        return {name for name in found if name[0] != "_" and name != "TYPE_CHECKING"}

    def _bound(self, module: str) -> Iterator[str]:
        """The names that a module's own statements bind."""
        is_package = self._paths[module].endswith("__init__.py")
        package = module if is_package else module.rpartition(".")[0]
        for stmt in top_level(self._tree(module)):
            match stmt:
                case ast.ImportFrom(source, [ast.alias("*")], level):
                    yield from self._exported(resolve_name("." * level + (source or ""), package))
                case ast.ImportFrom(names=aliases):
                    yield from (each.asname or each.name for each in aliases)
                case ast.FunctionDef(name) | ast.ClassDef(name) | ast.Assign([ast.Name(name)]):
                    yield name

    def _exported(self, module: str) -> set[str]:
        """What `import *` takes. The computed parts of an `__all__` are lists of dtypes."""
        bound, listed = set(self._bound(module)), list[ast.AST]()
        for stmt in top_level(self._tree(module)):
            match stmt:
                case ast.Assign([ast.Name("__all__")]) | ast.AugAssign(ast.Name("__all__")):
                    listed += ast.walk(stmt.value)
        if not listed:
            return bound
        found = {str(node.value) for node in listed if isinstance(node, ast.Constant)}
        if any(isinstance(node, ast.Attribute) for node in listed):  # Another module's `__all__`.
            return found | (bound & self._exported(self._builder()))
        if any(isinstance(node, ast.Name) for node in listed):
            found |= {name for name in bound if re.match(r"float\d", name)}
        return found

    def _builder(self) -> str:
        candidates = "tvm.tirx.script.builder.ir", "tvm.script.ir_builder.tir.ir"
        return next(each for each in candidates if each in self._paths)

    def _backend_namespaces(self) -> Iterator[str]:
        """A backend adds the keys of the dict that its `script_namespaces` returns."""
        for module in filter(re.compile(r"tvm\.backend\.\w+").fullmatch, self._paths):
            for stmt in self._tree(module).body:
                if isinstance(stmt, ast.FunctionDef) and stmt.name == "script_namespaces":
                    dicts = [node for node in ast.walk(stmt) if isinstance(node, ast.Dict)]
                    yield from (ast.literal_eval(key) for each in dicts for key in each.keys if key)


def top_level(node: ast.AST) -> Iterator[ast.AST]:
    """A module's statements, with those under `if` and `try`."""
    for child in ast.iter_child_nodes(node):
        yield from top_level(child) if isinstance(child, ast.If | ast.Try) else [child]


def table(releases: dict[int, set[str]], header: str = HEADER) -> str:
    """A paragraph for each run of consecutive releases."""
    runs = defaultdict(list)
    for name in sorted(set().union(*releases.values())):
        for is_present, run in groupby(releases, lambda minor: name in releases[minor]):  # noqa: B023
            minors = list(run)
            if is_present:
                runs[minors[0], minors[-1]].append(name)
    fill = textwrap.TextWrapper(100, break_long_words=False, break_on_hyphens=False).fill
    paragraphs = [
        f"0.{first} 0.{last}\n{fill(' '.join(runs[first, last]))}" for first, last in sorted(runs)
    ]
    return "\n\n".join([header, *paragraphs]) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("clone", type=Path, help="a clone of TVM, with its tags")
    parser.add_argument("--newest", type=Path, metavar="PACKAGE", help="the newest release's `tvm`")
    args = parser.parse_args()
    minors = range(OLDEST_PRINTED, NEWEST + 1)
    releases = {minor: from_clone(args.clone, minor).script_names() for minor in minors}
    if args.newest:
        releases[NEWEST] = from_package(args.newest).script_names()
    Path(names.__file__).with_suffix(".txt").write_text(table(releases))


if __name__ == "__main__":
    main()

"""Cuts scripts out of a git clone of TVM, without running any of its code."""

import ast
import builtins
import re
import subprocess
import warnings
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import TypeGuard

Definition = ast.FunctionDef | ast.ClassDef

_FUNCTION = re.compile(r"(\w+\.prim_func|R\.function|tvm\.script\.tir)\b")
_MODULE = re.compile(r"([\w.]+\.ir_module|tvm\.script\.tir)\b")
_RELAX = re.compile(r"\b(R|relax)\.")
_SCRIPT_IMPORT = re.compile(r"tvm\.script|^import tvm$|^from tvm import .*\btir\b")
_CALL_INTO_TVM = re.compile(r"\btvm\.(?!script\.)")
_TESTS_OF_WRONG_SCRIPTS = re.compile(r"error_report|well_formed")
_TILE_OR_DEVICE = re.compile(
    r"\bTx\.|\blayout=|\bT\.(device_entry|\w+_id\(|(ptx|cuda|nki|nvshmem)\.)|\.(ptr_to|local)\("
)


def has_commit(clone: Path, ref: str) -> bool:
    return _git(clone, "rev-parse", "--verify", _revision(ref), check=False) != ""


def harvest(clone: Path, ref: str) -> Iterator[tuple[str, str]]:
    """The name in the corpus and the text of each file and each distinct script of one release."""
    seen: set[str] = set()
    hits = _git(clone, "grep", "-lE", f"@{_FUNCTION.pattern}", _revision(ref), "--", "*.py")
    for hit in hits.splitlines():
        path, text = PurePosixPath(hit.partition(":")[2]), _git(clone, "show", hit)
        yield f"files/{ref}/{'__'.join(path.parts)}", text
        if path.parts[0] != "tests" or _TESTS_OF_WRONG_SCRIPTS.search(path.name):
            continue
        for name, script in _closed_scripts(text):
            if script not in seen:
                seen.add(script)
                yield f"{_kind(script)}/{ref}/{path.stem.removeprefix('test_')}__{name}.py", script


def _kind(script: str) -> str:
    if "@R.function" in script:
        return "relax"
    return "native" if "tirx" in script and _TILE_OR_DEVICE.search(script) else "closed"


def _revision(ref: str) -> str:
    # TVM has branches that are named like its tags.
    return f"refs/tags/{ref}" if ref.startswith("v") else f"{ref}^{{commit}}"


def _git(clone: Path, *words: str, check: bool = True) -> str:
    command = ["git", "-C", str(clone), *words]
    return subprocess.run(command, capture_output=True, check=check).stdout.decode()


def _closed_scripts(text: str) -> Iterator[tuple[str, str]]:
    """The scripts that use no name but TVMScript's own, each as a file with its imports."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
    except SyntaxError:  # It needs a newer Python than this one.
        return
    imports, lines = _script_imports(tree), text.split("\n")
    for node in _definitions(tree):
        names, body = _free_names(node), _source_of(node, lines)
        if names <= imports.keys() and not _CALL_INTO_TVM.search(body):
            header = "".join(f"{imports[name]}\n" for name in sorted(names))
            yield f"{node.name}_L{node.lineno}", f"{header}\n\n{body}"


def _is_script(node: ast.AST) -> TypeGuard[Definition]:
    if not isinstance(node, Definition) or len(node.decorator_list) != 1:
        return False
    pattern = _FUNCTION if isinstance(node, ast.FunctionDef) else _MODULE
    return pattern.match(ast.unparse(node.decorator_list[0])) is not None


def _definitions(node: ast.AST) -> Iterator[Definition]:
    """The outermost scripts that no test expects to raise, and the kernels of those with Relax."""
    for child in ast.iter_child_nodes(node):
        if _is_script(child) and not _RELAX.search(ast.unparse(child)):
            yield child
        elif not (isinstance(child, ast.With) and "raises" in ast.unparse(child.items[0])):
            if _is_script(child) and "@R.function" in ast.unparse(child) and not _is_script(node):
                yield child
            yield from _definitions(child)


def _free_names(node: ast.AST) -> set[str]:
    used: set[str] = set()
    bound = set(dir(builtins))
    for child in ast.walk(node):
        if isinstance(child, ast.Name):
            (used if isinstance(child.ctx, ast.Load) else bound).add(child.id)
        elif isinstance(child, ast.arg):
            bound.add(child.arg)
        elif isinstance(child, ast.ClassDef):
            bound.add(child.name)
    return used - bound


def _script_imports(tree: ast.Module) -> dict[str, str]:
    """For each name that is imported from TVMScript, a line that imports it alone."""
    lines = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                single = type(node)(**{**vars(node), "names": [alias]})
                if _SCRIPT_IMPORT.search(line := ast.unparse(single)):
                    lines[(alias.asname or alias.name).partition(".")[0]] = line
    return lines


def _source_of(node: Definition, lines: list[str]) -> str:
    margin = " " * node.col_offset
    own = lines[node.decorator_list[0].lineno - 1 : node.end_lineno]
    return "".join(f"{line.removeprefix(margin)}\n" for line in own)

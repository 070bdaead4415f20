"""Imports point one way."""

import ast
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parent.parent / "tvmscript_lite"
# A package may import those in earlier rows, and none in its own.
LAYERS = [
    ["lazy", "limits", "recursion", "cache", "records"],
    ["source", "reads"],
    ["diagnostics", "forks"],
    ["faults", "coverage", "documents", "dialects", "syntax", "ir"],
    ["numpy_types", "files", "arith", "json_form"],
    ["query", "relax"],
    ["frontend", "printer"],
    ["api", "edit", "diff", "transform", "interpreter", "port"],
    ["stored", "check", "fmt", "migrate", "specialization", "optimize", "analysis", "sanitizer"],
    ["codegen", "compare"],
    ["runtime"],
    ["integrations", "script", "server"],
    ["cli"],
    ["__init__", "__main__"],
]
RANKS = {name: rank for rank, row in enumerate(LAYERS) for name in row}

# A method such as `script()` needs a higher layer, so it imports that when it is called.
METHOD_IMPORTS = {
    ("ir/node.py", "Node.__repr__", "printer.display.representation"),
    ("ir/node.py", "Node._repr_mimebundle_", "printer.display.notebook_forms"),
    ("ir/function.py", "Definition.script", "printer.script"),
    ("ir/function.py", "PrimFunc.specialize", "specialization.specialize"),
    ("ir/function.py", "RelaxFunction.specialize", "specialization.specialize"),
    ("ir/function.py", "IRModule.specialize", "specialization.specialize"),
    ("ir/function.py", "Definition.__reduce__", "ir.flat.reduced"),
    ("ir/function.py", "Definition.show", "printer.display.show"),
    ("ir/function.py", "Definition.with_attrs", "script.attributes.with_attrs"),
    ("ir/overloads.py", "in_script", "script.bridge"),
    ("ir/flat.py", "upgraded", "stored.with_relax_read"),
}


def imports(node, scope=""):
    """Each name imported from the package, with the class and function that the import is in."""
    if isinstance(node, ast.Import):
        names = [alias.name for alias in node.names]
    elif isinstance(node, ast.ImportFrom):
        assert node.level == 0, "imports are absolute"
        names = [f"{node.module}.{alias.name}" for alias in node.names]
    else:
        names = []
    for name in names:
        package, _, inner = name.partition(".")
        if package == PACKAGE.name and not inner.startswith("__"):
            yield scope, inner
    if isinstance(node, ast.ClassDef | ast.FunctionDef):
        scope = f"{scope}.{node.name}".lstrip(".")
    for child in ast.iter_child_nodes(node):
        yield from imports(child, scope)


def imports_of(layer):
    paths = [*PACKAGE.glob(f"{layer}.py"), *PACKAGE.glob(f"{layer}/**/*.py")]
    assert paths
    for path in paths:
        for scope, name in imports(ast.parse(path.read_text(encoding="utf-8"))):
            yield path.relative_to(PACKAGE).as_posix(), scope, name


def test_every_package_has_a_layer():
    found = {path.relative_to(PACKAGE).parts[0] for path in PACKAGE.rglob("*.py")}
    assert {name.removesuffix(".py") for name in found} == RANKS.keys()


@pytest.mark.parametrize("layer", RANKS)
def test_a_layer_imports_only_earlier_ones(layer):
    for path, scope, name in imports_of(layer):
        other = name.partition(".")[0]
        if other != layer and (path, scope, name) not in METHOD_IMPORTS:
            assert RANKS[other] < RANKS[layer], f"{path} imports {name}"


def test_the_ir_imports_nothing_else_from_within_a_function():
    assert {each for each in imports_of("ir") if each[1]} == METHOD_IMPORTS

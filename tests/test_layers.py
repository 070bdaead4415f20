"""Imports point one way."""

import ast
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parent.parent / "tvmscript_lite"
LAYERS = """
    source diagnostics limits cache documents files dialects syntax ir arith frontend printer
    transform api diff specialization check fmt migrate analysis codegen runtime
""".split()  # noqa: SIM905
# Whatever is not listed fits the product into other tools, and nothing listed may import it.
TOP = len(LAYERS)


def rank(name):
    return LAYERS.index(name) if name in LAYERS else TOP


def imported(nodes):
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "imports are absolute"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_earlier_ones(layer):
    paths = [*PACKAGE.glob(f"{layer}.py"), *PACKAGE.glob(f"{layer}/**/*.py")]
    assert paths
    for path in paths:
        tree = ast.parse(path.read_text(encoding="utf-8"))
        # Methods such as `script()` reach upwards when they are called.
        nodes = tree.body if layer == "ir" else ast.walk(tree)
        for name in imported(nodes):
            package, _, inner = name.partition(".")
            if package == PACKAGE.name and not inner.startswith("__"):
                assert rank(inner.partition(".")[0]) <= rank(layer), f"{path} imports {name}"

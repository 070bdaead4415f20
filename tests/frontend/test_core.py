"""The core of the reader and of the printer knows nothing of TensorIR."""

import ast
from dataclasses import dataclass

import pytest
from scripts import ROOT

from tvmscript_lite import ScriptError
from tvmscript_lite.frontend.constants import BuiltinNames
from tvmscript_lite.frontend.core.evaluator import Evaluator
from tvmscript_lite.frontend.core.scope import Scope
from tvmscript_lite.frontend.core.values import Construct
from tvmscript_lite.source import Source, Span
from tvmscript_lite.syntax.parser import parse_expression

PACKAGE = ROOT / "tvmscript_lite"
CORE = sorted(
    path.relative_to(PACKAGE).as_posix()
    for half in ("frontend", "printer")
    for path in PACKAGE.glob(f"{half}/core/*.py")
)
NEUTRAL = (
    "frontend.core",
    "printer.core",
    "syntax",
    "dialects",
    "reads",
    "records",
    "diagnostics",
    "files",
    "source",
    "limits",
    "lazy",
    "ir.node",
)
# Every language has these: the base classes, constants and dtypes.
SHARED_IR = {
    "Node",
    "Symbol",
    "Expr",
    "IntImm",
    "FloatImm",
    "StringImm",
    "DType",
    "UNKNOWN",
    "children",
}


def nodes_of(path):
    return ast.walk(ast.parse((PACKAGE / path).read_text(encoding="utf-8")))


@pytest.mark.parametrize("path", CORE)
def test_the_core_uses_nothing_of_tensorir(path):
    for node in nodes_of(path):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("tvmscript_lite"):
            for alias in node.names:
                name = f"{node.module}.{alias.name}".removeprefix("tvmscript_lite.")
                assert name == "ir" or name.startswith(NEUTRAL)
        elif isinstance(node, ast.Attribute) and getattr(node.value, "id", None) == "ir":
            assert node.attr in SHARED_IR


def test_the_evaluator_names_no_script_module():
    strings = [
        node.value
        for node in nodes_of("frontend/core/evaluator.py")
        if isinstance(getattr(node, "value", None), str)
    ]
    assert strings and not [each for each in strings if each == "T" or "T." in each]


@dataclass
class Term(Construct):
    description = "a term"
    text: str


class Terms:
    """A language whose expressions are text."""

    def is_symbolic(self, value):
        return type(value) is Term

    def infix(self, symbol, a, b, node):
        if Term in (type(a), type(b)):
            return Term(f"({getattr(a, 'text', a)} {symbol} {getattr(b, 'text', b)})")
        return None

    def function(self, callee):
        return None

    def attribute(self, value, name):
        return None

    def subscript(self, value, items, node):
        return None


def in_terms(text):
    source, scope = Source(text), Scope(BuiltinNames())
    scope.define("x", Term("x"))
    return Evaluator(source, scope, Terms()).value(parse_expression(Span(source, 0, len(text))))


def test_another_language_gets_pythons_part_from_the_core():
    assert in_terms("[(lambda k: x * k)(2 ** i) for i in range(3)][2]") == Term("(x * 4)")
    assert in_terms("0 < x < len('a b'.split())") == Term("((0 < x) and (x < 2))")
    with pytest.raises(ScriptError, match="1:1: a term cannot be called"):
        in_terms("x(1)")

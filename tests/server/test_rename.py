"""A rename is whole or refused. Python's own parser and our IR judge the result."""

import ast
import re

import pytest
from random_edits import PROGRAM
from scripts import ROOT, text_of

import tvmscript_lite as tvms
from tvmscript_lite.frontend.scripts import ScriptFile
from tvmscript_lite.server.names import Names
from tvmscript_lite.server.rename import rename
from tvmscript_lite.source import Source

BUFFER = 'A: T.Buffer((8,), "int32")'


def renamed(text, marked, new="fresh"):
    offset = text.index(marked.replace("|", "")) + marked.index("|")
    source = Source(text)
    return source.edited(rename(Names(ScriptFile(source)), offset, new))


@pytest.mark.parametrize("example", ["matmul", "softmax"])
def test_every_local_name_of_an_example(example):
    text = (ROOT / "examples" / f"{example}.py").read_text()
    source, before = Source(text), tvms.parse(text)
    names, starts = Names(ScriptFile(source)), [0, 0, *[m.end() for m in re.finditer("\n", text)]]
    stores = [
        x
        for x in ast.walk(ast.parse(text))
        if type(x) is ast.arg or type(getattr(x, "ctx", None)) is ast.Store
    ]
    stores = [x for x in stores if type(x) in (ast.arg, ast.Name)]
    assert len(stores) > 8
    for node in stores[::2]:
        after = source.edited(rename(names, starts[node.lineno] + node.col_offset, "fresh"))
        assert after != text
        assert after.replace("fresh", getattr(node, "id", None) or node.arg) == text
        tvms.assert_structural_equal(before, tvms.parse(after))


def test_only_that_variable_changes():
    body = "for {0} in range(8):\n    A[{0}] = {0}  # i\nfor i in range(8):\n    A[i] = 0"
    assert renamed(text_of(body.format("i"), BUFFER), "A[|i]") == text_of(
        body.format("fresh"), BUFFER
    )


def test_a_keyword_of_the_same_name_stays():
    body = '{0} = T.alloc_buffer((1,), "int32", scope="local")\nA[0] = {0}[0]'
    assert renamed(text_of(body.format("scope"), BUFFER), "|scope[") == text_of(
        body.format("fresh"), BUFFER
    )


RELAX = """\
from tvm.script import relax as R
from tvm.script import tirx as T

@R.function
def f(x: R.Tensor(("n", "n * 2"), "float32"), c: R.Tensor((), "bool")) -> R.Tensor(("n",), "float32"):
    n = T.int64()
    if c:
        y: R.Tensor((n,), "float32") = R.sum(x, axis=[1])
    else:
        y = R.max(x, axis=[1])
    return y
"""


@pytest.mark.parametrize(
    "marked", ['(("|n"', '"|n * 2', "|n = T", "((|n,)", "return |y", "|y = R.max"]
)
def test_quoted_sizes_and_the_result_of_an_if_in_relax(marked):
    name = marked.partition("|")[2][0]
    assert renamed(RELAX, marked) == re.sub(rf"\b{name}\b", "fresh", RELAX)


def test_a_parameter_of_a_macro():
    assert renamed(PROGRAM, "|X[k") == PROGRAM.replace("X", "fresh")


@pytest.mark.parametrize(
    ("text", "marked", "new", "reason"),
    [
        (PROGRAM, "|Z[0]", "for", "not a valid name"),
        (PROGRAM, "|Z[0]", "a b", "not a valid name"),
        (PROGRAM, "|Z[0]", "T", "is taken"),
        (PROGRAM, "|Z[0]", "sizes", "is taken"),
        (PROGRAM, "def |zero", "main", "is taken"),
        (
            RELAX.replace("n = T.int64()", 'R.func_attr({"tir_var_upper_bound": {"n": 8}})'),
            '"|n"',
            "m",
            "an attribute",
        ),
        (PROGRAM, "range(|N)", "M", "not defined by a script"),
        (PROGRAM + 'kernel = Module["zero"]\n', "def |zero", "f", "cannot be followed"),
        (PROGRAM.replace("clear(Z, j)", "clear(Z, k=j)"), "X[|k", "at", "by its name"),
        (PROGRAM + 'build(Module["zero"])(Z=z)\n', "|Z: T", "Y", "the host may give"),
        (PROGRAM + 'Module["zero"].specialize({"Z": (4,)})\n', "|Z: T", "Y", "the host may give"),
        (PROGRAM.replace("clear(Z, j)", "clear(Z, j"), "|Z: T", "Y", "syntax error"),
        (text_of("if False:\n    A[0] = 1\nA[1] = 1", BUFFER), "|A[1]", "B", "not evaluated"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals(text, marked, new, reason):
    with pytest.raises(tvms.ScriptError, match=reason):
        renamed(text, marked, new)

import ast

import pytest

from tvmscript_lite.dialects import NEWEST
from tvmscript_lite.frontend.documentation import describe, entries, entry
from tvmscript_lite.frontend.relax.library import FUNCTIONS
from tvmscript_lite.frontend.tir.library.registry import LIBRARY
from tvmscript_lite.ir.intrinsics import INTRINSICS
from tvmscript_lite.relax.table import OPERATORS


def test_a_description_is_the_signature_and_then_the_text():
    assert describe("T", "exp") == "```python\nT.exp(x)\n```\ne to the power `x`."
    assert "T.axis.remap(kinds, bindings, dtype=None)\n" in describe("T", "axis.remap")
    assert "T.reinterpret(dtype, value)\n" in describe("T", "reinterpret")
    assert "R.nn.softmax(data, axis=-1)\n" in describe("R", "nn.softmax")
    assert describe("R", "nn.conv2d").endswith("A 2-D convolution.")
    assert "`float16x4`" in describe("T", "float16x4")


def test_every_spelling_is_described():
    assert entry("T", "block") == entry("T", "sblock") is not None
    assert entry("T", "axis.S") == entry("T", "axis.spatial") is not None


@pytest.mark.parametrize("name", ["evalute", "axis", "", "int99", "block_buffer", "__class__"])
def test_an_unknown_name_has_no_description(name):
    assert [describe(namespace, name) for namespace in "TRI"] == [None] * 3


def test_all_that_the_reader_knows_is_described():
    # `T.bind` and `T.let` have other meanings today.
    assert {*LIBRARY, *INTRINSICS} - entries("T").keys() == {"bind_axis", "let_call"}
    described = {f"{namespace}.{name}" for namespace in "RI" for name in entries(namespace)}
    assert {*FUNCTIONS, *[f"R.{name}" for name in OPERATORS]} <= described


@pytest.mark.parametrize("namespace", "TRI")
def test_parameters_are_those_of_a_def(namespace):
    for key in entries(namespace):
        name = (NEWEST.spelling(key) or key) if namespace == "T" else key
        ast.parse(f"def f({entry(namespace, name).parameters or ''}): pass")

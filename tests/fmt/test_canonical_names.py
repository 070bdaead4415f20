"""What `--canonical` leaves of the file's own names and spellings."""

import pytest

import tvmscript_lite as tvms

HELPERS = """\
from tvm.backend.cuda.lang import pipeline
from tvm.script import tirx as T
from tvm.tirx.layout import TLane as lane


@T.prim_func
def f(A: T.Buffer((4,), "int32")) -> None:
    bar = pipeline.Bar(2 @ lane)
    bar.init(1)
    A[0] = 1 + 2
"""


def test_imported_helpers_keep_their_names():
    expected = HELPERS.replace("1 + 2", "3").replace(" -> None", "")
    assert tvms.format_source(HELPERS, canonical=True) == expected


@pytest.mark.parametrize(("rule", "is_kept"), [("return-none", True), ("grid", False)])
def test_a_kept_spelling_is_not_reprinted(rule, is_kept):
    assert (tvms.format_source(HELPERS, canonical=True, keep=[rule]) == HELPERS) == is_kept

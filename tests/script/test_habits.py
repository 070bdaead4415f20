"""What TVM's users type by habit."""

import sys

import numpy as np
import pytest

import tvmscript_lite as tvms
from tvmscript_lite.script import from_source
from tvmscript_lite.script import tirx as T

TEXT = """
@T.prim_func(s_tir=True)
def scale(a: T.handle, B: T.Buffer((4,), "float32"), k: T.float32):
    A = T.match_buffer(a, (4,))
    for i in range(4):
        B[i] = A[i] * k
"""


@pytest.fixture(scope="module")
def scale():
    return tvms.parse(TEXT)


def test_show(scale, capsys, monkeypatch):
    scale.show()
    assert capsys.readouterr().out == scale.script() + "\n"
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    scale.show("light")
    assert "\x1b[" in capsys.readouterr().out


def test_with_attr_means_what_func_attr_does(scale):
    attrs = {"tirx.noalias": True, "sizes": [1, 2], "global_symbol": "main"}
    expected = tvms.parse(TEXT.replace("    A =", f"    T.func_attr({attrs})\n    A ="))
    tvms.assert_structural_equal(scale.with_attr(attrs), expected)
    assert scale.with_attr(attrs).script() == expected.script()
    assert scale.with_attr("tag", "x").attrs["tag"] == "x" and "tag" not in scale.attrs
    tvms.assert_structural_equal(scale.with_attr("tag", 1).without_attr("tag"), scale)
    with pytest.raises(tvms.ScriptError, match="a Python `object`"):
        scale.with_attr("tag", object())


def test_buffer_map(scale):
    assert [scale.buffer_map[each].name for each in scale.params[:2]] == ["A", "B"]
    assert scale.params[2] not in scale.buffer_map


def test_from_source(scale):
    tvms.assert_structural_equal(from_source(scale.script()), scale)
    text = TEXT.replace("A[i] * k", "times(A[i], k)").replace("4", "n")
    made = from_source(text, {"T": T, "n": 4, "times": lambda a, b: a * b})
    tvms.assert_structural_equal(made, scale)


@pytest.mark.parametrize("make", [tvms.build, tvms.interpret])
def test_kernels_take_keywords(scale, make):
    kernel, a, b = make(scale), np.ones(4, "float32"), np.zeros(4, "float32")
    kernel(k=2, B=b, A=a)
    assert b.tolist() == [2] * 4
    kernel(a=a, B=b, k=3)
    assert b.tolist() == [3] * 4
    kernel(a, b, k=4)
    assert b.tolist() == [4] * 4
    for args, keywords, message in [
        ((a, b), {"c": 1}, "no parameter `c`; it takes A, B, k"),
        ((a, b), {"a": a}, "two values for `a`"),
        ((a,), {"k": 1}, "no value for `B`"),
    ]:
        with pytest.raises(TypeError, match=message):
            kernel(*args, **keywords)

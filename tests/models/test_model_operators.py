"""The numpy expressions. `benchmarks/expressions.py` compares all their cases with TVM."""

import numpy as np
import pytest

import expressions
import tvmscript_lite as tvms
from tvmscript_lite.relax.table import OPERATORS
from tvmscript_lite.runtime.relax.operators import ARITHMETIC, EXACT, EXPRESSIONS


def result(case):
    return next(expressions.our_results([case]))


def test_every_expression_is_of_an_operator_and_has_a_case():
    assert EXPRESSIONS.keys() <= OPERATORS.keys()
    listed = " ".join(expressions.CASES)
    untried = {name for name in ARITHMETIC | EXACT if f"R.{name}(" not in listed}
    assert untried == {"wrap_param", "nn.pixel_shuffle", "ewise_fma"}  # TVM cannot run these.


def test_each_result_has_the_type_that_inference_gives():
    """A run checks each binding against its type."""
    assert len([*expressions.our_results(expressions.CASES)]) == len(expressions.CASES)


def test_a_sample_agrees_with_tvm():
    pytest.importorskip("tvm")
    assert expressions.disagreements(expressions.CASES[14::56]) == []


def test_the_operators_that_tvm_cannot_run():
    (x,) = expressions.operands("f1x8x2x3").values()
    shuffled = result("R.nn.pixel_shuffle(f1x8x2x3, 2)")
    for c, h, w in np.ndindex(2, 4, 6):
        assert shuffled[0, c, h, w] == x[0, c * 4 + h % 2 * 2 + w % 2, h // 2, w // 2]
    a, b, c = expressions.operands("f3 f3_b f3_c").values()
    assert (result("R.ewise_fma(f3, f3_b, f3_c)") == a * b + c).all()


def test_a_layout_that_splits_axes_only_moves_the_elements():
    def blocked(x, inner=""):
        return f"R.layout_transform({x}, lambda n, c, h, w: ({inner or 'n, c // 2, h, w, c % 2'}))"

    x, w = blocked("f1x4x3x3"), blocked("f6x4x2x2", "h, w, n // 3, c, n % 3")
    ours = result(f'R.nn.conv2d({x}, {w}, data_layout="NCHW2c", kernel_layout="HWOI3o")')
    np.testing.assert_allclose(ours, result(blocked("R.nn.conv2d(f1x4x3x3, f6x4x2x2)")), 1e-5)


def test_integers_keep_their_type_and_divide_towards_zero():
    quotients = result('R.divide(R.const([-7, 7], "int8"), R.const(2, "int8"))')
    assert (quotients.dtype, quotients.tolist()) == ("int8", [-3, 3])
    assert result("R.mean(i3x4, [1])").dtype == "int32"


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("R.image.grid_sample(f1x1x2x2, f1x2x2x2)", "has no numpy expression"),
        ('R.image.resize2d(f1x1x2x2, (4, 4), method="cubic")', "method='cubic'"),
        ("R.nn.layer_norm(f2x3, f3, f3_b, -1, center=False)", "center=False"),
        ("R.nn.attention(f1x1x1x1, f1x1x1x1, f1x1x1x1, window_size=2)", "window_size=2"),
        ('R.add(f2, metadata["relax.expr.Constant"][0])', "leaves out constant 0"),
    ],
)
def test_what_cannot_run_is_refused_by_build(case, message):
    module = tvms.parse(expressions.module_text([case]), filename="m.py")
    with pytest.raises(tvms.ScriptError, match=rf"m\.py:5:.*{message}"):
        tvms.build(module, "case_0")


@pytest.mark.parametrize(
    ("case", "kind"),
    [
        ("R.take(f3, i9)", IndexError),
        ("R.gather_elements(f2, n9)", IndexError),
        ("R.floor_divide(k9, k9_b)", ZeroDivisionError),
    ],
)
def test_a_fault_is_raised_at_its_line(case, kind):
    with pytest.raises(kind, match=":5:"):
        result(case)

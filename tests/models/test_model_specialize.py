"""Fixing a size through a Relax function and all that it calls."""

import numpy as np
import pytest
from model_texts import floats, module
from scripts import ROOT

import tvmscript_lite as tvms
from tvmscript_lite import ir

EXAMPLE = ROOT / "examples" / "model.py"
X = floats(1, 2, 3, 4)


def shapes(kernel):
    buffers = [each for each in kernel.params if type(each) is ir.Buffer]
    return [[getattr(size, "value", None) for size in each.shape] for each in buffers]


def reread(script):
    again = tvms.parse(script.script(imports=True))
    tvms.assert_structural_equal(script, again)
    return again


def test_the_command_fixes_the_kernels_and_keeps_a_shared_one_general(tvms_cli):
    status, out, _ = tvms_cli("specialize", EXAMPLE, "seq_len=16")
    fixed = tvms.parse(out)
    assert (status, "seq_len" in out) == (0, False)
    assert shapes(fixed["embed"]) == [[16], [100, 32], [16, 32]]
    assert (shapes(fixed["dense"])[0], shapes(fixed["dense_1"])[0]) == ([None, None], [16, None])
    assert out == tvms_cli("specialize", EXAMPLE, "tokens=16")[1]


DOUBLED = """
def {name}(x: V):
    n = T.int64()
    return R.call_tir(M.double, (x,), R.Tensor((n,), "float32"))
"""


def test_a_kernel_with_two_sizes_gets_a_copy_for_each():
    text = """
    def main(x: V):
        n = T.int64()
        y = R.call_tir(M.double, (x,), R.Tensor((n,), "float32"))
        return R.call_tir(M.double, (R.concat((x, y)),), R.Tensor((n * 2,), "float32"))
    """
    fixed = reread(module(text).specialize({"n": 2}))
    assert (shapes(fixed["double"]), shapes(fixed["double_1"])) == ([[2], [2]], [[4], [4]])
    assert tvms.interpret(fixed, "main")(X[:2]).tolist() == [2, 4, 4, 8]


def test_other_callers_keep_their_sizes():
    outer = "def outer(x: V):\n    return M.main(x)"
    both = module(DOUBLED.format(name="main"), DOUBLED.format(name="other"), outer)
    fixed = reread(both.specialize({"n": 2}, func="main"))
    assert tvms.interpret(fixed, "main")(X[:2]).tolist() == [2, 4]
    for name in "other", "outer":
        assert tvms.interpret(fixed, name)(X).tolist() == [2, 4, 6, 8]
    with pytest.raises(ValueError, match="must be 2"):
        tvms.interpret(fixed, "main")(X)


def test_sizes_pass_through_functions_and_casts():
    text = """
    def main(x: V):
        m = T.int64()
        y = R.match_cast(x, R.Tensor((m,), "float32"))
        return M.inner(y)
    """
    fixed = reread(module(text, DOUBLED.format(name="inner")).specialize({"n": 4}))
    assert [*fixed] == ["bump", "double", "halves", "inner", "main"]
    assert shapes(fixed["double"]) == [[4], [4]]


def test_a_fixed_scalar_leaves_the_signature_and_its_calls():
    text = """
    def main(x: R.Tensor(("n * 2",), "float32"), size: R.Shape(["n"])):
        R.func_attr({"tir_var_upper_bound": {"n": 8}})
        n = T.int64()
        return R.call_tir(
            M.halves, (x,), [R.Tensor((n,), "float32"), R.Tensor((n,), "float32")], R.shape([n])
        )
    """
    fixed = reread(module(text).specialize({"n": 2}))
    assert (len(fixed["halves"].params), dict(fixed["main"].attrs)) == (3, {})
    assert np.array(tvms.interpret(fixed, "main")(X, (2,))).tolist() == [[1, 2], [3, 4]]


def test_a_recursion_with_other_sizes_stays_general():
    text = """
    def main(x: V) -> R.Tensor(dtype="float32", ndim=1):
        if R.less(R.sum(x), R.const(20, "float32")):
            y = M.main(R.concat((x, x)))
        else:
            y = x
        return y
    """
    fixed = reread(module(text).specialize({"n": 2}))
    assert tvms.interpret(fixed, "main")(X[:2]).tolist() == [1, 2] * 8


def test_a_lone_function():
    text = '@R.function\ndef f(x: R.Tensor(("n", "m"), "int8")):\n    return R.permute_dims(x)\n'
    fixed = tvms.parse(text).specialize({"x": np.zeros((2, 3), "int8")})
    assert "-> R.Tensor((3, 2)" in fixed.script()
    square = tvms.parse(text).specialize({"n": "m"})
    tvms.assert_structural_equal(square, tvms.parse(text.replace('"n"', '"m"')))


@pytest.mark.parametrize(
    ("values", "func", "message"),
    [
        ({"m": 1}, None, "`main` has no parameter or size `m`"),
        ({"n": "q * 2"}, None, "no parameter would give `q` its value"),
        ({"n": -1}, None, "negative"),
        ({"x": (2, 2)}, None, "has 1 dimension, not 2"),
        ({"k": 2}, "double", "`main` calls `double`"),
    ],
)
def test_refusals(values, func, message):
    with pytest.raises(tvms.ScriptError, match=message):
        module(DOUBLED.format(name="main")).specialize(values, func=func)


def test_sizes_that_the_operators_cannot_fit_are_refused_at_their_line(tvms_cli, tmp_path):
    text = '@R.function\ndef f(x: R.Tensor(("n",), "int8"), y: R.Tensor(("m",), "int8")):\n'
    (tmp_path / "f.py").write_text(text + "    return x + y\n")
    assert tvms_cli("specialize", "f.py", "n=2", "m=2")[0] == 0
    status, _, err = tvms_cli("specialize", "f.py", "n=2", "m=3")
    assert (status, err.startswith("f.py:3:"), "with these sizes" in err) == (2, True, True)


def test_the_scalars_among_the_arguments_of_an_in_place_call():
    text = """@I.ir_module
class M:
    @T.prim_func(s_tir=True)
    def shift(by: T.int64, A: T.Buffer((4,), "float32")):
        for i in range(4):
            A[i] = A[i] + T.float32(by)

    @R.function
    def f(n: T.int64, x: R.Tensor((4,), "float32")):
        return R.call_tir_inplace(M.shift, (n * 2, x), [1], R.Tensor((4,), "float32"))
"""
    general = tvms.parse(text, dialect="0.27")
    fixed = reread(general.specialize({"n": 5}))
    assert len(fixed["shift"].params) == 1
    assert tvms.interpret(general, "f")(5, X.copy()).tolist() == [11, 12, 13, 14]
    assert tvms.interpret(fixed, "f")(X.copy()).tolist() == [11, 12, 13, 14]

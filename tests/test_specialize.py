import numpy as np
import pytest
from scripts import assert_round_trip, body_of, example, lines, read

import tvmscript_lite as tvms
from tvmscript_lite.ir import ops

COPY = """
X = T.match_buffer(x, (m, n), strides=[p, 1], elem_offset=q)
Y = T.match_buffer(y, (m, n), strides=[p, 1], elem_offset=q)
for i, j in T.grid(m, n):
    Y[i, j] = X[i, j]
"""


def copy(**values):
    """The copy kernel with some of its scalars replaced in its text."""
    body = COPY
    for name, value in values.items():
        body = f"{name} = T.meta_var({value})\n{body}"
    scalars = [f"{name}: T.int32" for name in "mnpq" if name not in values]
    return read(body, ", ".join(["x: T.handle", "y: T.handle", *scalars]))


@pytest.mark.parametrize(
    ("name", "values", "simplify"),
    [
        ("matmul", {"A": (128, 64), "n": 32}, False),
        ("matmul", {"k": "x * 8", "n": "m"}, False),
        ("softmax", {"X": (4, None)}, False),
        ("lowered_axpy", {"n": 64, "alpha": 2}, True),
        ("lowered_axpy", {"n": 3}, True),
        ("module", {"count": 8}, False),
    ],
    ids=["matmul", "matmul_symbolic", "softmax", "axpy_whole", "axpy_tail", "module"],
)
def test_example(name, values, simplify, golden):
    result = example(name).specialize(values, simplify=simplify)
    assert result.script() + "\n" == golden
    assert_round_trip(result)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({"n": 16, "m": np.int64(16), "p": "2 * 4", "q": 4.0}, {"m": 16, "n": 16, "p": 8, "q": 4}),
        (
            {"x": "T.Buffer((16, 16), strides=(8, 1), elem_offset=4)"},
            {"m": 16, "n": 16, "p": 8, "q": 4},
        ),
        ({"X": np.zeros((4, 8), "float32")[:, :2]}, {"m": 4, "n": 2, "p": 8}),
        ({"q": "n"}, {"q": "n"}),
        ({"Y": [4, "n"]}, {"m": 4}),
        ({"q": "n + 1", "n": 3}, {"q": 4, "n": 3}),
        ({"m": "n", "X": (5, 5)}, {"m": 5, "n": 5}),
    ],
)
def test_kinds_of_value_in_either_order(values, expected):
    for given in values, dict(reversed(values.items())):
        tvms.assert_structural_equal(copy().specialize(given), copy(**expected))


def test_keys_and_values_may_be_objects():
    func = copy()
    x, _, m, n, *_ = func.params
    tvms.assert_structural_equal(tvms.specialize(func, {x: (ops.const(4), n)}), copy(m=4))
    tvms.assert_structural_equal(func.specialize({m: ops.mul(n, 2)}), copy(m="n * 2"))


def test_nothing_gives_the_same_object():
    func = copy()
    assert func.specialize({}) is func


def test_every_use_is_reached():
    body = """
        T.func_attr({"work": [n * 3]})
        X = T.match_buffer(x, (n,), "int32")
        for i in T.serial(n, annotations={"count": n}):
            with T.sblock():
                T.sblock_attr({"size": n})
                Own = T.sblock_alloc_buffer((n, 2), "int32")
                Part = T.match_buffer(X[0:n - 1], (n - 1,), "int32")
                Heap = T.alloc_buffer((n + 1,), "int32")
                View = T.decl_buffer((1, n), "int32", data=X.data)
                Own[X[X[n - 1]], 0] = Part[0] + Heap[n] + View[0, T.if_then_else(n > 2, 1, 0)]
    """
    result = read(body, "x: T.handle, n: T.int64").specialize({"n": 12})
    expected = read(f"n = T.meta_var(T.int64(12))\n{lines(body)}", "x: T.handle")
    assert "n" not in [var.name for var in tvms.ir.find(result, tvms.ir.Var)]
    tvms.assert_structural_equal(result.attrs, expected.attrs)
    assert tvms.structural_equal(result.body.body.body.body, expected.body.body.body.body)
    assert_round_trip(result)


def test_a_new_variable_that_no_shape_supplies_becomes_a_parameter():
    result = read("A[0] = f", "A: T.Buffer((4,)), f: T.float32").specialize({"f": "g * 2"})
    assert tvms.structural_equal(result, read("A[0] = g * 2", "A: T.Buffer((4,)), g: T.float32"))


def test_a_variable_may_be_given_in_terms_of_itself():
    result = copy().specialize({"q": "q * 2"})
    assert [param.name for param in result.params] == ["X", "Y", "m", "n", "p", "q"]
    assert "elem_offset=q * 2" in result.script("0.19")


def test_one_buffer_may_be_given_for_another():
    result = copy().specialize({"Y": "X"})
    assert body_of(result.script()).endswith("X[i, j] = X[i, j]")
    assert [param.name for param in result.params] == ["X", "m", "n", "p", "q"]


def test_simplify_removes_only_what_cannot_run():
    body = "for x in range(i):\n    if x < 4 and p:\n        B[x, 0] = 1 + x\n    if x >= 4:\n        B[x, 1] = j // (i - 4)"
    kept = read(body).specialize({"i": 4})
    assert "T.FloorDiv(j, 0)" in kept.script()
    assert (
        body_of(read(body).specialize({"i": 4}, simplify=True).script())
        == "for x in range(4):\n    if p:\n        B[x, 0] = 1 + x"
    )
    assert body_of(read(body).specialize({"i": 0}, simplify=True).script()) == "T.evaluate(0)"


FAULTS = {
    "unknown_name": {"nn": 4},
    "conflict": {"X": (4, 8), "n": 16},
    "conflict_reversed": {"n": 16, "X": (4, 8)},
    "rank": {"X": (4,)},
    "dtype": {"X": np.zeros((4, 4), "int8")},
    "alignment": {"X": "T.Buffer((4, 4), strides=(4, 1), align=16)"},
    "offset_factor": {"X": "T.Buffer((4, 4), strides=(4, 1), offset_factor=2)"},
    "constant_stride": {"X": "T.Buffer((4, 4), strides=(8, 2))"},
    "negative": {"m": -1},
    "fraction": {"m": 1.5},
    "too_large": {"m": 2**40},
    "scalar_for_buffer": {"X": 4},
    "shape_for_scalar": {"m": (4, 4)},
    "cycle": {"m": "n + 1", "n": "m + 1"},
    "bad_expression": {"m": "4 +"},
}


@pytest.mark.parametrize("name", FAULTS)
def test_error(name, golden_text):
    with pytest.raises(tvms.ScriptError) as raised:
        copy().specialize(FAULTS[name])
    assert f"{raised.value}\n" == golden_text


def test_a_compound_dimension_must_match():
    func = read("X[0] = 0", 'X: T.Buffer(("m * n",)), m: T.int32, n: T.int32')
    assert func.specialize({"X": (6,), "m": 2, "n": 3}).params[0].shape[0].value == 6
    with pytest.raises(tvms.ScriptError, match="`m \\* n`, which is 6, and does not match 7"):
        func.specialize({"X": (7,), "m": 2, "n": 3})
    with pytest.raises(tvms.ScriptError, match="only a bare variable"):
        func.specialize({"X": (6,)})


def test_a_module_refuses_values_that_its_calls_contradict():
    with pytest.raises(tvms.ScriptError, match="not known to give `count` the value"):
        example("module").specialize({"count": 4})
    assert example("module").specialize({"X": (100,)})["main"].params[0].shape[0].value == 100


def test_inf_is_a_number_and_no_new_variable():
    scaled = read("A[0] = f").specialize({"f": "-inf"})
    assert body_of(scaled.script()) == 'A[0] = T.float32("-inf")'

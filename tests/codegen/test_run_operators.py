"""Operators large enough for all of the optimizer: exact by default, and close with `fast_math`.

`TVMS_TEST_KERNELS` sets how many random ones are tried.
"""

import os
import platform

import numpy as np
import pytest
from kernels import EXAMPLES, example, floats, kernel, script
from numpy.testing import assert_array_equal
from random_operators import OperatorKernel

import tvmscript_lite as tvms

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
COUNT = int(os.environ.get("TVMS_TEST_KERNELS", "6"))


def assert_identical(ours, right, message=""):
    """Zeros must have the same sign, though any NaN will do."""
    assert_array_equal(ours, right, message)
    assert_array_equal(np.signbit(ours) & (ours == 0), np.signbit(right) & (right == 0), message)


def assert_agree(ours, reference, arguments, message=""):
    copies = [np.copy(x) if isinstance(x, np.ndarray) else x for x in arguments]
    ours(*arguments), reference(*copies)
    for found, right in zip(arguments, copies, strict=True):
        assert_identical(found, right, message)


@pytest.fixture(params=["", "-march=x86-64", "-mno-avx512f"])
def any_processor(request, monkeypatch):
    if request.param and platform.machine() != "x86_64":
        pytest.skip("these flags are for x86")
    monkeypatch.setenv("TVMS_CFLAGS", request.param)


@pytest.mark.parametrize("number", range(COUNT))
def test_random_operators(number):
    case = OperatorKernel(number)
    func = tvms.parse(case.text, dialect="0.27")
    ours, as_written = tvms.build(func), tvms.build(func, optimize=False)
    for values in "plain", "special", "zeros":
        assert_agree(ours, as_written, case.arguments(values), case.text)


@pytest.mark.parametrize("number", range(COUNT // 2))
def test_fast_math_takes_each_term_once(number):
    """On small whole numbers, every order gives the same."""
    case = OperatorKernel(100 + number, types=[("float64", "float64")])
    func = tvms.parse(case.text, dialect="0.27")
    found, right = case.arguments("whole"), case.arguments("whole")
    tvms.build(func, fast_math=True)(*found)
    tvms.build(func, optimize=False)(*right)
    for each in zip(found, right, strict=True):
        assert_array_equal(*each, case.text)


def test_a_reordered_maximum_keeps_the_sign_of_zero_and_nan():
    body = """
        for i, k in T.grid(7, 301):
            High[i] = T.max(High[i], A[i, k])
            Low[i] = T.min(A[i, k], Low[i])
    """
    func = script("A: T.Buffer((7, 301)), High: T.Buffer((7,)), Low: T.Buffer((7,))", body)
    a = floats(7, 301)
    a[:3] = np.copysign(0, a[:3])
    a[3, 300], a[4, 77], a[5] = np.nan, np.nan, -np.inf
    ours = tvms.build(func)
    assert "High_lanes" in ours.source
    ends = [np.full(7, x, "float32") for x in (-np.inf, np.inf)]
    assert_agree(ours, tvms.interpret(func), [a, *ends])


def test_threads_share_an_integer_sum_that_wraps():
    body = """
        X = T.match_buffer(x, (n,), "int32")
        for i in range(n):
            Out[0] += X[i]
    """
    total = kernel('x: T.handle, Out: T.Buffer((1,), "int32"), n: T.int32', body)
    assert "Out_parts" in total.source
    for n in 0, 1, 33, 200_003:
        x = np.random.default_rng(n).integers(0, 2**31, n, "int32")
        total(x, out := np.int32([5]), n)
        assert out == x.sum(dtype="int32") + np.int32(5)


def test_stages_share_rows_and_keep_no_whole_temporary():
    body = """
        A, Out = T.match_buffer(a, (n, 300)), T.match_buffer(out, (n, 300))
        Squares, Total = T.sblock_alloc_buffer((n, 300)), T.sblock_alloc_buffer((n,))
        for i, j in T.grid(n, 300):
            Squares[i, j] = A[i, j] * A[i, j]
        for i, j in T.grid(n, 300):
            if j == 0:
                Total[i] = 0.0
            Total[i] += Squares[i, j]
        for i, j in T.grid(n, 300):
            Out[i, j] = Squares[i, j] / Total[i]
    """
    func = script("a: T.handle, out: T.handle, n: T.int32", body)
    ours, reference = tvms.build(func), tvms.interpret(func)
    assert "i_group" in ours.source and "tvms_allocate" not in ours.source
    for n in 0, 1, 37:
        assert_agree(ours, reference, [floats(n, 300), floats(n, 300), n])
    memory, same = floats(38, 300), floats(38, 300)
    ours(memory[:-1], memory[1:], 37), reference(same[:-1], same[1:], 37)
    assert_identical(memory, same)


def test_special_copies_on_any_processor(any_processor):
    body = """
        for i, j in T.grid(77, 83):
            Turned[i, j] = A[j, i]
        for i, j, k in T.grid(83, 38, 3):
            Pooled[i, j] = Pooled[i, j] * 3 + A[i, j * 2 + k]
        for i in range(65541):
            Out[i] = X[i] * Y[i] + X[i]
    """
    params = [f'{name}: T.Buffer((65541,), "float16")' for name in ("X", "Y", "Out")]
    params += ['A: T.Buffer((83, 77), "int32")', 'Turned: T.Buffer((77, 83), "int32")']
    params += ['Pooled: T.Buffer((83, 38), "int32")']
    both = kernel(", ".join(params), body)
    assert all(f"tvms_{name}" in both.source for name in ("transpose", "alternate", "narrow"))
    x = np.arange(65541).astype("uint16").view("float16")
    y, out = np.random.default_rng(0).permutation(x), np.zeros_like(x)
    a, turned = floats(83, 77).view("int32"), np.zeros((77, 83), "int32")
    both(x, y, out, a, turned, pooled := np.zeros((83, 38), "int32"))
    assert_array_equal(pooled, a[:, :-1:2] * 9 + a[:, 1::2] * 3 + a[:, 2::2])
    assert_identical(out, x * y + x)
    assert_array_equal(turned, a.T)


def test_a_float16_product_rounds_at_every_step():
    body = "for i, j, k in T.grid(9, 21, 37):\n    C[i, j] += A[i, k] * B[j, k]"
    shapes = {"A": (9, 37), "B": (21, 37), "C": (9, 21)}
    func = script(", ".join([f'{x}: T.Buffer({n}, "float16")' for x, n in shapes.items()]), body)
    arrays = [floats(*shape, dtype="float16") * 120 for shape in shapes.values()]
    ours = tvms.build(func)
    assert "float C_acc" in ours.source and "_wide" in ours.source
    assert_agree(ours, tvms.interpret(func), arrays)


def test_short_rows_are_joined_only_where_they_follow_each_other():
    body = """
        for i, j, k in T.grid(5, 7, 3):
            B[i, j, k] = A[i, j, k] * 2.0
        for i, j, k in T.grid(5, 6, 3):
            B[i, j, k] += A[i, j + 1, k]
        for i, j, k in T.grid(5, 7, 3):
            B[i, j, k] += A[i, 0, k]
    """
    func = script("A: T.Buffer((5, 7, 3)), B: T.Buffer((5, 7, 3))", body)
    ours = tvms.build(func)
    assert "< 105;" in ours.source and "< 18;" in ours.source
    assert_agree(ours, tvms.interpret(func), [floats(5, 7, 3), floats(5, 7, 3, seed=1)])


def test_a_scheduled_reduction_gets_the_loops_around_it():
    body = """
        for c0 in T.parallel(12):
            for i, c1 in T.grid(20, 2):
                Out[i, c0 * 2 + c1] = 0.0
            for r, i, c1 in T.grid(3, 20, 2):
                c = T.meta_var(c0 * 2 + c1)
                Out[i, c] += T.if_then_else(1 <= i + r and i + r < 21, A[i + r - 1, c], 0.0) * W[r, c]
    """
    func = script("A: T.Buffer((20, 24)), W: T.Buffer((3, 24)), Out: T.Buffer((20, 24))", body)
    ours, weights = tvms.build(func), floats(3, 24)
    assert "c0" not in ours.source and "?" not in ours.source.partition("int kernel_")[2]
    weights[0, 5] = np.inf  # Padding is multiplied like any other element.
    assert_agree(ours, tvms.interpret(func), [floats(20, 24), weights, floats(20, 24)])


def test_fast_math_is_as_close_to_float64_as_a_sum_can_promise():
    a, b, c = floats(37, 1001), floats(1001, 45), floats(37, 45)
    tvms.build(example("matmul"), fast_math=True)(a, b, c)
    a, b = a.astype("float64"), b.astype("float64")
    assert (abs(c - a @ b) <= 4 * 2.0**-24 * (abs(a) @ abs(b))).all()


def test_only_fast_math_reorders_a_float_sum():
    body = "for i in range(300001):\n    Out[0] += X[i]"
    func = script("X: T.Buffer((300001,)), Out: T.Buffer((1,))", body)
    x, exact, fast = abs(floats(300001)), np.float32([0]), np.float32([0])
    tvms.build(func)(x, exact)
    (reordered := tvms.build(func, fast_math=True))(x, fast)
    assert exact == np.cumsum(x)[-1] and "Out_parts" in reordered.source
    assert fast[0] == pytest.approx(x.sum(dtype="float64"), rel=3e-7)
    for special in np.inf, np.nan:
        x[-1] = special
        reordered(x, fast)
        assert_array_equal(fast, special)


def test_fast_math_lets_a_scaled_value_cancel_with_its_maximum():
    body = """
        for j in range(40):
            Peak[0] = T.max(Peak[0], A[j] * 0.088)
        for j in range(40):
            A[j] = T.exp(A[j] * 0.088 - Peak[0])
    """
    masked = np.full(40, -1e30, "float32")
    func = script("A: T.Buffer((40,)), Peak: T.Buffer((1,))", body)
    tvms.build(func, fast_math=True)(masked, np.float32([-np.inf]))
    assert_array_equal(masked, 1)


def test_the_fast_math_flag(tvms_cli):
    assert "tvms_fma" in tvms_cli("codegen", EXAMPLES / "matmul.py", "--fast-math")[1]
    assert "tvms_fma" not in tvms_cli("codegen", EXAMPLES / "matmul.py")[1]

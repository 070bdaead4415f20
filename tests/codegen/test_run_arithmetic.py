"""Arithmetic is numpy's, to the bit."""

import math
from itertools import product

import ml_dtypes
import numpy as np
import pytest
from kernels import floats, ints, kernel
from numpy.testing import assert_allclose, assert_array_equal

from tvmscript_lite.ir.dtype import NARROW_FLOATS

pytestmark = pytest.mark.usefixtures("engine")

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]


def evaluate(expressions, x, y, result=None):
    """One row for each expression of `a` and `b`, which run through `x` and `y`."""
    out = np.zeros((len(expressions), len(x)), result or x.dtype)
    params = f'X: T.Buffer(({len(x)},), "{x.dtype}"), Y: T.Buffer(({len(x)},), "{y.dtype}"), Out: T.Buffer({out.shape}, "{out.dtype}")'
    body = f"for i in range({len(x)}):\n    a = T.meta_var(X[i])\n    b = T.meta_var(Y[i])\n"
    body += "".join(f"    Out[{row}, i] = {text}\n" for row, text in enumerate(expressions))
    kernel(params, body)(x, y, out)
    return dict(zip(expressions, out, strict=True))


def assert_same(results, expected):
    for text, values in expected.items():
        ours, theirs = results[text], np.asarray(values).astype(results[text].dtype)
        if ours.dtype.kind not in "biu":
            ours, theirs = ours.astype("float64"), theirs.astype("float64")
        assert_array_equal(ours, theirs, err_msg=text)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_wrap_and_floor(dtype):
    limits = np.iinfo(dtype)
    values = [v for v in (limits.min, -7, -1, 0, 1, 2, 7, 64, 100, limits.max) if v >= limits.min]
    a, b = np.array([pair for pair in product(values, values) if pair[1]], dtype).T.copy()
    two, three = np.array([2, 3], dtype)
    expected = {
        "a + b": a + b,
        "a - b": a - b,
        "a * b": a * b,
        "a // b": a // b,
        "a % b": a % b,
        "T.truncmod(a, b)": np.fmod(a, b),
        "a << b": a << b,
        "a >> b": a >> b,
        "~a & b | a ^ b": ~a & b | a ^ b,
        "T.min(a, b)": np.minimum(a, b),
        "T.abs(a)": np.abs(a),
        f"a * T.{dtype}(2) // T.{dtype}(2)": a * two // two,
        f"(a + T.{dtype}(3)) % T.{dtype}(3)": (a + three) % three,
        f"a + T.{dtype}(3) > a": a + three > a,
        f"T.pow(a, T.{dtype}(3))": a * a * a,
        "T.popcount(a)": [(int(v) % 2**limits.bits).bit_count() for v in a],
        "T.clz(a)": [limits.bits - (int(v) % 2**limits.bits).bit_length() for v in a],
    }
    assert_same(evaluate(expected, a, b), expected)


def test_arithmetic_on_loop_variables_wraps_too():
    out = np.zeros(64, "int32")
    body = "for i in range(64):\n    Out[i] = X[i * 1103515245 % 7] + i * 1103515245 // 65536"
    kernel('X: T.Buffer((7,), "int32"), Out: T.Buffer((64,), "int32")', body)(ints(*range(7)), out)
    hashed = np.arange(64, dtype="int32") * np.int32(1103515245)
    assert_array_equal(out, hashed % 7 + hashed // 65536)


@pytest.mark.parametrize("name", ["float16", "bfloat16", "float32", "float64"])
def test_floats_round_after_each_operation(name):
    special = [0.0, -0.0, math.inf, -math.inf, math.nan, 1e-7, 6e4, 1 / 3, -2.5]
    pairs = np.r_[[*product(special, special)], floats(200, 2) * 10]
    a, b = pairs.astype(getattr(ml_dtypes, name, name)).T.copy()
    tenth = np.array(0.1).astype(a.dtype)
    expected = {
        "a * b + a": a * b + a,
        "(a + b) - b": (a + b) - b,
        "a / b": a / b,
        f"a * T.{name}(0.1)": a * tenth,
        "T.max(a, b)": np.maximum(a, b),
        "T.min(a, b)": np.minimum(a, b),
        "T.sqrt(a)": np.sqrt(a),
        "T.Select(a < b or a != a, a, b)": np.where((a < b) | (a != a), a, b),
        "T.isnan(a) or T.isinf(b)": np.isnan(a) | np.isinf(b),
    }
    assert_same(evaluate(expected, a, b), expected)


@pytest.mark.parametrize("name", NARROW_FLOATS)
def test_narrow_floats_convert_at_every_value_and_tie(name):
    dtype = np.dtype(getattr(ml_dtypes, name, name))
    every = np.arange(256**dtype.itemsize).astype(f"uint{8 * dtype.itemsize}").view(dtype)
    exact = every.astype("float32")
    ordered = np.unique(exact[np.isfinite(exact)])
    ties = np.r_[ordered[:-1] / 2 + ordered[1:] / 2, ordered[-1] * 1.5 - ordered[-2] / 2]
    near = np.r_[exact, ties, np.nextafter(ties, np.inf), np.nextafter(ties, -np.inf), 3e38, np.inf]
    wide, narrow = np.zeros_like(exact), np.zeros(len(near), dtype)
    kernel(
        f'A: T.Buffer(({len(every)},), "{name}"), B: T.Buffer(({len(every)},)), C: T.Buffer(({len(near)},)), D: T.Buffer(({len(near)},), "{name}")',
        f"for i in range({len(every)}):\n    B[i] = A[i]\nfor i in range({len(near)}):\n    D[i] = C[i]",
    )(every, wide, near := near.astype("float32"), narrow)
    assert_array_equal(wide, exact)
    assert_array_equal(narrow.astype("float32"), near.astype(dtype).astype("float32"))


def test_a_double_is_rounded_to_half_only_once():
    x = np.array([1 + 2**-11 + 2**-40, 1 + 2**-11, 1e300, -(2**-25) - 2**-70, math.nan])
    assert_same(evaluate(["a"], x, x, "float16"), {"a": x.astype("float16")})


def test_casts():
    x = np.array([-2.7, -0.5, 0.0, 0.9, 3.5, 200.2], "float32")
    expected = {
        'T.Cast("int32", a)': x.astype("int32"),
        'T.Cast("int8", T.Cast("int64", a))': x.astype("int64").astype("int8"),
        'T.Cast("uint64", T.abs(a))': np.abs(x).astype("uint64"),
        'T.Cast("bool", a)': x.astype(bool),
        'T.reinterpret("int32", a)': x.view("int32"),
        'T.Cast("int32", a * T.float32("inf"))': [-(2**31)] * 6,
    }
    assert_same(evaluate(expected, x, x, "int64"), expected)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_math(dtype):
    x, y = (np.abs(floats(50, dtype=dtype, seed=seed)) * 0.9 + 0.05 for seed in range(2))
    a, b = x.astype("float64"), y.astype("float64")
    same = (
        "cos cosh exp exp2 fabs log log1p log2 log10 sin sinh sqrt tan tanh floor ceil trunc round"
    )
    expected = {f"T.{name}(a)": getattr(np, name)(a) for name in same.split()}
    expected |= {
        f"T.a{name}(a)": getattr(np, f"arc{name}")(a)
        for name in ["cos", "sin", "sinh", "tan", "tanh"]
    }
    expected |= {
        f"T.{name}(a, b)": getattr(np, name)(a, b) for name in ["copysign", "hypot", "fmod"]
    }
    expected |= {
        "T.atan2(a, b)": np.arctan2(a, b),
        "T.pow(a, b)": a**b,
        "T.exp10(a)": 10**a,
        "T.erf(a * 4)": [*map(math.erf, a * 4)],
        "T.exp(a * -8)": np.exp(a * -8),
        "T.erf(a)": [*map(math.erf, a)],
        "T.rsqrt(a)": a**-0.5,
        "T.sigmoid(-a)": 1 / (1 + np.exp(a)),
        "T.ldexp(a, 3)": a * 8,
        "T.fma(a, b, a)": a * b + a,
        f'T.call_extern("{dtype}", "cbrt", a)': np.cbrt(a),
    }
    for text, values in evaluate(expected, x, y).items():
        assert_allclose(values, expected[text], rtol=4 * np.finfo(dtype).eps, err_msg=text)


def assert_within_last_place(ours, exact, text):
    rounded = exact.astype("float32")
    is_finite, is_number = np.isfinite(rounded), ~np.isnan(rounded)
    assert_array_equal(ours[~is_finite], rounded[~is_finite], text)
    assert_array_equal(np.signbit(ours[is_number]), np.signbit(rounded[is_number]), text)
    assert (abs(ours - exact) / np.spacing(abs(rounded)))[is_finite].max() < 1.5, text


def test_math_over_all_floats():
    x = np.r_[np.arange(0, 2**32, 100_003).astype("uint32").view("float32"), floats(20000) * 105]
    x = np.r_[x, np.float32([np.inf, -np.inf, -0.0, 1, -1])]
    a = x.astype("float64")
    names = ["exp", "exp2", "log", "log2", "log10", "log1p", "sinh", "cosh", "tanh", "sin", "cos"]
    expected = {f"T.{name}(a)": getattr(np, name)(a) for name in names}
    expected |= {"T.exp10(a)": 10**a, "T.erf(a)": np.array([*map(math.erf, a)])}
    for text, ours in evaluate(expected, x, x).items():
        assert_within_last_place(ours, expected[text], text)


def test_powers_of_special_floats():
    sizes = [0, 1e-45, 0.5, 1, 1.0001, 2, 3, 10, 77.7, 2**24 - 1, 3e38, np.inf, np.nan]
    x, y = np.float32([*product([*sizes, *np.negative(sizes)], repeat=2)]).T.copy()
    (ours,) = evaluate(["T.pow(a, b)"], x, y).values()
    assert_within_last_place(ours, x.astype("float64") ** y.astype("float64"), "pow")


def test_fixed_point_multiplication_rounds_to_nearest():
    x, y = ints(1000, -1000, 7, 2**30), ints(*[2**30] * 4)
    expected = {"T.q_multiply_shift(a, b, 31, -1)": [250, -250, 2, 2**28]}
    assert_same(evaluate(expected, x, y), expected)


def test_vectors():
    a, out = np.arange(8, dtype="float32").reshape(2, 4), np.zeros(24, "float32")
    bits = np.zeros(2, "uint32")
    kernel(
        'A: T.Buffer((2,), "float32x4"), Out: T.Buffer((24,)), Bits: T.Buffer((2,), "uint32")',
        """
        v: T.let = A[0] * T.Broadcast(T.float32(2), 4) + A[1]
        Out[0:4] = v
        Out[4:8] = T.Shuffle([A[0], A[1]], [7, 0, 5, 2])
        Out[T.Ramp(8, 2, 4)] = T.Select(A[0] > T.Broadcast(T.float32(1), 4), A[1], v)
        Out[16:18] = T.vectorhigh("float32x2", A[1])
        Out[17:21] = Out[16:20]
        Out[23] = T.Shuffle([v], [3])
        Bits[0] = T.reinterpret("uint32", T.Cast("uint8x4", A[1]))
        Bits[1] = T.dp4a(T.Cast("int8x4", A[0]), T.Cast("int8x4", A[1]), 1)
        """,
    )(a, out, bits)
    assert out.tolist() == [
        4,
        7,
        10,
        13,
        7,
        0,
        5,
        2,
        4,
        0,
        7,
        0,
        6,
        0,
        7,
        0,
        6,
        6,
        7,
        0,
        0,
        0,
        0,
        13,
    ]
    assert bits.tolist() == [0x07060504, 39]

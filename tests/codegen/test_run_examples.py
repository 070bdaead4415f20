"""Every example computes what numpy does."""

import numpy as np
import pytest
from kernels import example, floats
from numpy.lib.stride_tricks import sliding_window_view
from scripts import KERNELS

import tvmscript_lite as tvms
from tvmscript_lite.codegen import generate_c
from tvmscript_lite.transform.lower import lower


def softmax_of(x):
    exponentials = np.exp(x - x.max(-1, keepdims=True))
    return exponentials / exponentials.sum(-1, keepdims=True)


def attention():
    q, k, v, out = (floats(2, 16, 32, seed=seed) for seed in range(4))
    scores = np.where(np.tri(16), q @ k.transpose(0, 2, 1) / np.sqrt(32), -np.inf)
    return [q, k, v, out], out, softmax_of(scores) @ v


def conv2d():
    image, weight, out = floats(1, 14, 14, 8), floats(3, 3, 8, 16), floats(1, 14, 14, 16)
    windows = sliding_window_view(np.pad(image, [(0, 0), (1, 1), (1, 1), (0, 0)]), (3, 3), (1, 2))
    return [image, weight, out], out, np.einsum("nyxcij,ijcf->nyxf", windows, weight)


def gpu_matmul():
    a, b, c = (floats(64, 64, seed=seed) for seed in range(3))
    return [a, b, c], c, a @ b


def lowered_axpy():
    x, y = floats(23), floats(23, seed=1)
    return [x, y, 1.5, 23], y, y + 1.5 * x


def matmul():
    a, b, c = floats(37, 29), floats(29, 53), floats(37, 53)
    return [a, b, c], c, a @ b


def module():
    x, counts = np.abs(floats(500)), np.ones(8, "int32")
    return [x, counts], counts, np.histogram(x, 8, (0, 1))[0]


def quantized_gemv():
    packed = np.random.default_rng(0).integers(0, 2**32, (64, 32), "uint32")
    scale, x, y = floats(64, 8, dtype="float16"), floats(256, dtype="float16"), floats(64)
    nibbles = (packed[..., None] >> np.arange(0, 32, 4) & 15).reshape(64, 256)
    return [packed, scale, x, y], y, (nibbles - 8.0) * scale.repeat(32, 1) @ x


def softmax():
    x, y = floats(19, 45) * 30, floats(19, 45)
    return [x, y], y, softmax_of(x)


REFERENCES = [attention, conv2d, gpu_matmul, lowered_axpy, matmul, module, quantized_gemv, softmax]
each_example = pytest.mark.parametrize("reference", REFERENCES)


def test_no_example_is_left_out():
    assert set(KERNELS) == {each.__name__ for each in REFERENCES}


@each_example
def test_example_agrees_with_numpy(reference, engine):
    arguments, output, expected = reference()
    engine(example(reference.__name__))(*arguments)
    np.testing.assert_allclose(output, expected, rtol=1e-4, atol=1e-4)


@each_example
def test_lowered_example_round_trips_and_agrees_with_numpy(reference, engine):
    lowered = lower(example(reference.__name__))
    again = tvms.parse(lowered.script())
    tvms.assert_structural_equal(lowered, again)
    arguments, output, expected = reference()
    engine(again, optimize=engine is tvms.interpret)(*arguments)
    np.testing.assert_allclose(output, expected, rtol=1e-4, atol=1e-4)


@each_example
def test_c(reference, golden_c):
    assert generate_c(example(reference.__name__), positions=True).source == golden_c


def test_header(golden_c):
    assert generate_c(example("matmul")).header == golden_c

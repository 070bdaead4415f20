"""One program with helpers, macros and a factory, under TVM's decorators and under ours."""

import pytest
from programs import IMPORTS, run

import tvmscript_lite as tvms

tvm = pytest.importorskip("tvm")

PROGRAM = """
def unpack(word, k, bits, dtype):
    mask = T.uint32((1 << bits) - 1)
    value = (word >> (k * bits).astype("uint32")) & mask
    return value.astype(dtype) - 2 ** (bits - 1)

def gelu(x):
    wide = x.astype("float32") if x.ty.dtype == "float16" else x
    return (0.5 * wide * (1 + T.erf(wide / 1.5))).astype(x.ty.dtype)

def last(A, i):
    return A[T.min(i + 1, A.shape[0] - 1)]

@T.inline
def put(B, i, value):
    B[i] = T.if_then_else((0 < i) & (i < 9), value, -value)

def make(n, bits, dtype):
    @T.prim_func(s_tir=True)
    def kernel(W: T.Buffer((n,), "uint32"), B: T.Buffer((n * 8,), dtype)):
        for i in range(n * 8):
            put(B, i, gelu(unpack(last(W, i // 8), i % 8, bits, dtype)))
    return kernel
"""


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_helpers_build_what_they_build_in_tvm(dtype, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    theirs = run(PROGRAM, IMPORTS.replace("tvmscript_lite", "tvm")).make(4, 4, dtype)
    ours = run(PROGRAM).make(4, 4, dtype)
    tvms.assert_structural_equal(ours, tvms.parse(theirs.script(), dialect="0.27"))

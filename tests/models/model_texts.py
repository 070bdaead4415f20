"""Modules for tests: a few kernels, and the Relax functions that a test adds."""

import textwrap

import numpy as np

import tvmscript_lite as tvms

KERNELS = """\
from tvm.script import ir as I
from tvm.script import relax as R
from tvm.script import tir as T


@I.ir_module
class M:
    @T.prim_func(private=True)
    def double(a: T.handle, b: T.handle):
        k = T.int64()
        A, B = T.match_buffer(a, (k,)), T.match_buffer(b, (k,))
        for i in range(k):
            B[i] = A[i] * T.float32(2)

    @T.prim_func(private=True)
    def bump(a: T.handle):
        k = T.int64()
        A = T.match_buffer(a, (k,))
        for i in range(k):
            A[i] = A[i] + T.float32(1)

    @T.prim_func(private=True)
    def halves(a: T.handle, b: T.handle, c: T.handle, k: T.int64):
        A = T.match_buffer(a, (k * 2,))
        B, C = T.match_buffer(b, (k,)), T.match_buffer(c, (k,))
        for i in range(k):
            B[i] = A[i]
            C[i] = A[k + i]
"""
VECTOR = 'R.Tensor(("n",), "float32")'


def module_text(*functions):
    """Each function is its text from `def` on, in which `V` is a vector of `n` floats."""
    parts = [KERNELS]
    for each in functions:
        text = textwrap.dedent(each).strip("\n").replace(": V", f": {VECTOR}")
        text = text if text.startswith("@") else "@R.function\n" + text
        parts.append(textwrap.indent(text, "    ") + "\n")
    return "\n".join(parts)


def module(*functions):
    return tvms.parse(module_text(*functions), dialect="0.19", filename="m.py")


def line_of(words, *functions):
    """The start of an error at the first line with some words."""
    lines = module_text(*functions).splitlines()
    return f"m.py:{next(i for i, line in enumerate(lines, 1) if words in line)}:"


def floats(*values):
    return np.array(values, "float32")

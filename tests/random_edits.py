"""Edits as a person makes them while typing, and a file with much that depends on each other."""

import re

PROGRAM = """\
from tvm.script import ir as I
from tvm.script import relax as R
from tvm.script import tirx as T

N = 8
sizes = [4, 8]


@T.inline
def clear(X, k):
    X[k + 1] = 0


@I.ir_module(s_tir=True)
class Module:
    @T.prim_func(s_tir=True)
    def twice(x: T.float32) -> T.float32:
        return x * 2

    @T.prim_func(s_tir=True)
    def copy(A: T.Buffer((N,), "float32"), B: T.Buffer((N,), "float32")):
        for i in range(N):
            with T.sblock("copy"):
                v = T.axis.spatial(N, i)
                B[v] = Module.twice(A[v + 1])

    @T.prim_func(s_tir=True)
    def zero(Z: T.Buffer((sizes[1],), "float32")):
        for j in range(8):
            clear(Z, j)
        Z[0] = Z[1] * 0

    @T.prim_func(s_tir=True)
    def fill(F: T.Buffer((8,), "float32")):
        F[0] = 1

    @R.function
    def inner(x: R.Tensor((8,), "float32")):
        y = R.add(x, x)
        return y

    @R.function
    def main(x: R.Tensor((8,), "float32")) -> R.Tensor((8,), "float32"):
        cls = Module
        y = R.call_tir(cls.copy, (x,), out_ty=R.Tensor((8,), "float32"))
        z = cls.inner(y)
        with R.dataflow():
            cls.fill(y)
            R.output()
        return z


def make(n):
    @T.prim_func(s_tir=True)
    def shift(C: T.Buffer((n,), "float32")):
        for k in T.parallel(n):
            C[k] = C[k - 1]  # tvms: ignore[parallel-read]

    return shift
"""

_TOKEN = re.compile(r"\w+|\S")
_TYPED = ["(", ")", '"', '"""', ":", "#", " ", "\n", "\\", ".", "é", "9", "q", "    "]
_STATEMENTS = ["sizes.pop()", "N = 4", "global N", "n = T.int64()", "pass", "# note", "T.block", ""]


def edited(text, rng):
    """The text after one edit."""
    lines, tokens = text.splitlines(keepends=True), [*_TOKEN.finditer(text)]
    token, row = rng.choice(tokens), rng.randrange(len(lines))
    line, (start, end) = lines[row], token.span()
    margin = line[: len(line) - len(line.lstrip(" "))]

    def with_line(new):
        return "".join([*lines[:row], new, *lines[row + 1 :]])

    def with_token(new):
        return text[:start] + new + text[end:]

    alike = [
        x[0]
        for x in tokens
        if (x[0].isdigit(), x[0].isidentifier()) == (token[0].isdigit(), token[0].isidentifier())
    ]
    return rng.choice(
        [
            *[with_token(rng.choice(alike)) for _ in range(4)],
            with_token(""),
            with_token(token[0] + rng.choice(_TYPED)),
            text[:start] + text[start:].replace(token[0], token[0] + "2", 2),
            with_line(""),
            with_line(line[: rng.randrange(len(line))] + "\n"),
            with_line(line + line),
            with_line(margin + rng.choice(lines).strip() + "\n" + line),
            with_line(margin + rng.choice(_STATEMENTS) + "\n" + line),
            with_line(line.removeprefix("    ")),
        ]
    )


def history(text, rng, length):
    """Texts that follow each other. Edits pile up, and are undone now and then."""
    stack = [text]
    for _ in range(length):
        yield stack[-1]
        if len(stack) > 1 and rng.random() < 0.45:
            del stack[rng.randrange(1, len(stack)) :]
        else:
            stack.append(edited(stack[-1], rng))

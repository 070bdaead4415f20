"""Kernels that several of these tests share, and a short way to write more."""

from pathlib import Path
from textwrap import dedent, indent

import tvmscript_lite as tvms

EXAMPLES = Path(__file__).parents[2] / "examples"


def source(params, body, name="kernel"):
    """`params` is like `A:8,8 N:4:int32`; one without a colon is an int32 scalar."""
    declared = []
    for param in params.split():
        label, colon, rest = param.partition(":")
        shape, _, dtype = rest.partition(":")
        sizes = f"({shape},)" if shape else "()"
        declared.append(
            f'{label}: T.Buffer({sizes}, "{dtype or "float32"}")' if colon else f"{label}: T.int32"
        )
    header = f"@T.prim_func(s_tir=True)\ndef {name}({', '.join(declared)}):\n"
    return header + indent(dedent(body).strip("\n"), "    ").rstrip() + "\n"


def kernel(params, body):
    return tvms.parse(source(params, body))


def example(name):
    (script,) = tvms.load(EXAMPLES / f"{name}.py").values()
    return script


def block(name, axes, body, init=None):
    """A nest around one block. `axes` is like `i:8 k:4:R`."""
    parts = [[*axis.split(":"), "S"] for axis in axes.split()]
    names = ", ".join(part[0] for part in parts)
    loops = ", ".join(f"{part[0]}0" for part in parts)
    kinds = "".join(part[2] for part in parts)
    return (
        f"for {loops} in T.grid({', '.join(part[1] for part in parts)}):\n"
        f'    with T.sblock("{name}"):\n'
        f'        {names} = T.axis.remap("{kinds}", [{loops}])\n'
        + (f"        with T.init():\n            {init}\n" if init else "")
        + indent(body, " " * 8)
        + "\n"
    )


def matmul(m=128, n=128, k=128, value="C[m, n] + A[m, k] * B[k, n]", init="C[m, n] = 0.0"):
    body = block("update", f"m:{m} n:{n} k:{k}:R", f"C[m, n] = {value}", init)
    return kernel(f"A:{m},{k} B:{k},{n} C:{m},{n}", body)


def conv_chain():
    """Pad, convolve, add a bias, scale, offset and rectify."""
    cell, axes = "n, c, y, x", "n:1 c:8 y:6 x:6"
    body = "Pad = T.sblock_alloc_buffer((1, 4, 8, 8))\n"
    for name in ("Conv", "Biased", "Scaled", "Moved"):
        body += f"{name} = T.sblock_alloc_buffer((1, 8, 6, 6))\n"
    padded = "T.if_then_else(1 <= y and y < 7 and 1 <= x and x < 7, Data[n, c, y - 1, x - 1], 0.0)"
    body += block("pad", "n:1 c:4 y:8 x:8", f"Pad[{cell}] = {padded}")
    update = f"Conv[{cell}] += Pad[n, r, y + p, x + q] * W[c, r, p, q]"
    body += block("conv", f"{axes} r:4:R p:3:R q:3:R", update, f"Conv[{cell}] = 0.0")
    body += block("bias", axes, f"Biased[{cell}] = Conv[{cell}] + Bias[c, 0, 0]")
    body += block("scale", axes, f"Scaled[{cell}] = Biased[{cell}] * Scale[c]")
    body += block("offset", axes, f"Moved[{cell}] = Scaled[{cell}] + Offset[c]")
    body += block("relu", axes, f"Out[{cell}] = T.max(Moved[{cell}], 0.0)")
    return kernel("Data:1,4,6,6 W:8,4,3,3 Bias:8,1,1 Scale:8 Offset:8 Out:1,8,6,6", body)

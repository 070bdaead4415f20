"""Time unscheduled operators of realistic size beside PyTorch's, exactly and with fast math.

TVM 0.27 writes each script out. This needs no corpus, and prints a table of docs/figures.md.

examples:
  python benchmarks/pytorch.py
  python benchmarks/pytorch.py softmax sum --rounds 2
"""

import argparse
import os
import statistics
import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

import timing
import tvmscript_lite as tvms
from options import at_least_one, one_of
from tables import markdown, milliseconds, ratio

if missing := {"torch", "tvm"} - timing.usable_peers({"torch", "tvm"}):
    sys.exit(f"this needs {' and '.join(sorted(missing))}: pip install -e '.[figures]' torch")

import torch
from torch.nn import functional
from tvm import te, topi

import oracle
from dumps import f32, op

_ROWS, _HALVES = f32(1024, 2048), ((1024, 2048), "float16")
_HEADS, _IMAGE = f32(8, 512, 64), f32(1, 64, 56, 56)
_TOLERANCE = 2e-3  # Of the largest result, since PyTorch sums in another order.


def _attention(q: te.Tensor, k: te.Tensor, v: te.Tensor) -> te.Tensor:
    scores = topi.nn.batch_matmul(q, k) * q.shape[-1].value ** -0.5
    return topi.nn.batch_matmul(topi.nn.softmax(scores), v, transpose_b=False)


def _convolution(build: Callable[..., te.Tensor], stride: int, pad: int) -> Callable[..., Any]:
    return lambda image, weights: build(image, weights, stride, pad, 1)


# An operator's tensors for TVM, and the same operator in PyTorch.
OPERATORS: dict[str, tuple[list[te.Tensor], Callable[..., Any]]] = {
    "matmul": (op(topi.matmul, f32(1024, 1024), f32(1024, 1024)), torch.matmul),
    "linear": (op(topi.nn.dense, f32(250, 3000), f32(1000, 3000)), functional.linear),
    "gemv": (op(topi.nn.dense, f32(1, 4096), f32(4096, 4096)), functional.linear),
    "attention": (
        op(_attention, _HEADS, _HEADS, _HEADS),
        lambda q, k, v: functional.scaled_dot_product_attention(q[None], k[None], v[None])[0],
    ),
    "conv3x3": (
        op(_convolution(topi.nn.conv2d_nchw, 1, 1), _IMAGE, f32(64, 64, 3, 3)),
        partial(functional.conv2d, padding=1),
    ),
    "conv7x7_stride2": (
        op(_convolution(topi.nn.conv2d_nchw, 2, 3), f32(1, 3, 224, 224), f32(64, 3, 7, 7)),
        partial(functional.conv2d, stride=2, padding=3),
    ),
    "depthwise": (
        op(_convolution(topi.nn.depthwise_conv2d_nchw, 1, 1), _IMAGE, f32(64, 1, 3, 3)),
        partial(functional.conv2d, padding=1, groups=64),
    ),
    "softmax": (op(topi.nn.softmax, _ROWS), partial(functional.softmax, dim=-1)),
    "layer_norm": (
        op(partial(topi.nn.layer_norm, axis=[1]), _ROWS, f32(2048), f32(2048)),
        lambda x, scale, shift: functional.layer_norm(x, scale.shape, scale, shift),
    ),
    "sum": (op(topi.sum, _ROWS), torch.sum),
    "row_max": (op(partial(topi.max, axis=1), _ROWS), partial(torch.amax, dim=1)),
    "tanh": (op(topi.tanh, _ROWS), torch.tanh),
    "swiglu": (
        op(lambda gate, x: gate * topi.sigmoid(gate) * x, _ROWS, _ROWS),
        lambda gate, x: functional.silu(gate) * x,
    ),
    "add_half": (op(topi.add, _HALVES, _HALVES), torch.add),
    "transpose": (op(topi.transpose, _ROWS), lambda x: x.T.contiguous()),
}


def table(names: Sequence[str], rounds: int) -> str:
    torch.set_num_threads(2)
    times = {name: _run_times(name, rounds) for name in names}
    means = [statistics.geometric_mean(column) for column in zip(*times.values(), strict=True)]
    rows = [[name, _first_input(name), *_cells(*row)] for name, row in times.items()]
    rows.append(["Geometric mean", "", *_cells(*means)])
    ours = ["Exact, ms", "Ratio", "Fast math, ms", "Ratio"]
    return markdown(["Operator", "First input", "PyTorch, ms", *ours], rows, labels=2)


def _run_times(name: str, rounds: int) -> list[float]:
    """PyTorch's seconds, then ours without and with fast math. All three must agree."""
    tensors, peer = OPERATORS[name]
    func = te.create_prim_func(tensors)
    *inputs, output = oracle.random_arguments(func)
    calls = [partial(peer, *map(torch.from_numpy, inputs))]
    expected = calls[0]().numpy()
    for fast_math in False, True:
        kernel = tvms.build(tvms.parse(func.script()), fast_math=fast_math)
        output.fill(np.nan)
        kernel(*inputs, output)
        allowed = _TOLERANCE * np.abs(expected).max()
        np.testing.assert_allclose(output, expected, atol=allowed, err_msg=name)
        calls.append(partial(kernel, *inputs, output))
    return timing.best_calls(calls, rounds)


def _first_input(name: str) -> str:
    return " x ".join(map(str, OPERATORS[name][0][0].shape))


def _cells(theirs: float, *ours: float) -> list[str]:
    pairs = [(milliseconds(each), ratio(theirs, each)) for each in ours]
    return [milliseconds(theirs), *[cell for pair in pairs for cell in pair]]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add, names = parser.add_argument, [*OPERATORS]
    add("names", nargs="*", type=one_of(names), metavar="NAME", help=f"{', '.join(names)} (all)")
    add("--rounds", type=at_least_one, default=5, metavar="N", help="to take the best of (5)")
    args = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "2"
    print(f"{timing.setup(['torch', 'tvm'])}\n\n{table(args.names or names, args.rounds)}")


if __name__ == "__main__":
    main()

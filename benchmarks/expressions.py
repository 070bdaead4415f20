"""Compares the numpy expression of every Relax operator with TVM's virtual machine.

Each case is a call. Its operands are named after their types: `f2x3` is a float32 tensor of that
shape, and a suffix such as `_b` makes another. `python benchmarks/expressions.py` runs them all.
"""

import re
import sys
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

import tvmscript_lite as tvms

# A letter, with its dtype and the range of its values.
KINDS = {
    "f": ("float32", -2, 2),
    "p": ("float32", 0.1, 0.9),
    "h": ("float16", -2, 2),
    "d": ("float64", -2, 2),
    "i": ("int32", -9, 10),
    "n": ("int32", 1, 5),
    "k": ("int64", 0, 2),
    "c": ("int8", -128, 128),
    "u": ("uint8", 0, 256),
    "b": ("bool", 0, 2),
}
_OPERAND = re.compile(rf"\b([{''.join(KINDS)}])(\d+(?:x\d+)*)(?:_[a-z])?\b")


def each(names: str, *forms: str) -> list[str]:
    return [f"R.{name}({form})" for name in names.split() for form in forms]


_RESIZES = [
    f'method="{method}", coordinate_transformation_mode="{mode}", rounding_method="{rounding}"'
    for method, mode, rounding in [
        ("linear", "half_pixel", "round"),
        ("linear", "align_corners", "round"),
        ("linear", "asymmetric", "round"),
        ("linear", "pytorch_half_pixel", "round"),
        ("nearest_neighbor", "half_pixel", "round"),
        ("nearest_neighbor", "half_pixel", "round_prefer_floor"),
        ("nearest_neighbor", "half_pixel", "round_prefer_ceil"),
        ("nearest_neighbor", "asymmetric", "floor"),
        ("nearest_neighbor", "asymmetric", "round"),
        ("nearest_neighbor", "asymmetric", "ceil"),
        ("nearest_neighbor", "align_corners", ""),
        ("nearest_neighbor", "tf_half_pixel_for_nn", ""),
    ]
]
_HALVES = 'R.const([-2.5, -0.5, 0.5, 1.5, 2.5], "float32")'
_PAIRS = 'R.const([[0, 1], [2, 0]], "int64")'

# fmt: off
CASES = [
    *each("cos cosh erf exp sigmoid sin sinh tan tanh asinh atan", "f2x3"),
    *each("acos asin atanh log rsqrt sqrt", "p2x3"), "R.acosh(R.exp(p2x3))",
    *each("abs negative sign square", "f2x3", "i2x3"), *each("ceil floor trunc round", _HALVES),
    *each("isnan isinf isfinite", "R.log(R.floor(f4x3))"), "R.bitwise_not(i5)", "R.logical_not(b5)",
    *each("add subtract multiply maximum minimum", "f2x1x3, f4x3", "c9, c9_b"), "R.add(h5, h5_b)",
    *each("divide floor_divide mod floor_mod", "f9, f9_b", "i9, n9", "i9, R.negative(n9)"),
    "R.power(p5, f5)", "R.atan2(f5, f5_b)", "R.log_add_exp(f5, f5_b)",
    *each("bitwise_and bitwise_or bitwise_xor left_shift right_shift", "i9, n9"),
    *each("logical_and logical_or logical_xor", "b9, b9_b"),
    *each("equal not_equal less less_equal greater greater_equal", "n3x4, n4"),
    "R.where(b2x3, f3, f2x1)", "R.clip(f9, -0.5, 1.0)", "R.clip(i9, 0, 6)",
    *each("astype", 'f9, "int32"', 'i9, "bool"', 'i9, "uint8"', 'f9, "float16"', 'b9, "float64"'),
    *each("sum prod max min mean std variance", "f2x3x4", "f2x3x4, [0, -1], True"),
    *each("sum mean", "f2x3, []"), "R.sum(c40)", 'R.astype(R.mean(i3x4, [1]), "int8")',
    *each("argmax argmin", "n3x4", "n3x4, 1, True"),
    *each("cumsum cumprod", "f2x3", 'n3x4, 1, "int64", True'),
    *each("sort argsort", "n2x9", "n9x2, 0, True"),
    *each("topk", "n2x9, 3", 'f5x2, 2, 0, "indices", False, "int64"', 'f9, 2, ret_type="values"'),
    "R.nonzero(k3x4)",
    *each("matmul", "f2x1x3x4, f5x4x2", "f4, f4x2", "f3x4, f4", 'c3x9, c9x2, "int32"'),
    *each("matmul", "h2x3, h3x2", 'h2x9, h9x2, "float32"'),
    "R.linear(f2x3, f4x3, f4)", "R.outer(f3, f4)",
    *each("einsum", '(f2x3, f3x4), "ij,jk->ki"', '(f3x3,), "ii"'),
    "R.collapse_sum_to(f2x3x4, (3, 1))", "R.collapse_sum_like(f2x3x4, f1x4)",
    *each("zeros ones", '(2, 3), "int8"'), *each("zeros_like ones_like", "h2x3", 'f2, "int32"'),
    *each("full", '(2, 3), R.const(2.5, "float32")', '(2,), R.const(3, "int32"), "float16"'),
    'R.full_like(f2x3, R.const(2, "int32"))', "R.arange(1, 9, 3)", "R.arange(0.0, 1.0, 0.25)",
    "R.eye(3, 4, 1)", *each("tril triu", "f2x3x4", "f4x4, -1"), "R.size(f2x3)",
    *each("one_hot", "k2x3, R.prim_value(2.0), R.prim_value(0.5), 3, 1", "k4, 1, 0, 2",
          "k4, T.float32(1), T.float32(0), 3"),
    "R.shape_to_tensor(R.shape_of(f2x3))", "R.reshape(f2x3x4, (4, -1))", "R.flatten(f2x3)",
    "R.nn.batch_flatten(f2x3x4)", *each("permute_dims", "f2x3x4", "f2x3x4, [1, -1, 0]"),
    "R.expand_dims(f2x3, [0, -1])", *each("squeeze", "f1x2x1", "f1x2x1, [-1]"),
    "R.broadcast_to(f3x1, (2, 3, 4))", "R.concat((f2x3, f2x1), -1)", "R.stack((f2x3, f2x3_b), 1)",
    *each("split", "f2x7, 3, 1", "f7, [2, 3]"), *each("tile", "f2x3, [2]", "f3, [2, 2]"),
    *each("repeat", "f2x3, 2", "f2x3, 2, 1"), "R.flip(f2x3, -1)",
    *each("meshgrid", "(f2, f3)", '(f3, f3_b), "xy"'),
    *each("strided_slice", "f5x6, [1, 0], [1, -4], [99, -1], [2, 1]", "f9, [0], [7], [-99], [-3]"),
    "R.dynamic_strided_slice(f5x6, k2, R.add(k2, R.const(3, 'int64')), R.ones((2,), 'int64'))",
    "R.slice_scatter(f2x7, f2x3, 1, 7, 2, axis=1)",
    *each("layout_transform", "f2x8, lambda i, j: (j // 4, i, j % 4)",
          "f7, lambda i: (i // 4, i % 4), pad_value=2.0", "f2x3, lambda i, j: (i * 3 + j,)"),
    *each("take", "f2x3, k2x2, 1", "f3, k4", 'f3x2, i9, 0, "clip"', 'f3x2, i9, 0, "wrap"'),
    "R.index_tensor(f2x3x4, (k3, k2x1))", "R.gather_elements(f3x4, k2x3, 1)",
    *each("gather_nd", "f2x3x4, k5x2", "f2x3x4, k2x1, 1"),
    *each("scatter_elements", f"f3x3, {_PAIRS}, f2x2, 1",
          *[f'f3x3, k2x3, f2x3, 0, "{how}"' for how in ("add", "mul", "min", "max")]),
    *each("scatter_nd", f"f3x3x2, {_PAIRS}, f2x2", 'f2x3, k4x1, f4x3, "add"'),
    *each("index_put", "f2x3, (k5, k5_b), f5, True", "f3, (k1,), f1"),
    'R.quantize(f2x3, R.const(0.01, "float32"), R.const(3, "int8"))',
    'R.quantize(f2x3, p2, c2, 0, "uint8")', "R.dequantize(c2x3, p3, c3)",
    'R.dequantize(u2x3, R.const(0.5, "float32"), R.const(3, "int8"), out_dtype="float16")',
    *each("nn.relu nn.relu6 nn.gelu nn.gelu_tanh nn.silu nn.selu nn.leakyrelu nn.softplus", "f9"),
    "R.nn.gelu(h9)", "R.nn.softplus(f9, 2.0, 1.0)", "R.nn.prelu(f2x3x4, f3)", "R.nn.dropout(f5)",
    *each("nn.softmax nn.log_softmax", "f2x3", "d2x3x4, 1"),
    *each("nn.cross_entropy_with_logits", "f2x3, p2x3", "f3, p3"),
    *each("nn.nll_loss", "f4x3, k4", 'f4x3x2, k4x2, p3, "sum", 1', 'f4x3, k4, p3, "none"',
          "f4x3, k4, p3, ignore_index=0"),
    *each("nn.layer_norm", "f2x3x4, f4, f4_b, -1", "f2x3x4, f3x4, f3x4_b, [1, 2]"),
    "R.nn.rms_norm(f2x3x4, f4)", "R.nn.group_norm(f2x4x3, f4, f4_b, 2, 1, [2])",
    "R.nn.group_norm(f2x3x4, f4, f4_b, 2, 2, [1])", "R.nn.instance_norm(f2x3x4, f3, f3_b, 1, [2])",
    *each("nn.batch_norm", "f2x3x4, f3, f3_b, f3_c, p3, 1",
          "f2x3x4, f4, f4_b, f4_c, p4, 2, center=False, training=False"),
    *each("nn.attention", "f2x3x2x4, f2x5x2x4, f2x5x2x3",
          "f1x3x2x4, f1x3x2x4_b, f1x3x2x4_c, f1x2x3x3",
          *[f'f1x3x2x4, f1x5x2x4, f1x5x2x3, scale=T.float32(0.3), causal_mask="{mask}"'
            for mask in ("TopLeft", "BottomRight")]),
    "R.nn.attention_bias(f1x3x2x4, f1x3x2x4_b, f1x3x2x4_c, f1x1x3x3)",
    *[f'R.nn.pad(f3x4, [0, 1, 2, 1], "{mode}", 1.5)'
      for mode in ("constant", "reflect", "replicate", "circular")],
    "R.nn.max_pool2d(i1x1x4x4, 2)", 'R.nn.max_pool2d(f1x2x4x4x4, 2, layout="NCHW4c")',
    "R.nn.conv1d(f2x4x9, f6x2x3, 2, (1, 2), 2, 2)",
    "R.nn.conv3d(f1x2x4x4x5, f3x2x2x3x2, padding=1)",
    *each("nn.conv2d", "f2x4x7x6, f6x2x3x2, (2, 1), (1, 0, 2, 1), (1, 2), 2",
          'f1x5x6x3, f2x3x3x4, data_layout="NHWC", kernel_layout="HWIO"',
          'c1x2x4x4, c3x2x3x3, out_dtype="int32"'),
    "R.nn.conv1d_transpose(f2x4x5, f4x3x3, 2, (1, 0), 1)",
    "R.nn.conv2d_transpose(f1x4x3x4, f4x3x3x2, (2, 3), (1, 0), (1, 2), groups=2)",
    "R.nn.conv3d_transpose(f1x2x2x3x2, f2x3x2x2x2, 2)",
    *each("nn.max_pool1d nn.avg_pool1d", "f1x2x9, 3, 2, 1", "f1x2x5, 2, 2, 1, ceil_mode=True"),
    *each("nn.max_pool2d nn.avg_pool2d", "f1x2x7x8, 3, 2, (1, 0), ceil_mode=True",
          'f1x7x8x2, 2, 1, 1, 2, layout="NHWC"',
          "f1x2x6x8, 3, 2, 1, ceil_mode=True, count_include_pad=True"),
    *each("nn.max_pool3d nn.avg_pool3d", "f1x2x4x5x4, 2, 2, 1"),
    "R.nn.adaptive_avg_pool1d(f1x2x7, 3)", "R.nn.adaptive_avg_pool3d(f1x1x4x5x3, 2)",
    *each("nn.adaptive_avg_pool2d", "f1x2x7x5, (3, 2)", 'f1x4x4x2, 1, "NHWC"'),
    *[f"R.image.resize2d(f1x2x4x6, (8, 4), {how})" for how in _RESIZES],
    'R.image.resize2d(f1x4x6x2, (3, 7), layout="NHWC")', "R.image.resize3d(f1x1x2x3x4, (4, 4, 3))",
    'R.memory.view(f2x4, (4,), "int32")',
]
# fmt: on


def operands(case: str) -> dict[str, Any]:
    """The seeded operands of a case, by name."""
    found = {}
    for match in _OPERAND.finditer(case):
        dtype, low, high = KINDS[match[1]]
        random = np.random.default_rng(zlib.crc32(match[0].encode()))
        values = random.uniform(low, high, [int(size) for size in match[2].split("x")])
        found[match[0]] = (values if "float" in dtype else np.floor(values)).astype(dtype)
    return found


def module_text(cases: list[str]) -> str:
    """A module whose function `case_N` returns the value of case N."""
    lines = ["@I.ir_module", "class Module:"]
    for number, case in enumerate(cases):
        params = [f'{name}: R.Tensor({x.shape}, "{x.dtype}")' for name, x in operands(case).items()]
        lines += ["    @R.function", f"    def case_{number}({', '.join(params)}):"]
        lines += [f"        out = {case}", "        return out"]
    return "\n".join(lines) + "\n"


def our_results(cases: list[str]) -> Iterator[Any]:
    module = tvms.parse(module_text(cases), dialect="0.27")
    for number, case in enumerate(cases):
        yield tvms.build(module, f"case_{number}")(*operands(case).values())


def tvm_results(cases: list[str]) -> Iterator[Any]:
    import tvm
    from tvm.script import ir, relax, tirx

    module = tvm.script.from_source(module_text(cases), {"I": ir, "R": relax, "T": tirx})
    machine = tvm.relax.VirtualMachine(tvm.compile(module, target="llvm"), tvm.cpu())
    for number, case in enumerate(cases):
        result = machine[f"case_{number}"](*map(tvm.runtime.tensor, operands(case).values()))
        yield result.numpy() if hasattr(result, "numpy") else tuple(x.numpy() for x in result)


def agree(ours: Any, theirs: Any) -> bool:
    if isinstance(theirs, tuple):
        return len(ours) == len(theirs) and all(map(agree, ours, theirs))
    if (ours.dtype, ours.shape) != (theirs.dtype, theirs.shape):
        return False
    tolerance = {"float16": 4e-3, "float32": 2e-5, "float64": 1e-12}.get(ours.dtype.name, 0)
    return np.allclose(ours, theirs, tolerance, tolerance, equal_nan=True)


def disagreements(cases: list[str]) -> list[str]:
    results = zip(cases, our_results(cases), tvm_results(cases), strict=True)
    return [case for case, ours, theirs in results if not agree(ours, theirs)]


if __name__ == "__main__":
    wrong = disagreements(CASES)
    print(*wrong, f"{len(CASES) - len(wrong)} of {len(CASES)} cases agree", sep="\n")
    sys.exit(bool(wrong))

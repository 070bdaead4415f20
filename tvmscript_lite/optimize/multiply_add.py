"""Fuses float multiplications with the additions that use them, for `fast_math`."""

from typing import Any

from tvmscript_lite import ir
from tvmscript_lite.ir.effects import has_side_effects
from tvmscript_lite.ir.intrinsics import MULTIPLY_ADD


def fuse_multiply_adds(node: ir.Node) -> Any:
    """Not where the result decides an index or a condition, which bounds checks may rely on."""
    if isinstance(node, ir.Symbol) or (isinstance(node, ir.Expr) and not node.dtype.is_float):
        return node
    node = ir.map_children(node, fuse_multiply_adds)
    if type(node) is not ir.Binary or node.dtype not in (ir.FLOAT32, ir.FLOAT64):
        return node
    # Not a difference, which often has to cancel exactly, as in `exp(x * scale - peak)`.
    match node:
        case ir.Binary("Add", c, ir.Binary("Mul", a, b)) | ir.Binary(
            "Add", ir.Binary("Mul", a, b), c
        ):
            args = a, b, c
        case _:
            return node
    is_plain = all(each.dtype is node.dtype for each in args) and not has_side_effects(args)
    return ir.Call(MULTIPLY_ADD, args, node.dtype, span=node.span) if is_plain else node

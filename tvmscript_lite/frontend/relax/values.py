"""Relax's own kinds of script value, and the conversions of any value to its IR."""

from tvmscript_lite import ir
from tvmscript_lite.frontend.core.values import Construct, ScriptValue, as_items, expected
from tvmscript_lite.frontend.tir.values import as_integer
from tvmscript_lite.ir import relax as rx
from tvmscript_lite.records import record
from tvmscript_lite.relax import types


@record
class Metadata(Construct):
    """`metadata`, or `metadata[key]`: the constants that TVM's printer leaves out."""

    description = "the metadata"
    key: str | None = None


@record
class DataflowFrame(Construct):
    description = "a dataflow block"


def as_size(value: ScriptValue) -> ir.Expr:
    if isinstance(value, rx.PrimValue):
        value = value.value
    return types.size(value if type(value) is int else as_integer(value))


def as_sizes(value: ScriptValue, may_quote: bool = False) -> rx.Sizes:
    """A shape. In a type a size may be quoted, and stays a string until a function resolves it."""
    if type(value) is rx.Shape:
        return value.sizes
    return tuple(
        [ir.StringImm(x) if may_quote and type(x) is str else as_size(x) for x in as_items(value)]
    )


def as_scalar(value: ScriptValue, dtype: ir.DType | None = None) -> ir.Expr:
    """A scalar. Unlike in TensorIR, Python's numbers have 64 bits."""
    match value:
        case rx.PrimValue(inner) | (ir.Expr() as inner):
            return inner
        case bool():
            return ir.ops.const(value, dtype)
        case int() | float():
            return ir.ops.const(value, dtype or (ir.INT64 if type(value) is int else ir.FLOAT64))
    raise expected("a number or a size", value)

"""Arithmetic on the sizes of tensors, for the type rules."""

from collections.abc import Sequence

from tvmscript_lite import ir
from tvmscript_lite.arith.simplify import simplify
from tvmscript_lite.diagnostics import error
from tvmscript_lite.ir import ops
from tvmscript_lite.ir import relax as rx
from tvmscript_lite.relax import types

ONE = types.size(1)


def shaped_by(shape: rx.Expr, type_: rx.Type | None, dtype: ir.DType | None) -> rx.TensorType:
    """The type of a tensor whose shape is a value of Relax, which has the type `type_`."""
    if type(shape) is rx.Shape:
        return types.tensor(shape.sizes, dtype)
    ndim = type_.ndim if type(type_) is rx.ShapeType else -1
    return rx.TensorType(shape if type(shape) is rx.Var else None, dtype, ndim)


def product(sizes: Sequence[ir.Expr]) -> ir.Expr:
    total = ONE
    for each in sizes:
        total = ops.mul(total, each)
    return total


def ceildiv(a: ir.Expr, b: ir.Expr) -> ir.Expr:
    return ops.floordiv(ops.sub(ops.add(a, b), 1), b)


def simplified(size: ir.Expr) -> ir.Expr:
    """A size that TVM simplifies. A compound one is a new node, since TVM's may look different."""
    if type(size) not in (ir.IntImm, ir.Var):
        size = simplify(size)
    return size if type(size) in (ir.IntImm, ir.Var) else size.replace()


def is_affine(size: ir.Expr) -> bool:
    """Whether a size is a sum of multiples of variables, on which all simplifiers agree."""
    match size:
        case ir.Binary("Add" | "Sub", a, b):
            return is_affine(a) and is_affine(b)
        case ir.Binary("Mul", ir.IntImm(), other) | ir.Binary("Mul", other, ir.IntImm()):
            return is_affine(other)
    return type(size) in (ir.IntImm, ir.Var)


def _factors(size: ir.Expr) -> list[ir.Expr]:
    match size:
        case ir.Binary("Mul", a, b):
            return _factors(a) + _factors(b)
    return [size]


def has_one_form(size: ir.Expr) -> bool:
    """Whether TVM writes a quotient as we do: it is a product of variables and a constant."""
    return all(type(each) in (ir.IntImm, ir.Var) for each in _factors(size))


def _quotient(a: ir.Expr, b: ir.Expr) -> ir.Expr:
    """`a // b`, without the variables that are factors of both."""
    above, below = _factors(a), _factors(b)
    for each in [each for each in below if type(each) is ir.Var]:
        if each in above:
            above.remove(each)
            below.remove(each)
    a, b = [product(sorted(side, key=lambda x: type(x) is ir.IntImm)) for side in (above, below)]
    return simplified(ops.floordiv(a, b))


def reshaped(old: rx.Sizes, new: rx.Sizes) -> rx.Sizes:
    """A new shape in which 0 has become the old size in that place, and -1 what is left over."""
    values = [ops.int_value(each) for each in new]
    if values.count(-1) > 1:
        raise error("only one size of a new shape can be -1", code="shape")
    sizes = [old[i] if values[i] == 0 and i < len(old) else each for i, each in enumerate(new)]
    if -1 in values:
        place = values.index(-1)
        rest = product(sizes[:place] + sizes[place + 1 :])
        if ops.int_value(rest) == 0:
            raise error("-1 stands for no one size in a shape without elements", code="shape")
        sizes[place] = _quotient(product(old), rest)
    return tuple(sizes)

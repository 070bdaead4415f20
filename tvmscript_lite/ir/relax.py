"""The types, expressions and bindings of Relax, the language of whole models.

A function's body is in normal form: the operands of a call are leaves or tuples of them, and every
other value is bound to a variable. Sizes are TensorIR expressions. Only a file with Relax loads
this module, so `ir` does not export it: write `from tvmscript_lite.ir import relax as rx`.
"""

from typing import TypeAlias

from tvmscript_lite.ir import expr as tir
from tvmscript_lite.ir.dtype import DType
from tvmscript_lite.ir.expr import NO_ATTRS, Attrs, Symbol, Value
from tvmscript_lite.ir.function import RelaxFunction
from tvmscript_lite.ir.node import Node, binder, child, data, derived, ignored, node
from tvmscript_lite.ir.overloads import Indexed, Operand

Sizes: TypeAlias = tuple[tir.Expr, ...]


class RelaxNode(Node):
    __slots__ = ()
    is_relax = True


# ---- Types


class Type(RelaxNode):
    """What a value is known to be. Where None stands for a type, we could not work it out."""

    __slots__ = ()


@node
class AnyType(Type):
    """The type of every value: `R.Any`, formerly `R.Object`."""


@node
class StringType(Type):
    """The type of a string. Before TVM 0.27 it is written as `R.Any`."""


@node
class PrimType(Type):
    """A scalar that is no tensor. A variable's `value` is the size that stands for it in shapes."""

    dtype: DType = data()
    value: tir.Expr | None = child(default=None)


@node
class ShapeType(Type):
    """A tuple of sizes. `ndim` is -1 if not even their number is known."""

    shape: Sizes | None = child(default=None)
    ndim: int = data(default=-1)


@node
class TensorType(Type):
    """A tensor, whose `shape` may be a variable that holds one.

    `device` names one of the module's devices, as in `cuda:0:global`. A tensor that is spread over
    several has a `mesh`, such as `mesh[0]`, and a `placement`, such as `S[0], R`.
    """

    shape: "Sizes | Var | None" = child(default=None)
    dtype: DType | None = data(default=None)
    ndim: int = data(default=-1)
    device: str = data(default="")
    mesh: str = data(default="")
    placement: str = data(default="")


@node
class TupleType(Type):
    fields: tuple[Type, ...] = child(default=())


@node
class CallableType(Type):
    """A function. Without `params` it takes anything, and `rule` may name its type rule in TVM."""

    params: tuple[Type, ...] | None = child()
    result: Type = child()
    is_pure: bool = data()
    rule: str = data(default="")


ANY = AnyType()
VOID = TupleType()

# ---- Leaves


class Expr(RelaxNode, Operand, Indexed):
    """A value of Relax."""

    __slots__ = ()
    struct_info = Operand.ty


@node
class Var(Expr, Symbol):
    """A variable. `declared` repeats its `type` if that does not follow from a value.

    That is so for parameters, for the results of packed calls, and for a shape that only an
    annotation gives. Only there does equality compare types.
    """

    name: str = ignored()
    type: Type | None = derived(default=None)
    declared: Type | None = child(default=None)


@node
class PrimValue(Expr):
    """A scalar that is no tensor, such as a size."""

    value: tir.Expr = child()


@node
class Constant(Expr):
    """A tensor whose elements are written out. `values` has them in row-major order."""

    values: tuple[Value, ...] = child()
    type: TensorType = child()


@node
class MetadataRef(Expr):
    """A constant that TVM's printer left out of the text: `metadata[key][index]`."""

    key: str = data()
    index: int = data()


@node
class Shape(Expr):
    sizes: Sizes = child()


@node
class String(Expr):
    value: str = data()


@node
class DTypeValue(Expr):
    dtype: DType = data()


@node
class GlobalRef(Expr):
    """A function of the same module: `cls.name`."""

    name: str = data()
    type: Type | None = derived(default=None)


@node
class ExternFunc(Expr):
    """A packed function, which is looked up by its name when the model runs."""

    name: str = data()


@node
class Hole(Expr):
    """A value that could not be read. Only `check` sees one."""


@node
class Tuple(Expr):
    fields: tuple[Expr, ...] = child(default=())


# ---- Values that must be bound


@node
class TupleItem(Expr):
    value: Expr = child()
    index: int = data()


@node
class Call(Expr):
    """An operator, named as in the newest TVM without the `R.`. See `relax.operators`.

    `attrs` has plain Python values. `types` are the result types that the call states itself.
    """

    op: str = data()
    args: tuple[Expr, ...] = child()
    attrs: Attrs = child(default=NO_ATTRS)
    types: tuple[Type, ...] = child(default=())


@node
class FunctionCall(Expr):
    """A call of a function of the module, or of one that a variable holds."""

    callee: Expr = child()
    args: tuple[Expr, ...] = child()


@node
class MatchCast(Expr):
    """A value that is checked to have a type when the model runs, which defines new sizes.

    It is the one node whose operand may be a call.
    """

    value: Expr = child()
    type: Type = child()


@node
class If(Expr):
    condition: Expr = child()
    then: "Body" = child()
    otherwise: "Body" = child()


# ---- Statements


@node
class Binding(RelaxNode):
    """`var = value`. Without `is_annotated`, TVM is left to infer the type that we print."""

    value: Expr | RelaxFunction = child()
    var: Var = binder()
    is_annotated: bool = ignored(default=False)


@node
class Dataflow(RelaxNode):
    """Bindings without side effects. Only the `outputs` are visible after them."""

    bindings: tuple[Binding, ...] = child()
    outputs: tuple[Var, ...] = child()


@node
class Body(RelaxNode):
    """The statements of a function or a branch, and its result, which is a leaf or a tuple."""

    statements: tuple[Binding | Dataflow, ...] = child()
    result: Expr = child()

    @property
    def bindings(self) -> list[Binding]:
        """The bindings in order, with those of dataflow blocks and without those of branches."""
        blocks = [x.bindings if isinstance(x, Dataflow) else (x,) for x in self.statements]
        return [binding for block in blocks for binding in block]


@node
class GlobalInfo(RelaxNode):
    """An entry of `I.module_global_infos`, as the call that makes it, such as `I.vdevice`."""

    maker: str = data()
    args: tuple[Value, ...] = child()

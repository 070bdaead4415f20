"""Expressions, buffers and attribute values.

These constructors take their arguments as given; `ops` promotes, checks and folds.
"""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Literal, TypeAlias

from tvmscript_lite.ir.dtype import UNKNOWN, DType, pointer
from tvmscript_lite.ir.node import Node, binder, child, data, ignored, node
from tvmscript_lite.ir.overloads import Indexed, Operand

# What an attribute, an annotation or an argument of a call may hold.
Value: TypeAlias = "Node | bool | int | float | str | tuple[Value, ...] | None"

# fmt: off
BinaryOp = Literal[
    "Add", "Sub", "Mul", "Div", "Mod", "FloorDiv", "FloorMod", "Min", "Max",
    "EQ", "NE", "LT", "LE", "GT", "GE", "And", "Or",
    "BitwiseAnd", "BitwiseOr", "BitwiseXor", "LShift", "RShift",
]
# fmt: on
UnaryOp = Literal["Not", "BitwiseNot"]

DEFAULT_ALIGNMENT = 64


class Expr(Node, Operand):
    """A value of some `dtype`."""

    __slots__ = ()

    if TYPE_CHECKING:

        @property
        def dtype(self) -> DType: ...


class Symbol(Node):
    """A variable or a buffer. Its identity is the object; its name is only a hint for printing."""

    __slots__ = ()

    if TYPE_CHECKING:

        @property
        def name(self) -> str: ...


@node
class Var(Expr, Symbol):
    """A scalar or a pointer. A size variable is known not to be negative."""

    name: str = ignored()
    dtype: DType = data()
    is_size: bool = data(default=False)


@node
class Buffer(Symbol, Indexed):
    """A shaped view of memory.

    `data` is the pointer that it views, or None if the memory is its own. No `strides` means
    row-major. `handle` is the name of the handle parameter that it was matched to. `layout` and
    `address` hold tile constructs; `tiled` says that the buffer has TVM's default tile layout,
    which moves no element and shows only in how the buffer is spelled.
    """

    name: str = ignored()
    shape: tuple[Expr, ...] = child()
    dtype: DType = data()
    strides: tuple[Expr, ...] = child()
    elem_offset: Expr = child()
    scope: str = data(default="global")
    align: int = data(default=DEFAULT_ALIGNMENT)
    offset_factor: int = data(default=1)
    axis_separators: tuple[int, ...] = data(default=())
    broadcasts: bool = data(default=False)
    layout: Value = child(default=None)
    address: Value = child(default=None)
    tiled: bool = ignored(default=False)
    handle: str = ignored(default="")
    data: Expr | None = child(default=None)


@node
class IntImm(Expr):
    """An integer constant; a bool is 0 or 1."""

    value: int = data()
    dtype: DType = data()

    def __index__(self) -> int:
        return self.value


@node
class FloatImm(Expr):
    """A float constant. As in TVM, it keeps all the digits that were written, whatever its type."""

    value: float = data()
    dtype: DType = data()

    def __float__(self) -> float:
        return self.value


@node
class StringImm(Expr):
    value: str = data()

    @property
    def dtype(self) -> DType:
        return pointer()


@node
class Binary(Expr):
    """`Div` and `Mod` truncate, `FloorDiv` and `FloorMod` floor."""

    op: BinaryOp = data()
    a: Expr = child()
    b: Expr = child()
    dtype: DType = ignored()


@node
class Unary(Expr):
    op: UnaryOp = data()
    a: Expr = child()
    dtype: DType = ignored()


@node
class Cast(Expr):
    dtype: DType = data()
    value: Expr = child()


@node
class Select(Expr):
    """A choice that may evaluate both sides; the call `if_then_else` evaluates only one."""

    condition: Expr = child()
    true_value: Expr = child()
    false_value: Expr = child()
    dtype: DType = ignored()


@node
class Load(Expr):
    """An element of a buffer. A vector as the last index loads a vector."""

    buffer: Buffer = child()
    indices: tuple[Expr, ...] = child()
    dtype: DType = ignored()


@node
class BufferData(Expr):
    """The pointer to a buffer's memory: `A.data`."""

    buffer: Buffer = child()

    @property
    def dtype(self) -> DType:
        return pointer(self.buffer.dtype.name, self.buffer.scope)


@node
class Ramp(Expr):
    """The vector `base, base + stride, ...`."""

    base: Expr = child()
    stride: Expr = child()
    dtype: DType = data()


@node
class Broadcast(Expr):
    value: Expr = child()
    dtype: DType = data()


@node
class Shuffle(Expr):
    """Lanes picked from vectors laid end to end."""

    vectors: tuple[Expr, ...] = child()
    indices: tuple[Expr, ...] = child()
    dtype: DType = ignored()


@node
class Let(Expr):
    value: Expr = child()
    var: Var = binder()
    body: Expr = child()
    dtype: DType = ignored()


@node
class Attrs(Node, Mapping[str, Value]):
    """An immutable dict, sorted by key. Make one with `Attrs.of`."""

    names: tuple[str, ...] = data(default=())
    entries: tuple[Value, ...] = child(default=())

    __hash__ = Node.__hash__
    __eq__ = Node.__eq__

    @staticmethod
    def of(items: Mapping[str, Value]) -> "Attrs":
        names = tuple(sorted(items))
        return Attrs(names, tuple([items[name] for name in names])) if names else NO_ATTRS

    def __getitem__(self, name: str) -> Value:
        if name not in self.names:
            raise KeyError(name)
        return self.entries[self.names.index(name)]

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)


NO_ATTRS = Attrs()


@node
class Call(Expr):
    """An intrinsic, named as in the newest TVM without the `T.`. See `intrinsics`."""

    op: str = data()
    args: tuple[Value, ...] = child()
    dtype: DType = data()
    keywords: Attrs = child(default=NO_ATTRS)


@node
class FunctionCall(Expr):
    """A call to a function of the same module."""

    function: str = data()
    args: tuple[Value, ...] = child()
    dtype: DType = ignored()


@node
class Opaque(Expr):
    """Syntax that we carry without modelling it, such as a tile layout or a buffer method.

    | form        | text        | operands                 |
    |-------------|-------------|--------------------------|
    | `name`      | `T.S`       |                          |
    | `attribute` | its name    | the object               |
    | `call`      |             | callee, args, keywords   |
    | `index`     |             | the object, the items    |
    | `slice`     |             | lower, upper, step       |
    | `operator`  | `@`         | left, right              |
    | `tuple`     |             | the items                |
    | `import`    | its path    |                          |
    """

    form: Literal["name", "attribute", "call", "index", "slice", "operator", "tuple", "import"] = (
        data()
    )
    text: str = data()
    operands: tuple[Value, ...] = child(default=())

    @property
    def dtype(self) -> DType:
        return UNKNOWN


@node
class Range(Node):
    min: Expr = child()
    extent: Expr = child()


@node
class Region(Node):
    """A box within a buffer."""

    buffer: Buffer = child()
    ranges: tuple[Range, ...] = child()


@node
class Reducer(Node):
    """A commutative reduction: `lambda *lhs, *rhs: results`, and the values it starts from."""

    lhs: tuple[Var, ...] = binder()
    rhs: tuple[Var, ...] = binder()
    results: tuple[Expr, ...] = child()
    identity: tuple[Expr, ...] = child()


@node
class IndexMap(Node):
    indices: tuple[Var, ...] = binder()
    results: tuple[Expr, ...] = child()
    inverse: "IndexMap | None" = child(default=None)


@node
class IterVar(Node):
    """`T.iter_var`, which appears as the subject of an attribute."""

    var: Var = child()
    domain: Range | None = child()
    kind: str = data()
    thread: str = data()


@node
class Target(Node):
    """A target as written, without TVM's defaults. `kind` may be a tag: `nvidia/nvidia-a100`."""

    kind: str = data()
    options: Attrs = child(default=NO_ATTRS)
    host: "Target | None" = child(default=None)

"""Buffers that view the memory of others."""

from collections.abc import Sequence

from tvmscript_lite.diagnostics import error
from tvmscript_lite.ir import ops
from tvmscript_lite.ir.dtype import DType
from tvmscript_lite.ir.equality import identical
from tvmscript_lite.ir.expr import Buffer, BufferData, Expr


def reshaped(buffer: Buffer, shape: Sequence[Expr]) -> Buffer:
    """`A.view(*shape)`. One size may be -1, which stands for whatever is left."""
    stated = [size for size in shape if ops.int_value(size) != -1]
    if len(stated) < len(shape):
        rest = ops.floordiv(ops.product(buffer.shape), ops.product(stated))
        shape = [rest if ops.int_value(size) == -1 else size for size in shape]
    return buffer.replace(name="", handle="", shape=tuple(shape), data=BufferData(buffer))


def retyped(buffer: Buffer, dtype: DType) -> Buffer:
    """`A.view(dtype)`: the last dimension changes so that the bytes stay the same."""
    if not buffer.shape or not dtype.is_number:
        raise error(f"cannot view `{buffer.name}` as {dtype}", code="dtype")
    before, after = (each.bits * each.lanes for each in (buffer.dtype, dtype))

    def scaled(count: Expr) -> Expr:
        if before >= after:
            return ops.mul(count, before // after)
        return ops.floordiv(count, after // before)

    view = reshaped(buffer, [*buffer.shape[:-1], scaled(buffer.shape[-1])])
    return view.replace(dtype=dtype, elem_offset=scaled(buffer.elem_offset))


def is_alike(a: Buffer, b: Buffer) -> bool:
    """Whether two buffers agree in everything but the memory that they view."""
    names = [name for name in a.marks.children + a.marks.data if name != "data"]
    return all(identical(getattr(a, name), getattr(b, name)) for name in names)


def viewed(buffer: Buffer) -> Buffer | None:
    """The buffer whose pointer a view was given, if it was given a buffer's."""
    return buffer.data.buffer if type(buffer.data) is BufferData else None


def is_whole_view(view: Buffer, owner: Buffer) -> bool:
    """Whether a view is of all of a buffer's memory, in its shape and type."""
    is_same = view.dtype is owner.dtype and identical(view.shape, owner.shape)
    return viewed(view) is owner and is_same and ops.int_value(view.elem_offset) == 0

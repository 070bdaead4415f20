"""Copies to and from small local arrays, which the C generator may do with special instructions."""

from collections.abc import Sequence

from tvmscript_lite import ir
from tvmscript_lite.ir.loops import wrap_in_loops

COPY = "tvms.copy"  # A loop's annotation: it only copies or converts, between separate buffers.
SQUARE = 8  # Elements of four bytes are transposed in squares of this side.


def copy_nest(loops: Sequence[ir.For], store: ir.Store) -> ir.Stmt:
    """The destination must be contiguous along the last loop."""
    marked = [loop.replace(kind="serial", annotations=ir.Attrs.of({COPY: True})) for loop in loops]
    return wrap_in_loops([*marked[:-1], marked[-1].replace(kind="vectorized")], store)

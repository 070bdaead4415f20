"""What the optimizer knows of the processor, and which results it may change."""

from typing import NamedTuple

from tvmscript_lite import ir


class Vectors(NamedTuple):
    """A processor's vector registers. They decide only speed: the C runs on any processor."""

    size: int = 32  # In bytes.
    registers: int = 16

    def lanes(self, *dtypes: ir.DType) -> int:
        """Narrow types count as 32 bits, in which they are computed."""
        return self.size // max(4, *[each.itemsize for each in dtypes])


class Target(NamedTuple):
    """With `fast_math`, float sums may be reordered, and multiply-adds fused."""

    vectors: Vectors
    fast_math: bool

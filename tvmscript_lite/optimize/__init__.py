"""The CPU loop optimizer: inlining, tiling, vectorizing and threading, with bit-exact results.

Each element is still updated by the same operations in the same order, unless the order cannot
matter or `fast_math` frees it. The real accesses, not the blocks' axes, say which elements differ.
"""

from tvmscript_lite.optimize.driver import optimize_loops
from tvmscript_lite.optimize.parallel import PARALLEL_IF
from tvmscript_lite.optimize.target import Target, Vectors

__all__ = ["PARALLEL_IF", "Target", "Vectors", "optimize_loops"]

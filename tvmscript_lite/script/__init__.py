"""Decorators that stand in for `tvm.script`: `from tvmscript_lite.script import tir as T`.

This is the one place where a script sees real Python values. They are those of the program that
imports this package, and the reader of files reads the script.
"""

from tvmscript_lite.script import ir, relax, tir, tirx
from tvmscript_lite.script.decorators import from_source, ir_module

__all__ = ["from_source", "ir", "ir_module", "relax", "tir", "tirx"]

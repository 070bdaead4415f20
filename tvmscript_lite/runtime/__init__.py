"""Compiling generated C, and calling it on arrays."""

from tvmscript_lite.runtime.kernel import Kernel, build

__all__ = ["Kernel", "build"]

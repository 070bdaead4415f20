"""Giving values to a function's parameters and sizes."""

from tvmscript_lite.specialization.apply import specialize

__all__ = ["specialize"]

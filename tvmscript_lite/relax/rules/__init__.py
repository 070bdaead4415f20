"""The type rule of each family of operators. Importing a module here registers its rules."""

from tvmscript_lite.relax.rules import calls, elementwise, indexing, networks, reductions, shapes
from tvmscript_lite.relax.rules.operands import RULES, Operands, UnknownError

__all__ = [
    "RULES",
    "Operands",
    "UnknownError",
    "calls",
    "elementwise",
    "indexing",
    "networks",
    "reductions",
    "shapes",
]

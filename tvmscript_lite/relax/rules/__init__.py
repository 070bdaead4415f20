"""The type rule of each family of operators. Importing a module here registers its rules."""

from tvmscript_lite.relax.rules import (  # noqa: F401
    calls,
    elementwise,
    indexing,
    networks,
    reductions,
    shapes,
    vision,
)
from tvmscript_lite.relax.rules.operands import RULES, Operands, UnknownError

__all__ = ["RULES", "Operands", "UnknownError"]

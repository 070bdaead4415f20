"""From a script to standalone C11."""

from tvmscript_lite.codegen.program import Program, entry_of, generate

__all__ = ["Program", "entry_of", "generate"]

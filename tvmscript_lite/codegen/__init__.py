"""From a script to standalone C11."""

from tvmscript_lite.codegen.library import generate_library
from tvmscript_lite.codegen.program import Program, generate_c
from tvmscript_lite.query.functions import select_function

generate, entry_of = generate_c, select_function  # Their names in the first release.

__all__ = ["Program", "entry_of", "generate", "generate_c", "generate_library"]

"""From the IR to canonical script, for any TVM version from 0.12 on."""

from tvmscript_lite.printer.definitions import describe, expression_text, python_file, script

__all__ = ["describe", "expression_text", "python_file", "script"]

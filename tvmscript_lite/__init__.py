"""Read, compare, specialize, print and format TVMScript, without TVM."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from tvmscript_lite import analysis, ir, script
    from tvmscript_lite.api import load, parse
    from tvmscript_lite.check import check_source
    from tvmscript_lite.codegen import Program, generate_c
    from tvmscript_lite.diagnostics import Diagnostic, Fix, ScriptError, ScriptWarning
    from tvmscript_lite.diff import (
        Difference,
        StructuralMismatch,
        assert_structural_equal,
        differences,
    )
    from tvmscript_lite.faults import SanitizerError
    from tvmscript_lite.fmt import format_source
    from tvmscript_lite.integrations.tvm_objects import from_tvm, to_tvm
    from tvmscript_lite.ir import IRModule, PrimFunc, structural_equal, structural_hash
    from tvmscript_lite.json_form import from_json, to_json
    from tvmscript_lite.migrate import migrate_source
    from tvmscript_lite.query.verify import verify
    from tvmscript_lite.runtime import Kernel, build, interpret
    from tvmscript_lite.source import Span
    from tvmscript_lite.specialization import specialize
    from tvmscript_lite.transform.lower import lower

# Each name is imported on first use, so that a command pays only for what it needs.
_HOMES = {
    "analysis": ["analysis"],
    "api": ["load", "parse"],
    "check": ["check_source"],
    "diagnostics": ["Diagnostic", "Fix", "ScriptError", "ScriptWarning"],
    "diff": ["Difference", "StructuralMismatch", "assert_structural_equal", "differences"],
    "faults": ["SanitizerError"],
    "fmt": ["format_source"],
    "integrations.tvm_objects": ["from_tvm", "to_tvm"],
    "ir": ["IRModule", "PrimFunc", "ir", "structural_equal", "structural_hash"],
    "json_form": ["from_json", "to_json"],
    "migrate": ["migrate_source"],
    "query.verify": ["verify"],
    "runtime": ["Kernel", "build", "interpret"],
    "script": ["script"],
    "source": ["Span"],
    "transform.lower": ["lower"],
    "codegen": ["Program", "generate_c"],
    "specialization": ["specialize"],
}

__all__ = [
    "Diagnostic",
    "Difference",
    "Fix",
    "IRModule",
    "Kernel",
    "PrimFunc",
    "Program",
    "SanitizerError",
    "ScriptError",
    "ScriptWarning",
    "Span",
    "StructuralMismatch",
    "analysis",
    "assert_structural_equal",
    "build",
    "check_source",
    "differences",
    "format_source",
    "from_json",
    "from_tvm",
    "generate_c",
    "interpret",
    "ir",
    "load",
    "lower",
    "migrate_source",
    "parse",
    "script",
    "specialize",
    "structural_equal",
    "structural_hash",
    "to_json",
    "to_tvm",
    "verify",
]


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            module = import_module(f"{__name__}.{home}")
            globals()[name] = value = module if name == home else getattr(module, name)
            return value
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})

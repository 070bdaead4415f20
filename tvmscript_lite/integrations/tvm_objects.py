"""Converts to and from the objects of an installed TVM, through text."""

from importlib import import_module
from types import ModuleType
from typing import Any

from tvmscript_lite import dialects, ir
from tvmscript_lite.api import parse
from tvmscript_lite.diagnostics import ScriptError, error


def from_tvm(obj: Any, *, dialect: str | None = None) -> ir.Script:
    """Our form of TVM's `PrimFunc` or `IRModule`.

    `dialect` is the version to take the installed TVM for; by default, the one that it states.
    """
    tvm = _import_tvm()
    if isinstance(obj, ir.Node) or not hasattr(obj, "script"):
        kind = f"{type(obj).__module__}.{type(obj).__name__}"
        raise TypeError(f"expected a PrimFunc or an IRModule of TVM's, not {kind}")
    return parse(obj.script(), dialect=dialect or _version_of(tvm), filename="<tvm>")


def to_tvm(node: ir.Script, *, dialect: str | None = None) -> Any:
    """The installed TVM's form of a function or a module. `dialect` is as for `from_tvm`.

    TVM executes the text that it parses, so pass only scripts that you trust.
    """
    tvm = _import_tvm()
    if not isinstance(node, ir.Script):
        kind = f"{type(node).__module__}.{type(node).__name__}"
        raise TypeError(f"expected a tvmscript_lite PrimFunc or IRModule, not {kind}")
    text = node.script(dialect or _version_of(tvm))
    # `from_source` passes over this option where the decorator has it.
    options = {"check_well_formed": False} if "check_well_formed=False)\n" in text else {}
    return import_module("tvm.script").from_source(text, **options)


def _import_tvm() -> ModuleType:
    try:
        return import_module("tvm")
    except ModuleNotFoundError as missing:
        if missing.name != "tvm":
            raise
        message = "converting to or from TVM needs TVM: pip install 'tvmscript-lite[tvm]'"
        raise ModuleNotFoundError(message, name="tvm") from None


def _version_of(tvm: ModuleType) -> str:
    try:
        return dialects.dialect(tvm.__version__).version
    except ScriptError:
        message = f"the spelling of the installed TVM, {tvm.__version__}, is not known"
        hint = f'name the nearest version, as in `dialect="{dialects.NEWEST.version}"`'
        raise error(message, hint=hint, code="version") from None

"""Upgrades the IR that an earlier release stored, as JSON or as a pickle."""

import warnings

from tvmscript_lite import ir
from tvmscript_lite.api import parse
from tvmscript_lite.diagnostics import ScriptError, ScriptWarning


def with_relax_read(module: ir.IRModule) -> ir.IRModule:
    """A module in which the Relax that was stored as text is read, as far as it can be."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ScriptWarning)
        try:
            again = parse(module.script(), dialect=module.version, filename="<stored>")
        except ScriptError:
            return module
    assert isinstance(again, ir.IRModule)
    functions = {
        name: again.get(name, old) if type(old) is ir.OpaqueFunction else old
        for name, old in module.items()
    }
    return module.replace(
        functions=tuple(functions.values()),
        preamble=again.preamble,
        global_infos=again.global_infos,
        type_vars=again.type_vars,
    )

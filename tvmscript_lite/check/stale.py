"""Reports the uses of TVM's Python API that the stated version lacks."""

from tvmscript_lite.diagnostics import Diagnostic
from tvmscript_lite.dialects.tables import OLDEST_PRINTED
from tvmscript_lite.frontend.scripts import ScriptFile


def stale_names(file: ScriptFile) -> list[Diagnostic]:
    """Without `--tvm` there are none, since any of them may be right for another version."""
    version = file.dialects[0]
    if not file.is_stated or version.minor < OLDEST_PRINTED:
        return []
    from tvmscript_lite.port import Request, diagnostic, port_host
    from tvmscript_lite.port.script_strings import stale_strings

    remedy = f"; `tvms migrate --to {version.version} --host` does that"
    places = [*port_host(file, Request(version, file)).places, *stale_strings(file, version)]
    return [
        diagnostic(place._replace(advice=place.advice + remedy * place.is_fixed), version)
        for place in places
    ]

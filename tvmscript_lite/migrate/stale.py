"""Lists the uses of TVM's Python API that the target lacks, and on request ports them."""

from collections import Counter
from typing import NamedTuple

from tvmscript_lite.diagnostics import Diagnostic, error
from tvmscript_lite.dialects import Dialect
from tvmscript_lite.frontend.scripts import ScriptFile
from tvmscript_lite.source import Span

PORTED, STALE, PORTABLE = "names ported", "stale names", "portable names"


class HostOutcome(NamedTuple):
    """The `notes` point into the new `text`."""

    text: str
    notes: list[Diagnostic]
    tally: Counter[str]


def host_outcome(
    original: ScriptFile, file: ScriptFile, target: Dialect, edits: bool, drop_size_hints: bool
) -> HostOutcome:
    """Look at `file`, which is `original` with its scripts migrated. Edit it only with `edits`."""
    if "tvm" not in file.outline.code and not file.definitions:
        return HostOutcome(file.source.original, [], Counter())
    from tvmscript_lite.port import diagnostic, port_host

    port, tally = port_host(file, target, original, drop_size_hints), Counter[str]()
    if edits and port.edits:
        tally[PORTED] = sum(place.is_fixed for place in port.places)
        before, file = port, file.edited(port.edits, target.version)
        port = port_host(file, target, original, drop_size_hints)
        if port.unread > before.unread:
            where = Span(before.places[0].span.source, *before.edits[0][:2])
            raise error("not migrated: the ported host code would not parse", where, code="unsafe")
    # What `--host` would fix gets one note for each name; all else, one at each of its lines.
    groups: dict[object, list[int]] = {}
    for index, (span, name, _, is_fixed) in enumerate(port.places):
        line = None if is_fixed else span.source.line_around(span.start)
        groups.setdefault((name, line), []).append(index)
    notes = []
    for first, *others in groups.values():
        more = f" (and {len(others)} more in this file)" * (
            len(others) > 0 and port.places[first].is_fixed
        )
        notes.append(diagnostic(port.places[first], target, f", and was not edited{more}"))
        tally.update([STALE, *[PORTABLE] * port.places[first].is_fixed])
    return HostOutcome(file.source.original, notes, tally)

"""Lists the uses of TVM's Python API that the target lacks, and on request ports them."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, NamedTuple

from tvmscript_lite.diagnostics import Diagnostic, error
from tvmscript_lite.dialects import Dialect
from tvmscript_lite.frontend.scripts import ScriptFile
from tvmscript_lite.source import Edit, Source, Span

if TYPE_CHECKING:
    from tvmscript_lite.migrate.embedded import Migrate
    from tvmscript_lite.port import Port, Stale

PORTED, STALE, PORTABLE = "names ported", "stale names", "portable names"
_MAY_EMBED = re.compile(r"from_source|script.*\bparse\b|[=(,\s][\w.]*\b(prim_func|R\.function)\(")


class HostOptions(NamedTuple):
    """Without `edits`, the host code is only looked at. Other files import the `exported` names."""

    target: Dialect
    edits: bool
    drop_size_hints: bool
    exported: Collection[str]


class HostOutcome(NamedTuple):
    """The `notes` point into the new `text`."""

    text: str
    notes: list[Diagnostic]
    tally: Counter[str]


def host_outcome(
    original: ScriptFile, file: ScriptFile, options: HostOptions, migrate: "Migrate"
) -> HostOutcome:
    """Look at `file`, which is `original` with its scripts migrated."""
    target, tally = options.target, Counter[str]()
    from tvmscript_lite.port import Request, port_host

    request = Request(target, original, options.drop_size_hints, options.exported)
    embedded = _embedded(original, file, migrate)
    if options.edits and (edits := {each for _, edits in embedded for each in edits}):
        tally[PORTED] += sum(place.is_fixed for place, _ in embedded)
        file = file.edited(edits, target.version)
    port = port_host(file, request)
    if options.edits and port.edits:
        tally[PORTED] += sum(place.is_fixed for place in port.places)
        before, where = port, Span(file.source, *port.edits[0][:2])
        file = file.edited(port.edits, target.version)
        if (port := port_host(file, request)).unread > before.unread:
            raise error("not migrated: the ported host code would not parse", where, code="unsafe")
        port.places.extend(_lost_places(before, port, file.source))
        port.places.sort(key=lambda place: place.span.start)
    places = [place for place, _ in embedded if not (options.edits and place.is_fixed)]
    notes = [*_notes([*places, *port.places], target, tally)]
    return HostOutcome(file.source.original, notes, tally)


def _lost_places(before: "Port", after: "Port", source: Source) -> Iterator["Stale"]:
    """What was left to do, and is hidden now that the class of its owner has another name."""
    noted = {place.span.line for place in after.places}
    for place in (each for each in before.places if not each.is_fixed):
        _, start, end = place.span
        start += sum(len(x.text) - (x.end - x.start) for x in before.edits if x.end <= start)
        span = Span(source, start, start + end - place.span.start)
        if span.text == place.span.text and span.line not in noted:
            yield place._replace(span=span)


def _embedded(
    original: ScriptFile, file: ScriptFile, migrate: "Migrate"
) -> list[tuple["Stale", list[Edit]]]:
    if not _MAY_EMBED.search(file.outline.code):
        return []
    from tvmscript_lite.migrate.embedded import embedded_scripts

    return [*embedded_scripts(original, file, migrate)]


def _notes(places: list["Stale"], target: Dialect, tally: Counter[str]) -> Iterator[Diagnostic]:
    from tvmscript_lite.port import diagnostic

    # What `--host` would fix gets one note for each name; all else, one at each of its lines.
    groups: dict[object, list[Stale]] = {}
    for place in places:
        line = None if place.is_fixed else place.span.source.line_around(place.span.start)
        groups.setdefault((place.name, line), []).append(place)
    for first, *others in groups.values():
        more = f" (and {len(others)} more in this file)" if others and first.is_fixed else ""
        tally.update([STALE, PORTABLE] * (1 + len(others)) if first.is_fixed else [STALE])
        yield diagnostic(first, target, f", and was not edited{more}")

"""A syrupy extension that stores canonical script and compares it by structure."""

import re
from collections.abc import Iterator
from typing import Any

from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

from tvmscript_lite import ir
from tvmscript_lite.api import parse
from tvmscript_lite.diagnostics import ScriptError, counted
from tvmscript_lite.dialects import writable
from tvmscript_lite.diff import Difference, differences
from tvmscript_lite.integrations.tvm_objects import from_tvm

# Some spellings changed their meaning, so a snapshot says which TVM it is written for.
_HEADER = "# Written for TVM "


class ScriptSnapshotExtension(SingleFileSnapshotExtension):
    """One `.tvms` file for each snapshot, of a script, its text, or TVM's own object."""

    _write_mode = WriteMode.TEXT
    file_extension = "tvms"

    def serialize(self, data: Any, **filters: Any) -> str:
        script = _as_script(data)
        version = writable(None, script.version).version
        return f"{_HEADER}{version}\n{script.script(version)}\n"

    def matches(self, *, serialized_data: Any, snapshot_data: Any) -> bool:
        try:
            return serialized_data == snapshot_data or not _compare(snapshot_data, serialized_data)
        except ScriptError:  # A mismatch, so that `--snapshot-update` replaces a damaged file.
            return False

    def diff_lines(self, serialized_data: Any, snapshot_data: Any) -> Iterator[str]:
        if not snapshot_data:
            yield from super().diff_lines(serialized_data, snapshot_data)
            return
        try:
            found = _compare(snapshot_data, serialized_data)
        except ScriptError as failure:
            yield from ["cannot read the script:", *str(failure).splitlines()]
            return
        yield f"{counted(len(found), 'structural difference')}:"
        for difference in found:
            yield from str(difference).splitlines()


def _as_script(value: object) -> ir.Script:
    if isinstance(value, ir.Script):
        return value
    if isinstance(value, str):
        return parse(value, filename="received")
    if hasattr(value, "script"):
        return from_tvm(value)
    raise TypeError(f"expected a function, a module or its text, not {type(value).__name__}")


def _compare(stored: str, received: str) -> list[Difference]:
    return differences(_read(stored, "snapshot"), _read(received, "received"))


def _read(text: str, name: str) -> ir.Script:
    header = re.match(rf"{_HEADER}(\S+)", text)
    return parse(text, dialect=header[1] if header else None, filename=name)

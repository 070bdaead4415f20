"""The rows of many functions together, as CSV, JSON or `.npz`."""

import csv
import io
import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tvmscript_lite.analysis.features.batch import Extracted
from tvmscript_lite.analysis.features.options import FeatureOptions
from tvmscript_lite.analysis.features.table import FeatureTable
from tvmscript_lite.diagnostics import inert


class _Line(NamedTuple):
    path: str
    function: str
    buffer: str
    slots: tuple[str, ...]
    values: tuple[float, ...]


def _lines(results: Sequence[Extracted]) -> Iterator[_Line]:
    for path, function, table, _ in results:
        for row in zip(table.labels, table.slots, table.rows, strict=True) if table else ():
            yield _Line(path, function, *row)


def to_csv(results: Sequence[Extracted], options: FeatureOptions) -> bytes:
    """The columns `path`, `function` and `buffer`, and then the features."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["path", "function", "buffer", *options.names])
    for line in _lines(results):
        writer.writerow([*map(_as_text, line[:3]), *line.values])
    return text.getvalue().encode()


def _as_text(name: str) -> str:
    """A spreadsheet would take `=...` for a formula, and `1e3` or `TRUE` for a value."""
    name = inert(name)
    is_value = name.lower() in ("true", "false") or name.lstrip()[:1] in tuple("=+-@0123456789")
    return "'" + name if is_value or name[:1].isspace() else name


def to_json(results: Sequence[Extracted], options: FeatureOptions) -> bytes:
    """A list with one object for each row, each on a line of its own."""
    rows = [
        {
            "path": line.path,
            "function": line.function,
            "buffer": line.buffer,
            "slots": line.slots,
            "features": dict(zip(options.names, line.values, strict=True)),
        }
        for line in _lines(results)
    ]
    return ("[" + ",".join(f"\n{json.dumps(row)}" for row in rows) + "\n]\n").encode()


def to_npz(results: Sequence[Extracted], options: FeatureOptions) -> bytes:
    """`features` and its column `names`; for each row its `paths`, `functions` and `buffers`.

    The rows of function `i` are those from `offsets[i]` up to `offsets[i + 1]`.
    """
    import numpy as np

    lines = [*_lines(results)]
    together = FeatureTable(options, (), (), tuple([line.values for line in lines]))
    counts = [len(each.table.rows) for each in results if each.table]
    stream = io.BytesIO()
    np.savez_compressed(
        stream,
        features=together.to_numpy(),
        names=np.array(options.names, str),
        paths=np.array([line.path for line in lines], str),
        functions=np.array([line.function for line in lines], str),
        buffers=np.array([line.buffer for line in lines], str),
        offsets=np.cumsum([0, *counts]),
    )
    return stream.getvalue()

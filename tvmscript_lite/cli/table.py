"""Rows of text in aligned columns."""

from collections.abc import Container, Sequence

from tvmscript_lite.diagnostics import inert


def format_table(rows: Sequence[Sequence[str]], right: Container[int] = ()) -> str:
    """The first row is the header. The columns at the positions in `right` hold numbers."""
    cells = [[" ".join(inert(cell).split()) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = [
        "  ".join(
            cell.rjust(width) if position in right else cell.ljust(width)
            for position, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        for row in cells
    ]
    return "\n".join(line.rstrip() for line in lines)

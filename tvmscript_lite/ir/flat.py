"""The IR as a flat table, so that pickling does not recurse as deep as the tree."""

from typing import Any, NamedTuple

from tvmscript_lite.ir.node import Node
from tvmscript_lite.limits import deep

Row = tuple[type[Node], list[Any]]


class _Reference(NamedTuple):
    row: int


@deep
def to_rows(root: Node) -> list[Row]:
    """One row a node, children first. A child is replaced by a reference to its row."""
    rows: list[Row] = []
    references: dict[Node, _Reference] = {}

    def encode(value: Any) -> Any:
        if type(value) is tuple:
            return tuple([encode(item) for item in value])
        if not isinstance(value, Node):
            return value
        if value not in references:
            rows.append((type(value), [encode(getattr(value, name)) for name in value.marks.all]))
            references[value] = _Reference(len(rows) - 1)
        return references[value]

    encode(root)
    return rows


def from_rows(rows: list[Row]) -> Node:
    nodes: list[Node] = []

    def decode(value: Any) -> Any:
        if type(value) is tuple:
            return tuple([decode(item) for item in value])
        return nodes[value.row] if type(value) is _Reference else value

    for cls, values in rows:
        nodes.append(cls(**dict(zip(cls.marks.all, map(decode, values), strict=True))))
    return nodes[-1]

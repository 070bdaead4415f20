"""The IR as a flat table, so that pickling does not recurse as deep as the tree."""

import re
from typing import Any, NamedTuple

from tvmscript_lite.ir.function import IRModule, OpaqueFunction
from tvmscript_lite.ir.node import Node, from_fields
from tvmscript_lite.ir.traverse import distinct_nodes

Row = tuple[type[Node], list[Any]]


class _Reference(NamedTuple):
    row: int


def reduced(root: Node) -> tuple[Any, ...]:
    """What `__reduce__` returns. Stored pickles name `from_rows` and `_Reference`."""
    return from_rows, (to_rows(root),)


def to_rows(root: Node) -> list[Row]:
    """One row a node, children first. A child is replaced by a reference to its row."""
    references = {node: _Reference(row) for row, node in enumerate(distinct_nodes(root))}

    def encode(value: Any) -> Any:
        if type(value) is tuple:
            return tuple([encode(item) for item in value])
        return references[value] if isinstance(value, Node) else value

    return [
        (type(node), [encode(getattr(node, name)) for name in node.marks.all])
        for node in references
    ]


def from_rows(rows: list[Row]) -> Node:
    nodes: list[Node] = []

    def decode(value: Any) -> Any:
        if type(value) is tuple:
            return tuple([decode(item) for item in value])
        return nodes[value.row] if type(value) is _Reference else value

    for cls, values in rows:
        nodes.append(from_fields(cls, map(decode, values)))
    return upgraded(nodes[-1])


def upgraded(root: Node) -> Node:
    """A node that was stored. The first release kept Relax as text, which is now read."""
    kept = (*root.functions, *root.preamble) if isinstance(root, IRModule) else ()
    texts = [each.text for each in kept if isinstance(each, OpaqueFunction) and not each.reason]
    if isinstance(root, IRModule) and re.search(r"\.(function|module_global_infos)\b", str(texts)):
        from tvmscript_lite.stored import with_relax_read

        return with_relax_read(root)
    return root

"""The IR as JSON: a table of nodes that refer to each other by position.

A table keeps the identity of symbols, and stays shallow however long a sum is.
"""

import json
from collections.abc import Mapping
from dataclasses import fields
from importlib import import_module
from math import isfinite
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import error
from tvmscript_lite.ir.flat import upgraded
from tvmscript_lite.ir.traverse import distinct_nodes
from tvmscript_lite.source import Span

FORMAT_VERSION = 1  # Goes up when a node or a field changes its name or its meaning.

_RELAX = "relax."  # Before the names of Relax's nodes, since TensorIR has a `Var` and a `Call` too.


def to_json(node: ir.Node) -> str:
    """A node and all below it as JSON text, one node a line, children first and the root last."""
    places = {each: place for place, each in enumerate(distinct_nodes(node))}
    rows = [
        {"node": _name_of(type(each))}
        | {name: _encode(getattr(each, name), places) for name in each.marks.all}
        for each in places
    ]
    file = json.dumps(node.span.source.name if node.span else None)
    table = ",\n".join([f"  {json.dumps(row)}" for row in rows])
    return f'{{"format_version": {FORMAT_VERSION}, "file": {file}, "nodes": [\n{table}\n]}}'


def from_json(document: str | Mapping[str, Any]) -> ir.Node:
    """The node that `to_json` wrote, without its spans, from the text or from its loaded form."""
    nodes: list[ir.Node] = []
    place = "the document"
    try:
        loaded = json.loads(document) if isinstance(document, str) else document
        if (version := loaded["format_version"]) != FORMAT_VERSION:
            raise ValueError(f"its format is version {version!r}, not {FORMAT_VERSION}")
        for row in loaded["nodes"]:
            place = f"node {len(nodes)}"
            nodes.append(_decode_node(row, nodes))
        if not nodes:
            raise ValueError("it has no nodes")
    except (LookupError, TypeError, ValueError, OverflowError, RecursionError) as failure:
        cause = f"it has no {failure}" if type(failure) is KeyError else failure
        raise error(f"cannot read {place} as IR: {cause}", code="json") from None
    return upgraded(nodes[-1])


def _name_of(cls: type[ir.Node]) -> str:
    return _RELAX * cls.is_relax + cls.__name__


def _class_named(name: str) -> type[ir.Node]:
    module = import_module("tvmscript_lite.ir.relax") if name.startswith(_RELAX) else ir
    cls = getattr(module, name.removeprefix(_RELAX), None)
    if not (isinstance(cls, type) and "marks" in vars(cls)) or not (
        issubclass(cls, ir.Node) and _name_of(cls) == name
    ):
        raise ValueError(f"there is no node `{name}`")
    return cls


def _encode(value: object, places: Mapping[ir.Node, int]) -> Any:
    """A field's value in JSON's terms."""
    match value:
        case ir.Node():
            return {"ref": places[value]}
        case Span(source, start, end):
            return [*source.position(start), *source.position(end)]
        case tuple():
            return [_encode(item, places) for item in value]
        case ir.DType() if value.kind == "handle" and value is not ir.HANDLE:
            return {"pointer": value.pointee, "scope": value.scope}
        case ir.DType():
            return value.name
        case float() if not isfinite(value):
            return {"float": repr(value)}
    return value


def _decode_node(row: Mapping[str, Any], earlier: list[ir.Node]) -> ir.Node:
    cls = _class_named(str(row["node"]))
    types: dict[str, Any] = {each.name: each.type for each in fields(cls)}
    values = {name: _decode(row[name], earlier) for name in row if name not in ("node", "span")}
    for name, value in values.items():
        if name not in types:
            raise ValueError(f"`{cls.__name__}` has no field `{name}`")
        if type(value) is str and types[name] in (ir.DType, ir.DType | None):
            values[name] = ir.UNKNOWN if value == ir.UNKNOWN.name else ir.dtype(value)
        elif type(value) is int and types[name] is float:  # Other writers turn 1.0 into 1.
            values[name] = float(value)
        elif not _fits(value, types[name]):
            raise ValueError(f"`{cls.__name__}.{name}` cannot hold this {type(value).__name__}")
    return cls(**values)


def _decode(value: object, earlier: list[ir.Node]) -> Any:
    match value:
        case list():
            return tuple([_decode(item, earlier) for item in value])
        case {"ref": int(row)} if 0 <= row < len(earlier):
            return earlier[row]
        case {"pointer": str(pointee), "scope": str(scope)}:
            return ir.pointer(pointee, scope)
        case {"float": str(text)}:
            return float(text)
        case dict():
            raise ValueError(f"{value} is no earlier node, pointer or float")
    return value


def _fits(value: object, annotation: Any) -> bool:
    """Whether a field may hold a value. Quoted annotations, such as `Value`, admit anything."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        return any(_fits(value, each) for each in arguments)
    if origin is tuple:
        return type(value) is tuple and all(_fits(item, arguments[0]) for item in value)
    if origin is Literal:
        return value in arguments
    return not isinstance(annotation, type) or isinstance(value, annotation)

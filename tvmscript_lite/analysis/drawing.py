"""The dataflow graph as Mermaid or as Graphviz's DOT."""

from typing import NamedTuple

from tvmscript_lite.analysis.dataflow import Dataflow
from tvmscript_lite.diagnostics import inert
from tvmscript_lite.ir.views import memory_of


class Graph(NamedTuple):
    """A node is a role and a label. An edge is the positions of two nodes, and a label."""

    name: str
    nodes: list[tuple[str, str]]
    edges: list[tuple[int, int, str]]


def to_mermaid(dataflow: Dataflow | Graph) -> str:
    """A flowchart. Inputs are rounded, and outputs have double sides."""
    brackets = {"input": ("([", "])"), "stage": ("[", "]"), "output": ("[[", "]]")}
    graph, lines = _graph(dataflow), ["flowchart TD"]
    for node, (role, name) in enumerate(graph.nodes):
        lines.append(f"    n{node}{_mermaid_text(name).join(brackets[role])}")
    lines += [f"    n{a} -->|{_mermaid_text(label)}| n{b}" for a, b, label in graph.edges]
    return "\n".join(lines) + "\n"


def to_dot(dataflow: Dataflow | Graph) -> str:
    """A digraph. Inputs are ellipses, and outputs have a double border."""
    shapes = {"input": "shape=ellipse", "stage": "shape=box", "output": "shape=box, peripheries=2"}
    graph = _graph(dataflow)
    lines = [f"digraph {_dot_text(graph.name)} {{"]
    for node, (role, name) in enumerate(graph.nodes):
        lines.append(f"    n{node} [label={_dot_text(name)}, {shapes[role]}];")
    lines += [f"    n{a} -> n{b} [label={_dot_text(label)}];" for a, b, label in graph.edges]
    return "\n".join([*lines, "}"]) + "\n"


def _graph(dataflow: Dataflow | Graph) -> Graph:
    if isinstance(dataflow, Graph):
        return dataflow
    graph = Graph(dataflow.func.name, [], [])
    for name, op in dataflow.ops.items():
        role = "input" if op.stage is None else "output" if dataflow.is_output(name) else "stage"
        graph.nodes.append((role, name))
    node = {name: number for number, name in enumerate(dataflow.ops)}
    for consumer, edges in dataflow.reads.items():
        for producer, accesses in edges.items():
            names = dict.fromkeys(memory_of(each.buffer).name for each in accesses)
            graph.edges.append((node[producer], node[consumer], ", ".join(names)))
    return graph


def _mermaid_text(text: str) -> str:
    """A block's name may be any string, so all that could be markup is written as an entity."""
    safe = [c if c.isalnum() or c in " _,.-" else f"#{ord(c)};" for c in inert(text)]
    return f'"{"".join(safe) or " "}"'


def _dot_text(text: str) -> str:
    escaped = inert(text).replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{escaped}"'

"""Walking and rewriting the IR, derived from the marks on its fields."""

from collections.abc import Callable, Iterator, Mapping
from operator import is_
from typing import Any, TypeVar

from tvmscript_lite.ir import ops
from tvmscript_lite.ir.expr import Symbol
from tvmscript_lite.ir.node import Node
from tvmscript_lite.ir.stmt import Seq, sequence
from tvmscript_lite.limits import deep

_N = TypeVar("_N", bound=Node)
_T = TypeVar("_T")


def nodes_in(value: object) -> list[Node]:
    """The nodes that a field holds, through any tuples."""
    if type(value) is not tuple:
        return [value] if isinstance(value, Node) else []
    found: list[Node] = []
    for item in value:
        if isinstance(item, Node):
            found.append(item)
        elif type(item) is tuple:
            found += nodes_in(item)
    return found


def children(node: Node) -> list[Node]:
    """The nodes directly below one, in the order of its fields."""
    return nodes_in(node.marks.get_children(node))


def walk(root: object) -> Iterator[Node]:
    """Every node in a node or a tuple of them, parents first. A symbol comes only once."""
    seen: set[Node] = set()
    stack = [root]
    while stack:
        item = stack.pop()
        if isinstance(item, Node):
            if isinstance(item, Symbol):
                if item in seen:
                    continue
                seen.add(item)
            yield item
            stack += item.marks.get_children(item)[::-1]
        elif type(item) is tuple:
            stack += item[::-1]


def find(root: object, kind: type[_N]) -> Iterator[_N]:
    """The nodes of one class, in the order of `walk`."""
    return (node for node in walk(root) if isinstance(node, kind))


def defined_by(node: Node) -> list[Any]:
    """The symbols that this very node binds."""
    return [symbol for name in node.marks.binders for symbol in nodes_in(getattr(node, name))]


def defined_in(root: object) -> set[Symbol]:
    """The symbols bound anywhere in a tree."""
    return {symbol for node in walk(root) if node.marks.binders for symbol in defined_by(node)}


def free_symbols(root: object) -> list[Symbol]:
    """The symbols that a tree uses and does not bind. A function's size variables are such."""
    bound = defined_in(root)
    return [symbol for symbol in find(root, Symbol) if symbol not in bound]


def map_children(node: _N, change: Callable[[Any], Any]) -> _N:
    """A node with `change` applied to the nodes directly below; the same node if none changed."""
    before = node.marks.get_children(node)
    after = _map_value(before, change)
    if after is before:
        return node
    return node.replace(**dict(zip(node.marks.children, after, strict=True)))


def _map_value(value: Any, change: Callable[[Any], Any]) -> Any:
    if type(value) is tuple:
        items = [_map_value(item, change) for item in value]
        return value if all(map(is_, items, value)) else tuple(items)
    return change(value) if isinstance(value, Node) else value


@deep
def rewrite(root: _T, change: Callable[[Node], Node | None], *, fold: bool = False) -> _T:
    """Rebuild a tree from the leaves up. `change` returns a node's replacement, or None.

    Unchanged subtrees are shared. A symbol is rewritten once, and all its uses get the same result.
    With `fold`, an expression whose operands changed is promoted and folded anew.
    """
    symbols: dict[Node, Node] = {}

    def visit(node: Node) -> Node:
        if node in symbols:
            return symbols[node]
        rebuilt = map_children(node, visit)
        if rebuilt is not node:
            if type(rebuilt) is Seq:
                rebuilt = sequence(rebuilt.stmts)
            elif fold:
                rebuilt = ops.refold(rebuilt)
        result = change(rebuilt)
        if result is None:
            result = rebuilt
        if isinstance(node, Symbol):
            symbols[node] = result
        return result

    result: _T = _map_value(root, visit)
    return result


def substitute(root: _T, replacements: Mapping[Any, Node]) -> _T:
    """Put expressions in place of variables, all at once, and fold what becomes constant."""
    return rewrite(root, replacements.get, fold=True) if replacements else root

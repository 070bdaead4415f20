"""Walking and rewriting the IR, derived from the marks on its fields."""

from collections.abc import Callable, Container, Iterator, Mapping
from itertools import islice
from operator import is_
from typing import Any, TypeVar, cast

from tvmscript_lite.ir import ops
from tvmscript_lite.ir.expr import Binary, Buffer, IntImm, Symbol
from tvmscript_lite.ir.node import Node
from tvmscript_lite.ir.stmt import Seq, Stmt, Store, sequence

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
        if type(item) is tuple:  # First, since an `isinstance` that fails is slow.
            stack += item[::-1]
        elif type(item) is IntImm:
            yield item
        elif item is not None and isinstance(item, Node):
            if isinstance(item, Symbol):
                if item in seen:
                    continue
                seen.add(item)
            yield item
            if (marks := item.marks).children:
                stack += marks.get_children(item)[::-1]


def find(root: object, kind: type[_N]) -> Iterator[_N]:
    """The nodes of one class, in the order of `walk`."""
    return (node for node in walk(root) if isinstance(node, kind))


def walk_statements(root: Stmt) -> list[Stmt]:
    """Every statement, parents first. It is much quicker than a walk through expressions too."""
    found, pending = [], [root]
    while pending:
        found.append(stmt := pending.pop())
        pending += child_statements(stmt)[::-1]
    return found


def child_statements(stmt: Stmt) -> list[Stmt]:
    """The statements directly below one."""
    if type(stmt) is Store:
        return []
    return [each for each in children(stmt) if isinstance(each, Stmt)]


def walk_operations(root: object) -> Iterator[Node]:
    """What is evaluated, parents first: each use of a variable, and no buffer or its shape."""
    stack = nodes_in(root)[::-1]
    while stack:
        if type(node := stack.pop()) is Binary:
            yield node
            stack += node.b, node.a
        elif type(node) is not Buffer:
            yield node
            if node.marks.children:
                stack += children(node)[::-1]


def distinct_nodes(root: Node) -> list[Node]:
    """Each node once, however often it is shared, children first."""
    found: dict[Node, None] = {}
    stack = [(root, False)]
    while stack:
        node, has_children_found = stack.pop()
        if has_children_found:
            found[node] = None
        elif node not in found:
            stack += [(node, True), *[(each, False) for each in children(node)[::-1]]]
    return [*found]


def mentions(root: object, symbols: Container[Any]) -> bool:
    """Whether a tree uses any of some variables or buffers."""
    return any(isinstance(node, Symbol) and node in symbols for node in walk(root))


def is_larger_than(root: object, nodes: int) -> bool:
    """Whether a tree has more than `nodes` nodes. It visits no more than that many."""
    return next(islice(walk(root), nodes, None), None) is not None


def depth(root: Node) -> int:
    """The number of nodes on the longest way down a tree."""
    depths: dict[Node, int] = {}
    for node in distinct_nodes(root):
        depths[node] = 1 + max([depths[each] for each in children(node)], default=0)
    return depths[root]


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


def rewrite(root: _T, change: Callable[[Node], Node | None], *, fold: bool = False) -> _T:
    """Rebuild a tree from the leaves up. `change` returns a node's replacement, or None.

    Unchanged subtrees are shared. A symbol is rewritten once, and all its uses get the same result.
    With `fold`, an expression whose operands changed is promoted and folded anew, keeping its
    value.
    """
    symbols: dict[Node, Node] = {}
    done: list[Any] = []
    # A list on the stack holds a node or a tuple, and its parts, whose results are last in `done`.
    stack: list[Any] = [root]
    while stack:
        item = stack.pop()
        if type(item) is list:
            item, before = item
            after = done[-len(before) :]
            del done[-len(before) :]
            is_same = all(map(is_, after, before))
            if type(item) is tuple:
                done.append(item if is_same else tuple(after))
                continue
            rebuilt = item if is_same else _rebuilt(item, after, fold)
        elif isinstance(item, Node):
            if item in symbols:
                done.append(symbols[item])
                continue
            if parts := item.marks.get_children(item):
                stack.append([item, parts])
                stack += parts[::-1]
                continue
            rebuilt = item
        elif type(item) is tuple and item:
            stack.append([item, item])
            stack += item[::-1]
            continue
        else:
            done.append(item)
            continue
        result = change(rebuilt)
        done.append(rebuilt if result is None else result)
        if isinstance(item, Symbol):
            symbols[item] = done[-1]
    rewritten: _T = done[0]
    return rewritten


def _rebuilt(node: Node, fields: list[Any], fold: bool) -> Node:
    if type(node) is Seq:
        return sequence(fields[0])
    result = node.replace(**dict(zip(node.marks.children, fields, strict=True)))
    return ops.refold(result) if fold else result


def substitute(root: _T, replacements: Mapping[Any, Node]) -> _T:
    """Put expressions in place of variables, all at once, and fold what becomes constant.

    Unlike the parser, it keeps values: a float `x * 0` stays, since `x` may be NaN.
    """
    return rewrite(root, replacements.get, fold=True) if replacements else root


def with_fresh_symbols(root: _T) -> _T:
    """A copy of a tree that binds new symbols, so that both can stand in one function."""
    bound = defined_in(root)
    return rewrite(root, lambda node: node.replace() if node in bound else None)


def map_statements(stmt: Stmt, change: Callable[[Stmt], Stmt]) -> Stmt:
    """A statement with `change` applied to the statements directly below it."""
    if type(stmt) is Store:
        return stmt
    result = map_children(stmt, lambda each: change(each) if isinstance(each, Stmt) else each)
    return sequence(result.stmts) if type(result) is Seq and result is not stmt else result


def rewrite_statements(root: _N, change: Callable[[Stmt], Stmt]) -> _N:
    """A function or a statement with `change` applied to every statement, from the leaves up."""

    def visit(stmt: Stmt) -> Any:
        return change(map_statements(stmt, visit))

    if isinstance(root, Stmt):
        return cast(_N, visit(root))
    return map_children(root, lambda each: visit(each) if isinstance(each, Stmt) else each)

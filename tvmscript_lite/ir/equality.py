"""Structural equality and hash, up to renaming.

A flattening of the compared fields defines both. `comparers` decides equality more quickly.
"""

from collections.abc import Callable, Hashable
from operator import attrgetter
from typing import Any

from tvmscript_lite.ir.comparers import COMPARERS, float_fields
from tvmscript_lite.ir.expr import Symbol
from tvmscript_lite.ir.function import PrimFunc, RelaxFunction
from tvmscript_lite.ir.node import Node, getter

_Plan = tuple[bool, Callable[[Any], Any], Callable[[Any], tuple[Any, ...]] | None]
_PLANS: dict[type, _Plan | None] = {}


def structural_equal(a: Node, b: Node, *, compare_names: bool = False) -> bool:
    """Whether two nodes are the same, up to the names of variables, buffers and blocks.

    The name of a lone function counts only with `compare_names`, which gives TVM's verdict.
    """
    if not compare_names and getattr(a, "symbol", None) != getattr(b, "symbol", None):
        a, b = anonymous(a), anonymous(b)
    try:
        return COMPARERS[type(a)](a, b, {}, set())
    except RecursionError:
        return _flatten(a, {}) == _flatten(b, {})


def structural_hash(node: Node) -> int:
    """A 64-bit hash that is the same for structurally equal nodes, in every process."""
    from hashlib import blake2b

    text = ascii(_flatten(anonymous(node), {}))
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest())


def identical(a: object, b: object) -> bool:
    """Whether two trees are the same and use the very same symbols."""
    return a is b or (type(a) is type(b) and _flatten(a, None) == _flatten(b, None))


def identity_key(value: object) -> Hashable:
    """A key for dicts that is equal for `identical` trees."""
    return value if isinstance(value, Symbol) else tuple(_flatten(value, None))


def anonymous(node: Node) -> Node:
    """A public function without the name that it exports; any other node as it is."""
    is_public = isinstance(node, PrimFunc | RelaxFunction) and node.symbol
    return node.replace(symbol="") if is_public else node


def _plan(cls: type) -> _Plan | None:
    """Whether a class is a symbol, and how to get its plain data and its other compared fields."""
    if not issubclass(cls, Node):
        return None
    floats = float_fields(cls)
    plain = [name for name in cls.marks.data if name not in floats]
    rest = cls.marks.compared + floats
    return issubclass(cls, Symbol), attrgetter("__class__", *plain), getter(rest) if rest else None


def _flatten(root: object, numbers: dict[object, int] | None) -> list[object]:
    """Symbols are numbered as they are met, or without `numbers` stand for themselves."""
    items: list[object] = []
    stack: list[Any] = [root]
    emit, pop, plans = items.append, stack.pop, _PLANS
    while stack:
        value = pop()
        cls = type(value)
        if cls is tuple:
            emit(len(value))
            stack += value
            continue
        try:
            plan = plans[cls]
        except KeyError:
            plan = plans[cls] = _plan(cls)
        if plan is None:
            emit((cls, value.hex() if cls is float else value))
            continue
        is_symbol, get_data, get_rest = plan
        if is_symbol:
            if numbers is None:
                emit(value)
                continue
            if value in numbers:
                emit(numbers[value])
                continue
            numbers[value] = -1 - len(numbers)
        emit(get_data(value))
        if get_rest:
            stack += get_rest(value)
    return items

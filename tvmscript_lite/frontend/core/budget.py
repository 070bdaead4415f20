"""The limit on how much work evaluating one definition may take."""

from typing import NamedTuple, TypeVar

from tvmscript_lite import ir, limits
from tvmscript_lite.diagnostics import ScriptError, error
from tvmscript_lite.frontend.core.values import MetaVar

_V = TypeVar("_V")

_WEIGHTLESS = frozenset([int, float, bool])
_FREE_NODES = 16
_ITEMS_PER_STEP = 50


class _Size(NamedTuple):
    """The size of a value with every shared part written out: IR nodes, other items, nesting."""

    nodes: int
    items: int
    depth: int


_EMPTY = _Size(0, 0, 0)


class Budget:
    """The evaluation steps and the repeated IR nodes that are still allowed."""

    def __init__(self) -> None:
        self._steps = limits.EVALUATION_STEPS
        self._repeats = limits.REPEATED_NODES
        self._node_counts: dict[ir.Node, int] = {}
        self._sizes: dict[int, tuple[object, _Size]] = {}

    def spend(self, steps: int = 1) -> None:
        self._steps -= steps
        if self._steps < 0:
            raise too_large(f"this takes more than {limits.EVALUATION_STEPS:,} steps to evaluate")

    def charge(self, value: _V) -> _V:
        """Charge for a newly computed value by its size, and return it."""
        if isinstance(value, int) and value.bit_length() > limits.INTEGER_BITS:
            raise huge_integer()
        if isinstance(value, range):
            self.spend(len(value[: limits.SEQUENCE_LENGTH]) // 5)
        elif isinstance(value, str | tuple | list | dict | set):
            self.spend(len(value) // 5)
        return self.charge_reuse(value) if type(value) in (tuple, list) else value

    def charge_reuse(self, value: _V, besides: object = ()) -> _V:
        """Charge for one more use of a value, less the IR in `besides`, and return it.

        Sharing makes reuse free here, but whatever walks the value later meets every copy.
        """
        if type(value) in _WEIGHTLESS:
            return value
        if isinstance(value, ir.Node) and self._count_nodes(value) <= _FREE_NODES:
            return value
        size = self._size(value)
        if size.depth > limits.BRACKET_DEPTH:
            raise too_large(f"this value is nested more than {limits.BRACKET_DEPTH} deep")
        self.spend(size.items // _ITEMS_PER_STEP)
        nodes = size.nodes - self._size(besides).nodes if besides else size.nodes
        if nodes > _FREE_NODES:
            self._repeats -= nodes
            if self._repeats < 0:
                raise too_large(f"this expands to more than {limits.REPEATED_NODES:,} nodes")
        return value

    def _size(self, value: object) -> _Size:
        if isinstance(value, ir.Node):
            return _Size(self._count_nodes(value), 0, 0)
        if type(value) is MetaVar:
            return self._size(value.value)
        if isinstance(value, str | range):
            return _Size(0, len(value), 0)
        if not isinstance(value, tuple | list | dict | set):
            return _EMPTY
        if id(value) not in self._sizes:
            items = [*value, *value.values()] if isinstance(value, dict) else value
            parts = [self._size(item) for item in items if type(item) not in (int, float)]
            nodes, inner, depths = zip(_Size(0, len(items), 0), *parts, strict=True)
            # Holding the value keeps its id from being reused.
            self._sizes[id(value)] = value, _Size(sum(nodes), sum(inner), 1 + max(depths))
        return self._sizes[id(value)][1]

    def _count_nodes(self, root: ir.Node) -> int:
        if not root.marks.children or isinstance(root, ir.Symbol):
            return 1
        counts, pending = self._node_counts, [root]
        while pending:
            node = pending.pop()
            children = [] if isinstance(node, ir.Symbol) else ir.children(node)
            if uncounted := [each for each in children if each not in counts]:
                pending += [node, *uncounted]
            else:
                counts[node] = 1 + sum([counts[each] for each in children])
        return counts[root]


def too_large(message: str) -> ScriptError:
    return error(message, code="limit")


def huge_integer() -> ScriptError:
    return too_large(f"this integer would have more than {limits.INTEGER_BITS} bits")

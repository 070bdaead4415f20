"""Paths: the loops, conditions and blocks that enclose a point of a function."""

from collections.abc import Callable, Iterable, Iterator
from typing import Literal, NamedTuple, TypeVar

from tvmscript_lite import ir
from tvmscript_lite.arith.intervals import facts
from tvmscript_lite.arith.prover import loop_facts

_T = TypeVar("_T")

GuardKind = Literal[
    "branch",  # Of an `if` or a `T.if_then_else`.
    "operand",  # Of a `Select`, an `and` or an `or`, which is evaluated only if it is needed.
    "predicate",
    "init",
    "while",
    "exit",  # An earlier `if` that would have left by `return`, `break` or `continue`.
    "assert",
    "assume",  # The only kind that nothing tests.
]


class Guard(NamedTuple):
    """A condition that was true, or without `holds` false, on the way to a point."""

    test: ir.Expr
    holds: bool
    kind: GuardKind

    @property
    def condition(self) -> ir.Expr:
        """The test, negated if it does not hold."""
        return self.test if self.holds else ir.Unary("Not", self.test, ir.BOOL)


# A launch is a thread-bound `For`. Any statement but these is one whose effect on control flow is
# unknown, such as a `Hole` or an `OpaqueScope`.
Step = Guard | ir.Stmt
_LOOPS = (ir.For, ir.While)
_MODELLED = (Guard, ir.For, ir.While, ir.Block, ir.Attr)


class Path:
    """The steps from the root to a point, as a linked list that inner points share with outer ones.

    `node` is the statement that the last step stands for. `block` and `loop` are the paths into
    the nearest block and loop. A path `is_certain` if all that decides whether its end is reached
    is among its steps. A loop `may_stop` if something inside may end it early.
    """

    __slots__ = (
        "_block", "_loop", "depth", "in_init", "is_certain", "may_stop", "node", "outer", "step",
    )  # fmt: skip

    def __init__(
        self, outer: "Path | None" = None, step: Step | None = None, node: ir.Stmt | None = None
    ) -> None:
        kind = type(step)
        self.outer, self.step, self.node = outer, step, node
        self.depth: int = outer.depth + 1 if outer else 0
        self.is_certain: bool = outer is None or (outer.is_certain and kind in _MODELLED)
        self.in_init: bool = outer is not None and (
            outer.in_init or (type(step) is Guard and step.kind == "init")
        )
        # Never itself, since only the garbage collector frees a cycle.
        self._block: Path | None = outer and outer.block
        self._loop: Path | None = outer and outer.loop
        self.may_stop = False

    @property
    def block(self) -> "Path | None":
        return self if type(self.step) is ir.Block else self._block

    @property
    def loop(self) -> "Path | None":
        return self if type(self.step) in _LOOPS else self._loop

    def guarded(self, test: ir.Expr, kind: GuardKind, holds: bool = True) -> "Path":
        return Path(self, Guard(test, holds, kind))

    def outwards(self, until: "Path | None" = None) -> Iterator["Path"]:
        """This path and those that it extends, down to but without `until` or the root."""
        path = self
        while path.outer is not None and path is not until:
            yield path
            path = path.outer

    def steps(self, since: "Path | None" = None) -> list[Step]:
        """The steps, or those after the path `since`, outermost first."""
        return [path.step for path in self.outwards(since) if path.step is not None][::-1]

    def loops(self, since: "Path | None" = None) -> list[ir.For]:
        return [step for step in self.steps(since) if type(step) is ir.For]

    def guards(self) -> list[Guard]:
        return [step for step in self.steps() if type(step) is Guard]

    def blocks(self) -> Iterator[tuple[ir.Block, "Path"]]:
        """The enclosing blocks, innermost first, each with the path into it."""
        path = self.block
        while path and path.outer and type(path.step) is ir.Block:
            yield path.step, path
            path = path.outer.block

    def common(self, other: "Path") -> "Path":
        """The longest path that both extend."""
        a, b = self, other
        while a is not b and (a.outer or b.outer):
            a, b = (a.outer or a, b) if a.depth >= b.depth else (a, b.outer or b)
        return a


class PathCache(dict[Path, _T]):
    """A value for each path, computed on demand from that of the path one step shorter."""

    def __init__(self, at_root: _T, extend: Callable[[_T, Path], _T]) -> None:
        self._at_root, self._extend = at_root, extend

    def __missing__(self, path: Path) -> _T:
        pending = []
        while path.outer is not None and path not in self:
            pending.append(path)
            path = path.outer
        value = self.get(path, self._at_root)
        for each in reversed(pending):
            self[each] = value = self._extend(value, each)
        return value


def step_facts(step: Step | None) -> Iterable[ir.Expr]:
    """Expressions that are certainly at least zero after a step."""
    if type(step) is ir.For:
        return loop_facts(step)
    return facts(step.test, step.holds) if type(step) is Guard and step.kind != "assume" else ()

"""The loads and stores under a statement, each with the loops and conditions around it."""

from typing import NamedTuple

from tvmscript_lite import ir
from tvmscript_lite.ir import views
from tvmscript_lite.transform.bounds_checks import unchecked
from tvmscript_lite.transform.simplify import has_effect


class Guard(NamedTuple):
    """A condition, and whether it holds."""

    test: ir.Expr
    holds: bool


Context = tuple[ir.For | Guard, ...]


class Access(NamedTuple):
    """`context` lists what is around it, outermost first. The indices are without their checks."""

    buffer: ir.Buffer
    indices: tuple[ir.Expr, ...]
    is_write: bool
    context: Context


class Accesses:
    """What a statement does to memory, in the order of its text.

    `escaped` holds the memory whose pointer is used, and `local` what the statement defines.
    It `is_regular` if it has no jumps, returns or calls with effects.
    """

    def __init__(self, stmt: ir.Stmt) -> None:
        self.all: list[Access] = []
        self.escaped: set[ir.Buffer] = set()
        self.local: set[ir.Symbol] = set()
        self.is_regular = True
        self._visit(stmt, ())

    def of(self, memory: ir.Buffer) -> list[Access]:
        return [each for each in self.all if memory_of(each.buffer) is memory]

    def written(self) -> list[ir.Buffer]:
        """The memory from outside the statement that it stores to."""
        stored = dict.fromkeys([memory_of(each.buffer) for each in self.all if each.is_write])
        return [memory for memory in stored if memory not in self.local]

    def _visit(self, node: ir.Node, context: Context) -> None:
        match node:
            case ir.Var() | ir.IntImm() | ir.FloatImm():
                return
            case ir.Buffer():
                self.escaped.add(memory_of(node))
                return
            case ir.Load(buffer, indices) | ir.Store(buffer, _, indices):
                for part in ir.children(node)[1:]:
                    self._visit(part, context)
                self.all.append(Access(buffer, unchecked(indices), type(node) is ir.Store, context))
                return
            case ir.Binary("And" | "Or" as op, a, b):
                self._visit(a, context)
                self._visit(b, (*context, Guard(a, op == "And")))
                return
            case (
                ir.If(test, x, y)
                | ir.Select(test, x, y)
                | ir.Call("if_then_else", (ir.Expr() as test, x, y))
            ):
                self._visit(test, context)
                for branch, holds in (x, True), (y, False):
                    if isinstance(branch, ir.Node):
                        self._visit(branch, (*context, Guard(test, holds)))
                return
            case ir.For():
                context = (*context, node)
            case ir.While():
                context = (*context, Guard(ir.Var("repeats", ir.BOOL), True))
            case ir.Block(predicate=ir.Expr() as test):
                context = (*context, Guard(test, True))
            case ir.Declare(buffer):
                self.escaped.add(memory_of(buffer))
        if isinstance(node, ir.Jump | ir.Return) or has_effect(node):
            self.is_regular = False
        defined = ir.defined_by(node)
        self.local.update(defined)
        for part in ir.children(node):
            if part not in defined:
                self._visit(part, context)


def memory_of(buffer: ir.Buffer) -> ir.Buffer:
    """The buffer that owns the memory of a view; any other buffer itself."""
    while owner := views.viewed(buffer):
        buffer = owner
    return buffer

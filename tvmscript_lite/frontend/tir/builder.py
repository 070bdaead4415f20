"""The state of a function while it is read: open suites, blocks and loops."""

import re
from collections.abc import Callable, Sequence
from dataclasses import field
from typing import TypeVar

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import Diagnostic, error
from tvmscript_lite.dialects import Trait
from tvmscript_lite.dialects.tables import HELPER_PATHS, SYNONYMS
from tvmscript_lite.frontend.core.evaluator import Evaluator
from tvmscript_lite.frontend.core.language import ReadContext
from tvmscript_lite.frontend.core.values import (
    SCALARS,
    Closure,
    LiveValue,
    Member,
    MetaVar,
    ScriptValue,
    as_dict,
    as_text,
    expected,
)
from tvmscript_lite.ir.node import set_field_in_place
from tvmscript_lite.records import record
from tvmscript_lite.source import Span

_S = TypeVar("_S", bound=ir.Symbol)


@record
class BlockDraft:
    """A block that is being read, with the parts that its statements have set so far."""

    name: str
    outer_loops: int
    depth: int  # How many suites are open in its own body.
    axes: list[ir.Axis] = field(default_factory=list)
    predicate: ir.Expr | None = None
    reads: tuple[ir.Region, ...] | None = None
    writes: tuple[ir.Region, ...] | None = None
    annotations: ir.Attrs = ir.NO_ATTRS
    buffers: list[ir.Buffer] = field(default_factory=list)
    matches: list[ir.Match] = field(default_factory=list)
    init: ir.Stmt | None = None


class Builder:
    """What the library's functions act on. `span` is that of the call being evaluated."""

    def __init__(self, evaluator: Evaluator, context: ReadContext) -> None:
        self.dialect = context.dialect
        self.has = context.dialect.has
        self.budget = evaluator.budget
        self.call = evaluator.call
        self.span: Span | None = None
        self._version_sensitive = context.version_sensitive
        self._unnamed, self._listeners = context.unnamed, context.listeners
        self.is_watched = bool(context.listeners)

        # The signature and the attributes
        self.schedulable = True
        self.params: list[ir.Var | ir.Buffer] = []
        self.sizes: dict[str, ir.Var] = {}  # Variables that a `TypeVar` or a quoted shape made.
        self.read_size: Callable[[str], ir.Expr] | None = None  # Set within the signature.
        self.matched: dict[ir.Var | ir.Buffer, ir.Buffer] = {}
        self.attrs: dict[str, ir.Value] = {}
        self.attrs_span: Span | None = None

        # The body
        self.suites: list[tuple[list[ir.Stmt], Callable[[ir.Stmt], ir.Stmt] | None]] = [([], None)]
        self._enclosed: dict[int, object] = {}  # Some of the suites, by their depth.
        self.loops: list[ir.For] = []
        self.blocks = [BlockDraft("root", 0, 2)]
        self.has_blocks = False
        self.as_stated: dict[ir.Stmt, ir.Block] = {}  # Blocks before their regions were inferred.
        self.uninferable: dict[ir.Stmt, Diagnostic] = {}  # Why TVM could not infer them.
        self.threads: dict[ir.Var, str] = {}

        # Forms of older versions
        self.unflattened: dict[ir.Buffer, ir.Buffer] = {}
        self.late_pointers: dict[ir.Node, ir.Var] = {}  # Of buffers whose `.data` a let binds.
        self.flat_views: dict[ir.Node, dict[ir.DType, ir.Buffer]] = {}
        self.pointer_allocation: ir.Buffer | None = None  # The last `T.allocate`, until viewed.

    def depends_on(self, trait: Trait) -> bool:
        """Whether a trait holds. It also records that the script's meaning depends on it."""
        self._version_sensitive.setdefault(trait, self.span)
        return self.has(trait)

    def tolerate(self, problem: Diagnostic, unless: Trait) -> None:
        """Read on past something that only the versions with a trait accept."""
        for listener in self._listeners:
            listener.on_tolerated(problem, unless)

    # ---- New symbols, which take the name that they are assigned to

    def unnamed(self, symbol: _S) -> _S:
        """Mark a symbol as waiting for its name."""
        self._unnamed.add(symbol)
        return symbol

    def new_var(self, dtype: ir.DType, is_size: bool = False) -> ir.Var:
        return self.unnamed(ir.Var("", dtype, is_size, span=self.span))

    def is_new_var(self, value: ScriptValue) -> bool:
        """Whether a value is a variable that has no name yet, such as `T.int32()`."""
        return type(value) is ir.Var and value in self._unnamed

    def assign_name(self, value: ScriptValue, name: str) -> None:
        if isinstance(value, (ir.Load, ir.BufferData)):
            value = value.buffer
        if isinstance(value, ir.Symbol):
            if value in self._unnamed:
                self._unnamed.remove(value)
                set_field_in_place(value, "name", name)
        elif isinstance(value, (tuple, list)):
            for i, item in enumerate(value):
                if isinstance(item, ir.Symbol):
                    self.assign_name(item, f"{name}_{i}")

    def as_dtype(self, value: ScriptValue) -> ir.DType:
        """A type from its name, from `T.int32`, or from a call such as `T.handle("int8")`."""
        match value:
            case str():
                return ir.dtype(value)
            case ir.DType():
                return value
            case Member("T.TensorMap"):
                return ir.pointer("TensorMap")
            case Member(path) if path.startswith("T."):
                return ir.dtype(SYNONYMS.get(path[2:], path[2:]))
            case ir.Var() if value in self._unnamed:
                return value.dtype
        raise expected("a dtype", value)

    # ---- Statements

    def emit(self, stmt: ir.Stmt) -> None:
        self.suites[-1][0].append(stmt)

    def open(self, wrap: Callable[[ir.Stmt], ir.Stmt] | None = None) -> int:
        """Start a suite, and return what to pass to `close` to end it."""
        self.suites.append(([], wrap))
        return len(self.suites) - 1

    def close(self, depth: int) -> ir.Stmt:
        """End a suite, and every suite that is still open within it."""
        while True:
            stmts, wrap = self.suites.pop()
            if self.flat_views:
                stmts = [
                    each for stmt in stmts for each in (stmt, *self.views_of(_defined_by(stmt)))
                ]
            body = ir.sequence(stmts)
            if wrap is not None:
                body = wrap(body)
            if len(self.suites) == depth:
                return body
            self.emit(body)

    def views_of(self, owners: Sequence[ir.Node]) -> list[ir.Stmt]:
        """Declarations of the flat views that were made of these buffers or pointers."""
        views = [view for owner in owners for view in self.flat_views.pop(owner, {}).values()]
        return [ir.Declare(view, span=view.span) for view in views]

    def block(self, name: str, own_suites: int = 0) -> BlockDraft:
        """The block that the statement `T.name` belongs to. A `with` has opened a suite itself."""
        if len(self.blocks) == 1:
            spelled = self.dialect.spelling(name)
            raise error(f"`T.{spelled}` belongs inside a block", code="placement")
        if name != "block_attr":
            is_axis = name.startswith("axis.")
            unless = Trait.NESTED_DECLARATIONS if is_axis else Trait.NESTED_BLOCK_PARTS
            self.expect_top(self.blocks[-1], name, unless, own_suites)
        return self.blocks[-1]

    def expect_top(self, draft: BlockDraft, name: str, unless: Trait, own_suites: int = 0) -> None:
        """`T.name` describes a whole block or function, so nothing may enclose it there."""
        is_nested = len(self.suites) - own_suites > draft.depth
        if is_nested or self._is_enclosed(draft.depth):
            owner = "the function" if draft is self.blocks[0] else f"block `{draft.name}`"
            message = f"`T.{name}` must stand directly in {owner}"
            hint = "move it above the `if`, loop, launch or attribute that is around it"
            if not is_nested:
                hint = "move it above the view or assertion, which TVM puts around what follows"
                unless = Trait.LAX_FORMS
            self.tolerate(Diagnostic(message, self.span, hint, "placement"), unless)

    def enclose_rest(self) -> None:
        """Note a statement that in TVM encloses the rest of its suite, though not in our IR."""
        self._enclosed[len(self.suites)] = self.suites[-1]

    def _is_enclosed(self, depth: int) -> bool:
        return depth <= len(self.suites) and self._enclosed.get(depth) is self.suites[depth - 1]

    # ---- Values that are kept as they were written

    def carry(self, value: ScriptValue) -> ir.Value:
        """A value in the form that the IR keeps: for an attribute, or a call we do not model."""
        if isinstance(value, tuple | list | dict | range):
            self.budget.spend(1 + len(value) // 4)
        match value:
            case ir.Node() if not isinstance(value, ir.Stmt | ir.Axis):
                return value
            case tuple() | list() | range():
                return tuple([self.carry(item) for item in value])
            case dict():
                return ir.Attrs.of({as_text(key): self.carry(item) for key, item in value.items()})
            case MetaVar(inner):
                return self.carry(inner)
            case LiveValue() if not isinstance(inner := value.plain(), LiveValue):
                return self.carry(inner)
            case ir.DType(name):
                return name
            case Member(path) if path.startswith(("T.", "Axis.")):
                return ir.Opaque("name", path)
            case Member(path) if re.match(HELPER_PATHS, path):
                return ir.Opaque("import", path)
            case slice():
                bounds = value.start, value.stop, value.step
                return ir.Opaque("slice", "", tuple([self.carry(bound) for bound in bounds]))
            case Closure():
                raise error("a function cannot be kept as a value", code="unsupported")
        if not isinstance(value, SCALARS):
            raise expected("a value that the IR can hold", value)
        return value

    def annotations(self, value: ScriptValue) -> ir.Attrs:
        """A dict of attributes, with its keys in the newest spelling."""
        if value is None:
            return ir.NO_ATTRS
        key_of = self.dialect.read_key
        items = {}
        for key, item in as_dict(value).items():
            if isinstance(item, tuple | list):  # Some attributes list the keys of others.
                item = [key_of(each) if type(each) is str else each for each in item]
            items[key_of(as_text(key))] = self.carry(item)
        return ir.Attrs.of(items).replace(span=self.span) if items else ir.NO_ATTRS


def _defined_by(stmt: ir.Stmt) -> list[ir.Node]:
    return ir.defined_by(stmt) if isinstance(stmt, ir.Bind | ir.Allocate | ir.Declare) else []

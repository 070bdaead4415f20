"""What the evaluator asks of a script language, and what it tells those who watch it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import field
from typing import TYPE_CHECKING, NamedTuple, Protocol

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import Diagnostic, ScriptError
from tvmscript_lite.dialects import Dialect, Trait
from tvmscript_lite.frontend.core.scope import Missing
from tvmscript_lite.frontend.core.values import ScriptValue
from tvmscript_lite.records import record
from tvmscript_lite.source import Span
from tvmscript_lite.syntax import tree
from tvmscript_lite.syntax.outline import Line

if TYPE_CHECKING:
    from tvmscript_lite.frontend.core.evaluator import Evaluator

Function = Callable[..., ScriptValue]


class Binder(NamedTuple):
    """A function that binds a name in its own arguments, and so evaluates them itself."""

    evaluate: Callable[[tree.Call], ScriptValue]


class Language(Protocol):
    """What a script language adds to Python's expressions.

    It is asked first. Where a method returns None, the construct has its meaning in Python.
    """

    def is_symbolic(self, value: ScriptValue) -> bool:
        """Whether a value is known only when the script runs."""

    def as_symbolic(self, value: ScriptValue) -> ScriptValue:
        """A value as an expression of the language."""

    def size_variable(self, name: str, span: Span) -> ScriptValue:
        """The variable that a `TypeVar` stands for in this function."""

    def assign_name(self, value: ScriptValue, name: str) -> None:
        """Name the symbols in a value that have just been made."""

    def infix(self, symbol: str, a: ScriptValue, b: ScriptValue, node: tree.Node) -> ScriptValue:
        """A binary operator. `and` and `or` come here only if an operand is symbolic."""

    def prefix(self, symbol: str, operand: ScriptValue) -> ScriptValue: ...

    def conditional(self, test: ScriptValue, a: ScriptValue, b: ScriptValue) -> ScriptValue:
        """`a if test else b`, for a symbolic test."""

    def attribute(self, value: ScriptValue, name: str) -> ScriptValue: ...

    def subscript(
        self, value: ScriptValue, items: Sequence[ScriptValue], node: tree.Subscript
    ) -> ScriptValue: ...

    def function(self, callee: ScriptValue) -> Function | Binder | None:
        """What calling a value does. The result is passed to `call`."""

    def call(
        self,
        function: Function,
        args: list[ScriptValue],
        keywords: dict[str, ScriptValue],
        node: tree.Call,
    ) -> ScriptValue: ...

    def refusal(self, name: str, args: Sequence[ScriptValue]) -> ScriptError | None:
        """A better error, if there is one, for a failed call of a function of Python."""

    def is_macro_decorator(self, value: ScriptValue) -> bool: ...


class Listener:
    """Watches a definition being read. A subclass overrides the events that it needs."""

    def on_definition(self, name: Span, value: ScriptValue) -> None:
        """A name was bound to a value."""

    def on_value(self, evaluator: "Evaluator", node: tree.Expr, value: ScriptValue) -> None:
        """An expression was evaluated."""

    def on_operator(
        self, symbol: str, operands: Sequence[ScriptValue], result: ScriptValue, span: Span
    ) -> None:
        """A binary operator was applied."""

    def on_call(
        self,
        evaluator: "Evaluator",
        node: tree.Call,
        args: list[ScriptValue],
        keywords: dict[str, ScriptValue],
    ) -> None:
        """The arguments of a call were evaluated, and the call comes next."""

    def on_store(
        self, store: ScriptValue, value: ScriptValue, span: Span | None, is_named: bool
    ) -> None:
        """A value, given before its conversion, was stored: if `is_named`, to a mutable scalar."""

    def on_tolerated(self, problem: Diagnostic, unless: Trait) -> None:
        """Something was read that TVM refuses, except in the versions that have a trait."""

    def on_statement(self, evaluator: "Evaluator", node: tree.Stmt) -> None:
        """Error recovery has finished a statement outside any macro."""


class Decorated(Protocol):
    """What a running program has told its decorators, which the text may not show."""

    options: Mapping[int, dict[str, ScriptValue]]  # Their arguments, by where a definition starts.
    functions: Mapping[str, ir.Node]  # Those assigned in a module's class.


@record
class ReadContext:
    """The options and side results of one attempt to read a definition.

    With a list for `problems`, the errors in a function go there and reading continues.
    `version_sensitive` receives each trait that the result depends on, at its first use.
    `unnamed` has the new symbols that no assignment has named yet, host code's among them.
    `given` and `defaults` are the `values` and `defaults` of the `Host`.
    `known` has, for each member of a module that is not to be read, the function that stands for
    it. Its syntax must be `Verbatim`.
    """

    dialect: Dialect
    listeners: Sequence[Listener] = ()
    problems: list[Diagnostic] | None = None
    version_sensitive: dict[Trait, Span | None] = field(default_factory=dict)
    unnamed: set[ir.Symbol] = field(default_factory=set)
    given: Mapping[str, ScriptValue | Missing] = field(default_factory=dict)
    defaults: dict[str, ScriptValue] = field(default_factory=dict)
    known: Mapping[Line, ir.Node] = field(default_factory=dict)
    live: Decorated | None = None

    def options(self, node: tree.Definition) -> dict[str, ScriptValue] | None:
        """The arguments that a running program gave the decorator of a definition."""
        return self.live.options.get(node.start) if self.live else None

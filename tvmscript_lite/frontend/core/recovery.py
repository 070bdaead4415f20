"""Reading on past errors, so that one run finds them all.

What cannot be read leaves a hole: a statement in the IR, and a placeholder for each name that it
would have bound. An error that may only be the consequence of a hole is dropped.
"""

import re
from collections.abc import Callable, Collection, Iterable
from typing import Protocol, TypeVar

from tvmscript_lite import limits
from tvmscript_lite.diagnostics import Diagnostic, ScriptError, error
from tvmscript_lite.frontend.core.evaluator import Evaluator
from tvmscript_lite.frontend.core.language import Listener
from tvmscript_lite.frontend.core.values import ScriptValue
from tvmscript_lite.syntax import tree

_N = TypeVar("_N", bound=tree.Node)
_R = TypeVar("_R")

SCOPE_HINT = "a name lasts to the end of the loop, branch or block that defines it"
_WORD = r"(?<![\w.])[^\W\d]\w*"
_BOUND_BY_TEXT = r"(?m)^(?:def|class)\s+(\w+)|^([\w\s,()*]+?)\s*(?::[^=\n]*)?=(?!=)"
_FOREIGN = r"(import|from|global|nonlocal|raise|del)\b"  # Python that scripts lack.
_INDEPENDENT = frozenset(["name", "syntax", "scope", "host"])  # No hole can cause these.


class Holes(Protocol):
    """What error recovery needs from the language that is being read."""

    def checkpoint(self) -> Callable[[], None]:
        """A function that discards whatever is opened from now on."""

    def placeholder(self, name: str) -> ScriptValue:
        """A value for a name whose definition could not be read."""

    def is_unknown(self, value: ScriptValue) -> bool:
        """Whether a value is a placeholder, or something else that the reader does not model."""

    def leave_hole(self, text: str) -> None:
        """Emit a hole for a statement with this text."""

    def open_body(self, header: tree.Stmt, names: list[str]) -> list[ScriptValue]:
        """Open a suite under a header that failed, and return values for the names it binds."""


class Recovery(Listener):
    """Error recovery for one function. It adds each error to `problems`."""

    def __init__(
        self,
        evaluator: Evaluator,
        holes: Holes,
        read_statement: Callable[[tree.Stmt], None],
        problems: list[Diagnostic],
    ) -> None:
        self.holes = holes
        self.scope_hint: Callable[[str], str] = lambda name: SCOPE_HINT
        self.parameters: Collection[str] = ()
        self._evaluator, self._scope = evaluator, evaluator.scope
        self._read_statement = read_statement
        self._problems = problems
        self._errors = 0
        self._met_unknown = False  # In the current statement.
        self._lacks_host_value = False
        evaluator.recovery, evaluator.listeners = self, [*evaluator.listeners, self]

    def read(self, statements: Iterable[tree.Stmt]) -> None:
        for node in statements:
            # Other verbatim text has a syntax error, which has been reported.
            if type(node) is tree.Verbatim and not re.match(_FOREIGN, node.text):
                self._errors += 1
                self._skip(node)
            else:
                self.attempt(self._read_statement, node)
            for listener in self._evaluator.listeners:
                listener.on_statement(self._evaluator, node)

    def attempt(self, read: Callable[[_N], _R], node: _N) -> _R | None:
        """Read a statement or a parameter. If that fails, undo it and leave a hole."""
        roll_back, depth = self.holes.checkpoint(), self._scope.depth
        self._met_unknown = False
        try:
            return read(node)
        except ScriptError as failure:
            self._record(failure)
        roll_back()
        self._scope.leave(depth)
        self._skip(node)
        return None

    def give_up(self, failure: ScriptError) -> None:
        """Record the error that ends the function, unless an earlier one may have caused it."""
        if not self._errors or failure.diagnostics[0].code == "limit":
            self._problems += failure.diagnostics

    # ---- Which errors to report

    def on_value(self, evaluator: Evaluator, node: tree.Expr, value: ScriptValue) -> None:
        self._met_unknown |= self.holes.is_unknown(value)

    def unresolved(self, node: tree.Name, failure: ScriptError) -> ScriptValue:
        """Record that a name has no value, and return one to go on with."""
        self._record(self._explained(failure, node.text.partition(".")[0]))
        return self.holes.placeholder(node.text)

    def _explained(self, failure: ScriptError, name: str) -> ScriptError:
        problem = failure.diagnostics[0]
        if problem.code != "name" or name in self._evaluator.scope.names:
            return failure
        has_ended = name in self._scope.ended
        # A parameter without a value is the host's; an `if` on a host value opens no scope.
        if name in self.parameters or (has_ended and self._lacks_host_value):
            return error(f"`{name}` cannot be known", problem.span, code="host")
        if not has_ended:
            return failure
        message = f"`{name}` is used outside its scope"
        return error(message, problem.span, hint=self.scope_hint(name), code="scope")

    def _record(self, failure: ScriptError) -> None:
        for problem in failure.diagnostics:
            if problem.code == "limit":
                raise failure
            self._lacks_host_value |= problem.code == "host"
            if problem.code in _INDEPENDENT or not (self._met_unknown or self._lacks_host_value):
                self._problems.append(problem)
            elif not self._errors:
                self._problems.append(problem._replace(code="unsupported"))
        self._errors += 1
        if self._errors > limits.READING_ERRORS and not self._lacks_host_value:
            message = f"this function has more than {limits.READING_ERRORS} errors"
            raise error(message, failure.diagnostics[0].span, code="limit")

    # ---- What a failed statement leaves behind

    def _skip(self, node: tree.Node) -> None:
        if isinstance(node, tree.If | tree.For | tree.While | tree.With):
            self._read_for_errors(node, node.suite)
            if type(node) is tree.If and node.otherwise:
                self._read_for_errors(node, node.otherwise)
        else:
            for name in self._bound_names(node):
                self._scope.define(name, self.holes.placeholder(name))
        if isinstance(node, tree.Stmt):
            self.holes.leave_hole(self._evaluator.span(node).text)

    def _read_for_errors(self, header: tree.Stmt, suite: tree.Suite) -> None:
        """Read the body under a header that failed, and keep nothing of it."""
        roll_back, depth = self.holes.checkpoint(), self._scope.enter()
        names = self._bound_names(header)
        for name, value in zip(names, self.holes.open_body(header, names), strict=True):
            self._scope.define(name, value)
        self.read(suite.body)
        self._scope.leave(depth)
        roll_back()

    def _bound_names(self, node: tree.Node) -> list[str]:
        targets: list[tree.Expr] = []
        match node:
            case tree.Definition(name=name) | tree.Parameter(name=name):
                return [name]
            case tree.Verbatim(text=text):
                return re.findall(_WORD, " ".join(map(" ".join, re.findall(_BOUND_BY_TEXT, text))))
            case tree.Assign():
                targets = node.targets
            case tree.AnnAssign(target=target) | tree.For(target=target):
                targets = [target]
            case tree.With(items=items):
                targets = [item.target for item in items if type(item) is tree.Alias]
        spans = [self._evaluator.span(each) for each in targets if type(each) is not tree.Subscript]
        return [name for span in spans for name in re.findall(_WORD, span.text)]

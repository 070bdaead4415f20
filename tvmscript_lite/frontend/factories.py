"""The Python around a script: where its names come from, and what that code expects of them.

A factory is a function that defines a script, which takes sizes and dtypes from its parameters.
"""

import ast
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from itertools import islice
from typing import NamedTuple

from tvmscript_lite.diagnostics import ScriptError
from tvmscript_lite.frontend.core.bindings import dotted, owner_of, owners
from tvmscript_lite.frontend.core.language import ReadContext
from tvmscript_lite.frontend.core.scope import MISSING, Missing, Scope
from tvmscript_lite.frontend.core.values import ScriptValue, is_constant
from tvmscript_lite.frontend.scripts import ScriptDefinition, ScriptFile
from tvmscript_lite.frontend.tir.language import new_evaluator
from tvmscript_lite.lazy import lazy_property
from tvmscript_lite.syntax import calls, tree
from tvmscript_lite.syntax.host_lines import keyword
from tvmscript_lite.syntax.names import free_names, head
from tvmscript_lite.syntax.outline import Line, line_at

Values = dict[str, ScriptValue]

_MOST_CALLS = 12  # Of one factory.


class Premise(NamedTuple):
    """Tests that do not all have these truths if the script is defined. None is an unknown test.

    With `is_assertion`, the host fails if they have.
    """

    tests: tuple[tuple[tree.Expr | None, bool], ...]
    is_assertion: bool = False

    def is_met(self, value_of: Callable[[tree.Expr], object]) -> bool | None:
        """None if that is unknown."""
        met: bool | None = False
        for test, truth in self.tests:
            if not is_constant(value := value_of(test) if test else MISSING):
                met = None
            elif bool(value) != truth:
                return True
        return met


class Factory:
    """The host code around one definition, from the file's top level inwards."""

    def __init__(self, file: ScriptFile, definition: ScriptDefinition) -> None:
        self._file, self._line, self._flow = file, definition.line, file.host.flow
        self._owners = [owner for owner, _ in owners(definition.line)][::-1]
        headers = {each: self._flow.syntax(each, each) for each in self._owners[1:]}
        self._functions = {k: v for k, v in headers.items() if type(v) is tree.FunctionDef}
        self._known_sources: dict[Line, list[str]] = {}

    def _bindings(self, name: str) -> list[Line]:
        return [line for owner in self._owners for line in self._flow.of(owner, name)]

    def sources(self, name: str) -> list[str]:
        """The names in the statements that bind a name, and in the tests around those."""
        return [source for line in self._bindings(head(name)) for source in self._sources(line)]

    def _sources(self, line: Line) -> list[str]:
        if line not in self._known_sources:
            self._known_sources[line] = self._sources_of(line)
        return self._known_sources[line]

    def _sources_of(self, line: Line) -> list[str]:
        if not (code := self._code(line)):
            return []
        clauses = [x for x in self._flow.conditions(line) if owner_of(x[0]) is owner_of(line)]
        tests = [test for test, _ in self._tests(clauses) if test]
        return [name for each in (*tests, code) for name in free_names(self._file.source, each)]

    def _code(self, line: Line) -> tree.Node | None:
        """The helper that a line defines, or the value that it assigns."""
        if keyword(line) == "def":
            is_own = line in self._owners or _is_script(line)
            is_local = owner_of(line).parent is not None
            return self._flow.syntax(line) if is_local and not is_own else None
        node = self._flow.statement(line).node
        if isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign) and node.value:
            return self._expression(line, node.value)
        return None

    def _expression(self, line: Line, node: ast.expr) -> tree.Expr | None:
        with suppress(ScriptError):
            return self._flow.expression(line, node)
        return None

    def is_argument(self, name: str) -> bool:
        """Whether a name is a parameter or a loop variable, and is not bound again."""
        last = self._bindings(name)[-1:]
        return any(keyword(line) == "for" or line in self._flow.of(line, name) for line in last)

    def helpers(self, name: str) -> list[tree.Node]:
        """The functions and macros of this name that the factory defines."""
        return [x for x in map(self._code, self._bindings(name)) if type(x) is tree.FunctionDef]

    def takes_earlier_value(self, name: str, values: Values) -> bool:
        """Whether a name is made from one of `values` before that is bound for the last time."""
        return any(
            source in values and later.start > line.start
            for line in self._bindings(name)
            if not line.defines()
            for source in self._sources(line)
            for later in self._bindings(source)
        )

    def code(self, names: list[str]) -> list[tree.Node]:
        """The outermost function; without one, the statements behind some names."""
        for line in self._functions:
            scripts = [x for x in self._file.outline.decorated if line.start < x.start < line.last]
            return [self._flow.syntax(line, *filter(_is_script, scripts))]
        for name in (names := [*names]):
            names += {*self.sources(name)}.difference(names)
        lines = {line for name in names for line in self._bindings(head(name))}
        assignments = [line for line in lines if not line.defines() and self._code(line)]
        return [self._flow.syntax(line) for line in sorted(assignments, key=lambda x: x.start)]

    @lazy_property
    def premises(self) -> list[Premise]:
        """What the conditions around the definition, and the exits before it, ask of the values."""
        around = self._flow.conditions(self._line)
        found = [Premise(((x, not truth),)) for x, truth in self._tests(around) if x]
        for line, node, *_ in self._flow.exits(self._line):
            tests = self._tests([x for x in self._flow.conditions(line) if x not in around])
            if type(node) is ast.Assert:
                parts = [self._expression(line, each) for each in _conjuncts(node.test)]
                found += [Premise((*tests, (each, False)), is_assertion=True) for each in parts]
            else:
                found.append(Premise((*tests,), is_assertion=type(node) is ast.Raise))
        return found

    def _tests(self, clauses: list[tuple[Line, bool]]) -> list[tuple[tree.Expr | None, bool]]:
        found = []
        for clause, truth in clauses:
            test = None
            with suppress(ScriptError):  # Only an `if` has one that may be known.
                test = self._flow.test(clause)
            if keyword(clause) not in ("else", "with"):
                found.append((test, truth))
        return found

    def stated_values(self) -> list[Values]:
        """The arguments that the file gives: a dict for each call, with the defaults it takes."""
        tables = [
            [*islice(self._calls(each), _MOST_CALLS)] or [self._given(each)]
            for each in self._functions.values()
        ]
        for line in self._line.ancestors():
            for loop, _ in self._flow.statement(line).walk() if keyword(line) == "for" else ():
                if type(loop) is ast.For and (iterable := self._expression(line, loop.iter)):
                    items, name = evaluate(self._file, iterable), dotted(loop.target)
                    if isinstance(items, tuple | list | range) and items:
                        tables.append([{name: each} for each in items[:_MOST_CALLS]])
        return [
            {
                name: value
                for table in tables
                for name, value in table[i % len(table)].items()
                # `None` usually says that the value comes from elsewhere.
                if is_constant(value) and value is not None and self.is_argument(name)
            }
            for i in range(max(map(len, tables), default=1))
        ]

    def certain_calls(self) -> Iterator[Values]:
        """For each call that can only mean one of our functions, the arguments that are sure."""
        for line, function in self._functions.items():
            if self._flow.definition_counts[function.name] == 1:
                own = [n for n in self._flow.parameters(line) if self._bindings(n)[-1:] == [line]]
                for call in self._calls(function, is_certain=True):
                    yield {n: value for n in own if is_constant(value := call.get(n, MISSING))}

    def _calls(
        self, function: tree.FunctionDef, is_certain: bool = False
    ) -> Iterator[dict[str, ScriptValue | Missing]]:
        callees = [prefix + function.name for prefix in ("", "self.", "cls.")]
        for statement in self._flow.mentions(self._owners[0], rf"{function.name}\("):
            for node, _ in statement.walk():
                if type(node) is ast.Call and dotted(node.func) in callees:
                    call = self._expression(statement.line, node)
                    arguments = calls.arguments(call) if type(call) is tree.Call else None
                    yield self._given(function, *arguments, is_certain) if arguments else {}

    def _given(
        self,
        function: tree.FunctionDef,
        positional: Iterable[tree.Expr] = (),
        named: dict[str, tree.Expr] | None = None,
        is_certain: bool = False,
    ) -> dict[str, ScriptValue | Missing]:
        parameters = [p for p in function.parameters.items if p.name not in ("", "self", "cls")]
        names = [each.name for each in parameters if not each.stars]
        given = {each.name: each.default for each in parameters if each.default}
        given |= dict(zip(calls.positional_names(function), positional, strict=False))
        given |= named or {}
        value_of = certain_value if is_certain else evaluate
        return {name: value_of(self._file, given[name]) for name in names if name in given}


def evaluate(file: ScriptFile, node: tree.Expr) -> ScriptValue | Missing:
    """The value that an expression has in the host code at its place, if that is known."""
    scope = Scope(file.host.at(line_at(file.outline.root.body, node.start)))
    evaluator = new_evaluator(file.source, scope, ReadContext(file.dialects[0]))
    with closing(evaluator), suppress(ScriptError):
        return evaluator.value(node)
    return MISSING


def certain_value(file: ScriptFile, node: tree.Expr) -> ScriptValue | Missing:
    """As `evaluate`, but unknown if it rests on a default, which a caller may override."""
    value = evaluate(fresh := file.with_values({}), node)
    return MISSING if fresh.host.defaults else value


def _is_script(line: Line) -> bool:
    return any("prim_func" in each.code for each in line.decorators)


def _conjuncts(test: ast.expr) -> list[ast.expr]:
    return test.values if type(test) is ast.BoolOp and type(test.op) is ast.And else [test]

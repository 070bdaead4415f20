"""The Python around a script: where its names come from, and what that code expects of them.

A factory is a function that defines a script, which takes sizes and dtypes from its parameters.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import NamedTuple, TypeGuard

from tvmscript_lite.diagnostics import ScriptError
from tvmscript_lite.frontend.core.language import ReadContext
from tvmscript_lite.frontend.core.scope import MISSING, Missing, Scope
from tvmscript_lite.frontend.core.values import SCALARS, ScriptValue
from tvmscript_lite.frontend.scripts import ScriptDefinition, ScriptFile
from tvmscript_lite.frontend.tir.language import new_evaluator
from tvmscript_lite.source import Span
from tvmscript_lite.syntax import calls, tree
from tvmscript_lite.syntax.names import assigned_names, free_names, head
from tvmscript_lite.syntax.outline import Line, Outline, line_at
from tvmscript_lite.syntax.parser import parse_expression
from tvmscript_lite.syntax.recovery import parse_leniently

Values = dict[str, ScriptValue]

_NOT_A_CALL = re.compile(r"(\w|def |(?<!self)(?<!cls)\.)\Z")  # Before a function's name.
_MOST_CALLS = 12  # Of one factory.


class Binding(NamedTuple):
    """A statement that binds a name. `sources` are the names in it and in the tests around it."""

    node: tree.Node
    sources: list[str]


class Premise(NamedTuple):
    """A test that has this `truth` whenever the script is defined, such as an assertion's."""

    test: tree.Expr
    truth: bool
    is_assertion: bool = False


class Factory:
    """The host code around one definition, from the file's top level inwards."""

    def __init__(self, file: ScriptFile, definition: ScriptDefinition) -> None:
        self._file, self._start = file, definition.line.start
        self.bindings: defaultdict[str, list[Binding]] = defaultdict(list)
        self.premises: list[Premise] = []
        self.functions: list[tree.FunctionDef] = []
        around = frozenset(line for line in definition.line.ancestors() if line.defines())
        self._visit(_host_code(file.outline, around), [], is_on_path=True)

    def sources(self, name: str) -> list[str]:
        bindings = self.bindings.get(head(name), ())
        return [source for binding in bindings for source in binding.sources]

    def is_argument(self, name: str) -> bool:
        """Whether a name is a parameter or a loop variable, and is not bound again."""
        bindings = self.bindings.get(name)
        return bool(bindings and isinstance(bindings[-1].node, tree.Parameter | tree.For))

    def helpers(self, name: str) -> list[tree.Node]:
        """The functions and macros of this name that the factory defines."""
        return [node for node, _ in self.bindings.get(name, ()) if type(node) is tree.FunctionDef]

    def takes_earlier_value(self, name: str, values: Values) -> bool:
        """Whether a name is made from one of `values` before that is bound for the last time."""
        return any(
            source in values and later.node.start > binding.node.start
            for binding in self.bindings.get(name, ())
            if type(binding.node) is not tree.FunctionDef
            for source in binding.sources
            for later in self.bindings.get(source, ())
        )

    @property
    def code(self) -> list[tree.Node]:
        """The outermost function; without one, the statements that bind a name."""
        return [*self.functions[:1]] or [b.node for each in self.bindings.values() for b in each]

    def stated_values(self) -> list[Values]:
        """The arguments that the file gives: a dict for each call, with the defaults it takes."""
        tables = [
            [*islice(self._calls(f), _MOST_CALLS)] or [self._given(f)] for f in self.functions
        ]
        for name, (*_, (loop, _)) in self.bindings.items():
            if type(loop) is tree.For and type(loop.target) is tree.Name:
                items = evaluate(self._file, loop.iterable)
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
        for function in self.functions:
            if len(re.findall(rf"\bdef +{function.name}\b", self._file.outline.code)) == 1:
                own = [p.name for p in function.parameters.items if self._is_last_binding(p)]
                for call in self._calls(function, is_certain=True):
                    yield {n: value for n in own if is_constant(value := call.get(n, MISSING))}

    def _is_last_binding(self, parameter: tree.Parameter) -> bool:
        return self.bindings[parameter.name][-1].node is parameter

    def _visit(self, statements: list[tree.Stmt], tests: list[str], is_on_path: bool) -> None:
        source = self._file.source
        for node in statements:
            is_around = node.start <= self._start < node.end
            is_passed = is_on_path and node.end <= self._start
            match node:
                case tree.If(test=test, suite=suite, otherwise=otherwise):
                    for side, truth in (suite, True), (otherwise, False):
                        if side is None:
                            continue
                        is_inside = side.start <= self._start < side.end
                        if is_inside or (is_passed and _exits(side)):
                            self.premises.append(Premise(test, truth == is_inside))
                        self._visit(side.body, tests + free_names(source, test), is_inside)
                case tree.For(suite=suite) | tree.While(suite=suite) | tree.With(suite=suite):
                    self._bind(assigned_names(node), Binding(node, []))
                    self._visit(suite.body, tests, is_around)
                case tree.Assert(test=test) if is_passed:
                    self.premises += [
                        Premise(each, True, is_assertion=True) for each in _conjuncts(test)
                    ]
                case tree.Definition(suite=suite) if is_around:
                    if type(node) is tree.FunctionDef:
                        self.functions.append(node)
                        for each in node.parameters.items:
                            self._bind([each.name], Binding(each, []))
                    self._visit(suite.body, [], True)
                case tree.FunctionDef(name=name):
                    self._bind([name], Binding(node, tests + free_names(source, node)))
                case tree.Assign(value=value) | tree.AnnAssign(value=tree.Expr() as value):
                    self._bind(
                        assigned_names(node), Binding(node, tests + free_names(source, value))
                    )
                case tree.AugAssign(target=tree.Name(text=name)):
                    self._bind([name], Binding(node, tests + free_names(source, node)))

    def _bind(self, names: Iterable[str], binding: Binding) -> None:
        for name in names:
            self.bindings[name].append(binding)

    def _calls(
        self, function: tree.FunctionDef, is_certain: bool = False
    ) -> Iterator[dict[str, ScriptValue | Missing]]:
        source, code = self._file.source, self._file.outline.code
        for match in re.finditer(rf"{re.escape(function.name)}\(", code):
            if _NOT_A_CALL.search(code, max(match.start() - 8, 0), match.start()):
                continue
            with suppress(ScriptError):
                call = parse_expression(Span(source, match.start(), _closing(code, match.end())))
                if type(call) is tree.Call:
                    arguments = calls.arguments(call)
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
    try:
        return new_evaluator(file.source, scope, ReadContext(file.dialects[0])).value(node)
    except ScriptError:
        return MISSING


def certain_value(file: ScriptFile, node: tree.Expr) -> ScriptValue | Missing:
    """As `evaluate`, but unknown if it rests on a default, which a caller may override."""
    value = evaluate(fresh := file.with_values({}), node)
    return MISSING if fresh.host.defaults else value


def is_constant(value: object) -> TypeGuard[ScriptValue]:
    """Whether a value could be given with `-D`."""
    if isinstance(value, tuple | list | dict):
        return all(map(is_constant, value.values() if isinstance(value, dict) else value))
    return type(value) in SCALARS


@lru_cache(maxsize=4)
def _host_code(outline: Outline, around: frozenset[Line]) -> list[tree.Stmt]:
    """The file's statements. Of its definitions, only some and the helpers in them are parsed."""

    def skipped(owner: Line, is_local: bool) -> Iterator[tuple[int, int]]:
        for line in owner.body:
            keyword = (line.defines() or ("",))[0]
            is_script = any("prim_func" in each.code for each in line.decorators)
            is_call = not is_local and re.match(r"[\w.]+\(", line.code) and not line.body
            if is_call or (keyword and line not in around and (is_script or not is_local)):
                yield line.first, line.last
            else:
                yield from skipped(line, is_local or keyword == "def")

    return parse_leniently(outline, outline.root.body, [*skipped(outline.root, False)], [])


def _exits(suite: tree.Suite) -> bool:
    last = suite.body[-1]
    is_raise = type(last) is tree.Verbatim and last.text.startswith("raise")
    return is_raise or type(last) is tree.Return


def _conjuncts(test: tree.Expr) -> list[tree.Expr]:
    if type(test := tree.unwrap(test)) is tree.Infix and test.op == "and":
        return [*_conjuncts(test.left), *_conjuncts(test.right)]
    return [test]


def _closing(code: str, start: int) -> int:
    """The offset after the bracket that closes the one before `start`."""
    depth = 1
    for bracket in re.compile(r"[()]").finditer(code, start):
        depth += 1 if bracket[0] == "(" else -1
        if not depth:
            return bracket.end()
    return start

"""Evaluates the expressions of a script: Python's part itself, the rest through a `Language`."""

import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from tvmscript_lite import ir, limits
from tvmscript_lite.diagnostics import Fix, ScriptError, counted, error, misspelt
from tvmscript_lite.frontend.core import helpers, python
from tvmscript_lite.frontend.core.arguments import bind_arguments
from tvmscript_lite.frontend.core.budget import Budget
from tvmscript_lite.frontend.core.imports import member
from tvmscript_lite.frontend.core.language import Binder, Function, Language, Listener
from tvmscript_lite.frontend.core.scope import MISSING, Scope
from tvmscript_lite.frontend.core.values import (
    SCALARS,
    Closure,
    HostObject,
    LiveValue,
    Member,
    MetaVar,
    ModuleRef,
    OneShot,
    PythonFunction,
    ScriptValue,
    SizeName,
    as_dict,
    as_iterable,
    as_lasting,
    as_text,
    describe,
    expected,
    plain,
    unwrapped,
)
from tvmscript_lite.ir.node import set_field_in_place
from tvmscript_lite.source import Source, Span
from tvmscript_lite.syntax import literals, tree
from tvmscript_lite.syntax.parser import parse_expression
from tvmscript_lite.syntax.positions import Named, name_span, word_span

if TYPE_CHECKING:
    from tvmscript_lite.frontend.core.recovery import Recovery

_V = TypeVar("_V")

_new_span: Callable[..., Span] = tuple.__new__  # Skips the keyword handling of a named tuple.

# Python has these, so they are not misspellings, but we do not evaluate them.
_OTHER_BUILTINS = frozenset(
    """__import__ bin callable chr eval exec filter getattr hasattr hex iter map
    next open ord print type""".split()  # noqa: SIM905
)


class Evaluator:
    """Evaluates expressions in a scope. An error gets the span of the innermost one that failed.

    A reader of statements sets `expand_macro`, and `recovery` if it goes on after errors.
    """

    def __init__(
        self, source: Source, scope: Scope, language: Language, listeners: Sequence[Listener] = ()
    ) -> None:
        self.source = source
        self.scope = scope
        self.language = language
        self.listeners = listeners
        self.budget = Budget()
        self.call_depth = 0  # Of macros and lambdas.
        self.expand_macro: Callable[[list[tree.Stmt]], ScriptValue] | None = None
        self.recovery: Recovery | None = None
        self.remedy: Callable[[str], str] = lambda name: ""  # The hint for an unknown name.
        self.is_live = False  # Whether a value may be a `LiveValue`.
        self.is_python = False  # As in `Closure`.
        self.call_site: Span | None = None  # The span of all that another file's code makes.

    def close(self) -> None:
        """End its use. Its language and its readers refer back to it, and these cycles would keep
        all that was read alive until the garbage collector has searched it."""
        del self.language, self.listeners, self.expand_macro, self.recovery, self.remedy

    def value(self, node: tree.Expr) -> ScriptValue:
        try:
            value = _HANDLERS[type(node)](self, node)
        except ScriptError as failure:
            if self.recovery is None or type(node) is not tree.Name:
                raise self.error_at(node, failure) from None
            value = self.recovery.unresolved(node, self.error_at(node, failure))
        if self.listeners:
            for listener in self.listeners:
                listener.on_value(self, node, value)
        return value

    def convert(self, node: tree.Expr, to: Callable[[ScriptValue], _V]) -> _V:
        """The value of a node, passed through one of the `as_*` functions."""
        value = self.value(node)
        try:
            return to(value)
        except ScriptError as failure:
            raise self.error_at(node, failure) from None

    @contextmanager
    def detached(self, source: Source) -> Iterator[None]:
        """Evaluate nodes of a text that is no part of the file, without listeners or recovery."""
        outer = self.source, self.listeners, self.recovery
        self.source, self.listeners, self.recovery = source, (), None
        try:
            yield
        finally:
            self.source, self.listeners, self.recovery = outer

    # ---- Positions

    def span(self, node: tree.Node) -> Span:
        return self.call_site or _new_span(Span, (self.source, node.start, node.end))

    def text(self, node: tree.Node) -> str:
        return self.source.text[node.start : node.end]

    def located(self, value: _V, node: tree.Node) -> _V:
        """Give an IR node its span, unless it has one. A symbol keeps that of its definition."""
        if isinstance(value, ir.Node) and value.span is None and not isinstance(value, ir.Symbol):
            span = self.call_site or _new_span(Span, (self.source, node.start, node.end))
            set_field_in_place(value, "span", span)
        return value

    def error_at(self, node: tree.Node, failure: ScriptError) -> ScriptError:
        """An error placed at a node, unless it has a span. A misspelling in the node gets a fix."""
        if self.call_site:
            return failure.at(self.call_site)
        if failure.correction and (word := word_span(self.source, node, failure.correction[0])):
            fix = Fix.replacing(word, failure.correction[1], is_safe=False)
            failure = ScriptError(failure.diagnostics[0]._replace(fix=fix))
        return failure.at(self.span(node))

    # ---- Names

    def define(self, target: Named, value: ScriptValue) -> None:
        """Bind a name in the innermost suite."""
        name = target.text if isinstance(target, tree.Name) else target.name
        if not self.listeners:
            return self.scope.define(name, value)
        self.scope.define(name, value, span := name_span(self.source, target))
        for listener in self.listeners:
            listener.on_definition(span, value)
        return None

    def redeclare(self, name: tree.Name, value: ScriptValue) -> None:
        """Bind a name again to the value it has, which keeps its first definition."""
        self.scope.define(name.text, value, self.scope.definition(name.text))
        self.mention(name, value)

    def mention(self, name: tree.Name, value: ScriptValue) -> None:
        """Tell the listeners of a use that is not evaluated, such as the target of a store."""
        for listener in self.listeners:
            listener.on_value(self, name, value)

    def path_of(self, node: tree.Expr) -> str:
        """The canonical path of a name that comes from an import; empty for anything else."""
        if type(node) is not tree.Name:
            return ""
        head, dot, rest = node.text.partition(".")
        try:
            value = self.scope.lookup(head)
        except ScriptError:
            return ""
        if type(value) is Member:
            value = member(value.path + dot + rest)
        return value.path if type(value) is Member else ""

    def _name(self, node: tree.Name) -> ScriptValue:
        value = self.scope.names.get(node.text, MISSING)
        if value is not MISSING and isinstance(value, ir.Symbol):
            return value
        head, dot, rest = node.text.partition(".")
        value = self.scope.lookup(head)
        if type(value) is Member and not value.attribute:
            return member(f"{value.path}.{rest}") if dot else value
        if value is MISSING:
            raise self._unknown(tree.Name(node.start, node.start + len(head), head))
        if type(value) is SizeName:
            value = self.scope.names[head] = self.language.size_variable(head, self.span(node))
        elif type(value) is OneShot:  # The argument of a function.
            if value.is_spent:
                raise error(f"the iterator `{head}` may be spent", code="host")
            value.is_spent = True
        return self.attributes(value, rest) if dot else self.budget.charge_reuse(value)

    def _unknown(self, node: tree.Name) -> ScriptError:
        name = node.text
        if name in _OTHER_BUILTINS:
            return _not_executed(name).at(self.span(node))
        failure = misspelt(message := f"unknown name `{name}`", name, self.scope.visible())
        if not failure.correction:
            hint = f"if it is a value of the host program, pass `-D {name}=VALUE`"
            failure = error(message, hint=self.remedy(name) or hint, code="name")
        return self.error_at(node, failure)

    def attributes(self, value: ScriptValue, names: str) -> ScriptValue:
        for name in names.split("."):
            owner = unwrapped(value)
            if isinstance(owner, LiveValue):
                value = owner.apply(self, getattr, [owner, name], {}, None)
            elif (value := self.language.attribute(owner, name)) is None:
                value = _attribute(owner, name)
        return self.budget.charge_reuse(value)

    def unpack(
        self, target: tree.Expr, value: ScriptValue, bind: Callable[[tree.Name, ScriptValue], None]
    ) -> None:
        """Bind the names of a target, which may be a tuple, to the parts of a value."""
        target = tree.unwrap(target)
        if type(target) is tree.Name and "." not in target.text:
            return bind(target, value)
        if type(target) is not tree.Display or target.bracket == "{":
            raise error("cannot assign to this", self.span(target), code="syntax")
        if type(value) is MetaVar and isinstance(value.value, tuple | list):
            value = [MetaVar(item) for item in value.value]
        elif isinstance(unwrapped(value), LiveValue):
            items = as_iterable(value)
            value = [MetaVar(each) if type(value) is MetaVar else each for each in items]
        elif isinstance(value, dict | set | str):
            value = [*as_iterable(value)]
        values: list[ScriptValue] = [*value] if isinstance(value, tuple | list | range) else [value]
        names = list(target.items)
        for i, name in enumerate(names):
            if type(name) is tree.Prefix and name.op == "*" and len(values) >= len(names) - 1:
                stop = i + len(values) - len(names) + 1
                names[i], values[i:stop] = name.right, [values[i:stop]]
        if len(names) != len(values):
            message = f"{counted(len(names), 'name')} for {counted(len(values), 'value')}"
            raise error(message, self.span(target), code="arguments")
        for name, item in zip(names, values, strict=True):
            self.unpack(name, item, bind)
        return None

    # ---- Operators

    def _infix(self, node: tree.Infix) -> ScriptValue:
        """An operator and all those to its left, in a loop, so that a chain may be long."""
        links = [node]
        while type(first := links[-1].left) is tree.Infix:
            links.append(first)
        result = operand = self.value(first)
        for link in reversed(links):
            op, before = link.op, link.left
            try:
                if op == "and" or op == "or":
                    if not self._short_circuits(op, result):
                        result = self._logical(op, result, self.value(link.right), link)
                elif op not in tree.COMPARISONS or not tree.is_comparison(before):
                    operand = self.value(link.right)
                    result = self.operate(op, result, operand, link)
                elif not self._short_circuits("and", result):
                    # `a < b < c` is `a < b and b < c`, with `b` evaluated once.
                    middle, operand = self.budget.charge_reuse(operand), self.value(link.right)
                    where = tree.Node(before.right.start, link.end)
                    test = self.operate(op, middle, operand, where)
                    result = self._logical("and", result, test, link)
            except ScriptError as failure:
                raise self.error_at(link, failure) from None
        return result

    def operate(self, symbol: str, a: ScriptValue, b: ScriptValue, node: tree.Node) -> ScriptValue:
        if (
            self.is_live
            and (live := next((x for x in (a, b) if isinstance(x, LiveValue)), None)) is not None
        ):
            if symbol in python.REAL_OPERATORS:
                return live.apply(self, python.REAL_OPERATORS[symbol], [a, b], {}, self.span(node))
            a, b = plain(a), plain(b)
        is_python = self.is_python and type(a) is type(b) is int
        result = None if is_python else self.language.infix(symbol, a, b, node)
        if result is None:
            return self.budget.charge(python.infix(symbol, a, b))
        for listener in self.listeners:
            listener.on_operator(symbol, (a, b), result, self.span(node))
        return self.located(result, node)

    def _short_circuits(self, op: str, left: ScriptValue) -> bool:
        return not self.language.is_symbolic(left) and bool(left) == (op == "or")

    def _logical(self, op: str, a: ScriptValue, b: ScriptValue, node: tree.Node) -> ScriptValue:
        is_symbolic = self.language.is_symbolic
        if is_symbolic(a) or (is_symbolic(b) and type(a) is bool):
            return self.operate(op, a, b, node)
        return b

    def _prefix(self, node: tree.Prefix) -> ScriptValue:
        if node.precedence == tree.STARRED:
            raise error(f"`{node.op}` is not allowed here", code="syntax")
        result = self.language.prefix(node.op, operand := self.value(node.right))
        if isinstance(operand, LiveValue):
            return operand.apply(self, python.PREFIXES[node.op], [operand], {}, self.span(node))
        return python.prefix(node.op, operand) if result is None else self.located(result, node)

    def _conditional(self, node: tree.Conditional) -> ScriptValue:
        language, test = self.language, self.value(node.test)
        if not language.is_symbolic(test):
            return self.value(node.left if test else node.right)
        a, b = [self.convert(side, language.as_symbolic) for side in (node.left, node.right)]
        return self.located(language.conditional(test, a, b), node)

    # ---- Strings and collections

    def _string(self, node: tree.String) -> str:
        if (plain := literals.plain_string(node.text)) is not None:
            return plain
        return self.joined(node, literals.string_pieces(node.text))

    def joined(self, node: tree.String, pieces: Sequence[str | literals.Field]) -> str:
        """The text of some pieces of a string."""
        texts = []
        for piece in pieces:
            if not isinstance(piece, str):
                value = self.field(node, piece)
                piece = python.formatted(value, piece.conversion, self.joined(node, piece.spec))
            texts.append(piece)
        return self.budget.charge("".join(texts))

    def field(self, node: tree.String, field: literals.Field) -> ScriptValue:
        span = Span(self.source, node.start + field.start, node.start + field.end)
        return unwrapped(self.value(parse_expression(span)))

    def _concatenation(self, node: tree.Concatenation) -> str:
        return "".join([self.convert(part, as_text) for part in node.parts])

    def items(self, nodes: Sequence[tree.Expr]) -> list[ScriptValue]:
        """The values between brackets, with starred items and comprehensions expanded."""
        values: list[ScriptValue] = []
        for node in nodes:
            if type(node) is tree.Prefix and node.op == "*":
                values += self.budget.charge(self.convert(node.right, as_iterable))
            elif type(node) is tree.Comprehension:
                values += self._for_each(node, partial(self.convert, node.element, as_lasting))
            else:
                values.append(self.value(node))
        return values

    def _iterations(self, node: tree.Comprehension, position: int = 0) -> Iterator[None]:
        """Bind a comprehension's variables to each of their values in turn."""
        if len(node.clauses) > limits.EXPANSION_DEPTH:
            raise error(f"this has more than {limits.EXPANSION_DEPTH} `for` clauses", code="limit")
        clause, is_last = node.clauses[position], position + 1 == len(node.clauses)
        for item in self.convert(clause.iterable, as_iterable):
            self.budget.spend(1 + (node.end - node.start) // 16)
            self.unpack(clause.target, item, self.define)
            if all(self.convert(test, self.as_truth) for test in clause.filters):
                yield from [None] if is_last else self._iterations(node, position + 1)

    def _for_each(self, node: tree.Comprehension, evaluate: Callable[[], _V]) -> list[_V]:
        """The results of a comprehension. Its scope outlives it, for the lambdas made in it."""
        outer, self.scope = self.scope, Scope(self.scope)
        try:
            return [evaluate() for _ in self._iterations(node)]
        finally:
            self.scope = outer

    def as_truth(self, value: ScriptValue) -> bool:
        if self.language.is_symbolic(value):
            raise expected("a condition that is known while reading", value)
        return bool(value)

    def _display(self, node: tree.Display) -> ScriptValue:
        if node.bracket != "{":
            values = [as_lasting(each) for each in self.items(node.items)]
            if node.bracket == "[":
                return values
            is_generator = any(type(each) is tree.Comprehension for each in node.items)
            return OneShot(values) if is_generator else tuple(values)
        entries: dict[ScriptValue, ScriptValue] = {}
        for item in node.items:
            if type(item) is tree.Prefix and item.op == "**":
                entries |= self.budget.charge(self.convert(item.right, as_dict))
                continue
            pair = item.element if isinstance(item, tree.Comprehension) else item
            if type(pair) is not tree.Pair:
                return {_as_key(each) for each in self.items(node.items)}
            entry = partial(self._entry, pair)
            entries.update(
                self._for_each(item, entry) if type(item) is tree.Comprehension else [entry()]
            )
        return entries

    def _entry(self, pair: tree.Pair) -> tuple[ScriptValue, ScriptValue]:
        return self.convert(pair.key, _as_key), self.convert(pair.value, as_lasting)

    def _subscript(self, node: tree.Subscript) -> ScriptValue:
        value, items = unwrapped(self.value(node.value)), self.items(node.items)
        if self.is_live:
            if isinstance(value, LiveValue):
                key = tuple(items) if node.is_tuple or len(items) != 1 else items[0]
                return value.apply(self, operator.getitem, [value, key], {}, self.span(node))
            items = items if isinstance(value, dict) else [*map(plain, items)]
        result = self.language.subscript(value, items, node)
        if result is None:
            is_tuple = node.is_tuple or len(items) != 1
            result = python.subscript(value, tuple(items) if is_tuple else items[0])
        return self.located(result, node)

    def _slice(self, node: tree.Slice) -> slice:
        bounds = node.lower, node.upper, node.step
        return slice(*[bound and self.value(bound) for bound in bounds])

    # ---- Calls

    def arguments(self, node: tree.Call) -> tuple[list[ScriptValue], dict[str, ScriptValue]]:
        args: list[ScriptValue] = []
        keywords: dict[str, ScriptValue] = {}
        for item in node.items:
            if type(item) is tree.Keyword:
                if item.name in keywords:
                    raise error(f"`{item.name}` is given twice", self.span(item), code="arguments")
                keywords[item.name] = self.value(item.value)
            elif type(item) is tree.Prefix and item.op == "**":
                given = self.convert(item.right, as_dict)
                keywords.update({as_text(key): value for key, value in given.items()})
            elif type(item) is tree.Prefix:
                args += self.items([item])
            else:
                args.append(value := self.value(item))
                if isinstance(value, (tuple, list, range)):  # The callee will iterate over it.
                    self.budget.spend(len(value) // 5)
        for listener in self.listeners:
            listener.on_call(self, node, args, keywords)
        return args, keywords

    def _call(self, node: tree.Call) -> ScriptValue:
        callee = unwrapped(self.value(node.callee))
        try:
            function = self.language.function(callee)
        except ScriptError as failure:
            raise self.error_at(node.callee, failure) from None
        if isinstance(function, Binder):
            return self.located(function.evaluate(node), node)
        if function is not None:
            return self.call_library(function, node)
        args, keywords = self.arguments(node)
        if isinstance(callee, LiveValue):
            return callee.apply(self, callee.original, args, keywords, self.span(node))
        is_imported = type(callee) is Closure and callee.source is not self.source
        if is_imported and not (self.call_site or self.is_live):
            assert type(callee) is Closure
            return self._call_imported(callee, args, keywords, self.span(node))
        if type(callee) is PythonFunction and callee.name in helpers.FOLDS:
            return helpers.fold(self, callee, args, keywords, node)
        return self.located(self.call(callee, args, keywords), node)

    def _call_imported(
        self, callee: Closure, args: list[ScriptValue], keywords: dict[str, ScriptValue], at: Span
    ) -> ScriptValue:
        """Call a function of another file. What it makes, and any error, is placed at the call."""
        with self.detached(self.source):
            self.call_site = at
            try:
                return self.call(callee, args, keywords)
            finally:
                self.call_site = None

    def call_library(self, function: Function, node: tree.Call) -> ScriptValue:
        """Call a function of the language with the arguments of a node."""
        args, keywords = self.arguments(node)
        return self.located(self.language.call(function, args, keywords, node), node)

    def call(
        self, callee: ScriptValue, args: Sequence[ScriptValue], keywords: dict[str, ScriptValue]
    ) -> ScriptValue:
        """Call a closure, or something of Python's."""
        match callee:
            case LiveValue():
                return callee.apply(self, callee.original, args, keywords, None)
            case PythonFunction(function, name):
                try:
                    return self.budget.charge(python.attempt(function, *args, **keywords))
                except ScriptError as failure:
                    raise self.language.refusal(name, args) or failure from None
            case Closure():
                return self._call_closure(callee, bind_arguments(callee, args, keywords))
            case Member("typing.TypeVar") if args:
                return SizeName(as_text(args[0]))
            case Member(path):
                raise self.language.refusal(path, args) or _not_executed(path)
        raise error(f"{describe(callee)} cannot be called", code="type")

    # ---- Closures and macros

    def closure(
        self, name: str, parameters: Sequence[tree.Parameter], body: tree.Expr | tree.Suite
    ) -> Closure:
        defaults = {each.name: self.value(each.default) for each in parameters if each.default}
        return Closure(
            name, parameters, defaults, body, self.source, self.scope, is_python=self.is_python
        )

    def macro(self, node: tree.FunctionDef) -> Closure | None:
        """The macro that a definition makes, if it is decorated as one."""
        for decorator in node.decorators:
            call = decorator if type(decorator) is tree.Call else None
            if self.language.is_macro_decorator(self.value(call.callee if call else decorator)):
                macro = self.closure(node.name, node.parameters.items, node.suite)
                macro.is_macro, macro.is_python = True, False
                if call and not self.arguments(call)[1].get("hygienic", True):
                    macro.scope = None
                return macro
        return None

    def function(self, node: tree.FunctionDef) -> Closure:
        """The macro or the plain function that a `def` of the host makes."""
        if macro := self.macro(node):
            return macro
        if node.decorators:
            reason = "only macros and plain functions are expanded"
            raise error(f"`{node.name}` cannot be used here: {reason}", code="host")
        *docstring, last = node.suite.body
        if all(map(tree.is_docstring, docstring)) and type(last) is tree.Return and last.value:
            return self.closure(node.name, node.parameters.items, last.value)
        return self.closure(node.name, node.parameters.items, node.suite)

    def _helper_result(self, name: str, body: tree.Suite) -> ScriptValue:
        """What fails in a function of the host is a limit of ours, as it may be any Python."""
        try:
            with self.detached(self.source):
                return helpers.result_of(self, body)
        except ScriptError as failure:
            cause = failure.diagnostics[0]
            if cause.code in ("host", "limit"):
                raise
            where = f"on line {cause.span.line}, " if cause.span and not self.call_site else ""
            raise _not_executed(name, f": {where}{cause.message}") from None

    def _call_closure(self, closure: Closure, arguments: dict[str, ScriptValue]) -> ScriptValue:
        body, caller = closure.body, (self.source, self.scope, self.is_python)
        self.budget.spend(8 + (body.end - body.start) // 4)
        if self.call_depth >= limits.EXPANSION_DEPTH:
            message = f"`{closure.name}` is expanded more than {limits.EXPANSION_DEPTH} levels deep"
            raise error(message, code="limit")
        self.source, self.scope = closure.source, Scope(closure.scope or self.scope)
        self.is_python = closure.is_python
        self.call_depth += 1
        try:
            for parameter in closure.parameters:
                if parameter.name:
                    self.define(parameter, arguments[parameter.name])
            if not isinstance(body, tree.Suite):
                return self.value(body)
            if not closure.is_macro:
                return self._helper_result(closure.name, body)
            if self.expand_macro is None:
                raise error("a macro can only be used inside a function", code="placement")
            return self.expand_macro(body.body)
        finally:
            self.source, self.scope, self.is_python = caller
            self.call_depth -= 1


def _refuse(self: Evaluator, node: tree.Expr) -> ScriptValue:
    raise error("this is not allowed here", code="syntax")


_HANDLERS: dict[type, Callable[[Evaluator, Any], ScriptValue]] = {
    tree.Name: Evaluator._name,
    tree.Number: lambda self, node: literals.number_value(node.text),
    tree.String: Evaluator._string,
    tree.Concatenation: Evaluator._concatenation,
    tree.Paren: lambda self, node: self.value(node.inner),
    tree.Prefix: Evaluator._prefix,
    tree.Infix: Evaluator._infix,
    tree.Conditional: Evaluator._conditional,
    tree.Lambda: lambda self, node: self.closure("lambda", node.parameters, node.right),
    tree.Attribute: lambda self, node: self.attributes(self.value(node.value), node.name),
    tree.Call: Evaluator._call,
    tree.Subscript: Evaluator._subscript,
    tree.Slice: Evaluator._slice,
    tree.Display: Evaluator._display,
    tree.Comprehension: lambda self, node: OneShot(self.items([node])),
    **dict.fromkeys([tree.Keyword, tree.Pair, tree.Alias], _refuse),
}


def _attribute(value: ScriptValue, name: str) -> ScriptValue:
    match value:
        case Member(path, attribute):
            return attribute(name) if attribute else member(f"{path}.{name}")
        case HostObject(path, fields):
            if name not in fields:
                hint = f"pass `-D {path}.{name}=VALUE`"
                raise error(f"`{path}.{name}` cannot be known", hint=hint, code="host")
            return fields[name]
        case ModuleRef(functions):
            if name not in functions:
                raise misspelt(f"this module has no function `{name}`", name, functions)
            return functions[name]
    return python.method(value, name)


def _not_executed(name: str, reason: str = "") -> ScriptError:
    hint = "nothing is executed; name its result outside the script and pass it with -D"
    return error(f"cannot know what `{name}` returns{reason}", hint=hint, code="host")


def _as_key(value: ScriptValue) -> ScriptValue:
    parts = value if type(value) is tuple else [value]
    if not all(isinstance(part, (*SCALARS, ir.Node, LiveValue)) for part in parts):
        raise expected("a key", value)
    return value

"""Normal forms of syntax, in which layout, comments, spelling and local names leave no trace."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cache
from keyword import iskeyword
from typing import NamedTuple

from tvmscript_lite.diagnostics import ScriptError
from tvmscript_lite.dialects import Trait
from tvmscript_lite.dialects.respellings import LOOP_KINDS, REMAP_LETTERS
from tvmscript_lite.edit.names import statements_in
from tvmscript_lite.edit.rules import RuleSet, rewrite_tree
from tvmscript_lite.edit.safety import is_chained
from tvmscript_lite.fmt.comments import Comments
from tvmscript_lite.fmt.speller import Speller
from tvmscript_lite.fmt.spelling import RULES
from tvmscript_lite.frontend.core.imports import imported
from tvmscript_lite.frontend.scripts import ScriptDefinition, ScriptFile
from tvmscript_lite.source import Span
from tvmscript_lite.syntax import literals, tree
from tvmscript_lite.syntax.lexer import words
from tvmscript_lite.syntax.names import assigned_names, target_names
from tvmscript_lite.syntax.outline import Line
from tvmscript_lite.syntax.parser import Parsed, parse_expression

_SCRIPT_MODULES = ("T", "I", "R")
_AXIS_KINDS = {letter: f"T.{meaning}" for meaning, letter in REMAP_LETTERS.items()}


@dataclass(eq=False)
class Local:
    """A name that the compared text binds. A loop variable has the `bounds` of its loop."""

    text: str
    bounds: "list[Form]" = field(default_factory=list)


class HostName(NamedTuple):
    """A name that the statement on `line` takes from around it; if `deferred`, at a later time."""

    text: str
    line: Line
    deferred: bool


@dataclass(eq=False, slots=True)
class Form:
    """Two forms agree if their labels and parts do, and their names stand for the same."""

    label: str
    parts: "list[Form]"
    span: Span
    name: Local | HostName | None = None

    def walk(self) -> "Iterator[Form]":
        stack = [self]
        while stack:
            yield (form := stack.pop())
            stack += form.parts[::-1]


class Normalizer:
    """Makes the forms of one definition, and of the host statements that it depends on."""

    def __init__(self, file: ScriptFile, line: Line, node: tree.Definition) -> None:
        self.file = file
        # Without its comments, which would hold some respellings back.
        definition = ScriptDefinition("function", node.name, line, file.outline.span(line))
        definition.parsed = Parsed([node], [])
        speller = Speller(file, definition, Comments(definition), may_merge=False)
        speller.allows = lambda node: True
        self._rules = RuleSet(RULES, speller)
        self._dialect = file.dialects_of(definition)[0]
        self._line, self._resolve = line, cache(file.resolve)
        self._scripts = {each.line.start for each in file.scripts}
        self._scopes: list[dict[str, Local]] = []
        self._ended: dict[str, Local] = {}
        self._deferred = False
        self._is_python = False  # In host code, a name lasts to the end of its function.

    def form(
        self, node: tree.Node, line: Line, is_host: bool = False, deferred: bool = False
    ) -> Form:
        """The form of a statement or an expression that stands on a line of the file."""
        self._line, self._is_python, self._ended = line, is_host, {}
        self._deferred = deferred
        return self._form(rewrite_tree(node, self._rules.apply))

    def _make(self, label: str, node: tree.Node, *parts: Form) -> Form:
        return Form(label, [*parts], Span(self.file.source, node.start, node.end))

    def _forms(self, nodes: Iterable[tree.Node | None]) -> list[Form]:
        return [self._form(node) for node in nodes if node]

    def _form(self, node: tree.Node) -> Form:
        match node:
            case tree.Paren(inner=inner):
                return self._form(inner)
            case tree.Name(text=text):
                return self._name(text, node)
            case tree.Number() | tree.String() | tree.Concatenation():
                return self._literal(node)
            case tree.Infix() if is_chained(node):
                return self._make(f"chained {node.op}", node, *self._forms(tree.children(node)))
            case tree.Call():
                return self._call(node)
            case tree.Attribute(value=value, name=name):
                return self._attributes(self._form(value), name.split("."), node)
            case tree.Slice(lower=lower, upper=upper, step=step):
                label = f"slice {bool(lower)} {bool(upper)}"
                return self._make(label, node, *self._forms([lower, upper, step]))
            case tree.Display(bracket=bracket, items=items):
                return self._make("{}" if bracket == "{" else "()", node, *self._forms(items))
            case tree.Lambda() | tree.Comprehension():
                with self._scope():
                    return self._make(type(node).__name__, node, *self._closure(node))
            case tree.Suite(body=body):
                return self._make("suite", node, *[f for s in body for f in self._statements(s)])
            case tree.Stmt():
                return self._make("suite", node, *self._statements(node))
        return self._plain(node)

    def _plain(self, node: tree.Node) -> Form:
        marks = [getattr(node, each, "") for each in ("op", "name", "word")]
        label = "".join([type(node).__name__, *marks])
        return self._make(label, node, *self._forms(tree.children(node)))

    # ---- Names

    @contextmanager
    def _scope(self) -> Iterator[None]:
        self._scopes.append({})
        yield
        self._ended |= self._scopes.pop()

    def _find(self, name: str) -> Local | None:
        return next((scope[name] for scope in reversed(self._scopes) if name in scope), None)

    def _bind(self, names: Iterable[str], shadows: bool = False) -> None:
        """Assigning to a name that is in scope is a use of it. The host's own are never local."""
        for name in names if self._scopes else ():
            if "." not in name and (shadows or not self._find(name)):
                self._scopes[-1][name] = Local(name)

    def _name(self, text: str, node: tree.Node) -> Form:
        head, *attributes = text.split(".")
        if iskeyword(head) or not head.isidentifier():
            return self._make(text, node)
        form = self._make("name", tree.Node(node.start, min(node.end, node.start + len(head))))
        form.name = self._find(head) or self._ended.get(head)
        if (
            form.name is None
            and self._line.parent
            and self._line.parent.defines() == ("class", head)
        ):
            form.label = "module"
        elif form.name is None:
            module, _, rest = (path := self._resolve(text, self._line)).partition(".")
            if module in _SCRIPT_MODULES:
                meaning = f"T.{self._dialect.meaning(rest)}" if module == "T" else path
                return self._make(meaning, node)
            if head in ("self", "cls") and attributes:
                head = f"{head}.{attributes.pop(0)}"
            form.name = HostName(head, self._line, self._deferred)
        return self._attributes(form, attributes, node)

    def _attributes(self, form: Form, names: list[str], node: tree.Node) -> Form:
        for name in names:
            form = self._make(f".{name}", node, form)
        return form

    # ---- Expressions

    def _literal(self, node: tree.Number | tree.String | tree.Concatenation) -> Form:
        try:
            if isinstance(node, tree.Number):
                return self._make(repr(literals.number_value(node.text)), node)
            texts, fields = [""], []
            for string in node.parts if isinstance(node, tree.Concatenation) else [node]:
                for piece in literals.string_pieces(string.text):
                    if isinstance(piece, str):
                        texts[-1] += piece
                        continue
                    start, end = string.start + piece.start, string.start + piece.end
                    fields.append(parse_expression(Span(self.file.source, start, end)))
                    texts += [f"!{piece.conversion}:{piece.spec}", ""]
        except ScriptError:
            return self._make(self.file.source.text[node.start : node.end], node)
        label = repr(texts if fields else self._dialect.read_key(texts[0]))
        return self._make(label, node, *self._forms(fields))

    def _call(self, node: tree.Call) -> Form:
        callee, items = self._form(node.callee), node.items
        if callee.label == "T.block" and not self._dialect.has(Trait.LISTED_AXES):
            items = items[1:] if items and type(items[0]) is not tree.Keyword else items
        items = sorted(items, key=lambda item: item.name if type(item) is tree.Keyword else "")
        return self._make("call", node, callee, *self._forms(items))

    def _closure(self, node: tree.Lambda | tree.Comprehension) -> list[Form]:
        if isinstance(node, tree.Lambda):
            return [*self._parameters(node.parameters), self._form(node.right)]
        parts = []
        for clause in node.clauses:
            iterable = self._form(clause.iterable)
            self._bind(target_names(clause.target), shadows=True)
            rest = self._forms([clause.target, *clause.filters])
            parts.append(self._make("clause", clause, iterable, *rest))
        return [*parts, self._form(node.element)]

    def _parameters(self, parameters: list[tree.Parameter]) -> list[Form]:
        found = []
        for each in parameters:
            parts = self._forms([None if self._is_python else each.annotation, each.default])
            self._bind([each.name], shadows=True)
            label = f"parameter {each.stars} {bool(each.default)}"
            found.append(self._make(label, each, self._name(each.name, each), *parts))
        return found

    # ---- Statements

    def _statements(self, node: tree.Stmt) -> list[Form]:
        match node:
            case _ if tree.is_docstring(node):
                return []
            case tree.KeywordStmt(word="pass"):
                return []
            case tree.Definition() if self._is_python and node.keyword in self._scripts:
                return []  # A script within a helper is compared on its own.
            case tree.Verbatim(text=text):
                return [self._verbatim(text, node)]
            case tree.Definition():
                return [self._definition(node)]
            case tree.For():
                return [self._loop(node)]
            case tree.With(items=items, suite=suite):
                with self._scope() if not self._is_python else nullcontext():
                    header = [self._alias(item) for item in items]
                    return [self._make("with", node, *header, self._form(suite))]
            case tree.If(test=test, suite=suite, otherwise=otherwise):
                # An `if` on a host value opens no scope.
                return [self._make("if", node, *self._forms([test, suite, otherwise]))]
            case tree.AugAssign(start, end, target, op, value):
                operation = tree.Infix(start, end, value, op, target)
                return [self._make("=", node, *self._forms([target, operation]))]
            case tree.AnnAssign(start, end, target, _, tree.Expr() as value) if self._is_python:
                return self._statements(tree.Assign(start, end, [target], value))
            case tree.AnnAssign(target=target, annotation=annotation, value=given):
                parts = self._forms([annotation, given])
                self._bind(target_names(target), shadows=not self._is_python)
                return [self._make(":", node, self._form(target), *parts)]
            case tree.Assign(targets=targets, value=value):
                form = self._form(value)
                is_axis = form.label == "call" and form.parts[0].label.startswith("T.axis.")
                self._bind(assigned_names(node), shadows=is_axis)
                whole = self._make("=", node, *self._forms(targets), form)
                return self._axes(node, whole) or [whole]
        return [self._plain(node)]

    def _alias(self, item: tree.Expr) -> Form:
        if type(item) is not tree.Alias:
            return self._form(item)
        value = self._form(item.value)
        self._bind(target_names(item.target), shadows=not self._is_python)
        return self._make("as", item, value, self._form(item.target))

    def _verbatim(self, text: str, node: tree.Node) -> Form:
        """Python that our grammar lacks, word by word."""
        if paths := imported(self.file.outline.code[node.start : node.end]):
            form = self._make("import", node)
            form.parts = [self._make(f"{name}={path}", node) for name, path in paths.items()]
            return form
        tokens = words(text)
        parts = [
            self._name(word, node)
            if before != "." and word[-1] not in "\"'"
            else self._make(word, node)
            for before, word in zip(["", *tokens], tokens, strict=False)
        ]
        return self._make("text", node, *parts)

    def _definition(self, node: tree.Definition) -> Form:
        outer = self._is_python, self._deferred
        decorators = [self._decorator(each) for each in node.decorators]
        is_script = any(each.parts[0].label[:2] in ("T.", "I.", "R.") for each in decorators)
        is_nested = bool(self._scopes)
        self._bind([node.name])
        name = self._name(node.name, node) if is_nested else self._make("name", node)
        self._deferred |= self._is_python or is_nested
        self._is_python = not is_script and (self._is_python or is_nested)
        with self._scope():
            if isinstance(node, tree.FunctionDef):
                generics = node.generics.items if node.generics else []
                header = self._parameters([*generics, *node.parameters.items])
                header += [] if self._is_python else self._forms([node.returns])
                if self._is_python:
                    inner = [s for each in node.suite.body for s in statements_in(each)]
                    self._bind([n for stmt in inner for n in assigned_names(stmt)])
            else:  # A class's names are used from outside, so they count.
                header = self._forms(getattr(node, "bases", []))
                members = [[getattr(s, "name", ""), *assigned_names(s)] for s in node.suite.body]
                header += [self._make(f"member {n}", node) for each in members for n in each if n]
            form = self._make("def", node, name, *decorators, *header, self._form(node.suite))
        self._is_python, self._deferred = outer
        return form

    def _decorator(self, node: tree.Expr) -> Form:
        form = self._form(node)
        parts = form.parts if form.label == "call" else [form]
        # Before the flag existed, every function was what `s_tir=True` now makes it.
        if parts[0].label == "T.prim_func":
            kept = [p for p in parts if p.label != "Keywords_tir" or p.parts[0].label != "True"]
            is_native = self._dialect.has(Trait.NATIVE_FUNCTIONS) and kept == parts
            parts = [*kept, self._make("native", node)] if is_native else kept
        return self._make("@", node, *parts)

    def _loop(self, node: tree.For) -> Form:
        """A loop, with `range` as `T.serial` and a grid as a nest."""
        iterable = self._form(node.iterable)
        callee, *bounds = iterable.parts if iterable.label == "call" else [iterable]
        if type(callee.name) is HostName and callee.name.text == "range":
            callee.label, callee.name = "T.serial", None
        with self._scope() if not self._is_python else nullcontext():
            self._bind(target_names(node.target), shadows=not self._is_python)
            target = self._form(node.target)
            levels = [(target, iterable)]
            variables = target.parts if target.label == "()" else [target]
            is_plain = not any(
                each.label.startswith(("Prefix*", "Keyword", "()")) for each in bounds
            )
            if callee.label == "T.grid" and is_plain and len(variables) == len(bounds):
                serial = Form("T.serial", [], callee.span)
                calls = [Form("call", [serial, each], each.span) for each in bounds]
                levels = [*zip(variables, calls, strict=True)]
            for variable, call in levels:
                if (
                    type(variable.name) is Local
                    and call.parts
                    and call.parts[0].label[2:] in LOOP_KINDS
                ):
                    variable.name.bounds = [p for p in call.parts[1:] if "Keyword" not in p.label]
            body = self._form(node.suite)
        for variable, call in reversed(levels):
            loop = self._make("for", node, variable, call, body)
            body = self._make("suite", node, loop)
        return loop

    def _axes(self, node: tree.Assign, whole: Form) -> list[Form]:
        """`T.axis.remap` as one statement for each axis; nothing for any other assignment."""
        target, call = whole.parts[0], whole.parts[-1]
        if [part.label for part in call.parts[::2]] != ["T.axis.remap", "()"]:
            return []
        letters, loops = call.parts[1].label.strip("'"), call.parts[2].parts
        variables = target.parts if target.label == "()" else [target]
        if not len(letters) == len(loops) == len(variables):
            return []
        found = []
        for letter, variable, loop in zip(letters, variables, loops, strict=True):
            if (
                letter not in _AXIS_KINDS
                or type(loop.name) is not Local
                or len(loop.name.bounds) != 1
            ):
                return []
            kind = Form(_AXIS_KINDS[letter], [], call.parts[1].span)
            axis = self._make("call", node.value, kind, *loop.name.bounds, loop)
            found.append(self._make("=", node, variable, axis))
        return found

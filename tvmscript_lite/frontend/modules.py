"""Reads a module: each function by its language's reader, and other members as text."""

import re
from collections.abc import Sequence
from contextlib import closing, suppress

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import Diagnostic, ScriptError, error
from tvmscript_lite.frontend.core.host import Host
from tvmscript_lite.frontend.core.language import ReadContext
from tvmscript_lite.frontend.core.scope import Scope
from tvmscript_lite.frontend.core.values import FunctionRef, ModuleRef, ScriptValue, SizeName
from tvmscript_lite.frontend.tir.functions import FunctionReader
from tvmscript_lite.frontend.tir.language import TensorIR
from tvmscript_lite.source import Span
from tvmscript_lite.syntax import tree
from tvmscript_lite.syntax.calls import keyword
from tvmscript_lite.syntax.lexer import words
from tvmscript_lite.syntax.names import assigned_names
from tvmscript_lite.syntax.outline import Line
from tvmscript_lite.syntax.positions import name_span
from tvmscript_lite.syntax.text import reindented


class ModuleReader:
    """Reads one `@I.ir_module`, whose `class` statement is on `line`."""

    def __init__(self, host: Host, line: Line, node: tree.Definition, context: ReadContext) -> None:
        self._host, self._node, self._context = host, node, context
        self._source = host.outline.source
        self._module = ModuleRef({})
        self._announce(name_span(self._source, node), self._module)
        self._line = line
        language = TensorIR(self._source, self._scope_at(line), context)
        self._evaluator, self._builder = language.evaluator, language.builder
        self._functions: dict[str, ir.Function] = {}
        self._preamble: list[ir.OpaqueFunction] = []
        self._attrs: dict[str, ir.Value] = {}
        self._global_infos: dict[str, ir.Value] = {}

    def read(self, kernels: Sequence[Line], relax: Sequence[Line]) -> ir.IRModule:
        """`kernels` has the line of each TensorIR function, and `relax` of each Relax function."""
        lines = {line.first: line for line in (*kernels, *relax)}
        body, relax_starts = self._node.suite.body, {line.first for line in relax}
        nodes = [x for x in body if isinstance(x, tree.FunctionDef) and x.start in lines]
        readers = {
            each: FunctionReader(self._source, self._scope_at(lines[each.start]), self._context)
            for each in nodes
            if each.start not in relax_starts
        }
        for node in nodes:  # A function may call those after it.
            returns = (readers[node].return_type(node) or ir.VOID) if node in readers else None
            reference = FunctionRef(node.name, name_span(self._source, node), returns)
            self._module.functions[node.name] = reference
            self._announce(reference.span, reference)
        for line, known in self._context.known.items():
            assert isinstance(known, ir.PrimFunc | ir.RelaxFunction)
            returns = (known.returns or ir.VOID) if isinstance(known, ir.PrimFunc) else None
            span = self._host.outline.name_span(line)
            self._module.functions[known.name] = FunctionRef(known.name, span, returns)
        for name, made in self._context.live.functions.items() if self._context.live else ():
            assert isinstance(made, ir.PrimFunc | ir.RelaxFunction)
            returns = (made.returns or ir.VOID) if type(made) is ir.PrimFunc else None
            self._module.functions[name] = FunctionRef(
                name, self._evaluator.span(self._node), returns
            )
            self._add(name, made.replace(name=name, symbol=made.symbol and name))
        is_checked = self._is_checked()
        for statement in body:
            if statement.start in lines and lines[statement.start] in self._context.known:
                known = self._context.known[lines[statement.start]]
                assert isinstance(known, ir.PrimFunc | ir.RelaxFunction)
                self._add(known.name, known.replace(span=self._evaluator.span(statement)))
            elif not isinstance(statement, tree.FunctionDef):
                is_invalid = statement.start in relax_starts
                self._other_member(statement, "its syntax is not that of a script" * is_invalid)
            elif statement in readers:
                read = readers[statement].read(statement)
                self._add(statement.name, read if is_checked else read.replace(checked=False))
        if others := {each: lines[each.start] for each in nodes if each not in readers}:
            self._read_relax(others, is_checked)
        with closing(self._evaluator):
            return self._finish()

    def _read_relax(self, lines: dict[tree.FunctionDef, Line], is_checked: bool) -> None:
        """One that cannot be read stays as text, so that the kernels beside it can be used."""
        from tvmscript_lite.frontend.relax.modules import RelaxMembers

        for name in self._functions.keys() - self._module.functions.keys():
            self._module.functions[name] = FunctionRef(name, self._evaluator.span(self._node), None)
        members = RelaxMembers(
            self._source,
            self._context,
            {node.name: node for node in lines},
            lambda node: self._scope_at(lines[node]),
            self._module.functions,
            ir.Attrs.of(self._global_infos),
        )
        for node in lines:
            try:
                read = members.read(node)
            except ScriptError as failure:
                cause = failure.diagnostics[0]
                if self._context.live and cause.code != "unsupported":
                    raise  # Its author is at hand, to correct it.
                where = f"on line {cause.span.line}, " if cause.span else ""
                self._other_member(node, where + cause.message)
            else:
                self._add(node.name, read if is_checked else read.replace(checked=False))

    def _is_checked(self) -> bool:
        if (given := self._context.options(self._node)) is not None:
            return bool(given.get("check_well_formed", True))
        calls = [each for each in self._node.decorators if type(each) is tree.Call]
        options = filter(None, [keyword(call, "check_well_formed") for call in calls])
        return all(self._evaluator.value(each.value) for each in options)

    def _scope_at(self, line: Line) -> Scope:
        around = Scope(self._host.at(line))
        around.define(self._node.name, self._module, name_span(self._source, self._node))
        return Scope(around)

    def _announce(self, name: Span, value: ScriptValue) -> None:
        for listener in self._context.listeners:
            listener.on_definition(name, value)

    def _add(self, name: str, function: ir.Function) -> None:
        if name in self._functions:
            raise error(f"this module already has a function `{name}`", function.span)
        self._functions[name] = function

    def _other_member(self, node: tree.Stmt, reason: str) -> None:
        if tree.is_docstring(node) or type(node) is tree.KeywordStmt or self._read_attrs(node):
            return
        span = self._evaluator.span(node)
        if self._context.live and isinstance(node, tree.Assign | tree.AnnAssign):
            return  # Python has run it.
        if type(node) is tree.Assign and not re.search(r"\b(R|I|relax)\.", span.text):
            return self._class_constant(node)
        text = reindented(span.text, span.source.margin_at(span.start), "")
        own_name = re.compile(rf"{re.escape(self._node.name)}\b")
        tokens = tuple(
            [own_name.sub("Module", w, 1) if own_name.match(w) else w for w in words(text)]
        )
        name = tokens[tokens.index("def") + 1] if "def" in tokens[:-1] else ""
        opaque = ir.OpaqueFunction(name, text, tokens, reason, span=span)
        if name:
            self._add(name, opaque)
        else:
            self._preamble.append(opaque)

    def _class_constant(self, node: tree.Assign) -> None:
        """The host finds its value. An unknown one may be a function, as in `gate = make(4)`."""
        try:
            self._evaluator.value(node.value)
        except ScriptError as failure:
            names, span = [*assigned_names(node)], self._evaluator.span(node)
            may_be_function = len(names) == 1 and type(node.value) in (tree.Call, tree.Name)
            if failure.diagnostics[0].code != "host" or not may_be_function:
                raise
            text = reindented(span.text, span.source.margin_at(span.start), "")
            reason = "only the running program has its value"
            self._add(
                names[0], ir.OpaqueFunction(names[0], text, (*words(text),), reason, span=span)
            )
            self._module.functions[names[0]] = FunctionRef(names[0], span, None)
            if self._context.problems is not None:
                message = f"`{names[0]}` is not read: {reason}"
                self._context.problems.append(Diagnostic(message, span, code="host"))

    def _read_attrs(self, node: tree.Stmt) -> bool:
        """Read `I.module_attrs` or `I.module_global_infos`, unless it holds what we cannot keep."""
        match node:
            case tree.ExprStmt(value=tree.Call(callee=callee, items=[attrs, *_])):
                with suppress(ScriptError):
                    if (path := self._evaluator.path_of(callee)) == "I.module_attrs":
                        self._attrs |= self._builder.annotations(self._evaluator.value(attrs))
                        return True
                    if path == "I.module_global_infos":
                        from tvmscript_lite.frontend.relax.modules import read_global_infos

                        where = self._source, self._scope_at(self._line), self._context
                        self._global_infos |= read_global_infos(*where, attrs)
                        return True
        return False

    def _finish(self) -> ir.IRModule:
        opaque = [each for each in self._functions.values() if type(each) is ir.OpaqueFunction]
        names = {name for each in opaque for name in re.findall(r"[^\W\d]\w*", each.text)}
        return ir.IRModule.of(
            self._functions,
            self._node.name,
            attrs=ir.Attrs.of(self._attrs),
            preamble=tuple(self._preamble),
            type_vars=tuple(sorted(filter(self._is_type_var, names))),
            version=self._context.dialect.version,
            global_infos=ir.Attrs.of(self._global_infos),
            span=Span(self._source, self._node.keyword, self._node.suite.start),
        )

    def _is_type_var(self, name: str) -> bool:
        with suppress(ScriptError):
            return type(self._evaluator.scope.lookup(name)) is SizeName
        return False

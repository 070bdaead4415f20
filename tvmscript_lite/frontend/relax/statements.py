"""Reads the statements of a Relax function."""

import re
from collections.abc import Callable, Sequence
from functools import partial

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import Diagnostic, ScriptError, error
from tvmscript_lite.dialects import Trait
from tvmscript_lite.frontend.core.values import (
    FunctionRef,
    Member,
    MetaVar,
    ScriptValue,
    as_lasting,
    expected,
)
from tvmscript_lite.frontend.relax import library
from tvmscript_lite.frontend.relax.builder import BodyBuilder, inferred_type
from tvmscript_lite.frontend.relax.language import Relax
from tvmscript_lite.frontend.relax.signature import SignatureReader
from tvmscript_lite.frontend.relax.values import DataflowFrame, as_scalar
from tvmscript_lite.ir import relax as rx
from tvmscript_lite.relax import types
from tvmscript_lite.syntax import tree

_NOT_IN_RELAX = {tree.For: "a loop", tree.While: "a loop", tree.Assert: "`assert`"}


class StatementReader:
    """Reads a body into `builder`. It leaves the function's `attrs`, and its `result`.

    `read_nested` reads a function that is defined in the body, and binds it.
    """

    def __init__(
        self,
        language: Relax,
        signature: SignatureReader,
        read_nested: Callable[[tree.FunctionDef], rx.Var],
    ) -> None:
        self.builder = BodyBuilder()
        self.attrs: dict[str, ir.Value] = {}
        self.result: rx.Expr | None = None
        self._language, self._evaluator, self._signature = language, language.evaluator, signature
        self._read_nested = read_nested
        self._scalars: dict[ScriptValue, rx.Var] = {}  # Each by the size that stands for it.
        self._remedies: dict[str, str] = {}  # For names that are used where they are unknown.
        language.statements = {"R.func_attr": self._func_attr, "R.output": self._output}
        self._evaluator.expand_macro = self._macro
        self._evaluator.remedy = lambda name: self._remedies.get(name, "")

    def read(self, statements: Sequence[tree.Stmt]) -> None:
        if recovery := self._evaluator.recovery:
            return recovery.read(statements)
        for each in statements:
            self.statement(each)
        return None

    def statement(self, node: tree.Stmt) -> None:
        try:
            self._statement(node)
        except ScriptError as failure:
            raise self._evaluator.error_at(node, failure) from None

    def _statement(self, node: tree.Stmt) -> None:
        if self.result is not None:
            raise error("`return` must come last in a Relax function", code="placement")
        match node:
            case tree.Assign(targets=[target]):
                self._assign(node, target, node.value, None)
            case tree.AnnAssign(value=tree.Expr() as value):
                self._signature.define_bare_sizes(node.annotation)
                stated = self._evaluator.convert(node.annotation, self._language.as_type)
                self._assign(node, node.target, value, stated)
            case tree.ExprStmt() if not tree.is_docstring(node):
                self._expression(node)
            case tree.With():
                self._dataflow(node)
            case tree.If():
                self._if(node)
            case tree.Return(value=tree.Expr() as value):
                self._return(value)
            case tree.FunctionDef():
                self._evaluator.define(node, self._read_nested(node))
            case tree.ExprStmt():
                message, span = "TVM refuses a docstring in Relax", self._evaluator.span(node)
                problem = Diagnostic(message, span, "make it a comment", "placement")
                self._language.builder.tolerate(problem, Trait.EARLY_RELAX)
            case tree.KeywordStmt(word="pass"):
                pass
            case _:
                what = _NOT_IN_RELAX.get(type(node), "this statement")
                raise error(f"a Relax function cannot have {what}", code="syntax")

    # ---- Bindings

    def _assign(
        self, node: tree.Stmt, target: tree.Expr, source: tree.Expr, stated: rx.Type | None
    ) -> None:
        self._define_matched_sizes(source)
        value = self._evaluator.value(source)
        if isinstance(value, rx.Expr) and type(tree.unwrap(target)) is tree.Display:
            value = self._items(value)
        self._evaluator.unpack(target, value, partial(self._bind, node, stated))

    def _define_matched_sizes(self, node: tree.Expr) -> None:
        match node:
            case tree.Call(callee=tree.Name(text=name), items=[_, pattern]):
                if name.endswith(".match_shape"):
                    self._signature.define_sizes(pattern)

    def _items(self, value: rx.Expr) -> list[ScriptValue]:
        known = types.type_of(value)
        if not isinstance(known, rx.TupleType):
            hint = "bind it to a name, and take its items with `[0]`, `[1]`"
            code = "unsupported" if known is None and type(value) is rx.Var else "type"
            raise error("this cannot be unpacked", hint=hint, code=code)
        return [rx.TupleItem(value, index) for index in range(len(known.fields))]

    def _bind(
        self, node: tree.Stmt, stated: rx.Type | None, name: tree.Name, value: ScriptValue
    ) -> None:
        evaluator, sizes = self._evaluator, self._language.builder
        if sizes.is_new_var(value):  # `n = T.int64()` declares a size, perhaps again.
            if type(earlier := self._visible(name.text)) is ir.Var:
                return evaluator.redeclare(name, earlier)
            sizes.assign_name(value, name.text)
        elif type(value) is MetaVar:
            value = value.value
        elif (bound := self._as_bound(value, stated)) is not None:
            var = self.builder.emit(bound, stated, name.text, evaluator.span(node))
            value = self._use_of(var)
        return evaluator.define(name, as_lasting(value))

    def _visible(self, name: str) -> object:
        """What a name means in this function or in one around it."""
        scope: object = self._evaluator.scope
        while (names := getattr(scope, "names", None)) is not None:
            if name in names:
                return names[name]
            scope = getattr(scope, "outer", None)
        return None

    def _as_bound(self, value: ScriptValue, stated: rx.Type | None) -> rx.Expr | None:
        """What an assignment binds; None if it only gives a name to something of Python's."""
        match value:
            case int() | float() if isinstance(stated, rx.PrimType):
                return rx.PrimValue(as_scalar(value, stated.dtype))
            case int() | float():
                return library.constant(self._language, value)
            case ir.Expr() if not self._language.builder.depends_on(Trait.PRIM_EXPRESSIONS):
                return None
            case rx.Expr() | ir.Expr() | tuple() | FunctionRef():
                return self._language.as_value(value)
        return None

    def _use_of(self, var: rx.Var) -> ScriptValue:
        if isinstance(var.type, rx.PrimType):
            self._scalars[var.type.value] = var
        return self._signature.use_of(var)

    def _expression(self, node: tree.ExprStmt) -> None:
        self._define_matched_sizes(node.value)
        value = self._evaluator.value(node.value)
        if value is None:
            return
        if not isinstance(value, rx.Expr):
            raise expected("a call", value)
        value, span = self.builder.with_leaves(value), self._evaluator.span(node)
        known = inferred_type(value)
        self.builder.emit(value, None if known else rx.VOID, "_", span)
        if known and not types.is_void(known) and type(value) is not rx.MatchCast:
            message = "this value must be bound to a name, since its type is not `R.Tuple()`"
            problem = Diagnostic(message, span, "write `_ = ...`", "type")
            self._language.builder.tolerate(problem, Trait.EARLY_RELAX)

    def _func_attr(self, attrs: ScriptValue) -> None:
        for key, value in self._language.builder.annotations(attrs).items():
            if key in self.attrs:
                raise error(f"the attribute `{key}` is set twice", code="redefined")
            self.attrs[key] = value

    # ---- Blocks

    def _dataflow(self, node: tree.With) -> None:
        evaluator, scope = self._evaluator, self._evaluator.scope
        if [type(evaluator.value(each)) for each in node.items] != [DataflowFrame]:
            raise error("the only `with` of Relax is `with R.dataflow():`", code="type")
        self.builder.open_dataflow()
        depth = scope.enter()
        self.read(node.suite.body)
        for each in self.builder.drafts[-1].flow or ():
            self._remedies[each.var.name] = "add it to its dataflow block's `R.output(...)`"
        outputs = self.builder.close_dataflow(evaluator.span(node), self.result)
        spans = [scope.definition(var.name) for var in outputs]
        scope.leave(depth)
        for var, span in zip(outputs, spans, strict=True):
            scope.define(var.name, self._use_of(var), span)

    def _output(self, *values: ScriptValue) -> None:
        sizes = [each.value if isinstance(each, rx.PrimValue) else each for each in values]
        variables = [self._scalars.get(x, x) if type(x) is ir.Var else x for x in sizes]
        if other := [each for each in variables if not isinstance(each, rx.Var)]:
            raise expected("a variable", other[0])
        self.builder.output([each for each in variables if isinstance(each, rx.Var)])

    def _if(self, node: tree.If) -> None:
        evaluator, builder = self._evaluator, self.builder
        if node.otherwise is None:
            raise error("an `if` of Relax needs an `else`", code="placement")
        condition = evaluator.convert(node.test, self._language.as_value)
        (then, a), (otherwise, b) = (
            self._branch(node.suite, "_then"),
            self._branch(node.otherwise, "_else"),
        )
        if a.name != b.name:
            message = f"both branches must end by binding one name, not `{a.name}` and `{b.name}`"
            raise error(message, code="placement")
        visible, common = builder.drafts[-1].sizes, None
        if a.type and b.type:
            common = types.common_type(types.erased(a.type, visible), types.erased(b.type, visible))
        span = evaluator.span(node)
        value = rx.If(builder.leaf(condition), then, otherwise, span=span)
        var = builder.emit(value, common if builder.is_as_in_tvm(common) else None, a.name, span)
        evaluator.scope.define(a.name, self._use_of(var), a.span)

    def _branch(self, suite: tree.Suite, suffix: str) -> tuple[rx.Body, rx.Var]:
        self.builder.open_branch()
        depth = self._evaluator.scope.enter()
        self.read(suite.body)
        self._evaluator.scope.leave(depth)
        return self.builder.close_branch(suffix)

    def _return(self, node: tree.Expr) -> None:
        if len(self.builder.drafts) > 1:
            hint = "bind one name in both branches, and return it after them"
            raise error("a branch cannot return", hint=hint, code="placement")
        value = self._evaluator.convert(node, self._language.as_value)
        self.result = self._evaluator.located(self.builder.with_leaves(value), node)

    def _macro(self, body: list[tree.Stmt]) -> ScriptValue:
        *statements, last = body
        if type(last) is not tree.Return or last.value is None:
            raise error("a macro of Relax must end with `return`", code="placement")
        self.read(statements)
        return self.builder.leaf(self._evaluator.convert(last.value, self._language.as_value))


class RelaxHoles:
    """Implements `Holes`, for error recovery. A placeholder is a variable of no known type."""

    def __init__(self, statements: StatementReader) -> None:
        self._statements, self._drafts = statements, statements.builder.drafts
        self._placeholders: set[rx.Var] = set()

    def checkpoint(self) -> Callable[[], None]:
        count, flow = len(self._drafts), self._drafts[-1].flow

        def roll_back() -> None:
            del self._drafts[count:]
            if flow is None:
                self._drafts[-1].flow = self._drafts[-1].outputs = None

        return roll_back

    def placeholder(self, name: str) -> rx.Var:
        self._placeholders.add(var := rx.Var(name))
        if self._drafts[-1].outputs is None:  # So that it may be an output, or a branch's result.
            self._statements.builder.append(rx.Binding(rx.Hole(), var))
        return var

    def is_unknown(self, value: ScriptValue) -> bool:
        if type(value) is Member:  # Other modules may hold anything.
            return value.path.partition(".")[0] not in ("R", "T", "I", "math")
        return type(value) is rx.Var and value in self._placeholders

    def leave_hole(self, text: str) -> None:
        draft = self._drafts[-1]
        if re.match(r"return\b", text):
            self._statements.result = rx.Hole()
        elif re.match(r"\w+\.output\b", text) and draft.flow is not None:
            draft.outputs = [each.var for each in draft.flow]

    def open_body(self, header: tree.Stmt, names: list[str]) -> list[ScriptValue]:
        return [self.placeholder(name) for name in names]

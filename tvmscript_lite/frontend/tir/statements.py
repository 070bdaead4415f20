"""Reads the statements of a function body into the builder."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from tvmscript_lite import ir, limits
from tvmscript_lite.diagnostics import Diagnostic, Fix, ScriptError, error
from tvmscript_lite.dialects import Trait
from tvmscript_lite.dialects.tables import SUITE_CALLS
from tvmscript_lite.frontend.core.evaluator import Evaluator
from tvmscript_lite.frontend.core.recovery import Recovery
from tvmscript_lite.frontend.core.scope import MISSING
from tvmscript_lite.frontend.core.values import (
    LiveValue,
    Member,
    MetaVar,
    ScriptValue,
    describe,
    expected,
    plain,
)
from tvmscript_lite.frontend.tir import members, prints
from tvmscript_lite.frontend.tir.builder import Builder
from tvmscript_lite.frontend.tir.library import buffers, calls, control, legacy
from tvmscript_lite.frontend.tir.values import (
    ArrayType,
    LetType,
    Loops,
    WithFrame,
    as_branch_condition,
    as_buffer,
    as_condition,
    as_expr,
)
from tvmscript_lite.ir import ops
from tvmscript_lite.ir.node import set_field_in_place
from tvmscript_lite.source import Span
from tvmscript_lite.syntax import tree


class StatementReader:
    def __init__(self, evaluator: Evaluator, builder: Builder) -> None:
        self.evaluator = evaluator
        self.builder = builder
        self.value, self.convert, self.span = evaluator.value, evaluator.convert, evaluator.span
        evaluator.expand_macro = self.read
        self.returns_value = False  # Whether the signature says so.
        self._loop_depths: dict[ir.Var, int] = {}  # In TVM, a loop's variables are of its body.

    def read(self, statements: list[tree.Stmt]) -> None:
        if recovery := self._recovery():
            return recovery.read(statements)
        for node in statements:
            self.statement(node)
        return None

    def statement(self, node: tree.Stmt) -> None:
        try:
            _HANDLERS[type(node)](self, node)
        except ScriptError as failure:
            raise failure.at(self._header(node)) from None

    def _recovery(self) -> Recovery | None:
        """A macro fails as a whole, so there is no recovery inside one."""
        return None if self.evaluator.call_depth else self.evaluator.recovery

    def _header(self, node: tree.Stmt) -> Span:
        """A statement without its body."""
        suite: tree.Suite | None = getattr(node, "suite", None)
        return self.evaluator.span(tree.Node(node.start, suite.start if suite else node.end))

    def _body(self, suite: tree.Suite) -> ir.Stmt:
        depth, scope_depth = self.builder.open(), self.evaluator.scope.enter()
        self.read(suite.body)
        self.evaluator.scope.leave(scope_depth)
        return self.builder.close(depth)

    def _emit(self, stmt: ir.Stmt, node: tree.Stmt) -> None:
        set_field_in_place(stmt, "span", self._header(node))
        self.builder.emit(stmt)

    def _enter(self, frame: WithFrame, node: tree.Node) -> None:
        if wrap := frame.wrap:
            self.builder.open(lambda body: self.evaluator.located(wrap(body), node))

    # ---- Simple statements

    def _expression(self, node: tree.ExprStmt) -> None:
        if type(node.value) is tree.Name and node.value.text == "...":
            return
        if type(node.value) is tree.Call and prints.is_print(self.evaluator, node.value):
            self._emit(ir.Evaluate(prints.read_print(self.evaluator, node.value)), node)
            return
        value = self.value(node.value)
        match value:
            case None | str() | ir.Var() | ir.Buffer():
                pass
            case ir.Stmt():
                self._emit(value, node)
            case WithFrame():
                self._enter(value, node)
            case ir.Call(op) if op in SUITE_CALLS:
                self._enter(WithFrame(partial(ir.OpaqueScope, value)), node)
            case ir.Expr() | int() | float():
                self._emit(ir.Evaluate(as_expr(value)), node)
            case _:
                raise error(f"{describe(value)} is not a statement", code="type")

    def _keyword(self, node: tree.KeywordStmt) -> None:
        if node.word != "pass":
            self._emit(ir.Jump("break" if node.word == "break" else "continue"), node)

    def _return(self, node: tree.Return) -> None:
        if node.value is None:
            fix = Fix.replacing(self.span(node), "return 0", is_safe=not self.returns_value)
            raise error("`return` needs a value", hint="write `return 0`", fix=fix)
        self._emit(ir.Return(self.convert(node.value, as_expr)), node)

    def _assert(self, node: tree.Assert) -> None:
        if node.message is None:
            raise error("`assert` needs a message")
        test, message = self.convert(node.test, as_condition), self.value(node.message)
        kind: ScriptValue = "RuntimeError"
        if type(message) is tuple and len(message) == 2:
            kind, message = message
        self.builder.span = self.span(node)
        control.assertion(self.builder, test, message, kind)

    def _definition(self, node: tree.Definition) -> None:
        macro = self.evaluator.macro(node) if isinstance(node, tree.FunctionDef) else None
        if macro is None:
            raise error("only a `@T.inline` function can be defined here", code="placement")
        self.evaluator.define(node, macro)

    def _foreign(self, node: tree.Verbatim) -> None:
        raise error(f"`{node.text.split()[0]}` is not part of TVMScript", code="syntax")

    # ---- Assignments

    def _assign(self, node: tree.Assign) -> None:
        if len(node.targets) > 1:
            raise error("TVMScript assigns to one target at a time", code="syntax")
        value = self.value(node.value)
        if type(value) is ir.Region and _is_vector_slice(node.value):
            value = self.evaluator.located(as_expr(value), node.value)
        self._assign_value(tree.unwrap(node.targets[0]), value, node)

    def _augmented_assign(self, node: tree.AugAssign) -> None:
        before, operand = self.value(node.target), self.value(node.value)
        value = self.evaluator.operate(node.op, before, operand, node)
        self._assign_value(tree.unwrap(node.target), value, node)

    def _assign_value(self, target: tree.Expr, value: ScriptValue, node: tree.Stmt) -> None:
        builder, evaluator = self.builder, self.evaluator
        builder.span = self.span(node)
        if type(target) is tree.Subscript:
            return self._emit(self._store(target, value), node)
        if type(value) is WithFrame:
            self._enter(value, node)
            return evaluator.unpack(target, value.result, self._alias)
        if type(target) is tree.Name and (store := self._scalar_store(target, value)):
            return self._emit(store, node)
        if type(target) is tree.Name and "." in target.text:
            field = evaluator.value(target)
            if type(field) is ir.Opaque:
                return self._emit(ir.OpaqueStore(field, as_expr(value)), node)
        if type(value) is MetaVar and calls.has_opaque_call(value.value):
            value = calls.generic("meta_var", builder, value.value)  # It must be called only once.
        if isinstance(value, ir.Call | ir.Opaque) and value.dtype is ir.UNKNOWN:
            count = len(target.items) if type(target) is tree.Display else 1
            span, dtype = self.span(target), calls.result_type(value, count)
            made = tuple([builder.unnamed(ir.Var("", dtype, span=span)) for _ in range(count)])
            self._emit(ir.OpaqueBind(value, made), node)
            value = made if type(target) is tree.Display else made[0]
        return evaluator.unpack(target, value, self._bind)

    def _scalar_store(self, name: tree.Name, value: ScriptValue) -> ir.Stmt | None:
        """The store that `name = value` is, if the name is that of a mutable scalar."""
        scope = self.evaluator.scope
        is_local = name.text in scope.names
        if self.builder.is_new_var(value) or not (is_local or self.evaluator.call_depth):
            return None
        current = scope.lookup(name.text)
        buffer = current.buffer if type(current) is ir.Load else current
        if type(current) is ir.Var and current.dtype is ir.UNKNOWN and _is_operand(value):
            self.evaluator.mention(name, current)
            return ir.OpaqueStore(current, as_expr(value))  # It may be one.
        if (
            type(buffer) is ir.Buffer
            and [*map(ops.int_value, buffer.shape)] == [1]
            and _is_operand(value)
            and self.builder.depends_on(Trait.MUTABLE_SCALARS)
        ):
            self.evaluator.mention(name, buffer)
            return self._stored(buffer, value, [ops.const(0)], is_named=True)
        return None

    def _store(self, target: tree.Subscript, value: ScriptValue) -> ir.Stmt:
        place, items = self.value(target.value), self.evaluator.items(target.items)
        items = [*map(plain, items)] if self.evaluator.is_live else items
        is_tuple = target.is_tuple or len(items) != 1
        if isinstance(place, ir.Expr) and place.dtype is ir.UNKNOWN:
            return ir.OpaqueStore(self.convert(target, as_expr), as_expr(value))
        if isinstance(place, ir.Expr) and place.dtype.kind == "handle":
            if type(place) is not ir.BufferData or not (is_tuple or type(items[0]) is slice):
                self.builder.span = self.span(target)
                members.note_pointer_subscript(self.builder)
                return legacy.store(self.builder, place, items[0], value)
            place = place.buffer
        try:
            buffer = as_buffer(place)
            indices = members.store_indices(buffer, items, is_tuple)
        except ScriptError as failure:
            raise failure.at(self.span(target)) from None
        return self._stored(buffer, value, indices, is_named=False)

    def _stored(
        self, buffer: ir.Buffer, value: ScriptValue, indices: Sequence[ir.Expr], is_named: bool
    ) -> ir.Store:
        store = ops.store(buffer, given := as_expr(value), indices)
        for listener in self.evaluator.listeners:
            listener.on_store(store, given, self.builder.span, is_named)
        return store

    def _bind(self, name: tree.Name, value: ScriptValue) -> None:
        """`name = value`. A number or an expression makes a variable; anything else is aliased."""
        if not _is_operand(value) or self.builder.is_new_var(value):
            return self._alias(name, value)
        expr = as_expr(value)
        if expr.dtype is ir.UNKNOWN and self.builder.has(Trait.MUTABLE_SCALARS):
            # Only its type could tell a mutable scalar from a let, so it stays as it was written.
            var = ir.Var(name.text, ir.UNKNOWN, span=self.span(name))
            self.builder.emit(ir.OpaqueBind(expr, (var,), span=self.builder.span))
            return self.evaluator.define(name, var)
        if expr.dtype.is_number and self.builder.depends_on(Trait.MUTABLE_SCALARS):
            return self._define_scalar(name, expr.dtype, expr)
        return self._define_let(name, expr.dtype, expr)

    def _alias(self, name: tree.Name, value: ScriptValue) -> None:
        """Let a name stand for a value itself, with no statement."""
        if self.builder.is_new_var(value) and (size := self.builder.sizes.get(name.text)):
            if size.dtype is not as_expr(value).dtype:
                raise error(f"`{name.text}` is {size.dtype} in the signature", code="dtype")
            return self.evaluator.redeclare(name, size)
        if type(value) is MetaVar:
            value = value.value
        if self.evaluator.listeners:
            self._note_rebinding(name, value)
        self.builder.assign_name(value, name.text)
        return self.evaluator.define(name, value)

    def _note_rebinding(self, name: tree.Name, value: ScriptValue) -> None:
        scope, builder = self.evaluator.scope, self.builder
        before = scope.names.get(name.text, MISSING)
        is_loop_variable = type(before) is ir.Var and self._loop_depths.get(before) == scope.depth
        if not (is_loop_variable or scope.defines_here(name.text)) or self.evaluator.call_depth:
            return
        if before is value or (type(before) in (int, float, str, tuple) and before == value):
            return
        is_symbol = isinstance(before, ir.Symbol)
        if is_symbol and before in builder.sizes.values():
            return
        is_local = is_symbol and not is_loop_variable and before not in builder.params
        message = f"`{name.text}` is already defined here"
        problem = Diagnostic(message, self.span(name), code="redefined")
        builder.tolerate(problem, Trait.SILENT_REBINDING if is_local else Trait.LAX_FORMS)

    def _check_unbound(self, name: tree.Name) -> None:
        scope = self.evaluator.scope
        is_bound = scope.defines_here(name.text) and type(scope.names[name.text]) is ir.Var
        if is_bound and not self.builder.depends_on(Trait.SILENT_REBINDING):
            hint = "it cannot change; give the new value a name of its own"
            raise error(f"`{name.text}` is already defined here", self.span(name), hint=hint)

    def _define_let(self, name: tree.Name, dtype: ir.DType, value: ir.Expr) -> None:
        self._check_unbound(name)
        var = ir.Var(name.text, dtype, span=self.span(name))
        if self.evaluator.listeners:
            self._note_rebinding(name, var)
        self.builder.emit(ir.Bind(value, var, span=self.builder.span))
        self.evaluator.define(name, var)

    def _define_scalar(self, name: tree.Name, dtype: ir.DType, value: ir.Expr | None) -> None:
        self._check_unbound(name)
        element = buffers.new_scalar(self.builder, dtype)
        if value is not None:
            store = ops.store(element.buffer, value, element.indices)
            self.builder.emit(store.replace(span=self.builder.span))
        self._alias(name, element)

    def _annotated_assign(self, node: tree.AnnAssign) -> None:
        name, builder = node.target, self.builder
        if type(name) is not tree.Name or "." in name.text:
            raise error("only a plain name can have an annotation", self.span(name), code="syntax")
        value = self.value(node.value) if node.value else None
        if type(value) is ir.Buffer and builder.has(Trait.ANNOTATED_BUFFERS):
            return self._alias(name, value)
        annotation = self.convert(node.annotation, self._as_annotation)
        builder.span = self.span(node)
        if type(annotation) is ArrayType and node.value is None:
            array = buffers.allocate_buffer("local", builder, annotation.shape, annotation.dtype)
            return self._alias(name, array)
        if not isinstance(annotation, ir.DType):
            dtype = annotation.dtype
        elif (dtype := annotation).is_number and builder.depends_on(Trait.MUTABLE_SCALARS):
            return self._define_scalar(name, dtype, as_expr(value) if node.value else None)
        if node.value is None:
            raise error(f"`{name.text}` needs a value")
        expr = control.let_value(value, dtype)
        return self._define_let(name, dtype or expr.dtype, expr)

    def _as_annotation(self, value: ScriptValue) -> LetType | ArrayType | ir.DType:
        if value == Member("T.let"):
            return LetType(None)
        return value if isinstance(value, LetType | ArrayType) else self.builder.as_dtype(value)

    # ---- Compound statements

    def _if(self, node: tree.If) -> None:
        """An `if` and its `elif` arms, in a loop, so that there may be many."""
        opened: list[tuple[int, int]] = []
        rest = self._arm(opened, node)
        while rest and type(arm := rest.body[0]) is tree.If and arm.is_elif:
            read, recovery = partial(self._arm, opened), self._recovery()
            rest = recovery.attempt(read, arm) if recovery else read(arm)
        if rest:
            self.read(rest.body)
        if opened:
            depth, scope_depth = opened[0]
            self.evaluator.scope.leave(scope_depth)
            self.builder.emit(self.builder.close(depth))

    def _arm(self, opened: list[tuple[int, int]], node: tree.If) -> tree.Suite | None:
        """Read one arm, and return the suite that is left to read.

        If that is the `else` of an `ir.If`, it is opened, and its depths are added to `opened`.
        """
        test = self.value(node.test)
        if not isinstance(test, ir.Node):
            return node.suite if test else node.otherwise
        try:
            condition = as_branch_condition(test)
        except ScriptError as failure:
            raise failure.at(self.span(node.test)) from None
        branch = partial(ir.If, condition, self._body(node.suite), span=self._header(node))
        if node.otherwise:
            opened.append((self.builder.open(branch), self.evaluator.scope.enter()))
        else:
            self.builder.emit(branch())
        return node.otherwise

    def _while(self, node: tree.While) -> None:
        condition = self.convert(node.test, as_branch_condition)
        self._emit(ir.While(condition, self._body(node.suite)), node)

    def _for(self, node: tree.For) -> None:
        opened = self._loops(tree.unwrap(node.iterable))
        variables, open_loops = [loop.var for loop in opened.loops], self.builder.loops
        if len(open_loops) + len(variables) > limits.LOOP_DEPTH:
            raise error(f"loops are nested more than {limits.LOOP_DEPTH:,} deep", code="limit")
        scope_depth = self.evaluator.scope.enter()
        values = tuple(variables) if variables[1:] else variables[0]
        self.evaluator.unpack(node.target, values, self._alias)
        open_loops += opened.loops
        if self.evaluator.listeners:
            self._loop_depths |= dict.fromkeys(variables, self.evaluator.scope.depth + 1)
        body, span = self._body(node.suite), self._header(node)
        self.evaluator.scope.leave(scope_depth)
        for _ in variables:
            loop = open_loops.pop()
            fields = loop.kind, loop.thread, loop.step, loop.annotations
            body = ir.For(loop.min, loop.extent, loop.var, body, *fields, span=span)
        self.builder.emit(body)

    def _loops(self, node: tree.Expr) -> Loops:
        match node:
            case tree.Call(callee=tree.Name(text="range")):
                try:
                    return _as_loops(self.evaluator.call_library(control.python_range, node))
                except ScriptError as failure:
                    raise self.evaluator.error_at(node, failure) from None
        return self.convert(node, _as_loops)

    def _with(self, node: tree.With) -> None:
        depth, scope_depth = self.builder.open(), self.evaluator.scope.enter()
        for item in node.items:
            frame = self.convert(item.value if type(item) is tree.Alias else item, _as_frame)
            self._enter(frame, item)
            if type(item) is tree.Alias:
                self.evaluator.unpack(item.target, frame.result, self._alias)
        self.read(node.suite.body)
        self.evaluator.scope.leave(scope_depth)
        self.builder.emit(self.builder.close(depth))


def _is_operand(value: ScriptValue) -> bool:
    if isinstance(value, LiveValue):  # It may be a number, such as an `IntEnum`.
        return isinstance(value.plain(), int | float)
    return isinstance(value, int | float | ir.Expr)


def _is_vector_slice(node: tree.Expr) -> bool:
    """Whether a region that is assigned is a vector load: only its last index is a slice."""
    if type(node) is not tree.Subscript or type(last := node.items[-1]) is not tree.Slice:
        return False
    return bool(last.lower and last.upper) and tree.Slice not in map(type, node.items[:-1])


def _as_loops(value: ScriptValue) -> Loops:
    if type(value) is not Loops:
        raise expected("a loop such as `range(n)` or `T.grid(m, n)`", value)
    return value


def _as_frame(value: ScriptValue) -> WithFrame:
    if isinstance(value, ir.Call | ir.Opaque) and value.dtype is ir.UNKNOWN:
        return WithFrame(partial(ir.OpaqueScope, value))
    if type(value) is not WithFrame:
        raise expected("something that `with` can open, such as a block", value)
    return value


_HANDLERS: dict[type, Callable[[StatementReader, Any], None]] = {
    tree.ExprStmt: StatementReader._expression,
    tree.Assign: StatementReader._assign,
    tree.AugAssign: StatementReader._augmented_assign,
    tree.AnnAssign: StatementReader._annotated_assign,
    tree.Return: StatementReader._return,
    tree.Assert: StatementReader._assert,
    tree.KeywordStmt: StatementReader._keyword,
    tree.Verbatim: StatementReader._foreign,
    tree.If: StatementReader._if,
    tree.For: StatementReader._for,
    tree.While: StatementReader._while,
    tree.With: StatementReader._with,
    tree.FunctionDef: StatementReader._definition,
    tree.ClassDef: StatementReader._definition,
}

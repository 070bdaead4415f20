"""TensorIR's expressions, as a language of the core evaluator."""

import re
from collections.abc import Sequence
from functools import partial

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import ScriptError
from tvmscript_lite.dialects.tables import HELPER_PATHS
from tvmscript_lite.frontend.core.arguments import check_arguments
from tvmscript_lite.frontend.core.evaluator import Evaluator
from tvmscript_lite.frontend.core.language import Binder, Function, ReadContext
from tvmscript_lite.frontend.core.scope import MISSING, Scope
from tvmscript_lite.frontend.core.values import FunctionRef, Member, ScriptValue, plain
from tvmscript_lite.frontend.tir import hints, library, members, operators
from tvmscript_lite.frontend.tir.builder import Builder
from tvmscript_lite.frontend.tir.library import calls, scalars
from tvmscript_lite.frontend.tir.values import Method, as_condition, as_expr
from tvmscript_lite.ir import ops
from tvmscript_lite.source import Source, Span
from tvmscript_lite.syntax import tree

_MACRO_DECORATORS = ("T.macro", "T.inline")
_MAY_REPEAT_ARGUMENTS = (ir.Binary, ir.Select)  # As the results of `T.ceildiv` and `T.abs` do.


class TensorIR:
    """Implements `Language`. It owns an evaluator, and the builder that the library acts on."""

    def __init__(self, source: Source, scope: Scope, context: ReadContext) -> None:
        self.evaluator = Evaluator(source, scope, self, context.listeners)
        self.evaluator.is_live = context.live is not None
        self.builder = Builder(self.evaluator, context)

    def is_symbolic(self, value: ScriptValue) -> bool:
        return isinstance(value, ir.Expr)

    def as_symbolic(self, value: ScriptValue) -> ir.Expr:
        return as_expr(value)

    def size_variable(self, name: str, span: Span) -> ir.Var:
        return self.builder.sizes.setdefault(name, ir.Var(name, ir.INT64, span=span))

    def assign_name(self, value: ScriptValue, name: str) -> None:
        self.builder.assign_name(value, name)

    def infix(self, symbol: str, a: ScriptValue, b: ScriptValue, node: tree.Node) -> ScriptValue:
        if symbol == "/":  # Its meaning depends on the version.
            self.builder.span = self.evaluator.span(node)
        return operators.infix(self.builder, symbol, a, b)

    def prefix(self, symbol: str, operand: ScriptValue) -> ScriptValue:
        return operators.prefix(symbol, operand)

    def conditional(self, test: ScriptValue, a: ScriptValue, b: ScriptValue) -> ir.Expr:
        return ops.if_then_else(as_condition(test), as_expr(a), as_expr(b))

    def attribute(self, value: ScriptValue, name: str) -> ScriptValue:
        return members.attribute(value, name)

    def subscript(
        self, value: ScriptValue, items: Sequence[ScriptValue], node: tree.Subscript
    ) -> ScriptValue:
        is_tuple = node.is_tuple or len(items) != 1
        if type(value) is ir.Buffer:
            return members.element_or_region(value, members.indices_in(items, is_tuple))
        self.builder.span = self.evaluator.span(node)
        return members.subscript(self.builder, value, items, is_tuple)

    def function(self, callee: ScriptValue) -> Function | Binder | None:
        if type(callee) is Member and callee.path.startswith("T."):
            if callee.path == "T.let":
                return Binder(self._old_let)
            return library.function_for(callee.path[2:], self.builder.dialect)
        match callee:
            case Member(path) if path.startswith("tvm.") and path.endswith(".DataType"):
                return scalars.data_type
            case Member(path) if re.match(HELPER_PATHS, path):
                return partial(calls.opaque, ir.Opaque("import", path))
            case Method(function):
                return function
            case FunctionRef():
                return partial(calls.module_function, callee)
            case ir.Expr() if callee.dtype is ir.UNKNOWN:
                return partial(calls.opaque, callee)
        return None

    def _old_let(self, node: tree.Call) -> ScriptValue:
        """Old versions print `T.let(x, value, body)` and `T.let(x, value)` with no declared `x`."""
        evaluator, function = self.evaluator, library.function_for("let", self.builder.dialect)
        match node.items:
            case [tree.Name(text=name) as target, value, *body] if (
                "." not in name and evaluator.scope.lookup(name) is MISSING
            ):
                bound = evaluator.convert(value, as_expr)
                var = ir.Var(name, bound.dtype, span=evaluator.span(target))
                # Without a body, the variable lasts to the end of the suite.
                depth = evaluator.scope.enter() if body else evaluator.scope.depth
                try:
                    evaluator.define(target, var)
                    args = [var, bound, *evaluator.items(body)]
                finally:
                    evaluator.scope.leave(depth)
                for listener in evaluator.listeners:
                    listener.on_call(evaluator, node, args, {})
                return self.call(function, args, {}, node)
        return evaluator.call_library(function, node)

    def call(
        self,
        function: Function,
        args: list[ScriptValue],
        keywords: dict[str, ScriptValue],
        node: tree.Call,
    ) -> ScriptValue:
        builder = self.builder
        builder.span = self.evaluator.span(node)
        if self.evaluator.is_live:
            args, keywords = [*map(plain, args)], {key: plain(x) for key, x in keywords.items()}
        try:
            result = function(builder, *args, **keywords)
        except TypeError:  # The script's error if the arguments do not fit, and otherwise ours.
            check_arguments(function, self.evaluator.text(node.callee), args, keywords)
            raise
        if type(result) in _MAY_REPEAT_ARGUMENTS and not _has_only(result, args):
            builder.budget.charge_reuse(result, besides=(args, keywords))
        return result

    def refusal(self, name: str, args: Sequence[ScriptValue]) -> ScriptError | None:
        return hints.for_python_call(name, args)

    def is_macro_decorator(self, value: ScriptValue) -> bool:
        return type(value) is Member and value.path in _MACRO_DECORATORS


def _has_only(result: ScriptValue, args: list[ScriptValue]) -> bool:
    """Whether a result is one operator on the two arguments, as that of `T.max` is."""
    return type(result) is ir.Binary and [result.a, result.b] == args


def new_evaluator(source: Source, scope: Scope, context: ReadContext) -> Evaluator:
    """An evaluator for expressions outside any function."""
    return TensorIR(source, scope, context).evaluator

"""Reads one Relax function: its decorator, its signature and its body."""

from collections.abc import Callable, Mapping
from dataclasses import field

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import ScriptError, error, misspelt
from tvmscript_lite.frontend.core.language import ReadContext
from tvmscript_lite.frontend.core.recovery import SCOPE_HINT, Recovery
from tvmscript_lite.frontend.core.scope import Namespace, Scope
from tvmscript_lite.frontend.core.values import ScriptValue, as_text
from tvmscript_lite.frontend.relax.language import Relax
from tvmscript_lite.frontend.relax.names import ImpliedNames
from tvmscript_lite.frontend.relax.signature import SignatureReader
from tvmscript_lite.frontend.relax.statements import RelaxHoles, StatementReader
from tvmscript_lite.ir import relax as rx
from tvmscript_lite.records import record
from tvmscript_lite.relax import types
from tvmscript_lite.source import Source, Span
from tvmscript_lite.syntax import tree

_OPTIONS = frozenset(["pure", "private", "check_well_formed"])


@record
class Surroundings:
    """What a function takes from its module: the other functions, their types, and the devices."""

    functions: Mapping[str, ScriptValue] = field(default_factory=dict)
    signature_of: Callable[[str], rx.Type | None] = lambda name: None
    global_infos: ir.Attrs = ir.NO_ATTRS


class RelaxReader:
    """Reads one `@R.function`. It cannot be used again. Afterwards `type` is the function's."""

    def __init__(
        self,
        source: Source,
        outer: Namespace,
        context: ReadContext,
        module: Surroundings | None = None,
        is_nested: bool = False,
    ) -> None:
        self.type: rx.Type | None = None
        self._context, self._module, self._is_nested = context, module or Surroundings(), is_nested
        names = outer if is_nested else ImpliedNames(outer, self._module.functions)
        self._language = Relax(source, Scope(names), context)
        self._language.signature_of = self._module.signature_of
        self._language.global_infos = self._module.global_infos
        self._evaluator = self._language.evaluator
        self._signature = SignatureReader(self._language)
        self._statements = StatementReader(self._language, self._signature, self._nested)

    def read(self, node: tree.FunctionDef) -> ir.RelaxFunction:
        evaluator, recovery, problems = self._evaluator, None, self._context.problems
        if problems is not None:
            holes = RelaxHoles(self._statements)
            recovery = Recovery(evaluator, holes, self._statements.statement, problems)
            recovery.scope_hint = lambda name: evaluator.remedy(name) or SCOPE_HINT
        header = Span(evaluator.source, node.keyword, node.suite.start)
        try:
            return self._function(node, header)
        except ScriptError as failure:
            if recovery is None:
                raise failure.at(header) from None
            recovery.give_up(failure.at(header))
            return ir.RelaxFunction(node.name, (), ir.NO_ATTRS, rx.Body((), rx.Hole()))
        finally:
            self._language.close()
            del self._statements

    def declared_type(self, node: tree.FunctionDef) -> rx.CallableType:
        """The type that the signature alone gives, which is all that earlier functions see."""
        params = [each.type or rx.ANY for each in self._signature.parameters(node)]
        is_pure = bool(self._options(node).get("pure", True))
        return rx.CallableType(tuple(params), self._stated_result(node) or rx.ANY, is_pure)

    def _function(self, node: tree.FunctionDef, header: Span) -> ir.RelaxFunction:
        statements, builder, options = (
            self._statements,
            self._statements.builder,
            self._options(node),
        )
        params = self._signature.parameters(node)
        stated = self._stated_result(node)
        sizes = {size for each in params for size in types.defined_sizes(each.type)}
        builder.drafts[0].sizes.update(sizes)
        visible = {*builder.drafts[0].sizes}
        builder.note_written(stated, *[each.type for each in params])
        statements.read(node.suite.body)
        if statements.result is None:
            raise error("a Relax function must end with `return`", code="placement")
        result = builder.leaf(statements.result)
        body = rx.Body(tuple(builder.drafts[0].statements), result)

        # As in TVM, the result has the type of the body unless the annotation says more.
        inferred = types.type_of(result)
        says_more = stated is not None and not (inferred and types.is_base_of(stated, inferred))
        best = stated if says_more else inferred and types.erased(inferred, visible)
        is_private = bool(options.get("private")) or self._is_nested
        symbol = statements.attrs.pop("global_symbol", None)
        if is_private and symbol is not None:
            raise error("a private function cannot have a `global_symbol`")
        function = ir.RelaxFunction(
            node.name,
            params,
            ir.Attrs.of(statements.attrs),
            body,
            best if says_more or builder.is_as_in_tvm(best) else stated,
            stated if says_more else None,
            None if is_private else as_text(symbol or node.name),
            bool(options.get("pure", True)),
            self._context.dialect.version,
            bool(options.get("check_well_formed", True)),
            span=header,
        )
        self.type = types.type_of(function.replace(returns=best))
        return function

    def _stated_result(self, node: tree.FunctionDef) -> rx.Type | None:
        return (
            self._evaluator.convert(node.returns, self._language.as_type) if node.returns else None
        )

    def _options(self, node: tree.FunctionDef) -> dict[str, ScriptValue]:
        if (given := self._context.options(node)) is not None:
            return given
        for call in node.decorators:
            if type(call) is tree.Call and self._evaluator.path_of(call.callee) == "R.function":
                options = self._evaluator.arguments(call)[1]
                for name in sorted(options.keys() - _OPTIONS):
                    failure = misspelt(f"`@R.function` has no argument `{name}`", name, _OPTIONS)
                    raise self._evaluator.error_at(call, failure)
                return options
        return {}

    def _nested(self, node: tree.FunctionDef) -> rx.Var:
        evaluator, builder = self._evaluator, self._statements.builder
        heads = [each.callee if type(each) is tree.Call else each for each in node.decorators]
        if "R.function" not in map(evaluator.path_of, heads):
            raise error("a function within a Relax function needs `@R.function`", code="placement")

        def reader(scope: Scope, context: ReadContext) -> RelaxReader:
            return RelaxReader(evaluator.source, scope, context, self._module, is_nested=True)

        scope, span = Scope(evaluator.scope), evaluator.span(node)
        is_recursive = any(type(x) is tree.Name and x.text == node.name for x in tree.walk(node))
        own = None
        if is_recursive:
            silent = ReadContext(self._context.dialect, live=self._context.live)
            declared = reader(scope, silent).declared_type(node)
            scope.define(node.name, own := rx.Var(node.name, declared, span=span), span)
        inner = reader(scope, self._context)
        inner._statements.builder.drafts[0].sizes.update(builder.drafts[-1].sizes)
        function = inner.read(node)
        if own is None:
            return builder.emit(function, inner.type, node.name, span)
        builder.append(rx.Binding(function, own, span=span))
        return own

"""Reads one function: its decorator, its signature and its body."""

from functools import partial

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import ScriptError, error, misspelt
from tvmscript_lite.dialects import Trait
from tvmscript_lite.frontend.core.language import ReadContext
from tvmscript_lite.frontend.core.recovery import Recovery
from tvmscript_lite.frontend.core.scope import Scope
from tvmscript_lite.frontend.core.values import ScriptValue, as_text
from tvmscript_lite.frontend.tir import hints
from tvmscript_lite.frontend.tir.holes import TirHoles
from tvmscript_lite.frontend.tir.language import TensorIR
from tvmscript_lite.frontend.tir.signature import SignatureReader
from tvmscript_lite.frontend.tir.statements import StatementReader
from tvmscript_lite.ir import intrinsics
from tvmscript_lite.source import Source, Span
from tvmscript_lite.syntax import tree

_OPTIONS = frozenset(["private", "s_tir", "persistent", "check_well_formed"])


class FunctionReader:
    """Reads one `@T.prim_func`. It cannot be used again."""

    def __init__(self, source: Source, scope: Scope, context: ReadContext) -> None:
        language = TensorIR(source, scope, context)
        self.evaluator, self.builder = language.evaluator, language.builder
        self._statements = StatementReader(self.evaluator, self.builder)
        self._context, self._problems = context, context.problems

    def read(self, node: tree.FunctionDef) -> ir.PrimFunc:
        evaluator, recovery = self.evaluator, None
        evaluator.remedy = partial(hints.for_unknown_name, self.builder, node)
        if self._problems is not None:
            holes = TirHoles(self.builder)
            recovery = Recovery(evaluator, holes, self._statements.statement, self._problems)
        header = Span(evaluator.source, node.keyword, node.suite.start)
        try:
            return self._function(node, header)
        except ScriptError as failure:
            if recovery is None:
                raise failure.at(header) from None
            recovery.give_up(failure.at(header))
            return ir.PrimFunc(node.name, (), ir.NO_ATTRS, ir.Hole())
        finally:
            evaluator.close()

    def return_type(self, node: tree.FunctionDef) -> ir.DType | None:
        if node.returns is None or self.evaluator.value(node.returns) is None:
            return None
        dtype = self.evaluator.convert(node.returns, self.builder.as_dtype)
        return None if dtype is ir.VOID else dtype

    def _function(self, node: tree.FunctionDef, header: Span) -> ir.PrimFunc:
        builder, options = self.builder, self._options(node)
        builder.schedulable = bool(options.get("s_tir")) or not builder.has(Trait.NATIVE_FUNCTIONS)
        SignatureReader(self.evaluator, builder, node).read(self._context)
        returns = self.return_type(node)
        self._statements.returns_value = returns is not None
        depth = builder.open()
        self._statements.read(node.suite.body)
        body = self._with_root_block(written := builder.close(depth), header)
        for block, problem in builder.uninferable.items():
            is_root = block is written and body is builder.as_stated[block]
            if options.get("check_well_formed", True) and not is_root:
                builder.tolerate(problem, Trait.LAX_FORMS)

        attrs = builder.attrs | ({ir.PERSISTENT: True} if options.get("persistent") else {})
        symbol = attrs.pop("global_symbol", None)
        if options.get("private") and symbol is not None:
            raise error("a private function cannot have a `global_symbol`", builder.attrs_span)
        function = ir.PrimFunc(
            node.name,
            tuple([builder.matched.get(param, param) for param in builder.params]),
            ir.Attrs.of(attrs).replace(span=builder.attrs_span),
            body,
            returns,
            None if options.get("private") else as_text(symbol or node.name),
            builder.schedulable,
            builder.dialect.version,
            bool(options.get("check_well_formed", True)),
            span=header,
        )
        return self._unflattened(self._with_late_pointers(self._without_handles(function)))

    def _options(self, node: tree.FunctionDef) -> dict[str, ScriptValue]:
        if (given := self._context.options(node)) is not None:
            return given
        for call in node.decorators:
            if type(call) is tree.Call and self.evaluator.path_of(call.callee) == "T.prim_func":
                options = self.evaluator.arguments(call)[1]
                for name in sorted(options.keys() - _OPTIONS):
                    message = f"`@T.prim_func` has no argument `{name}`"
                    raise self.evaluator.error_at(
                        call, misspelt(message, name, _OPTIONS, "invalid")
                    )
                return options
        return {}

    # ---- Completing the body

    def _with_root_block(self, body: ir.Stmt, span: Span) -> ir.Stmt:
        """The body within its root block, which a script may leave out."""
        builder = self.builder
        body = ir.sequence([*builder.views_of([*builder.flat_views]), body])
        buffers = tuple(builder.blocks[0].buffers)
        if type(body) is ir.Block and not body.axes and not buffers:
            return builder.as_stated.get(body, body)  # A root's regions are not inferred.
        if buffers or (builder.schedulable and builder.has_blocks):
            return ir.Block("root", buffers=buffers, body=body, span=span)
        return body

    def _without_handles(self, function: ir.PrimFunc) -> ir.PrimFunc:
        """As in TVM, any other use of a matched handle becomes its buffer's pointer."""
        matched = self.builder.matched
        if not matched or not any(var in matched for var in ir.find(function, ir.Var)):
            return function
        pointers: dict[ir.Node, ir.Node] = {
            handle: intrinsics.call("reinterpret", ir.BufferData(buffer), dtype=handle.dtype)
            for handle, buffer in matched.items()
        }
        if self.builder.has(Trait.ANY_BUFFER_IN_SIGNATURE):  # It leaves the attributes alone.
            bare = ir.rewrite(function.replace(attrs=ir.NO_ATTRS), pointers.get)
            return bare.replace(attrs=function.attrs)
        return ir.rewrite(function, pointers.get)

    def _with_late_pointers(self, function: ir.PrimFunc) -> ir.PrimFunc:
        """Give each buffer whose `.data` a let binds that let's variable as its pointer."""
        pointers = self.builder.late_pointers

        def point(node: ir.Node) -> ir.Node | None:
            if type(node) is ir.BufferData and node.buffer.data in pointers.values():
                return node.buffer.data
            return node.replace(data=pointers[node]) if node in pointers else None

        return ir.rewrite(function, point) if pointers else function

    def _unflattened(self, function: ir.PrimFunc) -> ir.PrimFunc:
        """Give each `T.preflattened_buffer` parameter its shape, and the body a flat view of it."""
        shaped = self.builder.unflattened
        if not shaped:
            return function
        views: dict[ir.Node, ir.Buffer] = {
            flat: flat.replace(name=f"{flat.name}_flat", handle="", data=ir.BufferData(param))
            for flat, param in shaped.items()
        }
        declared = [ir.Declare(views[flat], span=param.span) for flat, param in shaped.items()]
        body = ir.rewrite(function.body, views.get)
        if type(body) is ir.Block and not body.axes:  # The root block.
            body = body.replace(body=ir.sequence([*declared, body.body]))
        else:
            body = ir.sequence([*declared, body])
        params = tuple([shaped.get(p, p) if type(p) is ir.Buffer else p for p in function.params])
        return function.replace(params=params, body=body)

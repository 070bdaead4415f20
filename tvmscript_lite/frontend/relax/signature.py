"""Reads the parameters of a Relax function, and resolves the sizes that its types quote."""

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import ScriptError, error
from tvmscript_lite.dialects import Trait
from tvmscript_lite.frontend.core.scope import MISSING
from tvmscript_lite.frontend.core.values import ScriptValue, SizeName
from tvmscript_lite.frontend.relax.language import Relax
from tvmscript_lite.frontend.relax.names import BARE_TYPES, device_name
from tvmscript_lite.frontend.relax.values import as_scalar, as_size
from tvmscript_lite.ir import relax as rx
from tvmscript_lite.ir.dtype import COMMON_NAMES
from tvmscript_lite.ir.node import set_field_in_place
from tvmscript_lite.source import Source, Span
from tvmscript_lite.syntax import tree
from tvmscript_lite.syntax.parser import parse_expression


class SignatureReader:
    def __init__(self, language: Relax) -> None:
        self._language, self._evaluator = language, language.evaluator
        language.resolve = self.resolved

    def parameters(self, node: tree.FunctionDef) -> tuple[rx.Var, ...]:
        """Two passes, since `"n * 2"` may come before the `"n"` that defines it."""
        for generic in node.generics.items if node.generics else ():
            self._evaluator.define(generic, SizeName(generic.name))
        parameters = [each for each in node.parameters.items if each.name]
        names = [each.name for each in parameters]
        for each in parameters:
            if each.stars or names.count(each.name) > 1:
                message = "a parameter cannot be starred or repeated"
                raise error(message, self._evaluator.span(each), code="syntax")
        self._note_dtypes(node.suite)
        first = [self._written(each) for each in parameters]
        return tuple([self._parameter(*each) for each in zip(parameters, first, strict=True)])

    def _note_dtypes(self, body: tree.Suite) -> None:
        """A quoted size is an int64, unless the body declares it otherwise: `x = T.float32()`."""
        for stmt in body.body:
            match stmt:
                case tree.Assign(targets=[tree.Name(text=name)], value=tree.Call(items=[]) as call):
                    dtype = self._evaluator.path_of(call.callee).removeprefix("T.")
                    if dtype in COMMON_NAMES and dtype != "int64":
                        size = ir.Var(name, ir.dtype(dtype), span=self._evaluator.span(stmt))
                        self._language.builder.sizes.setdefault(name, size)

    def _written(self, node: tree.Parameter) -> rx.Var:
        """A parameter with its type as written. Later types may use it, and its new sizes."""
        evaluator, span = self._evaluator, self._evaluator.span(node)
        written = None
        if node.annotation:
            self.define_bare_sizes(node.annotation)
            written = evaluator.convert(node.annotation, self._language.as_written_type)
        quoted = [each.value for each in ir.find(written, ir.StringImm)]
        for name in filter(str.isidentifier, quoted):
            if type(evaluator.scope.names.get(name)) is not ir.Var:
                evaluator.scope.define(name, self._language.size_variable(name, span), span)
        if type(written) is rx.PrimType and written.value is None:
            written = written.replace(value=ir.Var(node.name, written.dtype, span=span))
        var = rx.Var(node.name, written, span=span)
        return self._parameter(node, var) if all(map(str.isidentifier, quoted)) else var

    def _parameter(self, node: tree.Parameter, var: rx.Var) -> rx.Var:
        if var.type is not None and var.declared is None:
            try:
                resolved = self.resolved(var.type)
            except ScriptError as failure:
                raise self._evaluator.error_at(node, failure) from None
            var = var.replace(type=resolved, declared=resolved)
        self._evaluator.define(node, self.use_of(var))
        return var

    def use_of(self, var: rx.Var) -> ScriptValue:
        """What a variable's name means. A scalar is used through the size that stands for it."""
        match var.type:
            case rx.PrimType(value=ir.Var() as size):
                is_bare = self._language.builder.has(Trait.PRIM_EXPRESSIONS)
                return size if is_bare else rx.PrimValue(size)
        return var

    def define_bare_sizes(self, annotation: tree.Expr) -> None:
        """In 2022, a new name in `Tensor((n, m), ...)` was a size."""
        match annotation:
            case (
                tree.Call(callee=tree.Name(text=head)) | tree.Subscript(value=tree.Name(text=head))
            ):
                if head in BARE_TYPES:
                    self.define_sizes(annotation)

    def define_sizes(self, node: tree.Expr) -> None:
        evaluator = self._evaluator
        for name in [each for each in tree.walk(node) if isinstance(each, tree.Name)]:
            if "." not in name.text and evaluator.scope.lookup(name.text) is MISSING:
                size = self._language.size_variable(name.text, evaluator.span(name))
                evaluator.define(name, size)

    # ---- Resolving

    def resolved(self, written: rx.Type) -> rx.Type:
        """A type with expressions for its quoted sizes, and with the full name of its device."""
        match written:
            case rx.PrimType(value=ir.StringImm(text)):
                value = as_scalar(self._quoted(text))
                return written.replace(dtype=value.dtype, value=value)
            case rx.TensorType(device=device) if device:
                written = written.replace(device=device_name(device, self._language.global_infos))
        return ir.map_children(written, self._resolved_part)

    def _resolved_part(self, part: ir.Node) -> ir.Node:
        if type(part) is ir.StringImm:
            return as_size(self._quoted(part.value))
        return self.resolved(part) if isinstance(part, rx.Type) else part

    def _quoted(self, text: str) -> ScriptValue:
        evaluator, source, span = self._evaluator, Source(text), self._language.builder.span
        try:
            with evaluator.detached(source):
                value = evaluator.value(parse_expression(Span(source, 0, len(text))))
        except ScriptError as failure:
            cause = failure.diagnostics[0]
            raise error(f"in the shape {text!r}: {cause.message}", code=cause.code) from None
        for node in ir.walk(value):
            if node.span and node.span.source is source:
                set_field_in_place(node, "span", span)
        return value

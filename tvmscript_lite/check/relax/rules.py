"""Finds the faults of a Relax function in its IR: types that cannot fit, effects and free sizes."""

from collections.abc import Iterator, Mapping

from tvmscript_lite import ir
from tvmscript_lite.check.relax.kernels import kernel_problems, writes_parameters
from tvmscript_lite.diagnostics import Diagnostic, ScriptError
from tvmscript_lite.ir import relax as rx
from tvmscript_lite.relax import types
from tvmscript_lite.relax.inference import infer
from tvmscript_lite.relax.operators import OPERATORS, is_packed, is_pure
from tvmscript_lite.source import Span

_ASSERTS_PURITY = "relax.force_pure"


def problems_of(
    function: ir.RelaxFunction, module: Mapping[str, ir.Function]
) -> Iterator[Diagnostic]:
    """The errors of a function, and a note with the code `unsupported` for what is not checked."""
    return _Checker(module).function(function, set())


class _Checker:
    """`defined` is always the set of size variables that have a value at that point."""

    def __init__(self, module: Mapping[str, ir.Function]) -> None:
        self._module = module

    def function(self, node: ir.RelaxFunction, outer: set[ir.Var]) -> Iterator[Diagnostic]:
        defined = outer | {x for each in node.params for x in types.defined_sizes(each.type)}
        for each in node.params:
            if each.type is None:
                hint = f"write `{each.name}: R.Tensor(...)`"
                yield Diagnostic(
                    f"the parameter `{each.name}` needs a type", each.span, hint, "type"
                )
            yield from _undefined(node, each.type, defined, each.span)
        yield from self._body(node, node.body, defined)
        result = types.type_of(node.body.result)
        if node.declared and result and types.contradicts(node.declared, result):
            span = node.body.result.span if type(node.body.result) is rx.Tuple else node.span
            yield _contradiction("the function returns", result, node.declared, span or node.span)

    def _body(
        self, function: ir.RelaxFunction, body: rx.Body, defined: set[ir.Var]
    ) -> Iterator[Diagnostic]:
        for statement in body.statements:
            is_dataflow = isinstance(statement, rx.Dataflow)
            for binding in rx.Body((statement,), body.result).bindings:
                yield from self._binding(function, binding, defined)
                yield from _effects(function, binding, is_dataflow, self._module)
            if isinstance(statement, rx.Dataflow) and function.checked:
                yield from _captures(statement)
        span = function.span if type(body.result) is rx.Var else body.result.span or function.span
        yield from _undefined(function, body.result, defined, span)

    def _binding(
        self, function: ir.RelaxFunction, binding: rx.Binding, defined: set[ir.Var]
    ) -> Iterator[Diagnostic]:
        value, span = binding.value, binding.value.span or binding.span
        if isinstance(value, ir.RelaxFunction):
            yield from self.function(value, defined)
        elif isinstance(value, rx.If):
            test = types.type_of(value.condition)
            if test and {*map(ir.ops.int_value, types.sizes_of(test) or ())} - {1, None}:
                message = f"a condition must have one element, but is {types.described(test)}"
                yield Diagnostic(message, span, code="shape")
            for branch in value.then, value.otherwise:
                yield from self._body(function, branch, {*defined})
        else:
            if isinstance(value, rx.MatchCast):
                defined.update(types.defined_sizes(value.type))
            yield from _undefined(function, value, defined, span)
            yield from _misfits(binding)
            yield from kernel_problems(_computed(binding), self._module, span)
        if isinstance(binding.var.type, rx.PrimType):
            defined.update(types.defined_sizes(binding.var.type))


def _computed(binding: rx.Binding) -> ir.Node:
    """What a binding computes, without any `R.match_cast` around it."""
    return binding.value.value if isinstance(binding.value, rx.MatchCast) else binding.value


def _misfits(binding: rx.Binding) -> Iterator[Diagnostic]:
    value, var, cast = _computed(binding), binding.var, binding.value
    assert isinstance(value, rx.Expr)
    span = binding.span if isinstance(value, rx.Var) else value.span or binding.span
    try:
        inferred = infer(value)
    except ScriptError as failure:
        yield from failure.at(span).diagnostics
        return
    if isinstance(value, rx.Call) and inferred is None and not is_packed(value):
        why = "the type of its result is unknown" if value.op in OPERATORS else "it is not known"
        yield Diagnostic(f"`R.{value.op}` is not checked: {why}", span, code="unsupported")
    if (
        isinstance(value, rx.FunctionCall)
        and type(value.callee) is rx.Var
        and not value.callee.type
    ):
        message = f"the call of `{value.callee.name}` is not checked"
        yield Diagnostic(message, span, code="unsupported")
    if isinstance(cast, rx.MatchCast):
        if inferred and types.contradicts(_matched(cast.type, inferred), inferred):
            message = f"{types.described(inferred)} can never be {types.described(cast.type)}"
            yield Diagnostic(message, cast.span or span, code="annotation")
        inferred = cast.type
    if var.type and inferred and types.contradicts(var.type, inferred):
        yield _contradiction(f"`{var.name}` is", inferred, var.type, binding.span)


def _matched(pattern: rx.Type, actual: rx.Type) -> rx.Type:
    """A pattern whose variables have the first constants that they meet, as a run gives them."""
    pairs = [*types.size_pairs(pattern, actual)][::-1]
    values = {x: size for x, size in pairs if type(x) is ir.Var and type(size) is ir.IntImm}
    return ir.substitute(pattern, values)


def _contradiction(subject: str, actual: rx.Type, stated: rx.Type, span: Span | None) -> Diagnostic:
    while isinstance(actual, rx.TupleType) and isinstance(stated, rx.TupleType):
        if len(actual.fields) != len(stated.fields):
            break
        pairs = enumerate(zip(actual.fields, stated.fields, strict=True))
        index, (actual, stated) = next(x for x in pairs if types.contradicts(x[1][1], x[1][0]))
        subject += f", as item {index},"
    words = types.described(actual), types.described(stated)
    message = f"{subject} {words[0]}, but is annotated as {words[1]}"
    return Diagnostic(message, span, code="annotation")


def _effects(
    function: ir.RelaxFunction,
    binding: rx.Binding,
    is_dataflow: bool,
    module: Mapping[str, ir.Function],
) -> Iterator[Diagnostic]:
    match value := _computed(binding):
        case rx.Call(op) if not is_pure(value):
            what = f"`R.{op}`"
        case rx.FunctionCall(rx.Var(name, rx.CallableType(is_pure=False))):
            what = f"`{name}`"
        case rx.FunctionCall(rx.GlobalRef(name, rx.CallableType(is_pure=False))):
            what = f"`{name}`"
        case rx.FunctionCall(rx.GlobalRef(name)) if writes_parameters(name, module):
            what = f"`{name}` without `R.call_tir`"
        case _:
            return
    span = value.span or binding.span
    if is_dataflow:
        hint = "move it out of the block"
        hint += ", or use `R.call_pure_packed`" * (what == "`R.call_packed`")
        message = f"{what} may have side effects, which a dataflow block forbids"
        yield Diagnostic(message, span, hint, "impure")
    elif function.is_pure and function.checked and not function.attrs.get(_ASSERTS_PURITY):
        message = f"{what} may have side effects, but `{function.name}` is pure"
        yield Diagnostic(message, span, "write `@R.function(pure=False)`", "impure")


def _captures(block: rx.Dataflow) -> Iterator[Diagnostic]:
    """A closure may outlive the block, so it cannot use the block's own variables."""
    local = {each.var for each in block.bindings}.difference(block.outputs)
    for each in block.bindings:
        if isinstance(each.value, ir.RelaxFunction):
            for var in ir.find(each.value, rx.Var):
                if var in local and var is not each.var:
                    message = f"`{each.var.name}` captures the dataflow variable `{var.name}`"
                    hint = "pass it as an argument, or add it to `R.output(...)`"
                    yield Diagnostic(message, each.value.span, hint, "scope")


def _undefined(
    function: ir.RelaxFunction, node: ir.Node | None, defined: set[ir.Var], span: Span | None
) -> Iterator[Diagnostic]:
    """The sizes that a value or a type uses before any shape gives them a value."""
    pending = [node] if node and function.checked else []
    while pending:
        match each := pending.pop():
            case ir.Var() if each not in defined:
                defined.add(each)
                hint = "use it alone as a size of a parameter, or of an `R.match_cast`"
                yield Diagnostic(f"the size `{each.name}` has no value", span, hint, "undefined")
            case rx.Var() | rx.GlobalRef() | rx.CallableType() | ir.IndexMap():
                pass  # What they mention is defined elsewhere.
            case _:
                pending += ir.children(each)[::-1]

"""Compares a `call_tir` with the parameters of the kernel that it calls."""

from collections.abc import Iterator, Mapping

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import Diagnostic, counted
from tvmscript_lite.ir import relax as rx
from tvmscript_lite.relax import types
from tvmscript_lite.relax.operators import OPERATORS
from tvmscript_lite.source import Span

_CODE = "kernel-arguments"


def kernel_problems(
    call: rx.Call, module: Mapping[str, ir.Function], span: Span | None
) -> Iterator[Diagnostic]:
    row = OPERATORS.get(call.op)
    if not row or row.family != "kernel" or not isinstance(callee := call.args[0], rx.GlobalRef):
        return
    kernel, given = module.get(callee.name), _given(call)
    if isinstance(kernel, ir.RelaxFunction):
        hint = f"call it directly: `cls.{callee.name}(...)`"
        yield Diagnostic(f"`{callee.name}` is a Relax function, not a kernel", span, hint, _CODE)
    elif not isinstance(kernel, ir.PrimFunc) or given is None:
        yield Diagnostic(f"the call of `{callee.name}` is not checked", span, code="unsupported")
    elif any(ir.find(kernel.body, ir.Hole)):
        return  # A parameter may be among what could not be read.
    elif len(given) != len(kernel.params):
        takes = counted(len(kernel.params), "parameter")
        message = f"`{callee.name}` has {takes}, but gets {len(given)} with the outputs"
        yield Diagnostic(message, span, code=_CODE)
    else:
        for message in _mismatches(kernel, given):
            yield Diagnostic(message, span, code=_CODE)


def _given(call: rx.Call) -> list[rx.Type | None] | None:
    """The type of each argument that the kernel gets: inputs, new outputs, then trailing sizes."""
    operand, stated = call.args[1], call.types[0]
    whole = types.type_of(operand)
    if isinstance(operand, rx.Tuple):
        inputs = [_with_value(each) for each in operand.fields]
    elif isinstance(whole, rx.TupleType):
        inputs = [*whole.fields]
    else:
        return None
    outputs = stated.fields if isinstance(stated, rx.TupleType) else (stated,)
    if isinstance(reused := call.attrs.get("inplace_indices"), tuple):
        outputs = tuple([x for x, index in zip(outputs, reused, strict=False) if index == -1])
    trailing = call.attrs.get("tir_vars")
    sizes = types.sizes_of(types.type_of(trailing)) if isinstance(trailing, rx.Expr) else ()
    if sizes is None:
        return None
    return [*inputs, *outputs, *[rx.PrimType(each.dtype, each) for each in sizes]]


def _with_value(operand: rx.Expr) -> rx.Type | None:
    if isinstance(operand, rx.PrimValue):
        return rx.PrimType(operand.value.dtype, operand.value)
    return types.type_of(operand)


def _type_of(param: ir.Var | ir.Buffer) -> rx.Type:
    if isinstance(param, ir.Buffer):
        return types.tensor(param.shape, param.dtype)
    return rx.PrimType(param.dtype, param) if param.dtype.is_number else rx.ANY


def _mismatches(kernel: ir.PrimFunc, given: list[rx.Type | None]) -> Iterator[str]:
    """A size of the kernel takes its value from the first argument that has it."""
    pairs = [(x, _type_of(x), actual) for x, actual in zip(kernel.params, given, strict=True)]
    values: dict[ir.Symbol, ir.Expr] = {}
    for _, wanted, actual in pairs:
        for size, value in types.size_pairs(wanted, actual):
            if type(size) is ir.Var:
                values.setdefault(size, value)
    for param, wanted, actual in pairs:
        if actual is None or (isinstance(actual, rx.TensorType) and actual.mesh):
            continue  # A kernel may see only its own shard.
        expected = ir.substitute(types.erased(wanted, values), values)
        if types.contradicts(expected, actual):
            words = types.described(expected), types.described(actual)
            yield f"`{param.name}` of `{kernel.name}` is {words[0]}, but gets {words[1]}"

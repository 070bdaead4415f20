"""Compares a call of a kernel with the kernel's parameters, and its outputs with its inputs."""

from collections.abc import Iterator, Mapping

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import Diagnostic, counted
from tvmscript_lite.ir import relax as rx
from tvmscript_lite.query.functions import written_memory
from tvmscript_lite.relax import calls, types
from tvmscript_lite.relax.conversion import KERNEL_CALLS
from tvmscript_lite.source import Span

_CODE = "kernel-arguments"


def kernel_problems(
    call: ir.Node, module: Mapping[str, ir.Function], span: Span | None
) -> Iterator[Diagnostic]:
    """The faults of a call in the `call_tir` family, or of a direct call of a kernel."""
    match call:
        case rx.Call(op, (callee, _)) if op in calls.DESTINATION_PASSING or op in KERNEL_CALLS:
            if message := next(_output_faults(call), None):
                yield Diagnostic(message, span, code=_CODE)
            elif op in KERNEL_CALLS and isinstance(callee, rx.GlobalRef):
                yield from _argument_problems(call, callee.name, module.get(callee.name), span)
        case rx.FunctionCall(rx.GlobalRef(name)) if type(module.get(name)) is not ir.RelaxFunction:
            yield from _argument_problems(call, name, module.get(name), span)


def writes_parameters(name: str, module: Mapping[str, ir.Function]) -> bool:
    """Whether a function is a kernel that stores to its parameters, which makes it impure."""
    reached = calls.reached([name], module).items()
    kernels = {key: each for key, each in reached if isinstance(each, ir.PrimFunc)}
    if name not in kernels or len(kernels) < len(reached):
        return False
    return not written_memory(kernels)[name].isdisjoint(kernels[name].params)


def _argument_problems(
    call: ir.Node, name: str, kernel: ir.Function | None, span: Span | None
) -> Iterator[Diagnostic]:
    given = calls.given_types(call)
    if isinstance(kernel, ir.RelaxFunction):
        hint = f"call it directly: `cls.{name}(...)`"
        yield Diagnostic(f"`{name}` is a Relax function, not a kernel", span, hint, _CODE)
    elif not isinstance(kernel, ir.PrimFunc) or given is None:
        yield Diagnostic(f"the call of `{name}` is not checked", span, code="unsupported")
    elif any(ir.find(kernel.body, ir.Hole)):
        return  # A parameter may be among what could not be read.
    elif len(given) != len(kernel.params):
        message = f"`{name}` has {counted(len(kernel.params), 'parameter')}, but gets {len(given)}"
        yield Diagnostic(message + " with the outputs" * (type(call) is rx.Call), span, code=_CODE)
    else:
        outputs = [each for each, _ in calls.outputs(call)] if type(call) is rx.Call else []
        for message in _mismatches(kernel, given, outputs):
            yield Diagnostic(message, span, code=_CODE)


def _output_faults(call: rx.Call) -> Iterator[str]:
    """An output is either allocated from its type, or is the input that it overwrites."""
    if not call.types:
        return
    outputs, inputs = calls.outputs(call), calls.input_types(call.args[1])
    for stated, _ in outputs:
        if isinstance(stated, rx.TensorType) and stated.shape is None:
            yield f"an output needs a shape, but this is {types.described(stated)}"
    if not isinstance(places := call.attrs.get("inplace_indices"), tuple):
        return
    reused = [(stated, place) for stated, place in outputs if place != -1]
    if len(places) != (count := len(getattr(call.types[0], "fields", call.types))):
        yield f"`inplace_indices` has {counted(len(places), 'item')} for {counted(count, 'output')}"
    elif not reused:
        yield "no output is in place, so this is an `R.call_tir`"
    elif len({place for _, place in reused}) < len(reused):
        yield "two outputs are in the place of one argument"
    for stated, place in reused if inputs is not None else ():
        assert inputs is not None
        if not 0 <= place < len(inputs):
            yield f"the in-place index {place} is out of range for {counted(len(inputs), 'input')}"
        elif (actual := inputs[place]) and types.contradicts(stated, actual):
            words = types.described(actual), types.described(stated)
            yield f"input {place} is {words[0]}, but the output in its place is {words[1]}"


def _type_of(param: ir.Var | ir.Buffer) -> rx.Type:
    if isinstance(param, ir.Buffer):
        return types.tensor(param.shape, param.dtype)
    return rx.PrimType(param.dtype, param) if param.dtype.is_number else rx.ANY


def _mismatches(
    kernel: ir.PrimFunc, given: list[rx.Type | None], outputs: list[rx.Type]
) -> Iterator[str]:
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
        is_untyped = isinstance(actual, rx.TensorType) and not actual.dtype and actual in outputs
        if is_untyped or types.contradicts(expected, actual):
            words = types.described(expected), types.described(actual)
            yield f"`{param.name}` of `{kernel.name}` is {words[0]}, but gets {words[1]}"

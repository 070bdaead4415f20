"""What a Relax function calls, and what each call gives to the parameters of its callee."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from tvmscript_lite import ir
from tvmscript_lite.ir import relax as rx
from tvmscript_lite.relax import types

# The calls that allocate their outputs, and pass them after their arguments.
DESTINATION_PASSING = ("call_tir", "call_tir_inplace", "call_tir_with_grad", "call_dps_packed")
_WITH_OUTPUTS = (*DESTINATION_PASSING, "dist.call_tir_local_view")

Functions = Mapping[str, ir.Function]


def functions_of(script: ir.Definition) -> Functions:
    """The functions that a script's calls may name."""
    if isinstance(script, ir.IRModule):
        return script
    assert isinstance(script, ir.RelaxFunction | ir.PrimFunc)
    return {script.name: script}


def named_function(node: ir.Node, module: Functions) -> str | None:
    """The function that a node names. A packed call finds a kernel by the name that it exports."""
    match node:
        case rx.GlobalRef(name) | ir.FunctionCall(name):
            return name
        case rx.ExternFunc(symbol) | rx.Call(
            "vm.call_tir_dyn" | "call_py_func", (rx.String(symbol), *_)
        ):
            kernels = [(k, each) for k, each in module.items() if type(each) is ir.PrimFunc]
            return next((name for name, each in kernels if each.symbol == symbol), None)
    return None


def reached(roots: Iterable[str], module: Functions) -> Functions:
    """Some functions, and all that they may call. Text may call whatever it mentions."""
    found: dict[str, ir.Function] = {}
    pending = [*roots][::-1]
    while pending:
        if (name := pending.pop()) in module and name not in found:
            found[name] = module[name]
            pending += mentioned(module[name], module)[::-1]
    return found


def mentioned(function: ir.Function, module: Functions) -> list[str]:
    """The names of the functions that one function refers to."""
    if isinstance(function, ir.OpaqueFunction):
        return [token.rpartition(".")[2].strip("\"'") for token in function.tokens]
    return [name for node in ir.walk(function.body) if (name := named_function(node, module))]


def called_kernels(name: str, module: Functions) -> list[str]:
    """The kernels that a Relax function calls, itself or through other Relax functions."""
    callers = [x for x in reached([name], module).values() if type(x) is ir.RelaxFunction]
    names = [each for caller in callers for each in mentioned(caller, module)]
    return [each for each in dict.fromkeys(names) if type(module.get(each)) is ir.PrimFunc]


def outputs(call: rx.Call) -> list[tuple[rx.Type, int]]:
    """Each output of a destination-passing call, with the argument that it overwrites, or -1."""
    stated = call.types[0].fields if type(call.types[0]) is rx.TupleType else call.types
    places: Any = call.attrs.get("inplace_indices") or [-1] * len(stated)
    return [*zip(stated, places, strict=False)]


class Site(NamedTuple):
    """A call of a function of the module. `given` has a type for each of the callee's parameters.

    That of a scalar holds its value.
    """

    name: str
    callee: ir.PrimFunc | ir.RelaxFunction
    given: list[rx.Type | None]

    def size_pairs(self) -> Iterator[tuple[ir.Var, ir.Expr]]:
        """Each variable of the callee's signature, with each value that the call gives it."""
        for param, given in zip(self.callee.params, self.given, strict=True):
            for stated, actual in types.size_pairs(parameter_type(param), given):
                if type(stated) is ir.Var:
                    yield stated, actual


def call_site(call: ir.Node, module: Functions) -> Site | None:
    """None for any other node, and for a call that does not give its callee enough to go by."""
    if (given := given_types(call)) is None:
        return None
    callee = module.get(name := named_function(ir.children(call)[0], module) or "")
    if isinstance(callee, ir.PrimFunc | ir.RelaxFunction) and len(callee.params) == len(given):
        return Site(name, callee, given)
    return None


def given_types(call: ir.Node) -> list[rx.Type | None] | None:
    """The types of what a callee gets: the inputs, any new outputs, then any trailing sizes."""
    match call:
        case rx.FunctionCall(_, args):
            return [_given(each) for each in args]
        case rx.Call(op, (_, operands)) if op in _WITH_OUTPUTS and call.types:
            trailing = call.attrs.get("tir_vars")
            sizes = types.sizes_of(types.type_of(trailing)) if isinstance(trailing, rx.Expr) else ()
            if sizes is not None and (inputs := input_types(operands)) is not None:
                new = [each for each, place in outputs(call) if place < 0]
                return [*inputs, *new, *[rx.PrimType(each.dtype, each) for each in sizes]]
    return None


def input_types(operands: rx.Expr) -> list[rx.Type | None] | None:
    """The types within a tuple of arguments; None if it is not known to be a tuple."""
    if type(operands) is rx.Tuple:
        return [_given(each) for each in operands.fields]
    whole = types.type_of(operands)
    return [*whole.fields] if isinstance(whole, rx.TupleType) else None


def _given(arg: rx.Expr) -> rx.Type | None:
    if type(arg) is rx.PrimValue:
        return rx.PrimType(arg.value.dtype, arg.value)
    return types.type_of(arg)


def parameter_type(param: ir.Var | ir.Buffer | rx.Var) -> rx.Type | None:
    """The type of a parameter of a kernel or of a Relax function."""
    if isinstance(param, ir.Buffer):
        return rx.TensorType(param.shape, param.dtype, len(param.shape))
    return rx.PrimType(param.dtype, param) if isinstance(param, ir.Var) else param.type

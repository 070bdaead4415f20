"""The type rules of calls, of memory and of devices."""

from tvmscript_lite import ir
from tvmscript_lite.ir import ops
from tvmscript_lite.ir import relax as rx
from tvmscript_lite.relax import sizes, types
from tvmscript_lite.relax.rules.operands import (
    RULES,
    Operands,
    UnknownError,
    known,
    like,
    replaced,
    rule,
    shape_of,
)

# The type of `R.null_value()`. It equals `rx.ANY`, but tells a view that a variable holds no dtype.
_NULL = rx.AnyType()

RULES["null"] = lambda _: _NULL
RULES["object"] = lambda _: rx.ANY
RULES["effect"] = lambda _: rx.VOID
RULES["identity"] = lambda call: call.type(0)
RULES["gradient"] = lambda call: call.tensor(1)


@rule("kernel", "stated", "packed")
def _stated(operands: Operands) -> rx.Type:
    stated = operands.call.types
    if not stated:
        return rx.VOID if operands.call.op == "call_builtin_with_ctx" else rx.ANY
    return stated[0] if len(stated) == 1 else rx.TupleType(stated)


@rule("allocate")
def _allocate(call: Operands) -> rx.Type:
    place, dtype = call.place("shape"), call.arg(call.place("dtype"))
    shape = call.shape(place)
    if type(dtype) is not rx.DTypeValue:
        raise UnknownError
    result = sizes.shaped_by(call.arg(place), shape, dtype.dtype)
    return like(result, shape.shape, shape.ndim) if call.call.op == "vm.alloc_tensor" else result


@rule("view")
def _view(call: Operands) -> rx.Type:
    data = call.tensor()
    dtype = call.arg(2)
    if type(dtype) is rx.DTypeValue:
        data = data.replace(dtype=dtype.dtype)
    elif not types.is_void(call.type(2)) and call.type(2) is not _NULL:
        raise UnknownError  # TVM looks at what a variable is bound to.
    if types.is_void(call.type(1)):
        return like(data, types.sizes_of(data), data.ndim)
    return like(data, call.shape(1).shape, call.shape(1).ndim)


@rule("to_vdevice")
def _to_vdevice(call: Operands) -> rx.Type:
    device = call["dst_vdevice"]
    return call.tensor().replace(device=known(device if isinstance(device, str) else None))


@rule("redistribute")
def _redistribute(call: Operands) -> rx.Type:
    data, mesh = call.type(0), call["device_mesh"]
    if not isinstance(data, rx.TensorType) or not isinstance(mesh, str):
        raise UnknownError
    return data.replace(mesh=mesh, placement=call["placement"])


@rule("allgather")
def _allgather(call: Operands) -> rx.Type:
    data = call.tensor()
    if (shape := shape_of(data)) is None:
        return data
    size = shape[call.axis(0, data.ndim)]
    return like(data, replaced(shape, 0, ops.mul(size, call["num_workers"])))


@rule("shard")
def _shard(call: Operands) -> rx.Type:
    data = call.tensor()
    shape, axis = known(shape_of(data)), call.axis(call["axis"], data.ndim)
    call.require_multiple(shape[axis], call["num_workers"], "elements")
    share = ops.binary("Div", shape[axis], ir.IntImm(call["num_workers"], ir.INT64))
    return like(data, replaced(shape, axis, share))

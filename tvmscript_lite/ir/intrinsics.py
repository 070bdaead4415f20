"""The intrinsics that we know: one row each, named as in the newest TVM."""

import math
from collections.abc import Callable
from enum import Enum, auto
from typing import Any, Literal, NamedTuple

from tvmscript_lite.diagnostics import error
from tvmscript_lite.ir import ops
from tvmscript_lite.ir.dtype import BOOL, FLOAT32, HANDLE, INT32, VOID, DType, dtype, pointer
from tvmscript_lite.ir.expr import (
    Call,
    Expr,
    FloatImm,
    IntImm,
    Load,
    StringImm,
    Value,
)

Arguments = tuple[Value, ...]


class Effect(Enum):
    """What a call does besides giving a value."""

    PURE = auto()  # Nothing: its value depends only on its arguments.
    ADDRESS = auto()  # Nothing, but an element among its arguments is a place, and is not loaded.
    READ = auto()  # It reads memory or other state.
    SYNC = auto()  # Threads meet at it: a barrier, or an exchange within a warp.
    CALL = auto()  # It runs outside code, which may do anything with the pointers that it gets.
    UPDATE = auto()  # It may change any state, and store to the elements among its arguments.
    EXIT = auto()  # It does not return.


class Intrinsic(NamedTuple):
    """`result` is a type, a rule on the arguments, or where the script states the type.

    `parameters` are names, with `=` before a default; a last `*` takes any number more.
    """

    result: DType | Callable[[Arguments], DType] | Literal["first", "last"]
    parameters: str = "*"
    effect: Effect = Effect.PURE


def _like(position: int) -> Callable[[Arguments], DType]:
    def rule(args: Arguments) -> DType:
        if not isinstance(argument := args[position], Expr):
            raise error(f"argument {position + 1} must be an expression")
        return argument.dtype

    return rule


def _address(args: Arguments) -> DType:
    if type(place := args[0]) is Load:
        return pointer(place.buffer.dtype.name, place.buffer.scope)
    pointee = _like(0)(args)
    return dtype("uint64") if pointee.pointee == "TensorMap" else pointer(pointee.name)


def _pointer_into(memory: int, element: int | None) -> Callable[[Arguments], DType]:
    def rule(args: Arguments) -> DType:
        pointee = "" if element is None else _like(element)(args).name
        return pointer(pointee, _like(memory)(args).scope)

    return rule


def _stack_slot(args: Arguments) -> DType:
    kind = args[0].value if type(args[0]) is StringImm else ""
    pointees = {"shape": "int64", "arg_tcode": "int32", "tensormap": "TensorMap"}
    return pointer(pointees.get(kind, ""))


def _rows(row: Intrinsic, names: str) -> dict[str, Intrinsic]:
    return dict.fromkeys(names.split(), row)


ROUNDINGS: dict[str, Callable[[float], float]] = {
    "floor": math.floor,
    "ceil": math.ceil,
    "trunc": math.trunc,
    "round": round,
    "nearbyint": round,
}

# Pure functions of numbers, lane by lane.
MATH = {
    **_rows(
        Intrinsic(_like(0), "x"),
        """acos acosh asin asinh atan atanh cos cosh erf exp exp2 exp10 fabs log log1p log2 log10
        popcount rsqrt sigmoid sin sinh sqrt tan tanh floor ceil trunc round nearbyint""",
    ),
    **_rows(Intrinsic(_like(0), "x1 x2"), "atan2 copysign hypot ldexp nextafter"),
    **_rows(Intrinsic(_like(0), "x y"), "fmod pow"),
    "fma": Intrinsic(_like(0), "x y z"),
    "clz": Intrinsic(INT32, "x"),
    "isnan": Intrinsic(lambda args: BOOL.with_lanes_of(_like(0)(args)), "x"),
    "q_multiply_shift": Intrinsic(INT32, "x y q s"),
    "q_multiply_shift_per_axis": Intrinsic(
        INT32, "x y ls rs q is_lshift_required is_rshift_required"
    ),
}

_UNARY = """acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 fabs floor
    lgamma log log10 log1p log2 logb nearbyint rint round sin sinh sqrt tan tanh tgamma trunc"""
_BINARY = "atan2 copysign fdim fmax fmin fmod hypot ldexp nextafter pow remainder"
# The functions of libm on floats, with their numbers of arguments. Each has a twin ending in `f`.
LIBM = {**dict.fromkeys(_UNARY.split(), 1), **dict.fromkeys(_BINARY.split(), 2), "fma": 3}

_, _ADDRESS, _READ, _SYNC, _CALL, _UPDATE, _EXIT = Effect

INTRINSICS = {
    **MATH,
    "if_then_else": Intrinsic(_like(1), "cond t f"),
    **_rows(Intrinsic(_like(0), "cond"), "likely tvm_thread_invariant"),
    "assume": Intrinsic(BOOL, "cond"),
    "ignore_loop_partition": Intrinsic(BOOL, "predicate"),
    "undef": Intrinsic(INT32, "", _READ),
    "vscale": Intrinsic(INT32, ""),
    "dp4a": Intrinsic(INT32, "vec1 vec2 acc=0"),
    # Vectors
    "reinterpret": Intrinsic("first", "value"),
    **_rows(Intrinsic("first", "vec"), "vectorlow vectorhigh"),
    "vectorcombine": Intrinsic("first", "vec1 vec2"),
    "get_active_lane_mask": Intrinsic("first", "base limit"),
    "masked_load": Intrinsic("first", "buffer index *", _READ),
    "masked_store": Intrinsic(VOID, "buffer value index *", _CALL),
    # Pointers
    "address_of": Intrinsic(_address, "obj", _ADDRESS),
    "isnullptr": Intrinsic(BOOL, "x"),
    "type_annotation": Intrinsic("first", ""),
    "tvm_access_ptr": Intrinsic(_pointer_into(1, 0), "ptype data offset extent rw_mask"),
    "ptr_byte_offset": Intrinsic(_pointer_into(0, 2), "data byte_offset type"),
    "handle_add_byte_offset": Intrinsic(_pointer_into(0, None), "handle offset"),
    # Calls out, and the runtime
    "call_extern": Intrinsic("first", "func_name *", _CALL),
    "call_pure_extern": Intrinsic("first", "func_name *"),
    "call_llvm_intrin": Intrinsic("first", "name *", _CALL),
    "call_llvm_pure_intrin": Intrinsic("first", "name *"),
    **_rows(
        Intrinsic(INT32, effect=_CALL),
        """call_packed call_cpacked call_packed_lowered call_cpacked_lowered tvm_check_return
        TVMBackendFreeWorkspace anylist_resetitem anylist_setitem_call_packed
        anylist_setitem_call_cpacked""",
    ),
    **_rows(Intrinsic(HANDLE, effect=_READ), "lookup_param anylist_getitem"),
    "TVMBackendAllocWorkspace": Intrinsic(HANDLE, effect=_CALL),
    "tvm_stack_alloca": Intrinsic(_stack_slot, "dtype_str num", _CALL),
    "tvm_stack_make_shape": Intrinsic(pointer("int64"), effect=_CALL),
    "tvm_stack_make_array": Intrinsic(
        HANDLE, "data shape strides ndim arr_dtype elem_offset", _CALL
    ),
    "tvm_struct_get": Intrinsic("last", "arr index field", _READ),
    "tvm_struct_set": Intrinsic(INT32, "arr index field value", _CALL),
    "tvm_tuple": Intrinsic(VOID),
    "tvm_throw_last_error": Intrinsic(VOID, effect=_EXIT),
    **_rows(
        Intrinsic(VOID, effect=_CALL),
        "start_profile_intrinsic end_profile_intrinsic tvm_kernel_replace_point",
    ),
    # Threads, warps and matrix units
    "thread_return": Intrinsic(VOID, effect=_EXIT),
    "tvm_storage_sync": Intrinsic(VOID, "storage_scope is_load=False num_blocks=-1", _SYNC),
    "tvm_warp_activemask": Intrinsic(dtype("uint32"), "", _READ),
    **_rows(
        Intrinsic(_like(1), "mask value offset width warp_size", _SYNC),
        "tvm_warp_shuffle tvm_warp_shuffle_up tvm_warp_shuffle_down tvm_warp_shuffle_xor",
    ),
    **_rows(
        Intrinsic(VOID, effect=_UPDATE),
        """tvm_thread_allreduce tvm_global_barrier_kinit tvm_load_matrix_sync
        tvm_store_matrix_sync tvm_mma_sync tvm_bmma_sync tvm_fill_fragment
        metal.simdgroup_multiply_accumulate""",
    ),
    "metal.make_filled_simdgroup_matrix": Intrinsic(VOID, "d index value col=8 row=8", _UPDATE),
    **_rows(
        Intrinsic(VOID, "d index ptr stride col=8 row=8 transpose_matrix=False", _UPDATE),
        "metal.simdgroup_load metal.simdgroup_store",
    ),
    **_rows(
        Intrinsic("first", effect=_UPDATE),
        """ptx_legacy.mma ptx_legacy.ldmatrix cuda.mma_store_legacy cuda.mma_fill_legacy
        ptx_mma_sp ptx_cp_async ptx_cp_async_bulk""",
    ),
    **_rows(
        Intrinsic(VOID, effect=_UPDATE),
        """ptx_wait_group ptx_commit_group ptx_cp_async_barrier ptx_init_barrier_thread_count
        ptx_arrive_barrier ptx_arrive_barrier_expect_tx ptx_wait_barrier create_barriers""",
    ),
}

# Calls that only lowering makes, and no script can.
# `IN_BOUNDS(index, size, buffer's name, dimension)` is the index, or fails if that is outside.
IN_BOUNDS = "tvms.in_bounds"
# `MULTIPLY_ADD(a, b, c)` is `a * b + c`, rounded once or twice, whichever is quicker.
MULTIPLY_ADD = "tvms.multiply_add"
# `POINTER(Owner.data, offset)` counts in elements of the type that it points at.
POINTER = "tvms.pointer"


def call(op: str, *args: Value, dtype: DType | None = None) -> Expr:
    """A call to a known intrinsic, folded as TVM folds it. `dtype` is the stated type, if any."""
    result = INTRINSICS[op].result
    if isinstance(result, str):
        if dtype is None:
            raise error(f"`T.{op}` needs a dtype as its {result} argument", code="dtype")
        result = dtype
    elif not isinstance(result, DType):
        result = result(args)
    match op, args:
        case _, (Expr() as x,) if op in ROUNDINGS and x.dtype.is_integer:
            return x
        case _, (FloatImm(value) as x,) if op in ROUNDINGS and math.isfinite(value):
            return FloatImm(math.copysign(ROUNDINGS[op](value), value), x.dtype)
        case "fabs", (Expr() as x,):
            return absolute(x)
        case "pow", (Expr() as x, Expr() as y):
            x, y = ops.unify(x, y)
            return Call(op, (x, y), x.dtype)
        case "isnan", (FloatImm(value),):
            return ops.const(math.isnan(value))
        case "isnan", (Expr() as x,) if x.dtype.is_integer:
            return ops.const(False, result)
        case "isnan", (Expr() as x,) if x.dtype.element.name == "float16":
            return Call(op, (ops.cast(FLOAT32.with_lanes_of(x.dtype), x),), result)
        case "if_then_else", (Expr() as test, Expr() as a, Expr() as b):
            return ops.if_then_else(test, a, b)
        case "likely", (IntImm() as x,):
            return x
        case "reinterpret", (Expr() as x,) if x.dtype is result:
            return x
    return Call(op, args, result)


def states_type(expr: Expr) -> bool:
    """Whether an expression is a call whose type is one of its arguments."""
    row = INTRINSICS.get(expr.op) if type(expr) is Call else None
    return row is not None and isinstance(row.result, str)


def absolute(x: Expr) -> Expr:
    if isinstance(x, IntImm | FloatImm):
        return ops.const(abs(x.value), x.dtype)
    if x.dtype.kind == "int":
        zero = ops.const(0, x.dtype)
        return ops.select(ops.binary("GE", x, zero), x, ops.sub(zero, x))
    return x if x.dtype.kind in ("uint", "bool") else Call("fabs", (x,), x.dtype)


def is_infinite(x: Expr) -> Expr:
    if not x.dtype.is_float:
        return ops.const(False, BOOL.with_lanes_of(x.dtype))
    is_huge = ops.binary("EQ", absolute(x), ops.const(math.inf, x.dtype))
    return ops.binary("And", is_huge, ops.unary("Not", call("isnan", x)))


def is_finite(x: Expr) -> Expr:
    return ops.binary("And", ops.unary("Not", is_infinite(x)), ops.unary("Not", call("isnan", x)))


def without_checks(indices: tuple[Expr, ...]) -> tuple[Any, ...]:
    """Indices without the `IN_BOUNDS` around them."""
    return tuple([i.args[0] if type(i) is Call and i.op == IN_BOUNDS else i for i in indices])

"""Calls to intrinsics, known and unknown, and targets."""

import json
import re
from functools import cache

from tvmscript_lite import ir, limits
from tvmscript_lite.diagnostics import counted, error, misspelt
from tvmscript_lite.dialects import Trait
from tvmscript_lite.frontend.core import python
from tvmscript_lite.frontend.core.values import (
    FunctionRef,
    ScriptValue,
    as_items,
    as_text,
    expected,
)
from tvmscript_lite.frontend.tir.builder import Builder
from tvmscript_lite.frontend.tir.library.registry import builtin
from tvmscript_lite.frontend.tir.values import as_expr
from tvmscript_lite.ir import intrinsics, ops
from tvmscript_lite.ir.intrinsics import INTRINSICS, MATH
from tvmscript_lite.ir.operators import FUNCTION_OPS
from tvmscript_lite.ir.threads import ID_CALLS

# Names that TVM has and we do not model. They are listed so as not to be taken for misspellings.
UNMODELLED = frozenset(
    """Call ComposeLayout ExecScope Iter R S TileLayout alloc_cast_frag alloc_tcgen05_ldst_frag
    call_ffi_kernel call_kernel cluster_id compose_op cooperative_tensor_fill
    cooperative_tensor_load cooperative_tensor_multiply_accumulate cooperative_tensor_store cta_id
    cta_id_in_cluster cta_id_in_pair filter hint lane_id prefetch print_buffer scope_id
    selector static_assert tensormap_encode_tiled thread_id thread_id_in_wg tmem warp_id
    warp_id_in_wg warpgroup_id wg_reg_tile""".split()  # noqa: SIM905
)
_PACKED = frozenset(["call_packed", "call_cpacked", "call_packed_lowered", "call_cpacked_lowered"])
# TVM prints these without their dtype from 0.25 on. It is that of the registers, at this position.
_TYPED_BY_POINTER = {
    "cuda.mma_fill_legacy": 1,
    "cuda.mma_store_legacy": 3,
    "ptx_legacy.ldmatrix": 3,
    "ptx_legacy.mma": 10,
}
_DEFAULTS = {"False": False, "-1": -1, "0": 0, "8": 8}


def argument(b: Builder, value: ScriptValue) -> ir.Value:
    """An argument of a call that we model: numbers and strings become IR constants."""
    return as_expr(value) if isinstance(value, int | float | str | ir.Region) else b.carry(value)


def generic(name: str, b: Builder, /, *args: ScriptValue, **keywords: ScriptValue) -> ir.Expr:
    """A call that we do not model. Its arguments stay as they were written."""
    return ir.Call(name, tuple([b.carry(arg) for arg in args]), ir.UNKNOWN, _carried(b, keywords))


def opaque(callee: ir.Expr, b: Builder, /, *args: ScriptValue, **keywords: ScriptValue) -> ir.Expr:
    """A call of a value that we do not model."""
    named = ir.Attrs.of({key: _as_written(b, value) for key, value in keywords.items()})
    return ir.Opaque("call", "", (callee, tuple([_as_written(b, each) for each in args]), named))


def _as_written(b: Builder, value: ScriptValue) -> ir.Value:
    """An argument of Python code, to which a tuple and a list are not the same."""
    if type(value) is tuple:
        return ir.Opaque("tuple", "", tuple([_as_written(b, item) for item in value]))
    return b.carry(value)


def has_opaque_call(value: ScriptValue) -> bool:
    """Whether an expression calls a helper or one of its methods, which may emit statements."""
    nodes = ir.find(value, ir.Opaque) if isinstance(value, ir.Expr) else ()
    return any(each.form == "call" for each in nodes)


def result_type(call: ir.Call | ir.Opaque, count: int) -> ir.DType:
    """The type of `count` names for what a generic call gives. Only the id calls' is known."""
    if type(call) is not ir.Call or call.op not in ID_CALLS:
        return ir.UNKNOWN
    extents = call.keywords.get("extents", call.args[0] if call.args else None)
    stated = call.keywords.get("dtype", "int32")
    is_one_each = count == (len(extents) if type(extents) is tuple else 1)
    return ir.dtype(stated) if is_one_each and type(stated) is str else ir.UNKNOWN


def module_function(function: FunctionRef, b: Builder, /, *args: ScriptValue) -> ir.Expr:
    if function.returns is None:
        raise error(f"`{function.name}` is not known to be a kernel", code="unsupported")
    operands = tuple([argument(b, arg) for arg in args])
    return ir.FunctionCall(function.name, operands, b.as_dtype(function.returns))


def _carried(b: Builder, keywords: dict[str, ScriptValue]) -> ir.Attrs:
    return ir.Attrs.of({key: b.carry(value) for key, value in keywords.items()})


@cache
def _signature(op: str) -> tuple[list[str], dict[str, int], bool]:
    words = [word.partition("=") for word in INTRINSICS[op].parameters.split()]
    defaults = {name: _DEFAULTS[default] for name, _, default in words if default}
    return [name for name, _, _ in words if name != "*"], defaults, ("*", "", "") in words


def intrinsic(op: str, b: Builder, /, *args: ScriptValue, **keywords: ScriptValue) -> ir.Expr:
    result, given = INTRINSICS[op].result, list(args)
    stated = keywords.pop("dtype", None)
    if stated is None and op in _TYPED_BY_POINTER:
        stated = _omitted_type(given, _TYPED_BY_POINTER[op])
    if stated is None and isinstance(result, str) and given:
        stated = given.pop(0 if result == "first" else -1)
    names, defaults, is_variadic = _signature(op)
    for name in names[len(given) :]:
        if name not in keywords and name not in defaults:
            raise error(f"`T.{op}` is missing its argument `{name}`", code="arguments")
        given.append(keywords.pop(name, defaults.get(name)))
    if not is_variadic and len(given) > len(names):
        raise error(f"`T.{op}` takes {counted(len(names), 'argument')}", code="arguments")
    if keywords and not is_variadic:
        key = next(iter(keywords))
        raise misspelt(f"`T.{op}` has no argument `{key}`", key, names, "arguments")
    converted = [_converted(b, op, position, value) for position, value in enumerate(given)]
    if op in MATH and stated is not None and b.has(Trait.STATED_RESULT_TYPES):
        return _with_stated_type(op, [*map(as_expr, converted)], b.as_dtype(stated))
    dtype = b.as_dtype(stated) if isinstance(result, str) and stated is not None else None
    call = intrinsics.call(op, *converted, dtype=dtype)
    return call.replace(keywords=_carried(b, keywords)) if keywords else call


def _omitted_type(args: list[ScriptValue], position: int) -> ScriptValue:
    """What the argument at `position` points at, if a call lacks the dtype that comes first."""
    is_shape = args and type(args[0]) is str and re.fullmatch(r"m\d+n\d+k\d+", args[0])
    if len(args) > position and (is_shape or isinstance(args[0], int | ir.IntImm)):
        pointer = args[position]
        return (isinstance(pointer, ir.Expr) and pointer.dtype.pointee) or "void"
    return None


def _converted(b: Builder, op: str, position: int, value: ScriptValue) -> ir.Value:
    if op in MATH or op in ("if_then_else", "likely", "assume", "reinterpret"):
        return as_expr(value)
    match op, position, value:
        case _, _, ir.Buffer() if op in _PACKED:
            return _as_tensor(value)
        case "tvm_access_ptr", 1, ir.Buffer():  # As TVM 0.27 prints it after `StorageRewrite`.
            return ir.BufferData(value)
        case "address_of", 0, ir.Buffer(shape=shape):
            return ops.load(value, [ops.const(0)] * len(shape))
        case ("tvm_access_ptr", 0, str()) | ("ptr_byte_offset", 2, str()):
            return intrinsics.call("type_annotation", dtype=b.as_dtype(value))
        case "tvm_stack_make_array", 4, str():
            return ops.const(0, ir.dtype(value))
        case "call_llvm_intrin" | "call_llvm_pure_intrin", 0, ir.Cast(_, inner):
            return inner
        case "call_llvm_intrin" | "call_llvm_pure_intrin", 0, ir.Call("llvm_lookup_intrinsic_id"):
            return argument(b, value.args[0]) if value.args else value
    return argument(b, value)


def _with_stated_type(op: str, args: list[ir.Expr], stated: ir.DType) -> ir.Expr:
    if stated.is_float and op != "ldexp":
        args = [ops.cast(stated, arg) if arg.dtype.is_integer else arg for arg in args]
    result = intrinsics.call(op, *args)
    return ops.cast(stated.with_lanes_of(result.dtype), result)


def _as_tensor(buffer: ir.Buffer) -> ir.Expr:
    """A buffer as the `DLTensor` that a packed call passes."""
    shape = intrinsics.call("tvm_stack_make_shape", *buffer.shape)
    strides = ops.const(0)
    if buffer.strides:
        strides = intrinsics.call("tvm_stack_make_shape", *buffer.strides)
    rank, sample = ops.const(len(buffer.shape)), ops.const(0, buffer.dtype)
    fields = ir.BufferData(buffer), shape, strides, rank, sample, buffer.elem_offset
    return intrinsics.call("tvm_stack_make_array", *fields)


@builtin("llvm_lookup_intrinsic_id")
def llvm_intrinsic_id(b: Builder, /, name: ScriptValue) -> ir.Expr:
    """The id depends on the installed LLVM, so the call is kept, with the name in it."""
    return ir.Call("llvm_lookup_intrinsic_id", (as_text(name),), ir.INT32)


@builtin("call_intrin")
def call_intrin(
    b: Builder, /, *args: ScriptValue, dtype: ScriptValue = None, **keywords: ScriptValue
) -> ir.Expr:
    if dtype is not None:
        args = dtype, *args
    if len(args) < 2:
        raise error("`T.call_intrin` needs a dtype and an operator", code="arguments")
    result, name = b.as_dtype(args[0]), b.dialect.read_key(as_text(args[1]))
    operands = tuple([argument(b, arg) for arg in args[2:]])
    meaning = b.dialect.meaning(name.removeprefix("tirx."))
    if meaning in FUNCTION_OPS and len(operands) == 2:
        combine = ops.exact_binary if FUNCTION_OPS[meaning] in ops.BITWISE else ops.binary
        return combine(FUNCTION_OPS[meaning], as_expr(operands[0]), as_expr(operands[1]))
    if meaning == "bitwise_not" and len(operands) == 1:
        return ops.exact_unary("BitwiseNot", as_expr(operands[0]))
    if meaning in INTRINSICS and not keywords:
        names, _, is_variadic = _signature(meaning)
        if len(operands) == len(names) or (is_variadic and len(operands) > len(names)):
            known = intrinsic(meaning, b, *operands, dtype=result)
            if known.dtype is result:
                return known
    return ir.Call("call_intrin", (ir.StringImm(name), *operands), result, _carried(b, keywords))


@builtin("call_tir")
def call_tir(b: Builder, /, function: ScriptValue, *args: ScriptValue) -> ir.Expr:
    if type(function) is not FunctionRef:
        raise expected("a function of this module", function)
    return module_function(function, b, *args)


@builtin("Call")
def call_node(b: Builder, /, *args: ScriptValue, **keywords: ScriptValue) -> ir.Expr:
    if len(args) == 2 and type(args[0]) is str and list(keywords) == ["ret_ty"]:
        return call_intrin(b, keywords["ret_ty"], args[0], *as_items(args[1]))
    has_type_first = not b.has(Trait.POINTER_TYPE_OBJECTS)
    if has_type_first and len(args) == 3 and type(args[1]) is str and not keywords:
        return call_intrin(b, args[0], args[1], *as_items(args[2]))
    return generic("Call", b, *args, **keywords)


_LIST_OPTIONS = frozenset(["keys", "libs", "mattr", "cl-opt"])


@builtin("target")
def target(b: Builder, /, target_config: ScriptValue, host: ScriptValue = None) -> ir.Target:
    if type(target_config) is ir.Target:
        return target_config if host is None else target_config.replace(host=target(b, host))
    if type(target_config) is str:
        target_config = target_options(target_config)
    if not isinstance(target_config, dict):
        raise expected("a target's name or a dict", target_config)
    options = dict(target_config)
    host = options.pop("host", host)
    kind = options.pop("kind", None) or options.pop("tag", None)
    if not kind:
        raise error('a target needs a "kind"')
    carried = ir.Attrs.of({as_text(key): b.carry(value) for key, value in options.items()})
    return ir.Target(as_text(kind), carried, None if host is None else target(b, host))


def target_options(text: str) -> ScriptValue:
    """`llvm -mcpu=x`, or JSON, as a dict."""
    if text.lstrip().startswith("{"):
        if text.count("{") + text.count("[") > limits.BRACKET_DEPTH:  # `json` recurses in C.
            raise error(f"this target has more than {limits.BRACKET_DEPTH} brackets", code="limit")
        parsed: ScriptValue = python.attempt(json.loads, text)
        return parsed
    kind, *words = re.sub(r"(?<!\S)(-[\w-]+) +(?=[^\s-])", r"\1=", text).split() or [""]
    options: dict[ScriptValue, ScriptValue] = {"kind": kind}
    for word in words:
        key, equals, value = word.lstrip("-").partition("=")
        if key in _LIST_OPTIONS:
            options[key] = tuple(value.split(","))
        else:
            is_number = re.fullmatch(r"-?\d{1,18}", value)
            options[key] = int(value) if is_number else value if equals else True
    return options

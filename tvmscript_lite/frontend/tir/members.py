"""Attributes, methods and subscripts of the values in a script."""

import re
from collections.abc import Callable, Sequence
from functools import partial

from tvmscript_lite import ir
from tvmscript_lite.arith.simplify import extent_between, simplify
from tvmscript_lite.diagnostics import Diagnostic, misspelt
from tvmscript_lite.dialects import Trait
from tvmscript_lite.frontend.core.values import Member, ScriptValue, as_int
from tvmscript_lite.frontend.tir import library
from tvmscript_lite.frontend.tir.builder import Builder
from tvmscript_lite.frontend.tir.library import buffers, calls, legacy, scalars
from tvmscript_lite.frontend.tir.values import (
    ArrayType,
    LetType,
    Method,
    as_expr,
    as_exprs,
    as_integer,
    as_shape,
)
from tvmscript_lite.ir import intrinsics, ops, views

_ACCESS_BITS = {"r": 1, "w": 2}

# ---- Buffers


def _access_ptr(
    buffer: ir.Buffer,
    b: Builder,
    /,
    access_mask: ScriptValue,
    ptr_type: ScriptValue = "handle",
    content_lanes: ScriptValue = 1,
    offset: ScriptValue = 0,
    extent: ScriptValue = None,
) -> ir.Expr:
    if type(access_mask) is str and set(access_mask) <= _ACCESS_BITS.keys():
        access_mask = sum({_ACCESS_BITS[letter] for letter in access_mask})
    skipped, lanes = as_integer(offset), as_int(content_lanes)
    size, start = ops.sub(views.nominal_size(buffer), skipped), ops.add(buffer.elem_offset, skipped)
    if lanes > 1:
        size, start = ops.binary("Div", size, ops.const(lanes)), ops.floordiv(start, lanes)
    element = buffer.dtype.with_lanes(lanes) if lanes > 1 else buffer.dtype
    sample = intrinsics.call("type_annotation", dtype=element)
    size = size if extent is None else as_integer(extent)
    mask = ops.const(as_int(access_mask))
    return intrinsics.call("tvm_access_ptr", sample, ir.BufferData(buffer), start, size, mask)


def _vector_indices(buffer: ir.Buffer, begin: ScriptValue, dtype: ir.DType) -> tuple[ir.Expr, ...]:
    """Indices that start at `begin` and cover as many lanes as `dtype` has."""
    indices = as_exprs(begin)
    lanes = dtype.lanes // buffer.dtype.lanes
    if lanes <= 1 or not indices or indices[-1].dtype.is_vector:
        return indices
    return *indices[:-1], ops.ramp(indices[-1], ops.const(1), ops.const(lanes))


def _vload(
    buffer: ir.Buffer,
    b: Builder,
    /,
    begin: ScriptValue,
    dtype: ScriptValue = None,
    predicate: ScriptValue = None,
) -> ir.Expr:
    loaded = ops.load(buffer, _vector_indices(buffer, begin, b.as_dtype(dtype or buffer.dtype)))
    if predicate is None:
        return loaded
    mask = as_expr(predicate)
    return intrinsics.call("masked_load", buffer, *loaded.indices, mask, dtype=loaded.dtype)


def _vstore(
    buffer: ir.Buffer,
    b: Builder,
    /,
    begin: ScriptValue,
    value: ScriptValue,
    predicate: ScriptValue = None,
) -> ir.Stmt:
    stored = as_expr(value)
    store = ops.store(buffer, stored, _vector_indices(buffer, begin, stored.dtype))
    if predicate is None:
        return store
    mask = as_expr(predicate)
    return ir.Evaluate(intrinsics.call("masked_store", buffer, store.value, *store.indices, mask))


def _view(
    buffer: ir.Buffer, b: Builder, /, *shape: ScriptValue, **keywords: ScriptValue
) -> ScriptValue:
    if keywords or buffer.layout is not None:
        return calls.opaque(ir.Opaque("attribute", "view", (buffer,)), b, *shape, **keywords)
    if len(shape) == 1 and type(shape[0]) is str:
        view = views.retyped(buffer, b.as_dtype(shape[0]))
    else:
        view = views.reshaped(buffer, as_shape(shape))
    b.enclose_rest()
    return buffers.declare(b, b.unnamed(view.replace(span=b.span)))


def _offset_of(buffer: ir.Buffer, b: Builder, /, indices: ScriptValue) -> ScriptValue:
    return [simplify(ops.flat_offset(buffer, as_exprs(indices)))]


def _ptr_to(buffer: ir.Buffer, b: Builder, /, indices: ScriptValue) -> ir.Expr:
    return intrinsics.call("address_of", ops.load(buffer, as_exprs(indices)))


_BUFFER_METHODS: dict[str, Callable[..., ScriptValue]] = {
    "access_ptr": _access_ptr,
    "offset_of": _offset_of,
    "ptr_to": _ptr_to,
    "scope": lambda buffer, b, /: buffer.scope,
    "view": _view,
    "vload": _vload,
    "vstore": _vstore,
}
_BUFFER_FIELDS: dict[str, Callable[[ir.Buffer], ScriptValue]] = {
    "data": ir.BufferData,
    "data_alignment": lambda buffer: buffer.align,
    "dtype": lambda buffer: buffer.dtype.name,
    "elem_offset": lambda buffer: buffer.elem_offset,
    "name": lambda buffer: buffer.name,
    "offset_factor": lambda buffer: buffer.offset_factor,
    "shape": lambda buffer: buffer.shape,
    "storage_scope": lambda buffer: buffer.scope,
    "strides": lambda buffer: buffer.strides,
    "ty": lambda buffer: buffer,
}
_UNMODELLED_MEMBERS = (
    "allocated_addr|(byte|elem)_offset(_of)?|chunk|get_flattened_buffer|layout|local|partition"
    r"|permute|rearrange|sub|tile|with_\w+"
)


def _astype(value: ir.Expr, b: Builder, /, dtype: ScriptValue) -> ir.Expr:
    return scalars.cast(b, value, dtype)


def attribute(value: ScriptValue, name: str) -> ScriptValue:
    """`value.name`; None if TensorIR does not define it."""
    match value:
        case ir.Buffer():
            if name in _BUFFER_FIELDS:
                return _BUFFER_FIELDS[name](value)
            if name in _BUFFER_METHODS:
                return Method(partial(_BUFFER_METHODS[name], value))
            if re.fullmatch(_UNMODELLED_MEMBERS, name):
                return ir.Opaque("attribute", name, (value,))
            known = [*_BUFFER_FIELDS, *_BUFFER_METHODS]
            raise misspelt(f"a buffer has no attribute `{name}`", name, known)
        case ir.Load(buffer) | ir.Region(buffer) if name in ("buffer", "source"):
            return buffer
        case ir.BufferData(buffer) if name not in ("dtype", "ty"):
            return attribute(buffer, name)  # In 0.9 alone, `T.allocate` gave a buffer.
        case ir.Expr() if name == "astype":
            return Method(partial(_astype, value))
        case ir.Expr() if value.dtype is ir.UNKNOWN:
            return ir.Opaque("attribute", name, (value,))
        case ir.Expr() if name in ("dtype", "ty"):
            return value.dtype.name if name == "dtype" else value.dtype
        case ir.IntImm() | ir.FloatImm() if name == "value":
            return value.value
        case ir.DType() if name in ("bits", "lanes", "itemsize", "dtype"):
            return value.name if name == "dtype" else int(getattr(value, name))
    return None


# ---- Subscripts


def subscript(
    b: Builder, value: ScriptValue, items: Sequence[ScriptValue], is_tuple: bool
) -> ScriptValue:
    """`value[items]`, of anything but a buffer; None if TensorIR does not define it."""
    match value:
        case ir.Expr() if value.dtype.kind == "handle":
            if type(value) is ir.BufferData and (is_tuple or type(items[0]) is slice):
                return element_or_region(value.buffer, items)
            note_pointer_subscript(b)
            is_typed = value.dtype.pointee and not b.has(Trait.FLOAT_POINTERS)
            return legacy.load(b, value.dtype.pointee if is_typed else "float32", value, items[0])
        case ir.Expr() if value.dtype is ir.UNKNOWN:
            return ir.Opaque("index", "", (value, b.carry([*items])))
        case ir.Region(buffer, ranges) if len(items) == len(ranges):
            starts = [each.min for each in ranges]
            return ops.load(buffer, list(map(ops.add, starts, map(as_expr, items))))
        case Member(path) if path.startswith("T."):
            return _subscripted_name(b, value, items)
    return None


def note_pointer_subscript(b: Builder) -> None:
    message = f"in TVM {b.dialect.version}, a pointer cannot be indexed"
    hint = "index a buffer; `T.decl_buffer(shape, dtype, data=pointer)` makes one"
    b.tolerate(Diagnostic(message, b.span, hint, "version"), Trait.POINTER_SUBSCRIPTS)


def _subscripted_name(b: Builder, name: Member, items: Sequence[ScriptValue]) -> ScriptValue:
    spelled = name.path[2:]
    meaning = b.dialect.meaning(spelled)
    if meaning in ("let_annotation", "let_call"):
        return LetType(b.as_dtype(items[0]))
    if meaning == "Buffer" and len(items) > 1 and type(items[1]) is not str:
        return buffers.buffer(b, [*items])  # `T.Buffer[4, 8]` is all shape.
    if meaning in ("Buffer", "handle") and len(items) <= 2:
        return library.function_for(spelled, b.dialect)(b, *items)
    if spelled in calls.UNMODELLED or "." in spelled or spelled == "ptx":
        return ir.Opaque("index", "", (b.carry(name), b.carry([*items])))
    return ArrayType(b.as_dtype(name), as_shape([*items]))


def indices_in(items: Sequence[ScriptValue], is_tuple: bool) -> Sequence[ScriptValue]:
    """`A[()]` and `A[indices]` pass all the indices as one value."""
    return items[0] if not is_tuple and isinstance(items[0], (tuple, list)) else items


def element_or_region(buffer: ir.Buffer, items: Sequence[ScriptValue]) -> ir.Load | ir.Region:
    kinds = set(map(type, items))
    if slice not in kinds and len(items) >= len(buffer.shape):
        return ops.load(buffer, [as_expr(item) for item in items])
    if len(items) > len(buffer.shape):
        raise ops.rank_error(buffer, len(items))
    if any(type(item) is slice and item.step not in (None, 1) for item in items):
        return ops.load(buffer, store_indices(buffer, items, True))
    ranges = []
    for i, size in enumerate(buffer.shape):
        item = items[i] if i < len(items) else slice(None)
        if type(item) is slice:
            start, stop = _slice_bounds(item, size)
            ranges.append(ir.Range(start, extent_between(start, stop)))
        else:
            ranges.append(ops.point(as_expr(item)))
    return ir.Region(buffer, tuple(ranges))


def _slice_bounds(item: slice, size: ir.Expr) -> tuple[ir.Expr, ir.Expr]:
    start = ops.const(0, size.dtype) if item.start is None else as_integer(item.start)
    return start, size if item.stop is None else as_integer(item.stop)


def store_indices(buffer: ir.Buffer, items: Sequence[ScriptValue], is_tuple: bool) -> list[ir.Expr]:
    """The indices of a store, where a slice is a vector."""
    items = indices_in(items, is_tuple)
    if len(items) != len(buffer.shape):
        raise ops.rank_error(buffer, len(items))
    indices = []
    for item, size in zip(items, buffer.shape, strict=True):
        if type(item) is slice:
            (start, stop), step = (
                _slice_bounds(item, size),
                as_int(1 if item.step is None else item.step),
            )
            length = extent_between(start, stop)
            lanes = simplify(ops.floordiv(ops.add(length, step - (1 if step > 0 else -1)), step))
            item = start if ops.int_value(lanes) == 1 else ops.ramp(start, ops.const(step), lanes)
        indices.append(as_expr(item))
    return indices

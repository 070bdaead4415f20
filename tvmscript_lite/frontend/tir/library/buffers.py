"""Declaring, matching and allocating buffers."""

from collections.abc import Callable
from functools import partial

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import error, misspelt
from tvmscript_lite.dialects import Trait
from tvmscript_lite.frontend.core.values import ScriptValue, as_int, as_items, as_text
from tvmscript_lite.frontend.tir.builder import Builder
from tvmscript_lite.frontend.tir.library.registry import LIBRARY, builtin
from tvmscript_lite.frontend.tir.values import (
    WithFrame,
    as_buffer,
    as_condition,
    as_expr,
    as_exprs,
    as_integer,
    as_pointer,
    as_region,
    as_shape,
)
from tvmscript_lite.ir import ops, views
from tvmscript_lite.ir.node import set_field_in_place

# In the order in which they may be passed by position.
BUFFER_ARGUMENTS = (
    *("shape", "dtype", "data", "strides", "elem_offset", "scope", "align", "offset_factor"),
    *("buffer_type", "axis_separators", "byte_offset", "layout", "allocated_addr", "buffer_name"),
)
_OLD_ALIGNMENT = 128
_UNTILED_SCOPES = ("trn.sbuf", "trn.psum")  # These get no default layout.


def named_arguments(
    args: tuple[ScriptValue, ...], keywords: dict[str, ScriptValue]
) -> dict[str, ScriptValue]:
    given = dict(zip(BUFFER_ARGUMENTS, args, strict=False))
    if "type" in keywords:  # As TVM printed it in 2021.
        keywords["buffer_type"] = keywords.pop("type")
    for key in keywords:
        if key not in BUFFER_ARGUMENTS:
            raise misspelt(f"a buffer has no argument `{key}`", key, BUFFER_ARGUMENTS, "arguments")
        if key in given:
            raise error(f"the argument `{key}` is given twice", code="arguments")
    return given | keywords


def new_buffer(
    b: Builder, given: dict[str, ScriptValue], stride_type: ir.DType | None = None
) -> ir.Buffer:
    """A buffer from its arguments by name. A stride given as a string makes a variable."""
    if "shape" not in given:
        raise error("a buffer needs a shape", code="arguments")
    sizes = given["shape"]
    if b.read_size is not None:
        sizes = sizes if isinstance(sizes, tuple | list) else [sizes]
        sizes = [b.read_size(size) if type(size) is str else size for size in sizes]
    shape, dtype = as_shape(sizes), b.as_dtype(given.get("dtype", "float32"))
    index_type = ops.index_type(shape)
    strides = [
        ir.Var(stride, stride_type or index_type) if type(stride) is str else as_expr(stride)
        for stride in as_items(given.get("strides") or ())
    ]

    factor, offset = as_int(given.get("offset_factor", 0)), given.get("elem_offset")
    if given.get("byte_offset") is not None:
        offset = ops.floordiv(ops.mul(as_integer(given["byte_offset"]), 8), dtype.bits)
    if offset is None:
        offset = ir.Var("elem_offset", index_type) if factor else ops.zero_offset(shape)

    data = None if given.get("data") is None else as_pointer(given["data"])
    scope = as_text(given.get("scope", "")) or "global"
    if data is not None and data.dtype.kind == "handle":
        scope = data.dtype.scope
    align = as_int(given.get("align", 0))
    if align <= 0 or (align == _OLD_ALIGNMENT and b.has(Trait.WIDE_ALIGNMENT)):
        align = ir.DEFAULT_ALIGNMENT
    layout = given.get("layout", "default")
    made = ir.Buffer(
        "",
        shape,
        dtype,
        tuple(strides),
        as_integer(offset),
        scope,
        align,
        factor or 1,
        axis_separators=tuple(map(as_int, as_items(given.get("axis_separators") or ()))),
        broadcasts=given.get("buffer_type") in ("auto", "auto_broadcast"),
        layout=None if layout == "default" else b.carry(layout),
        address=b.carry(given.get("allocated_addr")),
        tiled=layout == "default" and not b.schedulable and scope not in _UNTILED_SCOPES,
        data=data,
        span=b.span,
    )
    return b.unnamed(made)


def declare(b: Builder, buffer: ir.Buffer) -> ir.Buffer:
    """Declare a view. `T.allocate` followed at once by a view of all of it makes one buffer."""
    suite, owner = b.suites[-1][0], b.pointer_allocation
    follows = suite and type(last := suite[-1]) is ir.Allocate and last.buffer is owner
    if owner and follows and views.is_whole_view(buffer, owner):
        for field in set(owner.marks.all) - {"data", "span"}:
            set_field_in_place(owner, field, getattr(buffer, field))
        b.pointer_allocation = None
        return b.unnamed(owner)
    b.emit(ir.Declare(buffer, span=b.span))
    return buffer


@builtin("Buffer")
def buffer(b: Builder, /, *args: ScriptValue, **keywords: ScriptValue) -> ir.Buffer:
    """A parameter's type. In a body it is a view, which old TVM used without `T.decl_buffer`."""
    made = new_buffer(b, named_arguments(args, keywords), ir.INT32)
    return made if made.data is None or b.read_size is not None else declare(b, made)


@builtin("match_buffer")
def match_buffer(
    b: Builder, /, param: ScriptValue, *args: ScriptValue, **keywords: ScriptValue
) -> ir.Buffer:
    given = named_arguments(args, keywords)
    if type(param) is ir.Var:
        if param not in b.params or param in b.matched or param.dtype.kind != "handle":
            raise error(f"`{param.name}` is not a handle parameter that is still unmatched")
        b.expect_top(b.blocks[0], "match_buffer", Trait.NESTED_DECLARATIONS)
        b.matched[param] = b.unnamed(new_buffer(b, given).replace(handle=param.name))
        return b.matched[param]
    source = as_region(param)
    if given.get("shape") is None:
        given |= {"shape": [each.extent for each in source.ranges], "dtype": source.buffer.dtype}
    match = ir.Match(source, new_buffer(b, given), span=b.span)
    if len(match.buffer.shape) > len(source.ranges):
        raise error("this buffer has more dimensions than the region it matches", code="rank")
    b.block("match_buffer").matches.append(match)
    return match.buffer


@builtin("block_buffer")
def block_buffer(b: Builder, /, *args: ScriptValue, **keywords: ScriptValue) -> ir.Buffer:
    if not b.has(Trait.BUFFER_ALLOCATIONS):
        b.depends_on(Trait.BUFFER_ALLOCATIONS)
    made = new_buffer(b, named_arguments(args, keywords) | {"data": None}, ir.INT32)
    b.blocks[-1].buffers.append(made)
    return made


def _allocation_annotations(b: Builder, annotations: ScriptValue) -> ir.Attrs:
    """An allocation's annotations, the only ones whose numbers TVM turns into IR constants."""
    attrs = b.annotations(annotations)
    entries = [as_expr(each) if isinstance(each, int | float) else each for each in attrs.entries]
    return attrs.replace(entries=tuple(entries)) if attrs else attrs


def allocate_buffer(
    scope: str | None,
    b: Builder,
    /,
    *args: ScriptValue,
    annotations: ScriptValue = None,
    **keywords: ScriptValue,
) -> ir.Buffer:
    if scope is None:
        b.depends_on(Trait.BUFFER_ALLOCATIONS)
    made = new_buffer(b, {"scope": scope or "", **named_arguments(args, keywords)}, ir.INT32)
    b.emit(ir.Allocate(made, _allocation_annotations(b, annotations), span=b.span))
    return made


LIBRARY.update(
    allocate_buffer=partial(allocate_buffer, None),
    alloc_local=partial(allocate_buffer, "local"),
    alloc_shared=partial(allocate_buffer, "shared"),
)


@builtin("decl_buffer")
def decl_buffer(b: Builder, /, *args: ScriptValue, **keywords: ScriptValue) -> WithFrame:
    made = new_buffer(b, named_arguments(args, keywords), ir.INT32)
    b.enclose_rest()
    if made.data is not None or made.address is not None:
        return WithFrame(None, declare(b, made))
    b.emit(ir.Allocate(made, span=b.span))
    return WithFrame(None, made)


def new_scalar(b: Builder, dtype: ir.DType, scope: str = "local") -> ir.Load:
    """Allocate a mutable scalar, and return its one element."""
    made = ops.new_buffer("", [ops.const(1)], dtype, scope=scope, tiled=True, span=b.span)
    b.emit(ir.Allocate(b.unnamed(made), span=b.span))
    return ops.load(made, [ops.const(0)])


def _scalar_in(default_scope: str) -> Callable[..., WithFrame]:
    def alloc_scalar(
        b: Builder, /, dtype: ScriptValue = "float32", scope: ScriptValue = default_scope
    ) -> WithFrame:
        return WithFrame(None, new_scalar(b, b.as_dtype(dtype), as_text(scope)))

    return alloc_scalar


LIBRARY.update(
    alloc_scalar=_scalar_in("global"),
    local_scalar=_scalar_in("local"),
    shared_scalar=_scalar_in("shared"),
)


@builtin("decl_scalar")
def decl_scalar(
    b: Builder,
    /,
    dtype: ScriptValue,
    data: ScriptValue,
    scope: ScriptValue = "global",
    **offset: ScriptValue,
) -> WithFrame:
    given = named_arguments((1, dtype, data), {"scope": scope, **offset})
    return WithFrame(None, ops.load(declare(b, new_buffer(b, given)), [ops.const(0)]))


@builtin("allocate")
def allocate(
    b: Builder,
    /,
    extents: ScriptValue,
    dtype: ScriptValue,
    scope: ScriptValue = "global",
    condition: ScriptValue = True,
    annotations: ScriptValue = None,
) -> WithFrame:
    made = new_buffer(b, {"shape": extents, "dtype": dtype, "scope": scope})
    test = as_condition(True if condition is None else condition)
    attrs = _allocation_annotations(b, annotations)
    b.emit(ir.Allocate(made, attrs, None if ops.int_value(test) else test, span=b.span))
    b.pointer_allocation = made
    return WithFrame(None, ir.BufferData(made))


@builtin("allocate_const")
def allocate_const(
    b: Builder,
    /,
    data: ScriptValue,
    dtype: ScriptValue,
    extents: ScriptValue,
    annotations: ScriptValue = None,
) -> WithFrame:
    made = new_buffer(b, {"shape": extents, "dtype": dtype})
    contents: list[int | float] = []
    for item in as_exprs(data):
        if not isinstance(item, ir.IntImm | ir.FloatImm):
            raise error("constant data must be numbers")
        contents.append(item.value)
    attrs = _allocation_annotations(b, annotations)
    b.emit(ir.Allocate(made, attrs, contents=tuple(contents), span=b.span))
    b.pointer_allocation = made
    return WithFrame(None, ir.BufferData(made))


@builtin("realize")
def realize(
    b: Builder,
    /,
    buffer_slice: ScriptValue,
    storage_scope: ScriptValue = "",
    condition: ScriptValue = True,
) -> WithFrame:
    region, scope, test = as_region(buffer_slice), as_text(storage_scope), as_condition(condition)
    return WithFrame(partial(ir.Realize, region, scope, None if ops.int_value(test) else test))


@builtin("BufferLoad")
def buffer_load(b: Builder, /, buffer: ScriptValue, indices: ScriptValue) -> ir.Expr:
    return ops.load(as_buffer(buffer), as_exprs(indices))


@builtin("buffer_store")
def buffer_store(
    b: Builder, /, buffer: ScriptValue, value: ScriptValue, indices: ScriptValue
) -> ir.Stmt:
    return ops.store(as_buffer(buffer), as_expr(value), as_exprs(indices))

"""Blocks and what belongs to them: axes, predicates, regions, `init` and attributes."""

from collections.abc import Mapping
from functools import partial
from typing import get_args

from tvmscript_lite import ir
from tvmscript_lite.arith.simplify import extent_between
from tvmscript_lite.diagnostics import Diagnostic, counted, error
from tvmscript_lite.frontend.core.values import ScriptValue, as_items, as_text, describe
from tvmscript_lite.frontend.tir.builder import BlockDraft, Builder
from tvmscript_lite.frontend.tir.library.registry import LIBRARY, builtin
from tvmscript_lite.frontend.tir.values import WithFrame, as_condition, as_integer, as_region
from tvmscript_lite.ir import ops
from tvmscript_lite.query.regions import infer_regions
from tvmscript_lite.source import Span

_KIND_LETTERS: dict[str, ir.AxisKind] = {"S": "spatial", "R": "reduce"}


def open_block(b: Builder, name: ScriptValue) -> BlockDraft:
    b.has_blocks = True
    b.blocks.append(draft := BlockDraft(as_text(name), len(b.loops), len(b.suites) + 1))
    return draft


def close_block(b: Builder, draft: BlockDraft, body: ir.Stmt, span: Span | None) -> ir.Block:
    """Finish a block, and infer its reads and its writes where they were not stated."""
    b.blocks.remove(draft)
    owned = [*draft.buffers, *[match.buffer for match in draft.matches]]
    stated = ir.Block(
        draft.name,
        tuple(draft.axes),
        draft.predicate,
        tuple(draft.buffers),
        tuple(draft.matches),
        draft.reads or (),
        draft.writes or (),
        draft.annotations,
        draft.init,
        ir.sequence([*b.views_of(owned), body]),
        span=span,
    )
    if not b.schedulable or (draft.reads is not None and draft.writes is not None):
        return stated
    reads, writes = infer_regions(stated)
    block = stated.replace(
        reads=reads if draft.reads is None else draft.reads,
        writes=writes if draft.writes is None else draft.writes,
    )
    b.as_stated[block] = stated
    if b.is_watched and (access := _own_access(stated, draft.reads is None, draft.writes is None)):
        message = (
            f"the regions that TVM infers for block `{draft.name}` "
            f"would use `{access.buffer.name}` before it is defined"
        )
        b.uninferable[block] = Diagnostic(message, access.span or span, code="inferred-region")
    return block


def _own_access(
    block: ir.Block, infers_reads: bool, infers_writes: bool
) -> ir.Load | ir.Store | ir.Region | None:
    """An access to what the body allocates. We leave it out of the regions, and TVM does not."""
    own: set[ir.Buffer] = set()
    reads: list[ir.Load | ir.Region] = []
    writes: list[ir.Store | ir.Region] = []
    pending: list[ir.Node] = [*filter(None, [block.body, block.init])]
    while pending:
        match node := pending.pop():
            case ir.Block():
                reads += node.reads
                writes += node.writes
            case ir.Allocate():
                own.add(node.buffer)
            case ir.Load():
                reads.append(node)
            case ir.Store():
                writes.append(node)
        if not isinstance(node, ir.Block | ir.Symbol):
            pending += [*ir.children(node)][::-1]
    # With an `init`, what is written does not count as read.
    counted_in: list[ir.Load | ir.Store | ir.Region]
    counted_in = [*writes * infers_writes, *reads * (infers_reads and block.init is None)]
    return next((each for each in counted_in if each.buffer in own), None)


def named_block(b: Builder, /, name: ScriptValue = "") -> WithFrame:
    return WithFrame(partial(close_block, b, open_block(b, name), span=b.span), ())


def domain(dom: ScriptValue) -> ir.Range:
    """An axis's domain, from an extent or a pair of bounds."""
    if type(dom) is ir.Range:
        return dom
    if isinstance(dom, tuple | list) and len(dom) == 2:
        start, stop = ops.unify(as_integer(dom[0]), as_integer(dom[1]))
        extent = extent_between(start, stop)
        is_sum = type(stop) is ir.Binary and stop.op == "Add" and ir.identical(stop.a, start)
        if type(extent) is not ir.IntImm:
            extent = stop.b if is_sum and type(stop) is ir.Binary else ops.sub(stop, start)
        return ir.Range(start, extent)
    extent = as_integer(dom)
    return ir.Range(ops.const(0, extent.dtype), extent)


def axis(
    kind: ir.AxisKind,
    b: Builder,
    /,
    dom: ScriptValue,
    binding: ScriptValue,
    dtype: ScriptValue = "int32",
) -> ir.Var:
    bounds = domain(dom)
    var_type = b.as_dtype(dtype)
    if bounds.extent.dtype.bits > var_type.bits:
        var_type = ir.dtype(f"{var_type.kind}{bounds.extent.dtype.bits}")
    var = b.new_var(var_type)
    made = ir.Axis(kind, bounds.min, bounds.extent, as_integer(binding), var, span=b.span)
    b.block(f"axis.{kind}").axes.append(made)
    return var


LIBRARY.update({f"axis.{kind}": partial(axis, kind) for kind in get_args(ir.AxisKind)})


@builtin("axis.remap")
def remap(
    b: Builder, /, kinds: ScriptValue, bindings: ScriptValue, dtype: ScriptValue = None
) -> ScriptValue:
    letters, values = as_text(kinds), as_items(bindings)
    if len(letters) != len(values):
        given = f"{counted(len(letters), 'kind')} for {counted(len(values), 'loop variable')}"
        raise error(f"`T.axis.remap` is given {given}", code="arguments")
    loops = {loop.var: loop for loop in b.loops}
    axes = []
    for letter, value in zip(letters, values, strict=True):
        if letter not in _KIND_LETTERS:
            raise error(f"an axis is `S` or `R`, not `{letter}`", code="arguments")
        if type(value) is not ir.Var or value not in loops:
            hint = "give it a domain with `T.axis.spatial` or `T.axis.reduce`"
            raise error(f"{describe(value)} is not the variable of an enclosing loop", hint=hint)
        loop, var = loops[value], b.new_var(value.dtype)
        axes.append(ir.Axis(_KIND_LETTERS[letter], loop.min, loop.extent, value, var, span=b.span))
    b.block("axis.remap").axes += axes
    return axes[0].var if len(axes) == 1 else [each.var for each in axes]


def _set_once(draft: BlockDraft, part: str, name: str, value: object) -> None:
    if getattr(draft, part) is not None:
        raise error(f"this block already has a `T.{name}`")
    setattr(draft, part, value)


@builtin("where")
def where(b: Builder, /, predicate: ScriptValue) -> None:
    test = as_condition(predicate)
    _set_once(b.block("where"), "predicate", "where", None if ops.int_value(test) else test)


def _regions(part: str, b: Builder, /, *regions: ScriptValue) -> None:
    if len(regions) == 1 and isinstance(regions[0], tuple | list):
        regions = tuple(regions[0])
    _set_once(b.block(part), part, part, tuple([as_region(region) for region in regions]))


LIBRARY.update(reads=partial(_regions, "reads"), writes=partial(_regions, "writes"))


@builtin("init")
def init(b: Builder, /) -> WithFrame:
    draft = b.block("init", own_suites=1)
    _set_once(draft, "init", "init", ir.sequence([]))

    def keep(body: ir.Stmt) -> ir.Stmt:
        draft.init = body
        return ir.sequence([])

    return WithFrame(keep)


@builtin("block_attr")
def block_attr(b: Builder, /, attrs: ScriptValue) -> None:
    draft, added = b.block("block_attr"), b.annotations(attrs)
    draft.annotations = _merged(draft.annotations, added) if draft.annotations else added


def _merged(old: ir.Attrs, new: Mapping[str, ir.Value]) -> ir.Attrs:
    items = dict(old)
    for key, value in new.items():
        before = items.setdefault(key, value)
        if isinstance(before, ir.Attrs) and isinstance(value, ir.Attrs):
            items[key] = _merged(before, value)
        elif not ir.identical(before, value):
            raise error(f"the attribute `{key}` is given two values")
    return ir.Attrs.of(items).replace(span=old.span)

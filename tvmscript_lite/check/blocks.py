"""Blocks whose declarations disagree with what their bodies do."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import islice, product

from tvmscript_lite import ir
from tvmscript_lite.check.conditions import all_of, end_lanes, negated, within
from tvmscript_lite.check.function_info import FunctionInfo, span_of
from tvmscript_lite.check.indirect import is_stale
from tvmscript_lite.check.witness import find_witness
from tvmscript_lite.diagnostics import Diagnostic
from tvmscript_lite.ir import ops
from tvmscript_lite.ir.views import source_indices
from tvmscript_lite.query.accesses import Access, guarding_hole
from tvmscript_lite.query.paths import Path
from tvmscript_lite.query.regions import has_inferred_regions

_MOST_REGIONS = 32  # Of one buffer in one block.

# ---- Regions


def missing_regions(info: FunctionInfo) -> Iterator[Diagnostic]:
    """One finding of each code for a block. It names the other buffers that are left out."""
    grouped: dict[tuple[ir.Block, str], list[tuple[str, Diagnostic]]] = {}
    for block, access, finding in _omissions(info):
        part = "writes" if access.is_write else "reads"
        name = f"`{access.buffer.name}` from `T.{part}`"
        grouped.setdefault((block, finding.code), []).append((name, finding))
    for (_, first), *others in grouped.values():
        more = f"; also left out: {', '.join(name for name, _ in others)}" if others else ""
        yield first._replace(message=first.message + more)


def _omissions(info: FunctionInfo) -> Iterator[tuple[ir.Block, Access, Diagnostic]]:
    function = info.function
    if not function.schedulable:
        return
    declared = {
        (block, is_write): _by_memory(info, block.writes if is_write else block.reads)
        for block, _ in info.blocks
        for is_write in (False, True)
    }
    reported: set[object] = set()
    is_inferred = cache(has_inferred_regions)
    for access in info.accesses:
        memory = info.memory_of(access.buffer)
        home = info.definitions.get(memory)
        is_accumulator = False  # What a reduction writes need not be among any block's reads.
        for block, path in access.path.blocks():
            if block is function.body or (home and home.depth >= path.depth):
                break
            regions = declared[block, access.is_write].get(memory, [])
            is_accumulator |= not access.is_write and (bool(block.init) or _reduces(block))
            if is_accumulator:
                regions = regions + declared[block, True].get(memory, [])
            if (block, memory, access.is_write) in reported:
                break
            if finding := _uncovered(info, access, block, regions, is_inferred):
                reported.add((block, memory, access.is_write))
                yield block, access, finding
                break


def _is_unread(info: FunctionInfo, root: object) -> bool:
    """Whether an expression depends on one that could not be read, or that is not modelled."""
    parts = root, [info.values.get(var) for var in info.variables(root)]
    return any(each.dtype is ir.UNKNOWN for each in ir.find(parts, ir.Expr))


def _by_memory(
    info: FunctionInfo, regions: Sequence[ir.Region]
) -> dict[ir.Buffer, list[ir.Region]]:
    grouped: dict[ir.Buffer, list[ir.Region]] = {}
    for region in regions:
        grouped.setdefault(info.memory_of(region.buffer), []).append(region)
    return grouped


def _uncovered(
    info: FunctionInfo,
    access: Access,
    block: ir.Block,
    regions: list[ir.Region],
    is_inferred: Callable[[ir.Block, str], bool],
) -> Diagnostic | None:
    buffer, indices = access.buffer, access.indices
    part, verb = ("writes", "written") if access.is_write else ("reads", "read")
    declaration = f"the `T.{part}` of block `{block.name}`"
    hint = f"add it, or remove `T.{part}` to have it inferred"
    is_direct = getattr(block, part) and all(region.buffer is buffer for region in regions)
    if is_direct and any(_is_point(region, indices) for region in regions[:_MOST_REGIONS]):
        return None  # The usual case, which needs none of the work below.
    if _is_unread(info, [region.ranges for region in regions]) or guarding_hole(block):
        return None
    if not getattr(block, part):  # The usual way to keep a schedule out of a block.
        message = f"`{buffer.name}` is {verb}, but {declaration} is empty"
        return Diagnostic(message, span_of(access), hint, "empty-region")
    if not regions:
        message = f"`{buffer.name}` is {verb}, but is missing from {declaration}"
        return Diagnostic(message, span_of(access), hint, "missing-region")
    if len(regions) > _MOST_REGIONS:
        return None
    while buffer is not regions[0].buffer and (source := info.matches.get(buffer)):
        buffer, indices = source.buffer, source_indices(source, indices)
    if any(region.buffer is not buffer or _is_point(region, indices) for region in regions):
        return None
    if is_inferred(block, part):  # The author stated nothing that could be wrong.
        return None
    regions = [region for region in regions if not is_stale(info, access.path, region, indices)]
    if not regions:
        message = f"`{buffer.name}` is {verb} at another index than the one in {declaration}"
        hint = f"give both the same index, or remove `T.{part}` to have it inferred"
        return Diagnostic(message, span_of(access), hint, "missing-region")
    for element in islice(product(*end_lanes(buffer, indices)), 2):
        outside = all_of([negated(_holds(region, element)) for region in regions])
        if witness := find_witness(info, access.path, outside, buffer.shape):
            place = ", ".join(str(witness[i]).replace("None", "...") for i in element)
            message = f"`{buffer.name}[{place}]` is {verb}{witness.when()}, outside {declaration}"
            return Diagnostic(message, span_of(access), hint, "missing-region")
    return None


def _is_point(region: ir.Region, indices: Sequence[ir.Expr]) -> bool:
    return all(ir.identical(r.min, i) for r, i in zip(region.ranges, indices, strict=True))


def _holds(region: ir.Region, element: Sequence[ir.Expr]) -> ir.Expr:
    tests = [
        within(index, each.min, each.extent)
        for index, each in zip(element, region.ranges, strict=True)
        if not ir.identical(index, each.min)
    ]
    return all_of(tests)


# ---- Reductions


def bad_reductions(info: FunctionInfo) -> Iterator[Diagnostic]:
    explained: set[ir.Block] = set()
    for accesses in info.by_memory.values():
        stores = {each: _accumulates(info, each.node) for each in accesses if each.is_write}
        resets = _loops_around([store for store in stores if not stores[store]])
        for update in filter(stores.get, stores):
            if finding := _spatial_accumulation(info, update, resets):
                explained.update(block for block, _ in islice(update.path.blocks(), 1))
                yield finding
    for block, _ in info.blocks:
        if block.init and not (_reduces(block) or block in explained or guarding_hole(block)):
            message = f"block `{block.name}` has a `T.init`, but no reduce axis"
            hint = "`T.init` runs on every iteration; mark the axis that is summed over as `R`"
            yield Diagnostic(message, block.span, hint, "init-without-reduce")


def _reduces(block: ir.Block) -> bool:
    return any(axis.kind == "reduce" for axis in block.axes)


def _accumulates(info: FunctionInfo, store: ir.Load | ir.Store) -> bool:
    """Whether a store's value loads the element that it is stored to, perhaps through a let."""
    if type(store) is not ir.Store:
        return False
    lets = [info.values.get(var) for var in ir.find(store.value, ir.Var)]
    return loads_own_element(store, (store.value, *lets))


def loads_own_element(store: ir.Store, value: object) -> bool:
    return any(
        load.buffer is store.buffer and ir.identical(load.indices, store.indices)
        for load in ir.find(value, ir.Load)
    )


def _loops_around(stores: list[Access]) -> set[Path]:
    """The paths that lead to these stores, except to those in a block's `init`."""
    around: set[Path] = set()
    for store in stores:
        if not store.path.in_init:
            for path in store.path.outwards():
                if path in around:
                    break
                around.add(path)
    return around


def _spatial_accumulation(
    info: FunctionInfo, update: Access, resets: set[Path]
) -> Diagnostic | None:
    """A finding if one element accumulates over a spatial axis."""
    buffer = update.buffer
    if (
        not update.path.is_certain
        or buffer in info.matches
        or info.memory_of(buffer) in info.escaped
    ):
        return None
    home = info.definitions.get(info.memory_of(buffer))
    used = info.variables(update.indices)
    if _is_unread(info, update.indices):  # It may hold any axis.
        return None
    for block, _ in islice(update.path.blocks(), 1):
        for axis in block.axes:
            if axis.kind != "spatial" or axis.var in used or ops.int_value(axis.extent) == 1:
                continue
            drivers = info.variables(axis.value)
            for path in update.path.outwards():
                loop = path.step
                if path in resets or path is home:
                    break
                if type(loop) is not ir.For or loop.var not in drivers:
                    continue
                is_private = loop.kind == "thread_binding" and buffer.scope != "global"
                if not is_private and ops.int_value(loop.extent) != 1:
                    name = axis.var.name
                    message = f"`{buffer.name}` accumulates over `{name}`, which is a spatial axis"
                    hint = f"make `{name}` a reduce axis: `R` in `T.axis.remap`, or `T.axis.reduce`"
                    return Diagnostic(message, span_of(update), hint, "spatial-accumulation")
    return None

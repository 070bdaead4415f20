"""Blocks whose declarations disagree with what their bodies do."""

from collections.abc import Iterator, Sequence
from itertools import islice, product

from tvmscript_lite import ir
from tvmscript_lite.check.indices import end_lanes
from tvmscript_lite.check.paths import (
    Access,
    Loop,
    Path,
    Survey,
    all_of,
    is_incomplete,
    negated,
    within,
)
from tvmscript_lite.check.witness import find_witness
from tvmscript_lite.diagnostics import Diagnostic
from tvmscript_lite.ir import ops

_MOST_REGIONS = 32  # Of one buffer in one block.

# ---- Regions


def missing_regions(survey: Survey, function: ir.PrimFunc) -> Iterator[Diagnostic]:
    if not function.schedulable:
        return
    declared = {
        (block, is_write): _by_storage(survey, block.writes if is_write else block.reads)
        for block, _ in survey.blocks
        for is_write in (False, True)
    }
    reported: set[object] = set()
    for access in survey.accesses:
        storage = survey.storage(access.node.buffer)
        home = survey.homes.get(storage)
        is_accumulator = False  # What a reduction writes need not be among any block's reads.
        for path in _enclosing_blocks(access.path):
            block = path.step
            assert type(block) is ir.Block
            if block is function.body or (home and home.depth >= path.depth):
                break
            regions = declared[block, access.is_write].get(storage, [])
            is_accumulator |= not access.is_write and (bool(block.init) or _reduces(block))
            if is_accumulator:
                regions = regions + declared[block, True].get(storage, [])
            if (block, storage, access.is_write) in reported:
                break
            if finding := _uncovered(survey, access, block, regions):
                reported.add((block, storage, access.is_write))
                yield finding
                break


def _enclosing_blocks(path: Path) -> Iterator[Path]:
    while block_path := path.block:
        yield block_path
        assert block_path.outer is not None
        path = block_path.outer


def _by_storage(survey: Survey, regions: Sequence[ir.Region]) -> dict[ir.Buffer, list[ir.Region]]:
    grouped: dict[ir.Buffer, list[ir.Region]] = {}
    for region in regions:
        grouped.setdefault(survey.storage(region.buffer), []).append(region)
    return grouped


def _uncovered(
    survey: Survey, access: Access, block: ir.Block, regions: list[ir.Region]
) -> Diagnostic | None:
    buffer, indices = access.node.buffer, access.node.indices
    part, verb = ("writes", "written") if access.is_write else ("reads", "read")
    declaration = f"the `T.{part}` of block `{block.name}`"
    hint = f"add it, or remove `T.{part}` to have it inferred"
    if not regions:
        message = f"`{buffer.name}` is {verb}, but is missing from {declaration}"
        return Diagnostic(message, access.span, hint, "missing-region")
    is_inferred = not any(region.span for region in regions)
    if is_inferred or len(regions) > _MOST_REGIONS:
        return None
    while buffer is not regions[0].buffer and (match := survey.matches.get(buffer)):
        buffer, indices = match.source.buffer, _in_source(match, indices)
    if any(region.buffer is not buffer or _is_point(region, indices) for region in regions):
        return None
    for element in islice(product(*map(end_lanes, indices)), 2):
        outside = all_of([negated(_holds(region, element)) for region in regions])
        if witness := find_witness(survey, access.path, outside, buffer.shape):
            place = ", ".join(str(witness[i]).replace("None", "...") for i in element)
            message = f"`{buffer.name}[{place}]` is {verb}{witness.when()}, outside {declaration}"
            return Diagnostic(message, access.span, hint, "missing-region")
    return None


def _in_source(match: ir.Match, indices: tuple[ir.Expr, ...]) -> tuple[ir.Expr, ...]:
    starts = [each.min for each in match.source.ranges]
    dropped = len(starts) - len(indices)
    return *starts[:dropped], *map(ops.add, starts[dropped:], indices)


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


def bad_reductions(survey: Survey) -> Iterator[Diagnostic]:
    explained: set[ir.Block] = set()
    for accesses in survey.by_storage.values():
        stores = {each: _accumulates(survey, each.node) for each in accesses if each.is_write}
        resets = _loops_around([store for store in stores if not stores[store]])
        for update in filter(stores.get, stores):
            if finding := _spatial_accumulation(survey, update, resets):
                explained.update(_block_of(update))
                yield finding
    for block, _ in survey.blocks:
        if block.init and not (_reduces(block) or block in explained or is_incomplete(block)):
            message = f"block `{block.name}` has a `T.init`, but no reduce axis"
            hint = "`T.init` runs on every iteration; mark the axis that is summed over as `R`"
            yield Diagnostic(message, block.span, hint, "init-without-reduce")


def _reduces(block: ir.Block) -> bool:
    return any(axis.kind == "reduce" for axis in block.axes)


def _block_of(access: Access) -> list[ir.Block]:
    path = access.path.block
    return [path.step] if path and type(path.step) is ir.Block else []


def _accumulates(survey: Survey, store: ir.Load | ir.Store) -> bool:
    """Whether the value comes of the very element that it is stored to, perhaps through a let."""
    assert type(store) is ir.Store
    lets = [survey.values.get(var) for var in ir.find(store.value, ir.Var)]
    return any(
        load.buffer is store.buffer and ir.identical(load.indices, store.indices)
        for load in ir.find((store.value, *lets), ir.Load)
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


def _spatial_accumulation(survey: Survey, update: Access, resets: set[Path]) -> Diagnostic | None:
    """A spatial axis that moves while the same element goes on accumulating."""
    buffer = update.node.buffer
    if (
        not update.path.certain
        or buffer in survey.matches
        or survey.storage(buffer) in survey.escaped
    ):
        return None
    home = survey.homes.get(survey.storage(buffer))
    used = survey.variables(update.node.indices)
    for block in _block_of(update):
        for axis in block.axes:
            if axis.kind != "spatial" or axis.var in used or ops.int_value(axis.extent) == 1:
                continue
            drivers = survey.variables(axis.value)
            for path in update.path.outwards():
                loop = path.step
                if path in resets or path is home:
                    break
                if type(loop) is not Loop or loop.var not in drivers:
                    continue
                is_private = loop.kind == "thread_binding" and buffer.scope != "global"
                if not is_private and ops.int_value(loop.extent) != 1:
                    name = axis.var.name
                    message = f"`{buffer.name}` accumulates over `{name}`, which is a spatial axis"
                    hint = f"make `{name}` a reduce axis: `R` in `T.axis.remap`, or `T.axis.reduce`"
                    return Diagnostic(message, update.span, hint, "spatial-accumulation")
    return None

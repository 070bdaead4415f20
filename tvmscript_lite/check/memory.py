"""Memory that is written by two iterations at once, or read before it is written."""

from collections.abc import Iterator
from functools import cache
from itertools import product, takewhile

from tvmscript_lite import ir
from tvmscript_lite.check.paths import Access, Guard, Loop, Path, Survey, all_of, test
from tvmscript_lite.check.witness import find_witness
from tvmscript_lite.diagnostics import Diagnostic
from tvmscript_lite.ir import ops
from tvmscript_lite.transform import accesses
from tvmscript_lite.transform.dependence import Dependences

_INLINED_LEVELS = 3  # Of axes and lets.
_MOST_STORES = 4  # Of one buffer in one loop, that are compared with each other.

# ---- Parallel loops


def parallel_writes(survey: Survey, function: ir.PrimFunc) -> Iterator[Diagnostic]:
    dependences = cache(lambda: Dependences(function, disjoint=True))
    for storage, uses in survey.by_storage.items():
        inside: dict[Path, list[Access]] = {}
        for access in uses:
            path = access.path.parallel
            while path and path.outer:
                inside.setdefault(path, []).append(access)
                path = path.outer.parallel
        home = survey.homes.get(storage)
        for path, within_loop in inside.items():
            # TVM moves a block's buffer into the innermost loop that holds all of its uses.
            sinks = storage in survey.block_buffers and len(within_loop) == len(uses)
            if sinks or (home and home.depth >= path.depth):
                continue
            stores = [each for each in within_loop if each.is_write and each.node.buffer is storage]
            for first, second in product(stores[:_MOST_STORES], repeat=2):
                if _are_apart(survey, dependences(), path, [first, second]):
                    continue
                if finding := _collision(survey, path, first, second):
                    yield finding
                    break


def _are_apart(survey: Survey, proofs: Dependences, parallel: Path, stores: list[Access]) -> bool:
    """Whether an element tells the iteration that writes it. A proof spares a fruitless search."""
    loop = parallel.step
    assert type(loop) is Loop and parallel.outer is not None
    indices = tuple([store.node.indices for store in stores])
    for _ in range(_INLINED_LEVELS):
        indices = ir.substitute(indices, survey.values)
    outer = {each.step.var for each in parallel.outer.outwards() if type(each.step) is Loop}
    varying: set[ir.Symbol] = {var for var in ir.find(indices, ir.Var) if var in survey.bounds}
    found = [accesses.Access(stores[0].node.buffer, each, True, ()) for each in indices]
    header = ir.For(loop.min, loop.extent, loop.var, ir.sequence([]))
    return proofs.determines(found, header, varying - outer)


def _collision(survey: Survey, parallel: Path, first: Access, second: Access) -> Diagnostic | None:
    """Whether `second`, in a later iteration of a loop, writes an element that `first` has."""
    loop = parallel.step
    assert type(loop) is Loop
    if loop.may_stop or not second.path.certain:
        return None
    inner = [p.step for p in takewhile(lambda p: p is not parallel, second.path.outwards())][::-1]
    twins: dict[ir.Var, ir.Expr] = {
        step.var: ir.Var("", step.var.dtype) for step in (loop, *inner) if type(step) is Loop
    }

    def later(expr: ir.Expr) -> ir.Expr:
        """An expression in the later iteration. Lets and axes get twins as they are met."""
        for var in ir.find(expr, ir.Var):
            if var not in twins and var in survey.values and len(twins) < 200:
                twins[var] = twin = ir.Var("", var.dtype)
                survey.values[twin] = later(survey.values[var])
        return ir.rewrite(expr, twins.get)  # type: ignore[arg-type]

    start = ops.add(loop.var, loop.step or 1)
    remaining = ops.sub(ops.add(loop.min, loop.extent), start)
    steps: list[Loop | Guard] = [Loop(_twin(twins, loop), start, remaining, loop.step)]
    for step in inner:
        if type(step) is Loop:
            bounds = later(step.min), later(step.extent), step.step and later(step.step)
            steps.append(Loop(_twin(twins, step), *bounds, may_stop=step.may_stop))
        elif type(step) is Guard:
            steps.append(Guard(later(step.condition)))
    element = [_first_lane(index) for index in first.node.indices]
    same = [
        test("EQ", a, later(_first_lane(b)))
        for a, b in zip(element, second.node.indices, strict=True)
    ]
    goal = all_of([test("NE", loop.var, twins[loop.var]), *same])
    extents = tuple([each.extent for each in (loop, *inner) if type(each) is Loop])
    buffer = first.node.buffer
    if not (witness := find_witness(survey, first.path, goal, (buffer.shape, extents), steps)):
        return None
    place = ", ".join(str(witness[index]) for index in element) or "()"
    message = (
        f"iterations {witness[loop.var]} and {witness[twins[loop.var]]} of the parallel loop over "
        f"`{loop.var.name}` both write `{buffer.name}[{place}]`"
    )
    hint = "make the loop serial, or give each iteration an element of its own"
    return Diagnostic(message, second.span, hint, "parallel-write")


def _twin(twins: dict[ir.Var, ir.Expr], loop: Loop) -> ir.Var:
    twin = twins[loop.var]
    assert type(twin) is ir.Var
    return twin


def _first_lane(index: ir.Expr) -> ir.Expr:
    return index.base if type(index) is ir.Ramp else index


# ---- Temporaries


def uninitialized_reads(survey: Survey) -> Iterator[Diagnostic]:
    if survey.has_holes:
        return
    stated_writes = {
        survey.storage(region.buffer) for block, _ in survey.blocks for region in block.writes
    }
    for buffer, home in survey.homes.items():
        if buffer in survey.escaped or buffer not in survey.by_storage:
            continue
        first, *rest = survey.by_storage[buffer]
        if first.is_write or not first.path.certain:
            continue
        writes = [access for access in rest if access.is_write]
        if not writes and buffer in stated_writes:  # Some block says that it does, opaquely.
            continue
        if not _may_follow_a_write(survey, first, writes, home):
            name = first.node.buffer.name
            message = f"`{name}` is read before anything is written to it"
            hint = "a temporary starts with arbitrary contents; store to it first, or use `T.init`"
            yield Diagnostic(message, first.span, hint, "uninitialized")


def _may_follow_a_write(survey: Survey, read: Access, writes: list[Access], home: Path) -> bool:
    """Whether a guard can hold the read back until a loop has come round to it from a write."""
    around = [*takewhile(lambda path: path.depth > home.depth, read.path.outwards())]
    guards = [path.depth for path in around if _may_skip(path, survey)]
    loops = {p for p in around if type(p.step) is Loop and p.depth < max(guards, default=0)}
    return bool(loops) and any(not loops.isdisjoint(write.path.outwards()) for write in writes)


def _may_skip(path: Path, survey: Survey) -> bool:
    """Whether the last step of a path is a guard, or a loop that is empty only at times."""
    if type(step := path.step) is not Loop:
        return type(step) is Guard and not step.is_assumed
    is_computed = any(var in survey.bounds for var in survey.variables(step.extent))
    return is_computed or any(ir.find(step.extent, ir.Load))

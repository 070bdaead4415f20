"""Temporaries that are read before they are written."""

from collections.abc import Iterator

from tvmscript_lite import ir
from tvmscript_lite.check.function_info import FunctionInfo
from tvmscript_lite.diagnostics import Diagnostic
from tvmscript_lite.query.accesses import Access
from tvmscript_lite.query.paths import Guard, Path


def uninitialized_reads(info: FunctionInfo) -> Iterator[Diagnostic]:
    statements = [stmt for stmt, _ in info.statements]
    if any(type(stmt) is ir.Hole for stmt in statements):
        return
    constants = {s.buffer for s in statements if type(s) is ir.Allocate and s.contents is not None}
    stated_writes = {info.memory_of(r.buffer) for block, _ in info.blocks for r in block.writes}
    for buffer, (first, *rest) in info.by_memory.items():
        is_fresh = info.is_private(buffer) and buffer.address is None and buffer not in constants
        if not is_fresh or buffer in info.escaped or first.is_write or not first.path.is_certain:
            continue
        writes = [access for access in rest if access.is_write]
        if not writes and buffer in stated_writes:  # Some block says that it does, opaquely.
            continue
        if _may_follow_a_write(info, first, writes, info.definitions[buffer]):
            continue
        if not _is_passed_outside(info, first):
            message = f"`{first.buffer.name}` is read before anything is written to it"
            hint = "a temporary starts with arbitrary contents; store to it first, or use `T.init`"
            yield Diagnostic(message, first.span, hint, "uninitialized")


def _is_passed_outside(info: FunctionInfo, read: Access) -> bool:
    """Whether outside code gets the element itself, which it may take by reference to fill it."""
    calls = ir.find(info.statements[read.position][0], ir.Call)
    return any(arg is read.node for call in calls if call.op == "call_extern" for arg in call.args)


def _may_follow_a_write(info: FunctionInfo, read: Access, writes: list[Access], home: Path) -> bool:
    """Whether a guard can skip the read until a later iteration, when a write has run."""
    around = [*read.path.outwards(until=home)]
    innermost_guard = max([path.depth for path in around if _may_skip(path, info)], default=0)
    loops = {path for path in around if path.loop is path and path.depth < innermost_guard}
    return bool(loops) and any(not loops.isdisjoint(write.path.outwards()) for write in writes)


def _may_skip(path: Path, info: FunctionInfo) -> bool:
    """Whether the last step of a path is a guard, or a loop that is empty only at times."""
    if type(step := path.step) is not ir.For:
        return type(step) is Guard and step.kind != "init"
    is_computed = any(var in info.definitions for var in info.variables(step.extent))
    return is_computed or any(ir.find(step.extent, ir.Load))

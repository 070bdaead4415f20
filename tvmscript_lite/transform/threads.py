"""Makes a GPU kernel serial: threads become loops, and storage scopes and attributes go."""

from tvmscript_lite import ir
from tvmscript_lite.arith.variables import walk_statements
from tvmscript_lite.diagnostics import error
from tvmscript_lite.ir import ops
from tvmscript_lite.limits import deep
from tvmscript_lite.transform.accesses import Access
from tvmscript_lite.transform.dependence import Dependences, mentions
from tvmscript_lite.transform.statements import map_statements, rewrite_statements

_LAUNCH_KEYS = ("thread_extent", "virtual_thread")
_HINT = "threads run one after another here, each to its end"


@deep
def launches_to_loops(func: ir.PrimFunc) -> ir.PrimFunc:
    """Launches become thread-bound loops. Other attributes only advise a compiler, and go."""

    def visit(stmt: ir.Stmt, running: dict[str, ir.Var]) -> ir.Stmt:
        match stmt:
            case ir.Attr(ir.IterVar(var, _, _, thread), key, extent, body) if key in _LAUNCH_KEYS:
                return visit(ir.Launch(thread, extent, var, body, span=stmt.span), running)
            case ir.Attr(body=body):
                return visit(body, running)
            case ir.Realize(ir.Region(buffer), body=body):
                is_new = buffer not in func.params and buffer.data is None
                return ir.sequence(
                    [*[ir.Allocate(buffer, span=stmt.span)] * is_new, visit(body, running)]
                )
            case ir.Launch(thread, _, var, body) if thread in running and "Idx" in thread:
                # Inside a launch, its tag names the thread that is already running.
                same = ops.cast(var.dtype, running[thread])
                return ir.sequence(
                    [*[ir.Bind(same, var)] * (same is not var), visit(body, running)]
                )
            case ir.Launch(thread, extent, var, body):
                body, zero = visit(body, running | {thread: var}), ops.const(0, var.dtype)
                return ir.For(zero, extent, var, body, "thread_binding", thread, span=stmt.span)
        return map_statements(stmt, lambda each: visit(each, running))

    return func.replace(body=visit(func.body, {}))


@deep
def serialize_threads(func: ir.PrimFunc) -> ir.PrimFunc:
    """Thread-bound loops become serial, unless that would change what the threads compute.

    Blocks must be opaque already.
    """
    loops = [each for each in walk_statements(func.body) if type(each) is ir.For and each.thread]
    if threads := [loop for loop in loops if loop.thread.startswith("threadIdx")]:
        dependences = Dependences(func, disjoint=True)
        for loop in threads:
            if ops.int_value(loop.extent) != 1:
                _refuse_barriers(loop)
                _refuse_exchange(loop, dependences)
        _refuse_lasting_registers(threads, dependences)

    def serial(stmt: ir.Stmt) -> ir.Stmt:
        if type(stmt) is ir.For and stmt.kind == "thread_binding":
            return stmt.replace(kind="serial", thread="")
        return ir.sequence([]) if _is_barrier(stmt) else stmt

    def in_main_memory(node: ir.Node) -> ir.Node | None:
        is_scoped = type(node) is ir.Buffer and node.scope.startswith(("shared", "warp"))
        return node.replace(scope="global") if is_scoped else None

    func = rewrite_statements(func, serial)
    return ir.rewrite(func, in_main_memory) if loops else func


def _is_barrier(stmt: ir.Stmt) -> bool:
    call = stmt.value if type(stmt) is ir.Evaluate else None
    return type(call) is ir.Call and call.op == "tvm_storage_sync"


def _refuse_barriers(loop: ir.For) -> None:
    for stmt in filter(_is_barrier, walk_statements(loop.body)):
        message = f"a barrier between the threads of `{loop.thread}` cannot run on the CPU"
        raise error(message, stmt.span or loop.span, hint=_HINT, code="unsupported")


def _refuse_exchange(loop: ir.For, dependences: Dependences) -> None:
    """TVM puts in a barrier where threads read what others wrote to shared memory."""
    inside = dependences.accesses(loop.body)
    for buffer in dict.fromkeys([each.buffer for each in inside.all if each.is_write]):
        found = [each for each in inside.all if each.buffer is buffer]
        if not buffer.scope.startswith(("shared", "warp")) or all(a.is_write for a in found):
            continue
        if not any(each.is_write and _differs_by_thread(each, loop) for each in found):
            continue
        if not dependences.determines(found, loop, inside.local) and not (
            dependences.is_self_contained(loop, buffer)
        ):
            message = f"the threads of `{loop.thread}` exchange values through `{buffer.name}`"
            hint = f"{_HINT}; give the writer and the reader a thread loop each"
            raise error(
                f"{message}, which needs a barrier", loop.span, hint=hint, code="unsupported"
            )


def _differs_by_thread(access: Access, loop: ir.For) -> bool:
    return mentions(access.indices, [loop.var])


def _refuse_lasting_registers(threads: list[ir.For], dependences: Dependences) -> None:
    """A local buffer is one for each thread, which one copy cannot imitate across thread loops."""
    for loop in threads:
        inside = dependences.accesses(loop.body)
        for buffer in inside.written():
            found = inside.of(buffer)
            if buffer.scope != "local" or ops.int_value(loop.extent) == 1:
                continue
            if any(_differs_by_thread(each, loop) for each in found):
                continue
            for other in threads:
                theirs = dependences.accesses(other.body)
                is_apart = other is not loop and other.thread == loop.thread
                is_apart = (
                    is_apart and other.var not in inside.local and loop.var not in theirs.local
                )
                if is_apart and not dependences.is_self_contained(other, buffer):
                    message = f"each thread keeps its own `{buffer.name}` from one loop to the next"
                    raise error(message, other.span, hint=_HINT, code="unsupported")

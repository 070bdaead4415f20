"""C for the statements of a function that is lowered and flat."""

from collections.abc import Mapping, Sequence
from itertools import groupby

from tvmscript_lite import ir
from tvmscript_lite.arith.simplify import simplify
from tvmscript_lite.arith.variables import variable_bounds
from tvmscript_lite.codegen.calls import Callee, ExpressionEmitter
from tvmscript_lite.codegen.copies import copy_call
from tvmscript_lite.codegen.expressions import PREFIX, SUM, Code, Expressions, converted, infix
from tvmscript_lite.codegen.host import (
    INTERRUPTED,
    HostServices,
    polling_loops,
    print_hosted,
    print_standalone,
)
from tvmscript_lite.codegen.types import storage_type, value_type
from tvmscript_lite.codegen.writer import CScope, Fault, Writer, words_of
from tvmscript_lite.diagnostics import ScriptError, error
from tvmscript_lite.ir import ops
from tvmscript_lite.ir.dtype import NARROW_FLOATS
from tvmscript_lite.ir.loops import is_rectangular, perfect_nest
from tvmscript_lite.ir.views import memory_of
from tvmscript_lite.optimize import PARALLEL_IF
from tvmscript_lite.query.overflow import fits
from tvmscript_lite.query.prints import pieces_of

_LARGEST_ON_STACK = 32 * 1024  # In bytes: of one buffer, and of all in a function.
_STACK_BUDGET = 192 * 1024
_MOST_COPIES = 64  # Of a statement, by unrolling the loops around it.
_MOST_UNROLLED = 512  # The same, with what compilers unroll. Thousands take clang minutes.
_SHORT_LOOP = 16
_LARGEST_DECODED = 1024  # In elements: of an accumulator of narrow floats that is held as floats.


class Statements:
    def __init__(
        self,
        func: ir.PrimFunc,
        writer: Writer,
        callees: Mapping[str, Callee],
        written: set[ir.Buffer],
        returns: ir.DType | None,
        host: HostServices | None,
    ) -> None:
        self.out = writer
        self.values = ExpressionEmitter(writer, variable_bounds(func), callees)
        self.result = ""  # The name of the pointer to the returned value.
        self._written = written | {memory_of(each.buffer) for each in ir.find(func.body, ir.Store)}
        self._returns = returns
        self._host = host
        self._polling = polling_loops(func, self.values) if host else set()
        if host and self._polling:
            host.polls = True
        self._stack_bytes = 0
        self._copies = 1
        self._loaded = {load.buffer for load in ir.find(func.body, ir.Load)}
        sizes = ir.find(tuple(ir.find(func.body, ir.Buffer)), ir.Var)
        self.values.wide.update(var for var in sizes if var.dtype is ir.INT32)
        self.values.wide.update(_loaded_loop_ends(func, self.values))
        self._accessed = self._loaded | {store.buffer for store in ir.find(func.body, ir.Store)}
        self._pointed_at = {each.buffer for each in ir.find(func.body, ir.BufferData)}
        self._narrow_accumulators = {
            store.buffer
            for store in ir.find(func.body, ir.Store)
            if store.buffer.dtype.name in NARROW_FLOATS and ir.mentions(store.value, [store.buffer])
        }
        self._streamed = _streamed_buffers(func.body)

    def write(self, body: ir.Stmt) -> None:
        declared: list[tuple[int, str]] = []
        runs_alone = any(type(each) is ir.For for each in ir.statements(body))
        for on_heap, group in groupby(ir.statements(body), self._goes_on_heap):
            stmts = list(group)
            for stmt in stmts:
                self.values.span = stmt.span or self.values.span
                self.values.checked.clear()
                self.values.runs_alone = runs_alone  # Only innermost loops become vectors.
                try:
                    name = self._statement(stmt, on_heap)
                except ScriptError as failure:
                    raise failure.at(self.values.span) from None
                if name:
                    declared.append((len(self.out.lines) - 1, name))
            if on_heap:
                self.out.fail_if(*self._allocation_fault(stmts))
        self.out.mark_unused(declared)

    def _statement(self, stmt: ir.Stmt, on_heap: bool) -> str | None:
        """Gives the name of the variable that it declares, if that may go unused."""
        out, values = self.out, self.values
        match stmt:
            case ir.Store(buffer, value, indices):
                code = values.as_type(value, buffer.dtype)
                stored = code.text if buffer in values.decoded else self._stored(code, buffer.dtype)
                self._assign(buffer, values.element(buffer, indices), stored)
            case ir.Bind(value, var):
                return values.define(var, value)
            case ir.Allocate(buffer) if on_heap:
                self._allocate_on_heap(buffer)
            case ir.Allocate():
                self._allocate_in_place(stmt)
            case ir.Declare(buffer):
                self._declare(buffer)
            case ir.For() if call := copy_call(stmt, values):
                out.line(f"{call.text};")
            case ir.For():
                self._loop(stmt)
            case ir.If():
                self._branches(stmt)
            case ir.While():
                self._while(stmt)
            case ir.Assert(test, message, kind):
                fault = Fault(kind, "".join(message) or "an assertion failed", stmt.span)
                out.fail_if(f"!{values.code(test).within(PREFIX)}", fault)
            case ir.Evaluate(ir.IntImm() | ir.StringImm() | ir.Call("assume")):
                pass
            case ir.Evaluate(value) if (pieces := pieces_of(value)) is not None:
                if self._host:
                    print_hosted(values, pieces, self._host)
                else:
                    print_standalone(values, pieces)
            case ir.Evaluate(value):
                if (code := values.code(value)).text != "0":
                    out.line(f"(void){code.within(PREFIX)};")
            case ir.Return(value):
                if self._returns is not None:
                    out.line(f"*{self.result} = {values.as_type(value, self._returns).text};")
                out.line(" ".join([*out.frees(), "return 0;"]))
            case ir.Jump(kind) if any(scope.kind != "block" for scope in out.scopes):
                out.line(" ".join([*out.frees("loop", "parallel"), f"{kind};"]))
            case _:
                raise error("this statement cannot run on the CPU", code="unsupported")
        return None

    def _assign(self, buffer: ir.Buffer, place: str, value: str) -> None:
        """A scalar that was only just declared takes its first value there."""
        lines, declaration = self.out.lines, f"{storage_type(buffer.dtype)} {place} = "
        if lines and lines[-1].lstrip() == f"{declaration}0;" and place not in words_of(value):
            lines[-1] = f"{lines[-1].removesuffix('0;')}{value};"
        else:
            self.out.line(f"{place} = {value};")

    def _stored(self, value: Code, dtype: ir.DType) -> str:
        if dtype.name not in NARROW_FLOATS:
            return value.text
        return self.values.helper("bits", dtype, Code(value.unrounded or value.text)).text

    # ---- Memory

    def _goes_on_heap(self, stmt: ir.Stmt) -> bool:
        if type(stmt) is not ir.Allocate or stmt.contents is not None:
            return False
        low, high = self.values.bounds(stmt.buffer.shape[0])
        size = high * stmt.buffer.dtype.itemsize
        if (
            low < 0
            or size > _LARGEST_ON_STACK
            or (size > 256 and self._stack_bytes > _STACK_BUDGET)
        ):
            return True
        self._stack_bytes += int(size)
        return False

    def _allocate_in_place(self, stmt: ir.Allocate) -> None:
        buffer, values = stmt.buffer, self.values
        count = max(int(min(values.bounds(buffer.shape[0])[1], 2**62)), 1)
        ctype, name = storage_type(buffer.dtype), self.out.names.define(buffer)
        if buffer in self._narrow_accumulators - self._pointed_at and count <= _LARGEST_DECODED:
            values.decoded.add(buffer)
            ctype = value_type(buffer.dtype)
        if stmt.contents is not None:
            if buffer in self._written or len(stmt.contents) != count:
                raise error(f"`{buffer.name}` needs a constant for each element, and no store")
            constants = [values.code(ops.const(each, buffer.dtype)) for each in stmt.contents]
            items = ", ".join([self._stored(each, buffer.dtype) for each in constants])
            lasting = "" if buffer.dtype.name in NARROW_FLOATS else "static "
            self.out.line(f"{lasting}const {ctype} {name}[{count}] = {{{items}}};")
        elif count == 1 and buffer not in self._pointed_at:
            values.scalars.add(buffer)
            self.out.line(f"{ctype} {name} = 0;")
        else:
            is_aligned = buffer in self._pointed_at or count * buffer.dtype.itemsize >= 64
            array = self.out.names.fresh(f"{name}_memory") if buffer in self._streamed else name
            self.out.line(f"{'_Alignas(64) ' if is_aligned else ''}{ctype} {array}[{count}];")
            if array != name:
                self.out.line(f"{ctype} *{name} = {self.out.helpers.use('opaque')}({array});")
        if buffer not in self._loaded:
            self.out.line(f"(void){name};")

    def _allocate_on_heap(self, buffer: ir.Buffer) -> None:
        self.values.decoded.discard(buffer)
        # In floating point, so that a product of sizes cannot wrap around to something small.
        ctype, count = storage_type(buffer.dtype), self._in_floats(buffer.shape[0])
        name, size = (
            self.out.names.define(buffer),
            infix("Mul", count, Code(f"sizeof({ctype})")).text,
        )
        self.out.line(f"{ctype} *restrict {name} = {self.out.helpers.use('allocate')}({size});")
        self.out.scopes[-1].heap.append(name)

    def _in_floats(self, count: ir.Expr) -> Code:
        if type(count) is ir.Binary and count.op in ("Add", "Sub", "Mul"):
            return infix(count.op, self._in_floats(count.a), self._in_floats(count.b))
        code = self.values.code(count)
        return Code(f"{code.text}.0") if code.text.isdigit() else converted("double", code)

    def _allocation_fault(self, stmts: Sequence[ir.Stmt]) -> tuple[str, Fault]:
        buffers = [stmt.buffer for stmt in stmts if type(stmt) is ir.Allocate]
        test = " || ".join([f"!{self.out.names[buffer]}" for buffer in buffers])
        message = "cannot allocate " + ", ".join([f"`{buffer.name}`" for buffer in buffers])
        fault = Fault("MemoryError", message, stmts[0].span or self.values.span)
        return f"({test})" if len(buffers) > 1 else test, fault

    def _declare(self, view: ir.Buffer) -> None:
        owner = memory_of(view)
        if owner is view:
            raise error(f"`{view.name}` has no memory", code="undefined")
        pointer, ctype = self.out.names[owner], storage_type(view.dtype)
        if ctype == storage_type(owner.dtype):
            self.out.names.define(view, pointer)
        elif view in self._accessed:
            ctype = ctype if owner in self._written else f"const {ctype}"
            self.out.line(f"{ctype} *{self.out.names.define(view)} = ({ctype} *){pointer};")

    # ---- Control

    def _branches(self, stmt: ir.If) -> None:
        out = self.out
        header = f"if ({self.values.code(stmt.condition).text})"
        while True:
            with out.capture() as lines:
                self.write(stmt.then)
            out.block(header, lines, footer="")
            if stmt.otherwise is None:
                break
            with out.capture() as lines:
                rest = stmt.otherwise
                if type(rest) is ir.If:
                    self.values.span = rest.span or self.values.span
                    test = self.values.code(rest.condition)
                    if not lines:
                        stmt, header = rest, f"}} else if ({test.text})"
                        continue
                    lines.clear()
                self.write(rest)
            out.block("} else", lines, footer="")
            break
        out.line("}")

    def _poll(self, *loops: ir.Stmt) -> None:
        if not self._polling.isdisjoint(loops):
            self.out.leave_if(INTERRUPTED)

    def _while(self, loop: ir.While) -> None:
        with self.out.capture(CScope("loop")) as lines:
            code = self.values.code(loop.condition)
            if lines:
                self.out.line(f"if (!{code.within(PREFIX)}) break;")
                code = Code("true")
            self._poll(loop)
            self.write(loop.body)
        self.out.block(f"while ({code.text})", lines)

    def _loop(self, loop: ir.For) -> None:
        out = self.out
        if loop.kind == "parallel" and not out.in_parallel:
            return self._parallel_loop(perfect_nest(loop, _is_collapsible)[0])
        limits = self._limits(loop)
        count = ops.int_value(loop.extent) or _MOST_COPIES
        unrolled = min(count, _MOST_COPIES // self._copies) if loop.kind == "unroll" else 1
        if unrolled > 1:
            unrolled = max(min(unrolled, _MOST_UNROLLED // _unrolled_by_compiler(loop.body)), 1)
        exits, copies, self._copies = out.exits, self._copies, self._copies * unrolled
        with out.capture(CScope("loop")) as lines:
            header = self._header(loop, *limits)
            self._poll(loop)
            self.write(loop.body)
        self._copies = copies
        is_plain = exits == out.exits and not any("TVMS_OMP" in line for line in lines)
        if loop.kind == "vectorized" and is_plain:
            out.line(f"{out.helpers.use('TVMS_OMP')}(omp simd)")
        elif unrolled > 1:
            out.line(f"{out.helpers.use('TVMS_UNROLL')}({unrolled})")
        out.block(header, lines)

    def _parallel_loop(self, nest: list[ir.For]) -> None:
        out, omp = self.out, self.out.helpers.use("TVMS_OMP")
        limits = [self._limits(each) for each in nest]
        collapse, test = f" collapse({len(nest)})" if nest[1:] else "", ""
        if isinstance(worthwhile := nest[0].annotations.get(PARALLEL_IF), ir.Expr):
            test = f" if({self.values.code(worthwhile).text})"
        stmts = ir.statements(nest[-1].body)
        own = [x for x in stmts if type(x) is ir.Allocate and self._is_reusable(x, nest[0])]
        with out.capture(scope := CScope("parallel")) as lines:
            for stmt in own:
                self._allocate_on_heap(stmt.buffer)
            if own:
                out.line(f"failed = {out.failure(*self._allocation_fault(own))};")
            setup, pointers, scope.heap = [*lines], scope.heap, []
            lines.clear()
            headers = [self._header(each, *ends) for each, ends in zip(nest, limits, strict=True)]
            self._poll(*nest)
            self.write(ir.sequence([stmt for stmt in stmts if stmt not in own]))

        def write_loop(pragma: str, body: list[str]) -> None:
            for line in [f"{omp}({pragma})", *headers[:-1]]:
                out.line(line)
            out.block(headers[-1], body)

        if not scope.exit_label and not own:
            return write_loop(f"omp parallel for{collapse}{test}", lines)
        # An iteration cannot leave the loop, so it tells its thread to skip the rest.
        with out.capture() as block:
            out.line("bool failed = false;")
            out.line(f"{omp}(omp parallel{test} reduction(||: failed))")
            with out.capture(CScope(heap=pointers)) as region:
                region += ["    " + line for line in setup]
                with out.capture() as skip:
                    out.line("if (failed) continue;")
                write_loop(f"omp for{collapse} nowait", skip + [" " * 8 + line for line in lines])
            out.block("", region)
            out.leave_if("failed")
        out.block("", block)

    def _is_reusable(self, stmt: ir.Allocate, loop: ir.For) -> bool:
        """Whether one allocation can serve all the iterations that a thread runs."""
        (size,) = stmt.buffer.shape
        low, high = self.values.bounds(size)
        is_large = low >= 0 and high * stmt.buffer.dtype.itemsize > _LARGEST_ON_STACK
        is_fixed = ops.cannot_fail(size) and not ir.mentions(size, ir.defined_in(loop))
        return stmt.contents is None and is_large and is_fixed

    def _limits(self, loop: ir.For) -> tuple[Code, Code]:
        stop = simplify(ops.add(loop.min, loop.extent))
        if type(stop) is not ir.Var and ops.int_value(loop.min) != 0:  # The sum could overflow.
            stop = simplify(ops.add(ops.cast(ir.INT64, loop.min), ops.cast(ir.INT64, loop.extent)))
        return self.values.code(loop.min), self.values.code(stop)

    def _header(self, loop: ir.For, start: Code, stop: Code) -> str:
        low, high = self.values.bounds(loop.var)
        is_wide = (
            loop.var.dtype is ir.INT64
            or loop.var in self.values.wide
            or not -(2**31) <= low <= high + 1 < 2**31
        )
        if is_wide:
            self.values.wide.add(loop.var)
        name, ctype = self.out.names.define(loop.var), "int64_t" if is_wide else "int32_t"
        return f"for ({ctype} {name} = {start.text}; {name} < {stop.within(SUM)}; {name}++)"


def _is_collapsible(outer: list[ir.For], loop: ir.For) -> bool:
    """Whether OpenMP can share out a loop's iterations together with those of outer loops."""
    return loop.kind == "parallel" and is_rectangular(outer, loop)


def _loaded_loop_ends(func: ir.PrimFunc, values: Expressions) -> list[ir.Var]:
    """The int32 lets in loop bounds that may have any value, so that a length needs 64 bits."""
    stmts = ir.walk_statements(func.body)
    lets = {each.var for each in stmts if type(each) is ir.Bind and each.var.dtype is ir.INT32}
    ends = tuple([(each.min, each.extent) for each in stmts if type(each) is ir.For])
    return [x for x in ir.find(ends, ir.Var) if x in lets and not fits(values.bounds(x), x.dtype)]


def _streamed_buffers(stmt: ir.Stmt, serial: ir.For | None = None) -> set[ir.Buffer]:
    """Those that a serial loop runs through in vectors, while the place of its stores is fixed."""
    if type(stmt) is ir.For and stmt.kind == "vectorized" and serial:
        var = [serial.var]
        if any(ir.mentions(store.indices, var) for store in ir.find(stmt, ir.Store)):
            return set()
        loads = [load for load in ir.find(stmt, ir.Load) if ir.mentions(load.indices, [stmt.var])]
        return {load.buffer for load in loads if ir.mentions(load.indices, var)}
    serial = stmt if type(stmt) is ir.For and stmt.kind == "serial" else serial
    return set().union(*[_streamed_buffers(each, serial) for each in ir.child_statements(stmt)])


def _unrolled_by_compiler(stmt: ir.Stmt) -> int:
    """The most copies of a statement that a compiler may make by unrolling short serial loops."""
    inner = max([_unrolled_by_compiler(each) for each in ir.child_statements(stmt)], default=1)
    count = ops.int_value(stmt.extent) if type(stmt) is ir.For and stmt.kind == "serial" else None
    return inner * count if count and 0 < count <= _SHORT_LOOP else inner

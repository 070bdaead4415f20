"""A function that the interpreter runs on arrays."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import Diagnostic, ScriptWarning
from tvmscript_lite.faults import FAILURES, SanitizerError
from tvmscript_lite.interpreter.buffers import define_view
from tvmscript_lite.interpreter.independent_loops import IndependentLoops, has_no_order
from tvmscript_lite.interpreter.loading import load
from tvmscript_lite.interpreter.machine import Machine
from tvmscript_lite.interpreter.memory import Memory
from tvmscript_lite.interpreter.statements import run_function
from tvmscript_lite.numpy_types import numpy_type
from tvmscript_lite.query.functions import select_entry, size_variables, written_memory
from tvmscript_lite.recursion import recursion_limit_for, with_recursion_limit
from tvmscript_lite.runtime.arguments import Array, Extent, Layout
from tvmscript_lite.runtime.signature import Kernel
from tvmscript_lite.sanitizer import detectors
from tvmscript_lite.sanitizer.reports import Reports


class InterpretedKernel(Kernel):
    """`written` grows when a run finds a store through a pointer.

    `reason` says why it is not compiled, if that was asked for.
    """

    @with_recursion_limit
    def __init__(
        self,
        script: ir.Script,
        func: str | None,
        optimize: bool,
        sanitize: bool | Iterable[str],
        reason: Diagnostic | None = None,
    ) -> None:
        self.reason = reason
        name, entry, module = select_entry(script, func)
        self._script = load(name, entry, module)
        self._function = function = self._script.by_name[name]
        written = written_memory(self._script.by_name)[name]
        super().__init__(entry, {i for i, each in enumerate(function.params) if each in written})
        self._loops = IndependentLoops(function, self._script) if optimize else None
        self._detectors = detectors(sanitize)
        self._depth = sum(map(ir.depth, self._script.by_name.values()))

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        given, layout = self._accept(args, keywords)
        m = Machine(self._script, self._function)
        overlaps = [self._overlap(a, b, given) for a, b in self._conflicts]
        if self._loops and not any(overlaps):
            # Blocks that are not independent race, which the sanitizer will report.
            m.may_batch = has_no_order if self._detectors else self._loops.has_independent_blocks
            m.shortcut = self._loops.run
        reports = Reports(m)
        if self._detectors:
            m.observers = [reports, *[detector(m, reports) for detector in self._detectors]]
        try:
            with np.errstate(all="ignore"), recursion_limit_for(self._depth):
                result = self._run(m, given, layout)
        except FAILURES as failure:
            if not reports.found:
                raise
            last = getattr(failure, "diagnostic", Diagnostic(str(failure)))
            raise SanitizerError(*reports.found.values(), last) from None
        harmless = [
            failure.diagnostic._replace(hint="no result depends on the value", severity="warning")
            for failure in (m.poison.loads.values() if m.poison else ())
        ]
        if self._detectors and (found := [*reports.found.values(), *harmless]):
            raise SanitizerError(*found)
        for each in harmless:
            warnings.warn(ScriptWarning(each), stacklevel=2)
        return result

    def _run(self, m: Machine, given: list[Any], layout: Layout) -> Any:
        for var, size in zip(size_variables(self.signature), layout.sizes, strict=True):
            m.bind(var, numpy_type(var.dtype)(size))
        for i, param, _ in self._scalars:
            m.bind(param, numpy_type(param.dtype)(given[i]))
        memories = [self._pass(m, given[each.position], each) for each in layout.extents]
        result = run_function(m)
        self.written |= {each.buffer for each in memories if each.is_written}
        return result.item() if self._script.returns[self._function] else None

    def _pass(self, m: Machine, array: Array, extent: Extent) -> Memory:
        param, seen = self._function.params[extent.position], self._params[extent.position]
        assert type(seen) is ir.Buffer
        memory = Memory.over(seen, _bytes_of(array, extent.high - extent.low))
        pointer = m.allocate(memory)._replace(offset=extent.pointer - extent.low)
        if isinstance(param, ir.Buffer):
            define_view(m, param, pointer)
        else:
            m.bind(param, pointer)
        return memory


def _bytes_of(array: Array, size: int) -> Array:
    """The memory from an array's lowest element on."""
    flipped = tuple([axis for axis, stride in enumerate(array.strides) if stride < 0])
    words = (np.flip(array, flipped) if flipped else array).view(f"u{array.itemsize}")
    shape, strides = (size // array.itemsize,), (array.itemsize,)
    return np.lib.stride_tricks.as_strided(words, shape, strides).view(np.uint8)

"""A compiled function that takes arrays."""

import ctypes
import sys
from collections.abc import Callable
from contextlib import nullcontext
from functools import cache
from typing import Any

import numpy as np

from tvmscript_lite import ir
from tvmscript_lite.codegen.program import Options, Program, link, lower_entry
from tvmscript_lite.codegen.types import parameter_type, value_type
from tvmscript_lite.diagnostics import ScriptError
from tvmscript_lite.faults import out_of_bounds, run_error
from tvmscript_lite.query.functions import select_function, size_variables
from tvmscript_lite.runtime.arguments import Array
from tvmscript_lite.runtime.compiler import load
from tvmscript_lite.runtime.host import HostRecord, hosted
from tvmscript_lite.runtime.signature import Kernel
from tvmscript_lite.runtime.threads import preparing_spreader, worker_spreader


class CompiledKernel(Kernel):
    """A function as C, compiled for this processor. `disjoint` arguments do not overlap.

    `built` has its program and its library, if it was compiled with others.
    """

    def __init__(
        self,
        script: ir.Script,
        func: str | None,
        options: Options,
        disjoint: bool = True,
        built: tuple[Program, ctypes.CDLL] | None = None,
    ) -> None:
        program, library = built or (None, None)
        if program is None:
            unit = lower_entry(script, func, options, disjoint)
            (program,) = link([unit], prefix="kernel_", hosted=True)
        self.program = program
        written = {i for i, each in enumerate(program.function.params) if each in program.written}
        super().__init__(select_function(script, func), written)
        self._result = program.returns and _ctype(value_type(program.returns))
        is_parallel = "(omp parallel" in program.source
        with preparing_spreader() if is_parallel else nullcontext():
            self._function = self._bound(library or load(program.source))
        self._spread = worker_spreader() if is_parallel else None
        # Made when arguments first overlap.
        self._cautious = cache(lambda: compiled_if_possible(script, func, options, False))
        self._conflicts = self._conflicts if disjoint else []

    @property
    def source(self) -> str:
        return self.program.source

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        given, layout = self._accept(args, keywords)
        passed, overlaps = [*given, *layout.sizes], False
        for i in self._arrays:
            passed[i] = _address_of(given[i])
        for a, b, low, high in layout.clashes:
            if low < passed[a] - passed[b] < high:
                overlaps |= self._overlap(a, b, given)
        if overlaps:
            return self._cautious()(*given)
        for i, shift in layout.shifts:
            passed[i] += shift
        if self._result:
            passed.append(result := self._result())
        if self._spread:
            self._spread()
        if self._function(*passed, report := HostRecord()):
            raise _exception(self.program, report)
        return result.value if self._result else None

    def _bound(self, library: ctypes.CDLL) -> Callable[..., int]:
        program, func = self.program, self.program.function
        types = [
            _ctype(parameter_type(each.dtype)) if type(each) is ir.Var else ctypes.c_void_p
            for each in (*func.params, *size_variables(func))
        ]
        types += [ctypes.POINTER(self._result)] if self._result else []
        prototype = ctypes.CFUNCTYPE(ctypes.c_int, *types, ctypes.POINTER(HostRecord))
        assert program.host is not None
        return hosted(prototype((program.symbol, library)), program.host)


def compiled_if_possible(
    script: ir.Script, func: str | None, options: Options, disjoint: bool = True
) -> Kernel:
    """What C cannot express is interpreted, which raises its own error if it cannot either."""
    try:
        return CompiledKernel(script, func, options, disjoint)
    except ScriptError as refusal:
        if refusal.diagnostics[0].code != "unsupported":
            raise
        reason = refusal.diagnostics[0]
    from tvmscript_lite.runtime.interpreted import InterpretedKernel

    return InterpretedKernel(script, func, options.optimize, sanitize=False, reason=reason)


def _ctype(name: str) -> Any:
    return getattr(ctypes, f"c_{name.removesuffix('_t')}")


def _exception(program: Program, report: HostRecord) -> Exception:
    fault = program.faults[report.what]
    if fault.is_access:
        return out_of_bounds(report.index, report.extent, fault.message, fault.span)
    return run_error(fault.error, fault.message, fault.span)


def _address_reader() -> Callable[[Array], int]:
    """An array holds its address right after the object header, as numpy's C interface fixes.

    Reading it there is five times quicker than `array.ctypes.data`.
    """
    offset, at = object.__basicsize__, ctypes.c_size_t.from_address
    probe = np.zeros(1)
    if sys.implementation.name == "cpython" and at(id(probe) + offset).value == probe.ctypes.data:
        return lambda array: at(id(array) + offset).value
    return lambda array: array.ctypes.data


_address_of = _address_reader()

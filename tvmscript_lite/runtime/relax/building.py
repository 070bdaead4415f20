"""Compiles many kernels: several to a C file, and several files at once."""

import os
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from ctypes import CDLL

from tvmscript_lite import ir
from tvmscript_lite.codegen.program import Options, Program, link, lower_entry
from tvmscript_lite.diagnostics import ScriptError
from tvmscript_lite.runtime.compiler import load
from tvmscript_lite.runtime.kernel import CompiledKernel, compiled_if_possible
from tvmscript_lite.runtime.signature import Kernel

# Enough to share the compiler's start and the link, and few enough that an edit rebuilds little.
_KERNELS_PER_FILE = 6


def compiled_together(
    module: ir.IRModule, names: Sequence[str], options: Options
) -> dict[str, Kernel]:
    """Each file is compiled while the C of the next is written."""
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        jobs: dict[str, tuple[Program, Future[CDLL]]] = {}
        for start in range(0, len(names), _KERNELS_PER_FILE):
            programs = _file(module, names[start : start + _KERNELS_PER_FILE], options)
            if programs:
                library = pool.submit(load, next(iter(programs.values())).source)
                jobs |= {name: (program, library) for name, program in programs.items()}
        built = {name: (program, library.result()) for name, (program, library) in jobs.items()}
    return {
        name: CompiledKernel(module, name, options, built=built[name])
        if name in built
        else compiled_if_possible(module, name, options)
        for name in names
    }


def _file(module: ir.IRModule, names: Sequence[str], options: Options) -> dict[str, Program]:
    """What C cannot express is left out. Building it alone then interprets it, or says why not."""
    units = {}
    for name in names:
        with suppress(ScriptError):
            units[name] = lower_entry(module, name, options, disjoint=True)
    with suppress(ScriptError):
        programs = link([*units.values()], prefix="kernel_", hosted=True) if units else []
        return dict(zip(units, programs, strict=True))
    return {}

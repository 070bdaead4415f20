"""The time that a kernel takes, for `tvms run --time`."""

import time
from collections.abc import Callable
from typing import Any

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import ScriptError
from tvmscript_lite.runtime import Kernel
from tvmscript_lite.runtime.sample import duplicate

_SECONDS, _MOST_RUNS = 0.3, 1000  # How long a kernel is repeated for.


def best_time(prepared: Callable[[], list[Any]], function: Callable[..., Any]) -> dict[str, Any]:
    """The shortest of some calls, each on arguments that `prepared` gives anew."""
    times, began = list[float](), time.perf_counter()
    while len(times) < 3 or (time.perf_counter() - began < _SECONDS and len(times) < _MOST_RUNS):
        arguments = prepared()
        before = time.perf_counter()
        function(*arguments)
        times.append(time.perf_counter() - before)
    return {"seconds": min(times), "runs": len(times)}


def timed(kernel: Kernel, start: list[Any], sizes: dict[ir.Var, int] | None) -> dict[str, Any]:
    arguments = [duplicate(each) for each in start]

    def restored() -> list[Any]:
        for param, array, original in zip(kernel.signature.params, arguments, start, strict=True):
            if param in kernel.written:  # Working in place, it must see the same input each time.
                array[...] = original
        return arguments

    timing = best_time(restored, kernel)
    count = None if sizes is None else _flops(kernel.entry, sizes)
    return timing | {"gflops": count / timing["seconds"] / 1e9 if count else None}


def _flops(func: ir.PrimFunc, sizes: dict[ir.Var, int]) -> float | None:
    from tvmscript_lite.analysis import flops

    values = {
        var: ir.IntImm(value, var.dtype) for var, value in sizes.items() if var.dtype.is_integer
    }
    try:
        count = flops(func.replace(body=ir.substitute(func.body, values)), counting="executed")
    except ScriptError:
        return None
    return float(count) if isinstance(count, int | float) and count > 0 else None


def time_text(timing: dict[str, Any]) -> str:
    rate = f", {timing['gflops']:.3g} GFLOP/s" if timing["gflops"] else ""
    return f"{timing['seconds'] * 1e3:.4g} ms (best of {timing['runs']}){rate}"

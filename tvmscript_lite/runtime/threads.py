"""Keeps OpenMP's workers off the core of the thread that calls a kernel.

Linux tends to wake a worker on its waker's core. The two then take turns, and a kernel of
microseconds takes milliseconds. Unlike `OMP_PROC_BIND`, this leaves the caller free to move.
"""

import ctypes
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from threading import Thread

from tvmscript_lite.runtime.compiler import load

_SOURCE = """
#define _GNU_SOURCE
#include <sched.h>
int omp_get_thread_num(void);

void tvms_spread(void) {
#ifdef _OPENMP
    static _Thread_local int known = -1;
    int core = sched_getcpu();
    if (core == known) return;
    known = core;
    cpu_set_t others;
    if (sched_getaffinity(0, sizeof others, &others)) return;
    CPU_CLR(core, &others);
    if (!CPU_COUNT(&others)) return;
#pragma omp parallel
    if (omp_get_thread_num()) sched_setaffinity(0, sizeof others, &others);
#endif
}
"""
_PLACEMENT_SETTINGS = ("OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY")


def worker_spreader() -> Callable[[], object] | None:
    """What to call before a parallel kernel; None if the user or the system places threads."""
    if sys.platform != "linux" or any(name in os.environ for name in _PLACEMENT_SETTINGS):
        return None
    return _spreader(os.environ.get("CC"))


@contextmanager
def preparing_spreader() -> Iterator[None]:
    """The first spreader is compiled meanwhile. If that fails, `worker_spreader` will say why."""

    def prepare() -> None:
        with suppress(Exception):
            worker_spreader()

    thread = Thread(target=prepare)
    if not _spreader.cache_info().currsize:
        with suppress(RuntimeError):  # No thread is to be had.
            thread.start()
    try:
        yield
    finally:
        if thread.is_alive():
            thread.join()


@cache
def _spreader(compiler: str | None) -> Callable[[], object]:
    """One for each compiler, since each brings its own OpenMP."""
    return ctypes.PYFUNCTYPE(None)(("tvms_spread", load(_SOURCE)))

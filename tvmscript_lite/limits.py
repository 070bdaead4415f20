"""How large an input may be, and room on the stack for the largest."""

import gc
import sys
from _thread import allocate_lock
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

FILE_BYTES = 32 * 2**20
BRACKET_DEPTH = 200  # Python's own limit.
INDENT_DEPTH = 100  # Python's own limit.
LOOP_DEPTH = 1000
OPERATOR_DEPTH = 1000  # Of `a if p else b if q else ...`, and of `**`.
STATEMENT_TOKENS = 300_000
INTEGER_BITS = 4096
SEQUENCE_LENGTH = 100_000
EVALUATION_STEPS = 200_000
REPEATED_NODES = 500_000  # What the IR may gain from expressions that are used more than once.
EXPANSION_DEPTH = 64
SYNTAX_ERRORS = 20  # That `check` reports for one definition.
READING_ERRORS = 100

# A sum nests as deep as it is long. Calls from Python to Python use no C stack, so only this
# counter stands in the way. Recursive code must therefore not recurse through `map`, generators or
# other callbacks from C: it uses loops and list comprehensions.
_RECURSION_LIMIT = 5_000_000

# Trees hold no cycles, and searching a large one for them over and over costs a third of a run.
ALLOCATIONS_PER_COLLECTION = 200_000

_P = ParamSpec("_P")
_R = TypeVar("_R")


class _Headroom:
    """Raises the recursion limit, and collects garbage less often, while any thread is inside."""

    def __init__(self) -> None:
        self._lock = allocate_lock()
        self._users = 0
        self._previous = 0
        self._thresholds = gc.get_threshold()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._previous = sys.getrecursionlimit()
                sys.setrecursionlimit(max(self._previous, _RECURSION_LIMIT))
                self._thresholds = young, *_ = gc.get_threshold()
                gc.set_threshold(young and max(young, ALLOCATIONS_PER_COLLECTION))
            self._users += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                sys.setrecursionlimit(self._previous)
                gc.set_threshold(*self._thresholds)


_headroom = _Headroom()


def deep(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Mark an entry point that recurses over a syntax tree or the IR."""

    @wraps(function)
    def with_headroom(*args: _P.args, **kwargs: _P.kwargs) -> _R:
        with _headroom:
            return function(*args, **kwargs)

    return with_headroom

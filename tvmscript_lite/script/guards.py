"""Keeps Python's `if` and `==` from deciding what is known only when a kernel runs.

A node is true, and equal only to itself. Passes rely on that, but in a helper it would silently
make `a if x > 0 else b` always `a`. The methods that watch for this would slow the passes, so the
classes get them late: `__bool__` when this module loads, and the others while a helper runs.
"""

import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Lock
from typing import Any

from tvmscript_lite import ir
from tvmscript_lite.diagnostics import Diagnostic, ScriptWarning, error
from tvmscript_lite.ir.overloads import Operand, is_ours
from tvmscript_lite.script.places import PythonSource, calling_span
from tvmscript_lite.source import Span

_CONSTANTS = (ir.IntImm, ir.FloatImm)
_COMPARED = (Operand, int, float)
_IDENTITY = "in Python, `==` and `!=` tell only whether two expressions are the same object"
_IDENTITY_HINT = "write `T.EQ(a, b)` or `T.NE(a, b)` for a condition, and `is` for identity"

# Within a helper: where it has compared expressions, and whether a value was likely meant.
_comparisons: ContextVar[dict[Span, bool] | None] = ContextVar("comparisons", default=None)
_running: list[object] = []  # An item for each helper, in any thread.
_lock = Lock()


@contextmanager
def within_helper() -> Iterator[None]:
    comparisons: dict[Span, bool] = {}
    with _lock:
        if not _running:
            for owner, name, method in _WHILE_RUNNING:
                setattr(owner, name, method)
        _running.append(token := _comparisons.set(comparisons))
    try:
        yield
    finally:
        _comparisons.reset(token)
        with _lock:
            _running.remove(token)
            if not _running:
                for owner, name, _ in _WHILE_RUNNING:
                    delattr(owner, name)
    for span, is_doubtful in comparisons.items():
        if is_doubtful:
            note = Diagnostic(_IDENTITY, span, _IDENTITY_HINT, "type")
            warnings.warn(ScriptWarning(note), stacklevel=1)


def refuse_identities(values: Iterable[object]) -> None:
    """A bool that a helper gives the script after an `==` was meant to be a condition."""
    if (comparisons := _comparisons.get()) and any(type(each) is bool for each in values):
        raise error(_IDENTITY, [*comparisons][-1], hint=_IDENTITY_HINT, code="type")


def _truth(self: ir.Node) -> bool:
    if _comparisons.get() is None:
        is_made = self.span and type(self.span.source) is PythonSource
        if not is_made or isinstance(self, ir.Symbol):
            return True
    if is_ours(sys._getframe(1)):
        return True
    if isinstance(self, _CONSTANTS):
        return bool(self.value)
    hint = "choose with `T.if_then_else`, `T.min` or `T.max`, and join conditions with `&` and `|`"
    message = "Python cannot branch on a value that is known only when the kernel runs"
    raise error(message, calling_span(), hint=hint, code="type")


def _is_for_helper() -> bool:
    """Whether a helper has called the calling method."""
    return _comparisons.get() is not None and not is_ours(sys._getframe(2))


def _note_comparison(self: ir.Node, other: object) -> Any:
    """Leaves the answer to Python, for which it is identity."""
    if self is other or not isinstance(other, _COMPARED) or not _is_for_helper():
        return NotImplemented
    if isinstance(self, _CONSTANTS) and isinstance(other, (*_CONSTANTS, int, float)):
        if self.value == getattr(other, "value", other):
            hint = "compare their values, as in `int(n) == 16`"
            raise error(_IDENTITY, calling_span(), hint=hint, code="type")
    elif (comparisons := _comparisons.get()) is not None:
        comparisons[calling_span()] = not all(isinstance(x, ir.Symbol) for x in (self, other))
    return NotImplemented


def _constant_hash(self: ir.IntImm | ir.FloatImm) -> int:
    """A lookup such as `{4: 2}.get(A.shape[0])` then meets `==`, and cannot miss in silence."""
    return hash(self.value) if _is_for_helper() else object.__hash__(self)


def _dtype_equals(self: ir.DType, other: object) -> Any:
    """As in a script, `x.dtype == "float16"` compares names."""
    return self.name == other if isinstance(other, str) and _is_for_helper() else NotImplemented


def _dtype_hash(self: ir.DType) -> int:
    return hash(self.name) if _is_for_helper() else object.__hash__(self)


_WHILE_RUNNING = [
    (Operand, "__eq__", _note_comparison),
    (Operand, "__ne__", _note_comparison),
    *[(each, "__hash__", _constant_hash) for each in _CONSTANTS],
    (ir.DType, "__eq__", _dtype_equals),
    (ir.DType, "__hash__", _dtype_hash),
]
Operand.__bool__ = _truth  # type: ignore[attr-defined]

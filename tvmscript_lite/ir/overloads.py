"""Python's operators on expressions, for the programs that use this package.

They mean what they mean in a script, so `script.bridge` has the reader apply them. The package's
own code builds expressions with `ops`, and for it they do not exist.
"""

import sys
from collections.abc import Callable
from types import FrameType
from typing import Any


def is_ours(frame: FrameType) -> bool:
    """Whether a frame runs this package's code, and not on behalf of the user's program."""
    module: str = frame.f_globals.get("__name__", "")
    return module.startswith("tvmscript_lite.") and frame.f_code.co_name != "as_the_program"


def in_script(action: str, *args: object) -> Any:
    """The result of the bridge's function `action`, for the caller of the calling method."""
    if is_ours(sys._getframe(2)):
        return NotImplemented
    from tvmscript_lite.script import bridge

    return getattr(bridge, action)(*args)


def _infix(symbol: str) -> Callable[[Any, Any], Any]:
    return lambda self, other: in_script("infix", symbol, self, other)


def _reflected(symbol: str) -> Callable[[Any, Any], Any]:
    return lambda self, other: in_script("infix", symbol, other, self)


def _prefix(symbol: str) -> Callable[[Any], Any]:
    return lambda self: in_script("prefix", symbol, self)


class Operand:
    """Has every operator but `==` and `!=`, which stay identity."""

    __slots__ = ()
    __array_ufunc__ = None  # A number of numpy's then leaves the operator to us.

    __add__, __radd__ = _infix("+"), _reflected("+")
    __sub__, __rsub__ = _infix("-"), _reflected("-")
    __mul__, __rmul__ = _infix("*"), _reflected("*")
    __truediv__, __rtruediv__ = _infix("/"), _reflected("/")
    __floordiv__, __rfloordiv__ = _infix("//"), _reflected("//")
    __mod__, __rmod__ = _infix("%"), _reflected("%")
    __pow__, __rpow__ = _infix("**"), _reflected("**")
    __and__, __rand__ = _infix("&"), _reflected("&")
    __or__, __ror__ = _infix("|"), _reflected("|")
    __xor__, __rxor__ = _infix("^"), _reflected("^")
    __lshift__, __rlshift__ = _infix("<<"), _reflected("<<")
    __rshift__, __rrshift__ = _infix(">>"), _reflected(">>")
    __lt__, __le__, __gt__, __ge__ = _infix("<"), _infix("<="), _infix(">"), _infix(">=")
    __neg__, __pos__, __invert__ = _prefix("-"), _prefix("+"), _prefix("~")

    @property
    def ty(self) -> Any:
        """The type as a script sees it, with its `dtype` and a tensor's `shape`."""
        return in_script("type_of", self)

    def astype(self, dtype: object) -> Any:
        """This value converted to another dtype."""
        return in_script("method", self, "astype", dtype)


class Indexed:
    """Has subscripts, which Python would otherwise iterate over without end."""

    __slots__ = ()
    __iter__ = None

    def __getitem__(self, key: object) -> Any:
        return in_script("subscript", self, key)

"""The part of Python that is evaluated while reading: constants, within a budget."""

import math
import operator
import re
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

from tvmscript_lite import ir, limits
from tvmscript_lite.diagnostics import ScriptError, error
from tvmscript_lite.frontend.values import HostValue, Native, describe, expected

SCALARS = (bool, int, float, str, type(None))
_FAILURES = (ArithmeticError, LookupError, TypeError, ValueError)
_FREE_NODES = 16
_WIDE_FIELD = re.compile(r"\d{5}|\*")


class Budget:
    """The work that parse-time Python may still do for one definition."""

    def __init__(self) -> None:
        self._steps = limits.EVALUATION_STEPS
        self._repeats = limits.REPEATED_NODES
        self._sizes: dict[ir.Node, int] = {}
        self._collections: dict[int, tuple[Any, int]] = {}
        self.depth = 0

    def spend(self, steps: int = 1) -> None:
        self._steps -= steps
        if self._steps < 0:
            raise _too_large(f"this takes more than {limits.EVALUATION_STEPS:,} steps to evaluate")

    def pay_for(self, value: Any) -> Any:
        """Charge for a computed value by its size."""
        if isinstance(value, int) and value.bit_length() > limits.INTEGER_BITS:
            raise _huge_integer()
        if isinstance(value, str | tuple | list | dict | range):
            self.spend(len(value[: limits.SEQUENCE_LENGTH] if type(value) is range else value) // 5)
        return self.reuse(value) if type(value) in (tuple, list) else value

    def reuse(self, value: Any, besides: Any = ()) -> Any:
        """Charge for the IR in a value that is used once more, less that in `besides`.

        Sharing makes reuse free here, but whatever walks the IR later meets every copy.
        """
        if (size := self._size(value) - self._size(besides)) > _FREE_NODES:
            self._repeats -= size
            if self._repeats < 0:
                raise _too_large(f"this expands to more than {limits.REPEATED_NODES:,} nodes")
        return value

    def _size(self, value: Any) -> int:
        if isinstance(value, ir.Node):
            if isinstance(value, ir.Symbol) or not value.marks.children:
                return 1
            if value not in self._sizes:
                self._sizes[value] = 1 + sum([self._size(each) for each in ir.children(value)])
            return self._sizes[value]
        if type(value) is HostValue:
            return self._size(value.value)
        if type(value) not in (tuple, list, dict):
            return 0
        if id(value) not in self._collections:
            items = value.values() if type(value) is dict else value
            size = sum([self._size(item) for item in items if type(item) not in SCALARS])
            self._collections[id(value)] = value, size  # Keeping the value keeps its id its own.
        return self._collections[id(value)][1]


def _too_large(message: str) -> ScriptError:
    return error(message, code="limit")


def _huge_integer() -> ScriptError:
    return _too_large(f"this integer would have more than {limits.INTEGER_BITS} bits")


def _multiply(a: Any, b: Any) -> Any:
    for sequence, count in (a, b), (b, a):
        is_repeat = isinstance(sequence, str | tuple | list) and isinstance(count, int)
        if is_repeat and len(sequence) * count > limits.SEQUENCE_LENGTH:
            raise _too_large(f"this would have more than {limits.SEQUENCE_LENGTH:,} items")
    return a * b


def _power(a: Any, b: Any) -> Any:
    is_exact = isinstance(a, int) and isinstance(b, int)
    if is_exact and (abs(a).bit_length() - 1) * b > limits.INTEGER_BITS:
        raise _huge_integer()
    if isinstance(result := a**b, complex):
        raise ValueError("the result is not a real number")
    return result


def _shift_left(a: Any, b: Any) -> Any:
    if isinstance(b, int) and b > limits.INTEGER_BITS:
        raise _huge_integer()
    return a << b


def _modulo(a: Any, b: Any) -> Any:
    if isinstance(a, str):
        _check_fields(a, b if type(b) is tuple else (b,))
    return a % b


def _check_fields(template: str, values: Sequence[Any]) -> None:
    if _WIDE_FIELD.search(template):
        raise _too_large("this format is too wide")
    for value in values:
        if not isinstance(value, (*SCALARS, ir.DType)):
            raise expected("a number or a string to format", value)


def formatted(value: Any, conversion: str = "", spec: str = "") -> str:
    """A field of an f-string."""
    value = str(value) if isinstance(value, ir.DType) else _plain(value)
    _check_fields(spec, value if isinstance(value, tuple | list) else [value])
    converted = {"r": repr, "a": ascii, "s": str}[conversion](value) if conversion else value
    return str(attempt(format, converted, spec))


def _flat(compare: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """Comparing nested sequences can take exponential time, so their depth is limited."""

    def guarded(a: Any, b: Any) -> Any:
        level = [a, b]
        while level := [item for each in level if type(each) in (tuple, list) for item in each]:
            if len(level) > limits.SEQUENCE_LENGTH:
                raise _too_large("these values are too large to compare")
        return compare(a, b)

    return guarded


OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": _multiply,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": _modulo,
    "**": _power,
    "<<": _shift_left,
    ">>": operator.rshift,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<": _flat(operator.lt),
    "<=": _flat(operator.le),
    ">": _flat(operator.gt),
    ">=": _flat(operator.ge),
    "==": _flat(operator.eq),
    "!=": _flat(operator.ne),
    "in": _flat(lambda a, b: a in b),
    "not in": _flat(lambda a, b: a not in b),
    "is": operator.is_,
    "is not": operator.is_not,
}
PREFIXES: dict[str, Callable[[Any], Any]] = {
    "+": operator.pos,
    "-": operator.neg,
    "~": operator.invert,
    "not": operator.not_,
}


def attempt(function: Callable[..., Any], *args: Any, **keywords: Any) -> Any:
    """Apply one of the functions of this module, and report its failure as the script's."""
    try:
        return function(*args, **keywords)
    except ScriptError:
        raise
    except _FAILURES as failure:
        if not isinstance(failure, TypeError):
            kind = "no such key: " if isinstance(failure, KeyError) else ""
            raise error(f"{kind}{failure.args[-1] if failure.args else failure}") from None
        given = " and ".join(describe(arg) for arg in args) or "no arguments"
        raise error(f"this does not apply to {given}", code="type") from None


def _plain(value: Any) -> Any:
    return value.value if isinstance(value, ir.IntImm | ir.FloatImm) else value


def _on_numbers(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function that takes constants, IR constants included, and sequences of them."""

    def number(value: Any) -> Any:
        if not isinstance(value := _plain(value), SCALARS):
            raise expected("a constant", value)
        return value

    def apply(*args: Any) -> Any:
        return function(
            *[
                [number(x) for x in a] if type(a) in (tuple, list, range) else number(a)
                for a in args
            ]
        )

    return apply


def _range(*args: Any) -> range:
    numbers = range(*args)
    if numbers[limits.SEQUENCE_LENGTH :]:
        raise _too_large(f"this range has more than {limits.SEQUENCE_LENGTH:,} items")
    return numbers


def _product(numbers: Any) -> Any:
    return reduce(lambda a, b: Budget().pay_for(_multiply(a, b)), numbers, 1)


def _round(number: Any, digits: Any = None) -> Any:
    return round(number, digits and max(digits, -limits.INTEGER_BITS))


def _natives(functions: dict[str, Callable[..., Any]]) -> dict[str, Any]:
    return {name: Native(name, function) for name, function in functions.items()}


BUILTINS: dict[str, Any] = {
    "True": True,
    "False": False,
    "None": None,
    **_natives({f.__name__: _on_numbers(f) for f in (abs, all, any, bool, divmod, float, int)}),
    **_natives({f.__name__: _on_numbers(f) for f in (max, min, sorted, sum)}),
    **_natives(
        {
            "dict": dict,
            "enumerate": lambda items, start=0: list(enumerate(items, start)),
            "len": len,
            "list": list,
            "pow": _on_numbers(_power),
            "range": _on_numbers(_range),
            "reversed": lambda items: list(reversed(items)),
            "round": _on_numbers(_round),
            "slice": slice,
            "str": formatted,
            "tuple": tuple,
            "zip": lambda *columns, strict=False: list(zip(*columns, strict=strict)),
        }
    ),
}
_MATH_FUNCTIONS = "ceil cos exp floor gcd isqrt log log10 log2 pow sin sqrt tanh"
MATH: dict[str, Any] = {
    **{name: getattr(math, name) for name in ["e", "inf", "nan", "pi", "tau"]},
    **_natives({name: _on_numbers(getattr(math, name)) for name in _MATH_FUNCTIONS.split()}),
    "prod": Native("prod", _on_numbers(_product)),
}
METHODS: dict[tuple[type, str], Callable[..., Any]] = {
    (str, "startswith"): str.startswith,
    (str, "endswith"): str.endswith,
    (str, "lower"): str.lower,
    (str, "upper"): str.upper,
    (str, "split"): str.split,
    (int, "bit_length"): int.bit_length,
    (dict, "get"): dict.get,
    (dict, "items"): lambda items: list(items.items()),
    (dict, "keys"): list,
    (dict, "values"): lambda items: list(items.values()),
}

"""Python's own operators, builtins and methods, applied to constants within our limits."""

import math
import operator
import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial, reduce
from typing import Any, TypeVar, cast

from tvmscript_lite import ir, limits
from tvmscript_lite.diagnostics import ScriptError, error
from tvmscript_lite.frontend.core.budget import Budget, huge_integer, too_large
from tvmscript_lite.frontend.core.values import (
    SCALARS,
    LiveValue,
    OneShot,
    PythonFunction,
    ScriptValue,
    View,
    as_iterable,
    describe,
    expected,
    known,
)
from tvmscript_lite.syntax import tree

_R = TypeVar("_R")
# These functions take whatever the script gives them. Python checks the types, under `attempt`.
_Unchecked = Any

_FAILURES = (ArithmeticError, LookupError, TypeError, ValueError)
_WIDE_FIELD = r"\d{5}|\*"


def _check_length(length: int) -> None:
    if length > limits.SEQUENCE_LENGTH:
        raise too_large(f"this would have more than {limits.SEQUENCE_LENGTH:,} items")


def _multiply(a: _Unchecked, b: _Unchecked) -> _Unchecked:
    for sequence, count in (a, b), (b, a):
        is_repeat = isinstance(sequence, str | tuple | list) and isinstance(count, int)
        if is_repeat:
            _check_length(len(sequence) * count)
    return a * b


def _power(a: _Unchecked, b: _Unchecked) -> _Unchecked:
    is_exact = isinstance(a, int) and isinstance(b, int)
    if is_exact and (abs(a).bit_length() - 1) * b > limits.INTEGER_BITS:
        raise huge_integer()
    if isinstance(result := a**b, complex):
        raise ValueError("the result is not a real number")
    return result


def _shift_left(a: _Unchecked, b: _Unchecked) -> _Unchecked:
    if isinstance(b, int) and b > limits.INTEGER_BITS:
        raise huge_integer()
    return a << b


def _modulo(a: _Unchecked, b: _Unchecked) -> _Unchecked:
    if isinstance(a, str):
        _check_fields(a, b if type(b) is tuple else (b,))
    return a % b


def _check_fields(template: str, values: Sequence[ScriptValue]) -> None:
    if re.search(_WIDE_FIELD, template):
        raise too_large("this format is too wide")
    for value in values:
        if type(value) in (tuple, list, dict):
            items = cast(Any, value)
            _check_fields("", [*items, *items.values()] if type(value) is dict else items)
        elif not isinstance(value, (*SCALARS, ir.DType, LiveValue)):
            raise expected("a number or a string to format", value)


def formatted(value: ScriptValue, conversion: str = "", spec: str = "") -> str:
    """The text of one field of an f-string."""
    value = str(value) if isinstance(value, ir.DType) else _number_of(value)
    _check_fields(spec.replace("*", " "), [value])
    shown = value.original if isinstance(value, LiveValue) else value
    converted = {"r": repr, "a": ascii, "s": str}[conversion](shown) if conversion else shown
    return str(attempt(format, converted, spec))


_OPERATORS: dict[str, Callable[[_Unchecked, _Unchecked], ScriptValue]] = {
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
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "in": lambda a, b: a in b,
    "not in": lambda a, b: a not in b,
    "is": operator.is_,
    "is not": operator.is_not,
}
# The same without our limits, for the values of a running program.
REAL_OPERATORS = _OPERATORS | {
    "*": operator.mul,
    "%": operator.mod,
    "**": operator.pow,
    "<<": operator.lshift,
    "@": operator.matmul,
}
PREFIXES: dict[str, Callable[[_Unchecked], ScriptValue]] = {
    "+": operator.pos,
    "-": operator.neg,
    "~": operator.invert,
    "not": operator.not_,
}


def attempt(function: Callable[..., _R], /, *args: object, **keywords: object) -> _R:
    """Call one of Python's functions on a script's values. Its failure is the script's error.

    Not for functions of the reader, in which a `TypeError` is a bug.
    """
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


def infix(symbol: str, left: ScriptValue, right: ScriptValue) -> ScriptValue:
    if symbol not in _OPERATORS:
        raise error(f"`{symbol}` is not part of TVMScript")
    left, right = (str(side) if type(side) is ir.DType else side for side in (left, right))
    if symbol in tree.COMPARISONS:
        _check_known([left, right])
    return attempt(_OPERATORS[symbol], left, right)


def _check_known(values: Iterable[ScriptValue]) -> None:
    for value in values:
        if isinstance(known(value), tuple | list | dict):
            _check_known(value.values() if isinstance(value, dict) else cast(Any, value))


def prefix(symbol: str, operand: ScriptValue) -> ScriptValue:
    return attempt(PREFIXES[symbol], operand)


def subscript(value: ScriptValue, key: ScriptValue) -> ScriptValue:
    if not isinstance(value, tuple | list | dict | str | range):
        raise error(f"{describe(value)} cannot be indexed", code="type")
    get: Callable[..., ScriptValue] = value.__getitem__
    return attempt(get, key.value if type(key) is ir.IntImm else key)


def method(value: ScriptValue, name: str) -> PythonFunction:
    if (type(value), name) not in _METHODS:
        is_python = isinstance(value, (*SCALARS, tuple, list, dict, set)) and name in dir(value)
        code = "host" if is_python and name[0] != "_" else "name"
        raise error(f"cannot read `.{name}` of {describe(value)}", code=code)
    return PythonFunction(partial(_METHODS[type(value), name], value))


def _number_of(value: ScriptValue) -> ScriptValue:
    return value.value if isinstance(value, ir.IntImm | ir.FloatImm) else value


def _on_numbers(function: Callable[..., ScriptValue]) -> Callable[..., ScriptValue]:
    """Restrict a function to constants and sequences of them. IR constants become numbers."""

    def number(value: _Unchecked) -> _Unchecked:
        if not isinstance(value := _number_of(value), SCALARS):
            raise expected("a constant", value)
        return value

    def numbers(value: _Unchecked) -> _Unchecked:
        if isinstance(value, set) and all(isinstance(each, int | str) for each in value):
            value = sorted(value)  # No result here depends on their order.
        if isinstance(value, tuple | list | range):
            return (tuple if type(value) is tuple else list)([number(each) for each in value])
        return number(value)

    def apply(*args: _Unchecked, **keywords: _Unchecked) -> _Unchecked:
        return function(*map(numbers, args), **{k: number(v) for k, v in keywords.items()})

    return apply


def _range(*args: _Unchecked) -> range:
    numbers = range(*args)
    if numbers[limits.SEQUENCE_LENGTH :]:
        raise too_large(f"this range has more than {limits.SEQUENCE_LENGTH:,} items")
    return numbers


def _product(numbers: _Unchecked) -> _Unchecked:
    return reduce(lambda a, b: Budget().charge(_multiply(a, b)), numbers, 1)


def _round(number: _Unchecked, digits: _Unchecked = None) -> _Unchecked:
    return round(number, digits and max(digits, -limits.INTEGER_BITS))


def _dict(items: _Unchecked = (), /, **more: ScriptValue) -> _Unchecked:
    pairs = items.items() if isinstance(items, dict) else as_iterable(items)
    return dict([as_iterable(pair) for pair in pairs], **more)  # type: ignore[misc]


def _is_instance(value: ScriptValue, kinds: ScriptValue) -> bool:
    named = kinds if type(kinds) is tuple else (kinds,)
    types = tuple(
        [_TYPES[each] for each in named if type(each) is PythonFunction and each in _TYPES]
    )
    is_typed = isinstance(value, ir.Expr) and value.dtype is not ir.UNKNOWN
    is_plain = is_typed or type(value) in (*SCALARS, tuple, list, dict, set)
    if is_plain and (isinstance(value, types) or len(types) == len(named)):
        return isinstance(value, types)
    raise error("cannot know what `isinstance` returns", code="host")


def _searched(name: str, items: _Unchecked, *args: ScriptValue) -> _Unchecked:
    _check_known([items, *args])
    return getattr(items, name)(*args)


def _padded(name: str, text: str, width: int, *fill: str) -> _Unchecked:
    _check_length(width)
    return getattr(text, name)(width, *fill)


def _join(separator: str, items: ScriptValue) -> str:
    parts: _Unchecked = as_iterable(items)
    _check_length(len(separator) * len(parts))
    return separator.join(parts)


def _replace(text: str, old: str, new: str, count: int = -1) -> str:
    _check_length(text.count(old) * len(new))
    return text.replace(old, new, count)


def _format(template: str, /, *args: ScriptValue, **keywords: ScriptValue) -> str:
    """`str.format`, whose fields may not reach into the attributes of our own objects."""
    from string import Formatter

    length = 0

    class Plain(Formatter):
        def get_field(self, name: str, args: _Unchecked, keywords: _Unchecked) -> _Unchecked:
            if "." in name:
                raise error(f"cannot know the field `{name}`", code="host")
            return super().get_field(name, args, keywords)

        def convert_field(self, value: ScriptValue, conversion: str | None) -> ScriptValue:
            return formatted(value, conversion) if conversion else value

        def format_field(self, value: ScriptValue, spec: str) -> str:
            nonlocal length
            _check_length(length := length + len(text := formatted(value, "", spec)))
            return text

    return Plain().vformat(template, args, keywords)


def _functions(
    functions: dict[str, Callable[..., ScriptValue]], prefix: str = ""
) -> dict[str, ScriptValue]:
    return {name: PythonFunction(function, prefix + name) for name, function in functions.items()}


BUILTINS: dict[str, ScriptValue] = {
    "True": True,
    "False": False,
    "None": None,
    **_functions({f.__name__: _on_numbers(f) for f in (abs, all, any, bool, divmod, float, int)}),
    **_functions({f.__name__: _on_numbers(f) for f in (max, min, sorted, sum)}),
    **_functions(
        {
            "dict": _dict,
            "enumerate": lambda items, start=0: OneShot(enumerate(as_iterable(items), start)),
            "format": lambda value, spec="": formatted(value, "", spec),
            "isinstance": _is_instance,
            "len": len,
            "list": lambda items=(): list(as_iterable(items)),
            "pow": _on_numbers(_power),
            "range": _on_numbers(_range),
            "repr": lambda value: formatted(value, "r"),
            "reversed": lambda items: OneShot(reversed(items)),
            "round": _on_numbers(_round),
            "set": lambda items=(): set(items),
            "slice": slice,
            "str": lambda value="": formatted(value),
            "tuple": lambda items=(): tuple(as_iterable(items)),
            "zip": lambda *columns, strict=False: OneShot(
                zip(*map(as_iterable, columns), strict=strict)
            ),
        }
    ),
}
_MATH_FUNCTIONS = "ceil cos exp floor gcd isqrt log log10 log2 pow sin sqrt tanh"
MATH: dict[str, ScriptValue] = {
    **{name: getattr(math, name) for name in ["e", "inf", "nan", "pi", "tau"]},
    **_functions(
        {name: _on_numbers(getattr(math, name)) for name in _MATH_FUNCTIONS.split()}, "math."
    ),
    "prod": PythonFunction(_on_numbers(_product), "math.prod"),
}
_TEXT_METHODS = """capitalize casefold count endswith find index isalnum isalpha isdecimal isdigit
    isidentifier islower isnumeric isspace isupper lower lstrip partition removeprefix removesuffix
    rfind rindex rpartition rsplit rstrip split splitlines startswith strip swapcase title upper"""
_METHODS: dict[tuple[type, str], Callable[..., _Unchecked]] = {
    **{(str, name): getattr(str, name) for name in _TEXT_METHODS.split()},
    **{(str, name): partial(_padded, name) for name in ("center", "ljust", "rjust", "zfill")},
    (str, "format"): _format,
    (str, "join"): _join,
    (str, "replace"): _replace,
    (int, "bit_count"): int.bit_count,
    (int, "bit_length"): int.bit_length,
    (float, "is_integer"): float.is_integer,
    **{
        (kind, name): partial(_searched, name)
        for kind in (tuple, list)
        for name in ("count", "index")
    },
    (list, "copy"): list.copy,
    (dict, "copy"): dict.copy,
    (dict, "get"): dict.get,
    (dict, "items"): lambda items: View(items.items()),
    (dict, "keys"): View,
    (dict, "values"): lambda items: View(items.values()),
}
_TYPES = {BUILTINS[kind.__name__]: kind for kind in (bool, dict, float, int, list, set, str, tuple)}

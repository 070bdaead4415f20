"""Data types: scalars, vectors and pointers. Equal types are the same object."""

import re
import struct
import sys
from dataclasses import dataclass, field
from functools import cache, partial
from math import copysign, frexp, inf, isfinite, ldexp, nan
from typing import Literal, NamedTuple

from tvmscript_lite.diagnostics import error, misspelt

Kind = Literal["bool", "int", "uint", "float", "bfloat", "minifloat", "handle", "void", "unknown"]

_FLOAT32_MAX = 3.4028234663852886e38
# The largest finite value of each float. TVM gives bfloat16 the limit of float32.
FLOAT_LIMITS = {
    "float16": 65504.0,
    "float32": _FLOAT32_MAX,
    "float64": sys.float_info.max,
    "bfloat16": _FLOAT32_MAX,
    "float8_e3m4": 15.5,
    "float8_e4m3": 240.0,
    "float8_e4m3b11fnuz": 30.0,
    "float8_e4m3fn": 448.0,
    "float8_e4m3fnuz": 240.0,
    "float8_e5m2": 57344.0,
    "float8_e5m2fnuz": 57344.0,
    "float8_e8m0fnu": 2.0**127,
    "float6_e2m3fn": 7.5,
    "float6_e3m2fn": 28.0,
    "float4_e2m1fn": 6.0,
}
COMMON_NAMES = ("bool", *(f"{u}int{n}" for u in ("", "u") for n in (8, 16, 32, 64)), *FLOAT_LIMITS)
_ALIASES = {
    "int": "int32",
    "uint": "uint32",
    "float": "float32",
    "e4m3_float8": "float8_e4m3fn",
    "e5m2_float8": "float8_e5m2",
}
_NAME = re.compile(r"(.*?)(?:x(vscalex)?([1-9]\d{0,4}))?", re.DOTALL)
_INTEGER = re.compile(r"(u?int)([1-9]|[1-5]\d|6[0-4]|128)")


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class DType:
    """Make one with `dtype()` or `pointer()`, and compare with `is`.

    A scalable vector has `lanes` times the processor's vscale lanes. A handle's `pointee` is the
    name of what it points at, or empty.
    """

    name: str
    kind: Kind
    bits: int
    lanes: int = 1
    scalable: bool = False
    pointee: str = ""
    scope: str = ""
    # These follow from the others, and are asked for too often to be properties.
    is_integer: bool = field(init=False)  # Signed or unsigned, but not bool.
    is_float: bool = field(init=False)
    is_number: bool = field(init=False)
    is_vector: bool = field(init=False)

    def __post_init__(self) -> None:
        set_field = partial(object.__setattr__, self)
        set_field("is_integer", self.kind in ("int", "uint"))
        set_field("is_float", self.kind in ("float", "bfloat", "minifloat"))
        set_field("is_number", self.kind not in ("handle", "void", "unknown"))
        set_field("is_vector", self.lanes > 1 or self.scalable)

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        if self.kind == "handle":
            return f"pointer({self.pointee!r}, {self.scope!r})"
        return f"dtype({self.name!r})"

    def __reduce__(self) -> str | tuple[object, ...]:
        if self is UNKNOWN:
            return "UNKNOWN"
        if self.kind == "handle":
            return pointer, (self.pointee, self.scope)
        return dtype, (self.name,)

    @property
    def element(self) -> "DType":
        """The type of one lane."""
        return dtype(self.name.partition("x")[0]) if self.is_vector else self

    @property
    def itemsize(self) -> int:
        return (self.bits * self.lanes + 7) // 8

    @property
    def limits(self) -> tuple[int, int]:
        """The least and the greatest value of an integer or a bool."""
        if self.kind == "int":
            return -(1 << self.bits - 1), (1 << self.bits - 1) - 1
        return 0, 1 if self.kind == "bool" else (1 << self.bits) - 1

    def with_lanes(self, lanes: int, scalable: bool = False) -> "DType":
        if (lanes, scalable) == (self.lanes, self.scalable) or self is UNKNOWN:
            return self
        return dtype(f"{self.element.name}x{'vscalex' if scalable else ''}{lanes}")

    def with_lanes_of(self, other: "DType") -> "DType":
        return self.with_lanes(other.lanes, other.scalable)

    def wrap(self, value: int) -> int:
        """An integer as this type holds it after overflow."""
        low, high = self.limits
        return (value - low) % (high - low + 1) + low


def pointer(pointee: str = "", scope: str = "global") -> DType:
    """A handle that points into a storage scope."""
    return _intern("handle", "handle", 64, 1, False, pointee, scope or "global")


@cache
def dtype(name: str) -> DType:
    """The type with a name such as `float32` or `int8x4`."""
    if name == "handle":
        return pointer()
    if name in ("", "void"):
        return _intern("void", "void", 0, 1, False, "", "")
    match = _NAME.fullmatch(name)
    assert match is not None
    element, scalable, lanes = _ALIASES.get(match[1], match[1]), bool(match[2]), int(match[3] or 1)
    kind: Kind
    if element == "bool":
        kind, bits = "bool", 8
    elif integer := _INTEGER.fullmatch(element):
        kind, bits = "int" if integer[1] == "int" else "uint", int(integer[2])
    elif element == "bfloat16":
        kind, bits = "bfloat", 16
    elif element in FLOAT_LIMITS:
        kind, bits = "minifloat" if "_" in element else "float", int(element[5:].split("_")[0])
    else:
        known = [each + name[match.end(1) :] for each in COMMON_NAMES]  # With the same lanes.
        raise misspelt(f"unknown dtype `{name}`", name, known, "dtype")
    suffix = f"x{'vscalex' if scalable else ''}{lanes}" if lanes > 1 or scalable else ""
    return _intern(element + suffix, kind, bits, lanes, scalable, "", "")


_intern = cache(DType)

BOOL = dtype("bool")
INT32 = dtype("int32")
INT64 = dtype("int64")
UINT64 = dtype("uint64")
FLOAT32 = dtype("float32")
FLOAT64 = dtype("float64")
HANDLE = pointer()
VOID = dtype("void")
# The result of a call that we do not model. Nothing is cast to it or from it.
UNKNOWN = DType("unknown", "unknown", 0)

_RANK = {"bool": 0, "int": 1, "uint": 1, "minifloat": 2, "bfloat": 3, "float": 4}


def promote(a: DType, b: DType) -> DType:
    """The type in which an operator combines two scalars."""
    if not (a.is_number and b.is_number):
        raise error(f"cannot combine {a} with {b}", code="dtype")
    return max(a, b, key=lambda t: (_RANK[t.kind], t.bits, t.kind == "uint"))


def to_float32(value: float) -> float:
    """A double rounded to single precision."""
    try:
        return float(struct.unpack("f", struct.pack("f", value))[0])
    except OverflowError:
        return copysign(inf, value)


class NarrowFloat(NamedTuple):
    """The format of a float narrower than float32, which is computed as one and then rounded.

    `specials` are those of IEEE 754, or a NaN for each sign, or one NaN in place of minus zero.
    """

    mantissa: int
    bias: int
    specials: Literal["ieee", "signed_nan", "one_nan"] = "ieee"


NARROW_FLOATS = {
    "float16": NarrowFloat(10, 15),
    "bfloat16": NarrowFloat(7, 127),
    "float8_e3m4": NarrowFloat(4, 3),
    "float8_e4m3": NarrowFloat(3, 7),
    "float8_e5m2": NarrowFloat(2, 15),
    "float8_e4m3fn": NarrowFloat(3, 7, "signed_nan"),
    "float8_e4m3fnuz": NarrowFloat(3, 8, "one_nan"),
    "float8_e5m2fnuz": NarrowFloat(2, 16, "one_nan"),
    "float8_e4m3b11fnuz": NarrowFloat(3, 11, "one_nan"),
}


def rounded(value: float, dtype: DType) -> float:
    """The nearest value of a float type; ties go to the even one."""
    if dtype.name not in NARROW_FLOATS:
        return value if dtype is FLOAT64 else to_float32(value)
    form = NARROW_FLOATS[dtype.name]
    if isfinite(value):
        exponent = max(frexp(value)[1] - 1, 1 - form.bias) - form.mantissa
        value = copysign(ldexp(round(ldexp(value, -exponent)), exponent), value)
    if abs(value) > FLOAT_LIMITS[dtype.name]:
        return copysign(inf, value) if form.specials == "ieee" else nan
    return value

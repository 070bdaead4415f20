"""The small C functions that give operators numpy's meaning. A program holds those it uses."""

import re
from string import Template
from textwrap import dedent

from tvmscript_lite import ir
from tvmscript_lite.codegen.copy_helpers import COPIES
from tvmscript_lite.codegen.math_helpers import CORES, OF_FLOATS
from tvmscript_lite.codegen.types import storage_type, value_type
from tvmscript_lite.ir.dtype import NARROW_FLOATS

FAULT = """\
#ifndef TVMS_FAULT
#define TVMS_FAULT
/* Filled in when a kernel returns 1. `index` and `extent` are those of an access out of bounds. */
typedef struct { const char *what; int64_t index, extent; } tvms_fault;
#endif"""

# In its dominator pass, gcc 12 takes the mask of a vectorized `if` whose test is the same in all
# lanes to be 1 where it is -1. A gather under that mask then loads nothing. The other two options
# are there since older versions forget them at such a pragma.
NO_DOMINATOR_PASS = """\
#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ < 14
/* These versions can miscompile a conditional store in a vectorized loop. */
#pragma GCC optimize("no-tree-dominator-opts", "fp-contract=off", "no-strict-aliasing")
#endif"""

_MACROS = {
    "TVMS_OMP": """
        #ifdef _OPENMP
        #define TVMS_OMP(...) _Pragma(#__VA_ARGS__)
        #else
        #define TVMS_OMP(...)
        #endif
        #ifdef __clang__
        #pragma clang diagnostic ignored "-Wpass-failed"
        #endif""",
    "TVMS_HAS": """
        #ifdef __has_builtin
        #define TVMS_HAS(builtin) __has_builtin(builtin)
        #else
        #define TVMS_HAS(builtin) 0
        #endif""",
    "TVMS_UNROLL": """
        #ifdef __GNUC__
        #define TVMS_PRAGMA(text) _Pragma(#text)
        #define TVMS_UNROLL(count) TVMS_PRAGMA(GCC unroll count)
        #else
        #define TVMS_UNROLL(count)
        #endif
        #ifdef __clang__
        #pragma clang diagnostic ignored "-Wpass-failed"
        #endif""",
}

# `$T` is the C type, `$U` its unsigned twin and `$D` the dtype. A name ends in its dtype, if any.
_FUNCTIONS = {
    "fail": """
        bool $name(tvms_fault *fault, const char *what, int64_t index, int64_t extent) {
            TVMS_OMP(omp critical(tvms))
            *fault = (tvms_fault){what, index, extent};
            return true;
        }""",
    "outside": """
        bool $name(int64_t index, int64_t extent, tvms_fault *fault, const char *what) {
            return (index < 0 || index >= extent) && tvms_fail(fault, what, index, extent);
        }""",
    # Windows has no `aligned_alloc`. The byte before the memory says how far it was moved up.
    "allocate": """
        void *$name(double bytes) {
            if (!(bytes >= 0 && bytes < 0x1p47 && bytes < (double)(SIZE_MAX / 2))) return NULL;
            unsigned char *block = malloc((size_t)bytes + 64);
            if (!block) return NULL;
            size_t gap = 64 - (uintptr_t)block % 64;
            block[gap - 1] = (unsigned char)gap;
            return block + gap;
        }""",
    "free": """
        void $name(void *memory) {
            unsigned char *start = memory;
            if (start) free(start - start[-1]);
        }""",
    # gcc takes a vector that it loads from a local array to overlap all other local arrays, and
    # then keeps accumulators in memory. It knows better of a pointer that comes from outside.
    "opaque": "void *$name(void *volatile memory) { return memory; }",
    "min": "$T $name($T a, $T b) { return a < b ? a : b; }",
    "max": "$T $name($T a, $T b) { return a > b ? a : b; }",
    "minimum": "$T $name($T a, $T b) { return isnan(a) ? a : a < b ? a : b; }",
    "maximum": "$T $name($T a, $T b) { return isnan(a) ? a : a > b ? a : b; }",
    "div": "$T $name($T a, $T b) { return b == -1 ? ($T)(0 - ($U)a) : a / b; }",
    "mod": "$T $name($T a, $T b) { return b == -1 ? 0 : a % b; }",
    "floordiv": """
        $T $name($T a, $T b) {
            return tvms_div_$D(a, b) - (tvms_mod_$D(a, b) != 0 && (a < 0) != (b < 0));
        }""",
    "floormod": """
        $T $name($T a, $T b) {
            $T rest = tvms_mod_$D(a, b);
            return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
        }""",
    "lshift": "$T $name($T a, $T b) { return ($U)b < $bits ? ($T)(($U)a << b) : 0; }",
    "rshift": "$T $name($T a, $T b) { return ($U)b < $bits ? a >> b : a >> ($bits - 1) >> 1; }",
    "pow": """
        $T $name($T base, $T exponent) {
            uint64_t result = 1, factor = (uint64_t)base;
            if (exponent < 1 && exponent != 0 && factor != 1 && factor != UINT64_MAX) return 0;
            for ($U rest = ($U)exponent; rest; rest >>= 1, factor *= factor)
                if (rest & 1) result *= factor;
            return ($T)result;
        }""",
    "popcount": """
        $T $name($T x) {
            $T count = 0;
            for ($U rest = ($U)x; rest; rest &= rest - 1) count++;
            return count;
        }""",
    "clz": """
        int32_t $name($T x) {
            int32_t count = $bits;
            for ($U rest = ($U)x; rest; rest >>= 1) count--;
            return count;
        }""",
    "q_multiply_shift": """
        int32_t $name(int64_t x, int64_t y, int64_t q, int64_t left, int64_t right) {
            int64_t product = (int64_t)((uint64_t)tvms_lshift_int64(x, left) * (uint64_t)y);
            return (int32_t)((tvms_rshift_int64(product, q + right - 1) + (q + right > 0)) >> 1);
        }""",
    # C leaves a conversion that does not fit undefined. These give what x86 does.
    "int32_of": """
        int32_t $name($T x) {
            return x >= -0x1p31f && x < 0x1p31f ? (int32_t)x : INT32_MIN;
        }""",
    "int64_of": """
        int64_t $name($T x) {
            return x >= -0x1p63f && x < 0x1p63f ? (int64_t)x : INT64_MIN;
        }""",
    "uint64_of": """
        uint64_t $name($T x) {
            return x >= 0 && x < 0x1p64f ? (uint64_t)x : (uint64_t)tvms_int64_of_$D(x);
        }""",
    "bits": "$U $name($T x) { return (union { $T value; $U bits; }){x}.bits; }",
    "value": "$T $name($U x) { return (union { $U bits; $T value; }){x}.value; }",
    "odd_float": """
        float $name(double x) { /* Rounds to odd, so that rounding again is as good as once. */
            float near = (float)x;
            uint32_t bits = tvms_bits_float32(near) - (fabs((double)near) > fabs(x));
            return (double)near == x || isnan(x) ? near : tvms_value_float32(bits | 1);
        }""",
    # Without the instruction, libm's would be many times slower than rounding twice.
    "fma": """
        $T $name($T a, $T b, $T c) {
        #if defined(FP_FAST_FMA) || defined(__FMA__) || defined(__ARM_FEATURE_FMA)
            return fma$f(a, b, c);
        #else
            return a * b + c;
        #endif
        }""",
    "round": "float $name(float x) { return tvms_value_$D(tvms_bits_$D(x)); }",
}

_BFLOAT = {
    "value": "float $name($U x) { return tvms_value_float32((uint32_t)x << 16); }",
    "bits": """
        $U $name(float x) {
            uint32_t bits = tvms_bits_float32(x);
            return isnan(x) ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
        }""",
}

# Free of branches, so that loops over them vectorize.
_NARROW = {
    "value": """
        float $name($U x) {
            int32_t code = x & ($sign - 1);
            uint32_t normal = ((uint32_t)code << $dropped) + $rebias;
            uint32_t tiny = tvms_bits_float32((float)code * $tiniest), is_tiny = -(code < $one);
            uint32_t bits = (tiny & is_tiny) | (normal & ~is_tiny);
            bits |= -(uint32_t)($is_special) & $special;
            return tvms_value_float32(bits | (uint32_t)(x & $sign) << (32 - $bits));
        }""",
    "bits": """
        $U $name(float x) {
            uint32_t bits = tvms_bits_float32(x), size = bits & 0x7fffffff;
            uint32_t normal = (size - $rebias + $half + (size >> $dropped & 1)) >> $dropped;
            uint32_t tiny = tvms_bits_float32(fabsf(x) + $aligner) - tvms_bits_float32($aligner);
            uint32_t is_tiny = -((int32_t)size < $rebias + 0x800000);
            int32_t code = (int32_t)((tiny & is_tiny) | (normal & ~is_tiny));
            code = code < $overflow ? code : $overflow;
            code |= -((int32_t)size > 0x7f800000) & $nan;
            return ($U)(code | ($keeps_sign(bits >> (32 - $bits) & $sign)));
        }""",
}
_FLOAT16 = {
    # Quicker than `value`, but a loop that calls it does not vectorize.
    "one_value": """
        float $name(uint16_t x) {
        #if defined(__F16C__) && TVMS_HAS(__builtin_ia32_vcvtph2ps)
            typedef short halves __attribute__((vector_size(16)));
            (void)tvms_value_float16;
            return __builtin_ia32_vcvtph2ps((halves){(short)x})[0];
        #else
            return tvms_value_float16(x);
        #endif
        }""",
    "round": """
        float $name(float x) { /* Adding a number 2^13 times as large drops 13 bits. */
            uint32_t power = tvms_bits_float32(x) & 0x7f800000;
            power = power < 0x38800000 ? 0x38800000 : power;
            power = power > 0x47800000 ? 0x47800000 : power;
            float large = tvms_value_float32(power + (13 << 23)), size = fabsf(x) + large - large;
            return copysignf(size * 0x1p112f * 0x1p-112f, x); /* 65536 becomes infinite. */
        }""",
}
_REFERENCE = re.compile(r"\b(?:tvms_(?!fault)\w+|TVMS_(?:OMP|UNROLL|HAS))(?=\()")


class Helpers:
    """Collects definitions, each after those that it uses."""

    def __init__(self) -> None:
        self._definitions: dict[str, str] = {}

    def use(self, kind: str, dtype: ir.DType | None = None) -> str:
        """The name of a helper, which is then part of the program."""
        name = kind if kind in _MACROS else f"tvms_{kind}" + (f"_{dtype}" if dtype else "")
        if name not in self._definitions:
            text = _definition(name, kind, dtype)
            for other in _REFERENCE.findall(text):
                if other != name:
                    self._use_by_name(other)
            self._definitions[name] = text
        return name

    def _use_by_name(self, name: str) -> None:
        kind, *dtype = re.split(r"_(?=(?:u?int|b?float)\d)", name.removeprefix("tvms_"))
        self.use(kind, ir.dtype(dtype[0]) if dtype else None)

    def definitions(self, code: str) -> list[str]:
        """Those that some code needs, since an unused one would draw a warning."""
        needed, kept = set(_REFERENCE.findall(code)), []
        for name, text in reversed(self._definitions.items()):
            if name in needed:
                needed.update(_REFERENCE.findall(text))
                kept.append(text)
        return kept[::-1]


def _definition(name: str, kind: str, dtype: ir.DType | None) -> str:
    if kind in _MACROS:
        return dedent(_MACROS[kind]).strip()
    templates, fields = _FUNCTIONS | COPIES | CORES, {"name": name}
    if dtype is not None:
        fields |= {"T": value_type(dtype), "U": f"uint{dtype.bits}_t", "D": dtype.name}
        fields |= {"bits": str(dtype.bits), "f": "f" * (dtype is ir.FLOAT32)}
        if dtype is ir.FLOAT32:
            templates = templates | OF_FLOATS
        elif dtype.name in NARROW_FLOATS:
            assert storage_type(dtype) == fields["U"]
            templates = templates | (_BFLOAT if dtype.kind == "bfloat" else _NARROW)
            templates |= _FLOAT16 if dtype.name == "float16" else {}
            fields |= _narrow_fields(dtype)
    return "static inline " + Template(dedent(templates[kind]).strip()).substitute(fields)


def _narrow_fields(dtype: ir.DType) -> dict[str, str]:
    mantissa, bias, specials = NARROW_FLOATS[dtype.name]
    sign, one = 1 << dtype.bits - 1, 1 << mantissa
    overflow = {"ieee": sign - one, "signed_nan": sign - 1, "one_nan": sign}[specials]
    numbers = {
        "sign": sign,
        "one": one,
        "rebias": 127 - bias << 23,
        "half": (1 << 22 - mantissa) - 1,
        "overflow": overflow,
        "nan": overflow | one >> 1 if specials == "ieee" else overflow,
        "special": 0x7F80_0000 if specials == "ieee" else 0x7FC0_0000,
    }
    return {name: hex(number) for name, number in numbers.items()} | {
        "dropped": str(23 - mantissa),
        "tiniest": f"0x1p{1 - bias - mantissa}f",
        "aligner": f"0x1p{24 - bias - mantissa}f",  # Adding it rounds to a multiple of the tiniest.
        "is_special": f"x == {sign:#x}" if specials == "one_nan" else f"code >= {overflow:#x}",
        "keeps_sign": "-(code != 0) & " if specials == "one_nan" else "",
    }

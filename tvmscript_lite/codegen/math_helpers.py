"""Math functions of a float32 in C. Unlike libm's they have no branches, and so they vectorize.

All are within 1.5 units in the last place. `FMA` stands for the helper of that name.
"""

_SERIES = {
    "exp": """
        float $name(float x) { /* 2^n e^r, with r small enough for a short polynomial. */
            x = 89.0f < x ? 89.0f : x;
            x = -104.0f > x ? -104.0f : x;
            float shifted = FMA(x, 1.442695f, 0x1.8p23f), n = shifted - 0x1.8p23f;
            float r = FMA(n, -0x1.7f7d1cp-20f, FMA(n, -0x1.62e4p-1f, x));
            float p = FMA(r, 0.0013814558f, 0.008368736f);
            p = FMA(r, FMA(r, p, 0.04166839f), 0.16666521f);
            p = 1.0f + FMA(r * r, FMA(r, p, 0.49999994f), r);
            uint32_t both = tvms_bits_float32(shifted) - 0x4b400000 + 254, half = both >> 1;
            return p * tvms_value_float32(half << 23) * tvms_value_float32((both - half) << 23);
        }""",
    "erf": """
        float $name(float x) { /* Least-squares fits: to erf below 1, and to log(erfc) above. */
            float s = x * x, t = fabsf(x) > 4.0f ? 3.0f : fabsf(x) - 1.0f;
            float inner = FMA(s, 7.8824974e-5f, -8.018855e-4f);
            inner = FMA(s, FMA(s, inner, 5.189312e-3f), -0.026854329f);
            inner = FMA(s, FMA(s, inner, 0.11283597f), -0.37612626f);
            inner = FMA(x, FMA(s, inner, 0.12837917f), x);
            float outer = FMA(t, -2.0572752e-5f, 2.8448735e-4f);
            outer = FMA(t, FMA(t, outer, -2.003509e-3f), 0.010039862f);
            outer = FMA(t, FMA(t, outer, -0.04156104f), -0.84310746f);
            outer = FMA(t, FMA(t, outer, -2.6389675f), -1.8496056f);
            outer = copysignf(1.0f - tvms_exp_float32(outer), x);
            return t < 0.0f ? inner : outer;
        }""",
    "tanh": """
        float $name(float x) { /* A polynomial near zero, where the formula would cancel. */
            float size = fabsf(x), s = x * x;
            float inner = FMA(s, -0.005717037f, 0.020650579f);
            inner = FMA(s, FMA(s, inner, -0.053743497f), 0.13331491f);
            inner = FMA(size * s, FMA(s, inner, -0.33333284f), size);
            float outer = 1.0f - 2.0f / (tvms_exp_float32(10.0f < size ? 20.0f : 2 * size) + 1.0f);
            return copysignf(size < 0.625f ? inner : outer, x);
        }""",
    "sigmoid": "float $name(float x) { return 1.0f / (1.0f + tvms_exp_float32(-x)); }",
}

# Nine digits, in doubles, so that what is made from these needs no care about rounding.
_CORES = {
    "two_to_the": """
        double $name(double x) {
            x = 200 < x ? 200 : x;
            x = -200 > x ? -200 : x;
            double shifted = x + (0x1.8p52 + 1023);
            double r = (x - (shifted - (0x1.8p52 + 1023))) * 0.6931471805599453;
            double p = FMA(r, FMA(r, 1.0 / 40320, 1.0 / 5040), 1.0 / 720);
            p = FMA(r, FMA(r, p, 1.0 / 120), 1.0 / 24);
            p = FMA(r, FMA(r, p, 1.0 / 6), 1.0 / 2);
            p = FMA(r, FMA(r, p, 1), 1);
            return p * tvms_value_float64(tvms_bits_float64(shifted) << 52);
        }""",
    "binary_log": """
        double $name(double x) { /* x is 2^n m, and log m is 2 atanh s. */
            uint64_t root_half = 0x3fe6a09e667f3bcd;
            uint64_t bits = tvms_bits_float64(x) + (0x3ff0000000000000 - root_half);
            double n = tvms_value_float64(bits >> 52 | 0x4330000000000000) - (0x1p52 + 1023);
            double m = tvms_value_float64((bits & 0xfffffffffffff) + root_half);
            double s = (m - 1) / (m + 1), z = s * s;
            double p = FMA(z, FMA(z, 1.0 / 13, 1.0 / 11), 1.0 / 9);
            p = FMA(z, FMA(z, p, 1.0 / 7), 1.0 / 5);
            p = FMA(z, FMA(z, p, 1.0 / 3), 1);
            double result = FMA(s * 2.8853900817779268, p, n);
            result = x < (double)INFINITY ? result : x;
            result = x == 0 ? -(double)INFINITY : result;
            return x < 0 ? (double)NAN : result;
        }""",
    "modulo_two": """
        double $name(double x) { /* From -1 to 1. A large x of 50 bits is even. */
            x = x < 0x1p60 ? x : 0x1p60;
            return x - (x + 0x1.8p53 - 0x1.8p53);
        }""",
    "sine": """
        double $name(double x, double half_turns) {
            /* x / pi, from parts of 26 bits whose products with a float are exact. */
            double a = tvms_modulo_two(x * 0x1.45f3068p-2) + half_turns;
            double b = tvms_modulo_two(x * 0x1.7272208p-28);
            double c = tvms_modulo_two(x * 0x1.4a7f09p-55);
            double d = tvms_modulo_two(x * 0x1.abe8fa8p-80);
            double e = tvms_modulo_two(x * 0x1.a6ee06p-108);
            double f = x * 0x1.b62959p-133, g = x * 0x1.278872083fca3p-158;
            double shifted = (a + b) + (c + d) + (e + f) + 0x1.8p52;
            double r = (a - (shifted - 0x1.8p52) + b + c + d + e + f + g) * 3.141592653589793;
            double z = r * r, p = FMA(z, 1.0 / 6227020800, -1.0 / 39916800);
            p = FMA(z, FMA(z, p, 1.0 / 362880), -1.0 / 5040);
            p = FMA(r * z, FMA(z, FMA(z, p, 1.0 / 120), -1.0 / 6), r);
            return tvms_value_float64(tvms_bits_float64(p) ^ tvms_bits_float64(shifted) << 63);
        }""",
}

_DERIVED = {
    "exp2": "float $name(float x) { return (float)tvms_two_to_the(x); }",
    "exp10": "float $name(float x) { return (float)tvms_two_to_the(x * 3.321928094887362); }",
    "log2": "float $name(float x) { return (float)tvms_binary_log(x); }",
    "log": "float $name(float x) { return (float)(tvms_binary_log(x) * 0.6931471805599453); }",
    "log10": "float $name(float x) { return (float)(tvms_binary_log(x) * 0.3010299956639812); }",
    "log1p": """
        float $name(float x) {
            float result = (float)(tvms_binary_log(1.0 + x) * 0.6931471805599453);
            return fabsf(x) < 0x1p-29f ? x : result;
        }""",
    "cos": "float $name(float x) { return (float)tvms_sine(fabsf(x), 0.5); }",
    "sin": "float $name(float x) { return copysignf(1, x) * (float)tvms_sine(fabsf(x), 0); }",
    "cosh": """
        float $name(float x) {
            double e = tvms_two_to_the(fabsf(x) * 1.4426950408889634);
            return (float)(0.5 * e + 0.5 / e);
        }""",
    "sinh": """
        float $name(float x) {
            double e = tvms_two_to_the(fabsf(x) * 1.4426950408889634);
            float result = copysignf((float)(0.5 * e - 0.5 / e), x);
            return fabsf(x) < 0x1p-13f ? x : result;
        }""",
    "pow": """
        float $name(float x, float y) {
            float result = (float)tvms_two_to_the(y * tvms_binary_log(fabsf(x)));
            result = ((y == 0) | ((x == -1) & !isnan(y)) | (x == 1)) ? 1.0f : result;
            float signed_result = nearbyintf(y / 2) * 2 != y ? copysignf(result, x) : result;
            float unless_negative = ((x < 0) & (x > -INFINITY)) ? NAN : result;
            return nearbyintf(y) == y ? signed_result : unless_negative;
        }""",
}

OF_FLOATS = {name: text.replace("FMA(", "tvms_fma_float32(") for name, text in _SERIES.items()}
OF_FLOATS |= _DERIVED
CORES = {name: text.replace("FMA(", "tvms_fma_float64(") for name, text in _CORES.items()}

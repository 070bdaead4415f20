"""C that moves many elements at a call, with instructions that compilers would not find.

Each has a plain loop for where the instructions are missing. The builtins are called directly,
since their header takes longer to read than a kernel takes to compile.
"""

# Both ways first transpose the 4 by 4 squares in each 16 bytes, and then move whole squares.
_TRANSPOSE = """
    void $name($T *out, int64_t out_stride, const $T *in, int64_t in_stride,
            int64_t rows, int64_t columns) {
    #if defined(__AVX512F__) && TVMS_HAS(__builtin_shufflevector)
        typedef float vector __attribute__((vector_size(64)));
        for (int64_t i = 0; i < rows; i += 16)
        for (int64_t j = 0; j < columns; j += 16) {
            int height = rows - i < 16 ? rows - i : 16, width = columns - j < 16 ? columns - j : 16;
            vector a[16], b[16];
            const $T *from = &in[i * in_stride + j];
            TVMS_UNROLL(16)
            for (int k = 0; k < 16; k++) {
                a[k] = __builtin_ia32_loadups512_mask(
                    (const void *)from, (vector){0}, (1 << width) - 1);
                from += k + 1 < height ? in_stride : 0;
            }
    #define TVMS_ZIP(x, y, n) __builtin_shufflevector(x, y, n, n + 16, n + 1, n + 17, n + 4, \\
        n + 20, n + 5, n + 21, n + 8, n + 24, n + 9, n + 25, n + 12, n + 28, n + 13, n + 29)
    #define TVMS_UNZIP(x, y, n) __builtin_shufflevector(x, y, n, n + 1, n + 2, n + 3, n + 8, \\
        n + 9, n + 10, n + 11, n + 16, n + 17, n + 18, n + 19, n + 24, n + 25, n + 26, n + 27)
            TVMS_UNROLL(4)
            for (int k = 0; k < 16; k += 4) {
                vector p = TVMS_ZIP(a[k], a[k + 2], 0), q = TVMS_ZIP(a[k + 1], a[k + 3], 0);
                vector r = TVMS_ZIP(a[k], a[k + 2], 2), s = TVMS_ZIP(a[k + 1], a[k + 3], 2);
                b[k] = TVMS_ZIP(p, q, 0), b[k + 1] = TVMS_ZIP(p, q, 2);
                b[k + 2] = TVMS_ZIP(r, s, 0), b[k + 3] = TVMS_ZIP(r, s, 2);
            }
            TVMS_UNROLL(4)
            for (int k = 0; k < 4; k++) {
                vector p = TVMS_UNZIP(b[k], b[k + 4], 0), q = TVMS_UNZIP(b[k + 8], b[k + 12], 0);
                vector r = TVMS_UNZIP(b[k], b[k + 4], 4), s = TVMS_UNZIP(b[k + 8], b[k + 12], 4);
                a[k] = TVMS_UNZIP(p, q, 0), a[k + 8] = TVMS_UNZIP(p, q, 4);
                a[k + 4] = TVMS_UNZIP(r, s, 0), a[k + 12] = TVMS_UNZIP(r, s, 4);
            }
            TVMS_UNROLL(16)
            for (int k = 0; k < 16; k++) {
                if (k == width) break;
                __builtin_ia32_storeups512_mask(
                    (void *)&out[(j + k) * out_stride + i], a[k], (1 << height) - 1);
            }
        }
    #else
        int64_t done_rows = 0, done_columns = 0;
    #if defined(__AVX2__) && TVMS_HAS(__builtin_shufflevector)
        typedef $T vector __attribute__((vector_size(32), aligned(4)));
        done_rows = rows / 8 * 8, done_columns = columns / 8 * 8;
        for (int64_t i = 0; i < done_rows; i += 8)
        for (int64_t j = 0; j < done_columns; j += 8) {
            vector a[8], b[8];
            TVMS_UNROLL(8)
            for (int k = 0; k < 8; k++) a[k] = *(const vector *)&in[(i + k) * in_stride + j];
    #define TVMS_ZIP(x, y, n) \\
        __builtin_shufflevector(x, y, n, n + 8, n + 1, n + 9, n + 4, n + 12, n + 5, n + 13)
            TVMS_UNROLL(2)
            for (int k = 0; k < 8; k += 4) {
                vector p = TVMS_ZIP(a[k], a[k + 2], 0), q = TVMS_ZIP(a[k + 1], a[k + 3], 0);
                vector r = TVMS_ZIP(a[k], a[k + 2], 2), s = TVMS_ZIP(a[k + 1], a[k + 3], 2);
                b[k] = TVMS_ZIP(p, q, 0), b[k + 1] = TVMS_ZIP(p, q, 2);
                b[k + 2] = TVMS_ZIP(r, s, 0), b[k + 3] = TVMS_ZIP(r, s, 2);
            }
            TVMS_UNROLL(4)
            for (int k = 0; k < 4; k++) {
                *(vector *)&out[(j + k) * out_stride + i] =
                    __builtin_shufflevector(b[k], b[k + 4], 0, 1, 2, 3, 8, 9, 10, 11);
                *(vector *)&out[(j + k + 4) * out_stride + i] =
                    __builtin_shufflevector(b[k], b[k + 4], 4, 5, 6, 7, 12, 13, 14, 15);
            }
        }
        if (done_rows == rows && done_columns == columns) return;
    #endif
        for (int64_t i = 0; i < rows; i++)
        for (int64_t j = i < done_rows ? done_columns : 0; j < columns; j++)
            out[j * out_stride + i] = in[i * in_stride + j];
    #endif
    }"""

# Takes every second element. A compiler's vectors would read past the last, so it avoids them.
_ALTERNATE = """
    void $name($T *out, const $T *in, int64_t count) {
    #if defined(__AVX512F__) && TVMS_HAS(__builtin_shufflevector)
        typedef float vector __attribute__((vector_size(64)));
        for (int64_t i = 0; i < count; i += 16) {
            int width = count - i < 16 ? count - i : 16;
            uint32_t mask = (1u << (2 * width - 1)) - 1;
            const float *from = (const void *)&in[2 * i];
            vector a = __builtin_ia32_loadups512_mask(from, (vector){0}, mask & 0xffff);
            vector b = width > 8 ? __builtin_ia32_loadups512_mask(from + 16, a, mask >> 16) : a;
            a = __builtin_shufflevector(
                a, b, 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
            __builtin_ia32_storeups512_mask((void *)&out[i], a, (1 << width) - 1);
        }
    #else
        int64_t i = 0;
    #if defined(__AVX2__) && TVMS_HAS(__builtin_shufflevector)
        typedef $T vector __attribute__((vector_size(32), aligned(4)));
        for (; i + 8 <= count; i += 8) {
            vector a = *(const vector *)&in[2 * i], b = *(const vector *)&in[2 * i + 7];
            *(vector *)&out[i] = __builtin_shufflevector(a, b, 0, 2, 4, 6, 9, 11, 13, 15);
        }
    #endif
        for (; i < count; i++) out[i] = in[2 * i];
    #endif
    }"""

# The last vector overlaps the one before it.
_CONVERT = """
    void $name({to} *out, const {source} *in, int64_t count) {{
    #if defined(__F16C__) && TVMS_HAS(__builtin_ia32_vcvtph2ps256)
    #ifdef __AVX512F__
        enum {{ lanes = 16 }};
    #define {macro}(x) __builtin_ia32_{instruction}512_mask(x, {more_512})
    #else
        enum {{ lanes = 8 }};
    #define {macro}(x) __builtin_ia32_{instruction}256(x{more_256})
    #endif
        typedef short halves __attribute__((vector_size(2 * lanes), aligned(2)));
        typedef float floats __attribute__((vector_size(4 * lanes), aligned(4)));
        (void){scalar};
        if (count < lanes) {{
            for (int64_t i = 0; i < count; i++) out[i] = {macro}(({sources}){{in[i]}})[0];
            return;
        }}
        for (int64_t i = 0; i < count - lanes; i += lanes)
            *({results} *)&out[i] = {macro}(*(const {sources} *)&in[i]);
        *({results} *)&out[count - lanes] = {macro}(*(const {sources} *)&in[count - lanes]);
    #else
        for (int64_t i = 0; i < count; i++) out[i] = {scalar}(in[i]);
    #endif
    }}"""

COPIES = {
    "transpose": _TRANSPOSE,
    "alternate": _ALTERNATE,
    "widen": _CONVERT.format(
        source="uint16_t",
        sources="halves",
        to="float",
        results="floats",
        macro="TVMS_WIDEN",
        instruction="vcvtph2ps",
        more_512="(floats){0}, -1, 4",
        more_256="",
        scalar="tvms_value_float16",
    ),
    "narrow": _CONVERT.format(
        source="float",
        sources="floats",
        to="uint16_t",
        results="halves",
        macro="TVMS_NARROW",
        instruction="vcvtps2ph",
        more_512="0, (halves){0}, -1",
        more_256=", 0",
        scalar="tvms_bits_float16",
    ),
}

"""C that moves many elements at a call, with instructions that compilers would not find.

Each ends in a plain loop, which does what is left over, or all where the instructions are missing.
"""

COPIES = {
    "transpose": """
        void $name($T *out, int64_t to_stride, const $T *in, int64_t from_stride,
                int64_t rows, int64_t columns) {
            int64_t done_rows = 0, done_columns = 0;
        #if defined(__AVX2__) && TVMS_HAS(__builtin_shufflevector)
            typedef $T eight __attribute__((vector_size(32), aligned(4)));
            done_rows = rows / 8 * 8, done_columns = columns / 8 * 8;
            for (int64_t i = 0; i < done_rows; i += 8)
            for (int64_t j = 0; j < done_columns; j += 8) {
                eight a[8], b[8];
                TVMS_UNROLL(8)
                for (int k = 0; k < 8; k++) a[k] = *(const eight *)&in[(i + k) * from_stride + j];
                TVMS_UNROLL(2)
                for (int round = 0; round < 2; round++) {
                    TVMS_UNROLL(4)
                    for (int k = 0; k < 4; k++) {
                        eight x = a[k + (k & 2)], y = a[k + (k & 2) + 2];
                        b[2 * k] = __builtin_shufflevector(x, y, 0, 8, 1, 9, 4, 12, 5, 13);
                        b[2 * k + 1] = __builtin_shufflevector(x, y, 2, 10, 3, 11, 6, 14, 7, 15);
                    }
                    TVMS_UNROLL(8)
                    for (int k = 0; k < 8; k++) a[k] = b[k];
                }
                TVMS_UNROLL(4)
                for (int k = 0; k < 4; k++) {
                    *(eight *)&out[(j + k) * to_stride + i] =
                        __builtin_shufflevector(a[k], a[k + 4], 0, 1, 2, 3, 8, 9, 10, 11);
                    *(eight *)&out[(j + k + 4) * to_stride + i] =
                        __builtin_shufflevector(a[k], a[k + 4], 4, 5, 6, 7, 12, 13, 14, 15);
                }
            }
            if (done_rows == rows && done_columns == columns) return;
        #endif
            for (int64_t i = 0; i < rows; i++)
            for (int64_t j = i < done_rows ? done_columns : 0; j < columns; j++)
                out[j * to_stride + i] = in[i * from_stride + j];
        }""",
    "widen": """
        void $name(float *to, const uint16_t *from, int64_t count) {
        #if defined(__AVX512F__) && TVMS_HAS(__builtin_ia32_vcvtph2ps512_mask)
            typedef short halves __attribute__((vector_size(32), aligned(2)));
            typedef float floats __attribute__((vector_size(64), aligned(4)));
            for (; count >= 16; count -= 16, to += 16, from += 16) *(floats *)to =
                __builtin_ia32_vcvtph2ps512_mask(*(const halves *)from, (floats){0}, -1, 4);
        #elif defined(__F16C__) && TVMS_HAS(__builtin_ia32_vcvtph2ps256)
            typedef short halves __attribute__((vector_size(16), aligned(2)));
            typedef float floats __attribute__((vector_size(32), aligned(4)));
            for (; count >= 8; count -= 8, to += 8, from += 8)
                *(floats *)to = __builtin_ia32_vcvtph2ps256(*(const halves *)from);
        #endif
            for (int64_t i = 0; i < count; i++) to[i] = tvms_value_float16(from[i]);
        }""",
    "narrow": """
        void $name(uint16_t *to, const float *from, int64_t count) {
        #if defined(__AVX512F__) && TVMS_HAS(__builtin_ia32_vcvtps2ph512_mask)
            typedef short halves __attribute__((vector_size(32), aligned(2)));
            typedef float floats __attribute__((vector_size(64), aligned(4)));
            for (; count >= 16; count -= 16, to += 16, from += 16) *(halves *)to =
                __builtin_ia32_vcvtps2ph512_mask(*(const floats *)from, 0, (halves){0}, -1);
        #elif defined(__F16C__) && TVMS_HAS(__builtin_ia32_vcvtps2ph256)
            typedef short halves __attribute__((vector_size(16), aligned(2)));
            typedef float floats __attribute__((vector_size(32), aligned(4)));
            for (; count >= 8; count -= 8, to += 8, from += 8)
                *(halves *)to = __builtin_ia32_vcvtps2ph256(*(const floats *)from, 0);
        #endif
            for (int64_t i = 0; i < count; i++) to[i] = tvms_bits_float16(from[i]);
        }""",
}

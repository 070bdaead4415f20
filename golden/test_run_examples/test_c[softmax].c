/* Made by tvms. For exact results: -ffp-contract=off -fno-strict-aliasing. */
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ < 14
/* These versions can miscompile a conditional store in a vectorized loop. */
#pragma GCC optimize("no-tree-dominator-opts", "fp-contract=off", "no-strict-aliasing")
#endif

#ifndef TVMS_FAULT
#define TVMS_FAULT
/* Filled in when a kernel returns 1. `index` and `extent` are those of an access out of bounds. */
typedef struct { const char *what; int64_t index, extent; } tvms_fault;
#endif

#ifdef _OPENMP
#define TVMS_OMP(...) _Pragma(#__VA_ARGS__)
#else
#define TVMS_OMP(...)
#endif
#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed"
#endif

static inline int64_t tvms_min_int64(int64_t a, int64_t b) { return a < b ? a : b; }

static inline float tvms_maximum_float32(float a, float b) { return isnan(a) ? a : a > b ? a : b; }

static inline int64_t tvms_div_int64(int64_t a, int64_t b) { return b == -1 ? (int64_t)(0 - (uint64_t)a) : a / b; }

static inline int64_t tvms_mod_int64(int64_t a, int64_t b) { return b == -1 ? 0 : a % b; }

static inline int64_t tvms_floordiv_int64(int64_t a, int64_t b) {
    return tvms_div_int64(a, b) - (tvms_mod_int64(a, b) != 0 && (a < 0) != (b < 0));
}

static inline void *tvms_opaque(void *volatile memory) { return memory; }

#ifdef __has_builtin
#define TVMS_HAS(builtin) __has_builtin(builtin)
#else
#define TVMS_HAS(builtin) 0
#endif

#ifdef __GNUC__
#define TVMS_PRAGMA(text) _Pragma(#text)
#define TVMS_UNROLL(count) TVMS_PRAGMA(GCC unroll count)
#else
#define TVMS_UNROLL(count)
#endif
#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed"
#endif

static inline void tvms_transpose_float32(float *out, int64_t out_stride, const float *in, int64_t in_stride,
        int64_t rows, int64_t columns) {
#if defined(__AVX512F__) && TVMS_HAS(__builtin_shufflevector)
    typedef float vector __attribute__((vector_size(64)));
    for (int64_t i = 0; i < rows; i += 16)
    for (int64_t j = 0; j < columns; j += 16) {
        int height = rows - i < 16 ? rows - i : 16, width = columns - j < 16 ? columns - j : 16;
        vector a[16], b[16];
        const float *from = &in[i * in_stride + j];
        TVMS_UNROLL(16)
        for (int k = 0; k < 16; k++) {
            a[k] = __builtin_ia32_loadups512_mask(
                (const void *)from, (vector){0}, (1 << width) - 1);
            from += k + 1 < height ? in_stride : 0;
        }
#define TVMS_ZIP(x, y, n) __builtin_shufflevector(x, y, n, n + 16, n + 1, n + 17, n + 4, \
    n + 20, n + 5, n + 21, n + 8, n + 24, n + 9, n + 25, n + 12, n + 28, n + 13, n + 29)
#define TVMS_UNZIP(x, y, n) __builtin_shufflevector(x, y, n, n + 1, n + 2, n + 3, n + 8, \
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
    typedef float vector __attribute__((vector_size(32), aligned(4)));
    done_rows = rows / 8 * 8, done_columns = columns / 8 * 8;
    for (int64_t i = 0; i < done_rows; i += 8)
    for (int64_t j = 0; j < done_columns; j += 8) {
        vector a[8], b[8];
        TVMS_UNROLL(8)
        for (int k = 0; k < 8; k++) a[k] = *(const vector *)&in[(i + k) * in_stride + j];
#define TVMS_ZIP(x, y, n) \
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
}

static inline float tvms_fma_float32(float a, float b, float c) {
#if defined(FP_FAST_FMA) || defined(__FMA__) || defined(__ARM_FEATURE_FMA)
    return fmaf(a, b, c);
#else
    return a * b + c;
#endif
}

static inline uint32_t tvms_bits_float32(float x) { return (union { float value; uint32_t bits; }){x}.bits; }

static inline float tvms_value_float32(uint32_t x) { return (union { uint32_t bits; float value; }){x}.value; }

static inline float tvms_exp_float32(float x) { /* 2^n e^r, with r small enough for a short polynomial. */
    x = 89.0f < x ? 89.0f : x;
    x = -104.0f > x ? -104.0f : x;
    float shifted = tvms_fma_float32(x, 1.442695f, 0x1.8p23f), n = shifted - 0x1.8p23f;
    float r = tvms_fma_float32(n, -0x1.7f7d1cp-20f, tvms_fma_float32(n, -0x1.62e4p-1f, x));
    float p = tvms_fma_float32(r, 0.0013814558f, 0.008368736f);
    p = tvms_fma_float32(r, tvms_fma_float32(r, p, 0.04166839f), 0.16666521f);
    p = 1.0f + tvms_fma_float32(r * r, tvms_fma_float32(r, p, 0.49999994f), r);
    uint32_t both = tvms_bits_float32(shifted) - 0x4b400000 + 254, half = both >> 1;
    return p * tvms_value_float32(half << 23) * tvms_value_float32((both - half) << 23);
}

int softmax(const float *restrict X, float *restrict Y, int64_t rows, int64_t columns,
        tvms_fault *fault) {
    (void)fault;
    TVMS_OMP(omp parallel for if((double)rows * (double)columns >= 990.0))
    for (int64_t r_group = 0; r_group < (rows + 15) / 16; r_group++) {
        _Alignas(64) float Peak[16];
        _Alignas(64) float Total[16];
        if (tvms_min_int64(rows - r_group * 16, 16) > 0 && columns > 0) {
            for (int64_t r = 0; r < tvms_min_int64(rows - r_group * 16, 16); r++) {
                Peak[r] = -3.4028235e+38f;
                _Alignas(64) float Peak_lanes[32];
                TVMS_OMP(omp simd)
                for (int64_t lane = 0; lane < 32; lane++) {
                    Peak_lanes[lane] = -INFINITY;
                }
                for (int64_t c = 0; c < columns / 32; c++) {
                    TVMS_OMP(omp simd)
                    for (int64_t lane = 0; lane < 32; lane++) {
                        Peak_lanes[lane] = tvms_maximum_float32(Peak_lanes[lane], X[c * 32 + (r_group * 16 + r) * columns + lane]);
                    }
                }
                TVMS_OMP(omp simd)
                for (int64_t lane = 0; lane < columns % 32; lane++) {
                    Peak_lanes[lane] = tvms_maximum_float32(Peak_lanes[lane], X[columns / 32 * 32 + (r_group * 16 + r) * columns + lane]);
                }
                TVMS_OMP(omp simd)
                for (int64_t lane = 0; lane < 16; lane++) {
                    Peak_lanes[lane] = tvms_maximum_float32(Peak_lanes[lane], Peak_lanes[lane + 16]);
                }
                TVMS_OMP(omp simd)
                for (int64_t lane = 0; lane < 8; lane++) {
                    Peak_lanes[lane] = tvms_maximum_float32(Peak_lanes[lane], Peak_lanes[lane + 8]);
                }
                TVMS_OMP(omp simd)
                for (int64_t lane = 0; lane < 4; lane++) {
                    Peak_lanes[lane] = tvms_maximum_float32(Peak_lanes[lane], Peak_lanes[lane + 4]);
                }
                TVMS_OMP(omp simd)
                for (int64_t lane = 0; lane < 2; lane++) {
                    Peak_lanes[lane] = tvms_maximum_float32(Peak_lanes[lane], Peak_lanes[lane + 2]);
                }
                Peak_lanes[0] = tvms_maximum_float32(Peak_lanes[0], Peak_lanes[1]);
                if (fabsf(Peak_lanes[0]) > 0.0f) {
                    Peak[r] = tvms_maximum_float32(Peak[r], Peak_lanes[0]);
                } else {
                    for (int64_t c = 0; c < columns; c++) {
                        Peak[r] = tvms_maximum_float32(Peak[r], X[(r_group * 16 + r) * columns + c]);
                    }
                }
            }
        }
        if (tvms_min_int64(rows - r_group * 16, 16) > 0 && columns > 0) {
            for (int64_t r_tile = 0; r_tile < tvms_floordiv_int64(tvms_min_int64(rows - r_group * 16, 16) + 15, 16); r_tile++) {
                _Alignas(64) float X_packed_memory[512];
                float *X_packed = tvms_opaque(X_packed_memory);
                for (int64_t c_block = 0; c_block < (columns + 31) / 32; c_block++) {
                    tvms_transpose_float32(&X_packed[0], 16, &X[c_block * 32 + r_group * columns * 16], columns, tvms_min_int64(rows - r_group * 16, 16), tvms_min_int64(columns - c_block * 32, 32));
                    if (tvms_min_int64(rows - r_group * 16, 16) >= 16) {
                        _Alignas(64) float Total_acc[16];
                        if (c_block == 0) {
                            TVMS_OMP(omp simd)
                            for (int64_t r = 0; r < 16; r++) {
                                Total_acc[r] = 0.0f;
                            }
                        } else {
                            TVMS_OMP(omp simd)
                            for (int64_t r = 0; r < 16; r++) {
                                Total_acc[r] = Total[r];
                            }
                        }
                        for (int64_t c = 0; c < tvms_min_int64(columns - c_block * 32, 32); c++) {
                            TVMS_OMP(omp simd)
                            for (int64_t r = 0; r < 16; r++) {
                                Total_acc[r] = Total_acc[r] + tvms_exp_float32(X_packed[c * 16 + r] - Peak[r]);
                            }
                        }
                        TVMS_OMP(omp simd)
                        for (int64_t r = 0; r < 16; r++) {
                            Total[r] = Total_acc[r];
                        }
                    } else {
                        _Alignas(64) float Total_acc[16];
                        if (c_block == 0) {
                            TVMS_OMP(omp simd)
                            for (int64_t r = 0; r < tvms_min_int64(rows - r_group * 16, 16); r++) {
                                Total_acc[r] = 0.0f;
                            }
                        } else {
                            TVMS_OMP(omp simd)
                            for (int64_t r = 0; r < tvms_min_int64(rows - r_group * 16, 16); r++) {
                                Total_acc[r] = Total[r];
                            }
                        }
                        for (int64_t c = 0; c < tvms_min_int64(columns - c_block * 32, 32); c++) {
                            TVMS_OMP(omp simd)
                            for (int64_t r = 0; r < tvms_min_int64(rows - r_group * 16, 16); r++) {
                                Total_acc[r] = Total_acc[r] + tvms_exp_float32(X_packed[c * 16 + r] - Peak[r]);
                            }
                        }
                        TVMS_OMP(omp simd)
                        for (int64_t r = 0; r < tvms_min_int64(rows - r_group * 16, 16); r++) {
                            Total[r] = Total_acc[r];
                        }
                    }
                }
            }
        }
        if (columns > 0) {
            for (int64_t r = 0; r < tvms_min_int64(rows - r_group * 16, 16); r++) {
                const float same = Peak[r];
                const float same_1 = Total[r];
                TVMS_OMP(omp simd)
                for (int64_t c = 0; c < columns; c++) {
                    Y[(r_group * 16 + r) * columns + c] = tvms_exp_float32(X[(r_group * 16 + r) * columns + c] - same) / same_1;
                }
            }
        }
    }
    return 0;
}

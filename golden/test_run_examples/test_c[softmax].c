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
                _Alignas(64) float X_packed[512];
                for (int64_t c_block = 0; c_block < (columns + 31) / 32; c_block++) {
                    for (int64_t c = 0; c < tvms_min_int64(columns - c_block * 32, 32); c++) {
                        TVMS_OMP(omp simd)
                        for (int64_t r = 0; r < tvms_min_int64(rows - r_group * 16, 16); r++) {
                            X_packed[c * 16 + r] = X[c_block * 32 + (r_group * 16 + r) * columns + c];
                        }
                    }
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

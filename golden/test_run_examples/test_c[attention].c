/* Made by tvms. For exact results: -ffp-contract=off -fno-strict-aliasing. */
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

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

static inline float tvms_maximum_float32(float a, float b) { return isnan(a) ? a : a > b ? a : b; }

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

int attention(const float *Q, const float *K, const float *V, float *Out, tvms_fault *fault) {
    (void)fault;
    for (int32_t h = 0; h < 2; h++) {
        for (int32_t q = 0; q < 16; q++) {
            float peak = -3.4028235e+38f;
            float total = 0.0f;
            TVMS_OMP(omp simd)
            for (int32_t d = 0; d < 32; d++) {
                Out[h * 512 + q * 32 + d] = 0.0f;
            }
            for (int32_t k = 0; k < q + 1; k++) {
                float score = 0.0f;
                float score_acc = score;
                for (int32_t d = 0; d < 32; d++) {
                    score_acc = score_acc + Q[h * 512 + q * 32 + d] * K[h * 512 + k * 32 + d] * 0.17677669f;
                }
                score = score_acc;
                const float shrink = tvms_exp_float32(peak - tvms_maximum_float32(peak, score));
                peak = tvms_maximum_float32(peak, score);
                const float weight = tvms_exp_float32(score - peak);
                total = total * shrink + weight;
                for (int32_t d = 0; d < 32; d++) {
                    Out[h * 512 + q * 32 + d] = Out[h * 512 + q * 32 + d] * shrink + weight * V[h * 512 + k * 32 + d];
                }
            }
            const float same = total;
            TVMS_OMP(omp simd)
            for (int32_t d = 0; d < 32; d++) {
                Out[h * 512 + q * 32 + d] = Out[h * 512 + q * 32 + d] / same;
            }
        }
    }
    return 0;
}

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

int attention(const float *Q, const float *K, const float *V, float *Out, tvms_fault *fault) {
    (void)fault;
    for (int32_t h = 0; h < 2; h++) {
        for (int32_t q = 0; q < 16; q++) {
            float peak = 0;
            peak = -3.4028235e+38f;
            float total = 0;
            total = 0.0f;
            TVMS_OMP(omp simd)
            for (int32_t d = 0; d < 32; d++) {
                Out[h * 512 + q * 32 + d] = 0.0f;
            }
            for (int32_t k = 0; k < q + 1; k++) {
                float score = 0;
                score = 0.0f;
                float score_acc = 0;
                score_acc = score;
                for (int32_t d = 0; d < 32; d++) {
                    score_acc = score_acc + Q[h * 512 + q * 32 + d] * K[h * 512 + k * 32 + d] * 0.17677669f;
                }
                score = score_acc;
                const float shrink = expf(peak - tvms_maximum_float32(peak, score));
                peak = tvms_maximum_float32(peak, score);
                const float weight = expf(score - peak);
                total = total * shrink + weight;
                for (int32_t d = 0; d < 32; d++) {
                    Out[h * 512 + q * 32 + d] = Out[h * 512 + q * 32 + d] * shrink + weight * V[h * 512 + k * 32 + d];
                }
            }
            TVMS_OMP(omp simd)
            for (int32_t d = 0; d < 32; d++) {
                Out[h * 512 + q * 32 + d] = Out[h * 512 + q * 32 + d] / total;
            }
        }
    }
    return 0;
}

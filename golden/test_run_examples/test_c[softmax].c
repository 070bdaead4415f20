/* Made by tvms. For exact results: -ffp-contract=off -fno-strict-aliasing. */
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#ifndef TVMS_FAULT
#define TVMS_FAULT
/* Filled in when a kernel returns 1. `index` and `extent` are those of an access out of bounds. */
typedef struct { const char *what; int64_t index, extent; } tvms_fault;
#endif

static inline void *tvms_allocate(double bytes) {
    if (!(bytes >= 0 && bytes < 0x1p47 && bytes < (double)(SIZE_MAX / 2))) return NULL;
    return aligned_alloc(64, ((size_t)bytes / 64 + 1) * 64);
}

#ifdef _OPENMP
#define TVMS_OMP(...) _Pragma(#__VA_ARGS__)
#else
#define TVMS_OMP(...)
#endif
#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed"
#endif

static inline bool tvms_fail(tvms_fault *fault, const char *what, int64_t index, int64_t extent) {
    TVMS_OMP(omp critical(tvms))
    *fault = (tvms_fault){what, index, extent};
    return true;
}

static inline float tvms_maximum_float32(float a, float b) { return isnan(a) ? a : a > b ? a : b; }

static inline int64_t tvms_min_int64(int64_t a, int64_t b) { return a < b ? a : b; }

int softmax(const float *restrict X, float *restrict Y, int64_t rows, int64_t columns,
        tvms_fault *fault) {
    float *restrict Peak = tvms_allocate((double)rows * sizeof(float));
    float *restrict Total = tvms_allocate((double)rows * sizeof(float));
    if ((!Peak || !Total) && tvms_fail(fault, "11:12: cannot allocate `Peak`, `Total`", 0, 0)) { free(Total); free(Peak); return 1; }
    if (rows > 0 && columns > 0) {
        TVMS_OMP(omp parallel for if((double)((rows + 63) / 64) * (double)columns >= 11.0))
        for (int64_t r_tile = 0; r_tile < (rows + 63) / 64; r_tile++) {
            if (rows - r_tile * 64 >= 64) {
                _Alignas(64) float Peak_acc[64];
                TVMS_OMP(omp simd)
                for (int64_t r = 0; r < 64; r++) {
                    Peak_acc[r] = -3.4028235e+38f;
                }
                for (int64_t c = 0; c < columns; c++) {
                    TVMS_OMP(omp simd)
                    for (int64_t r = 0; r < 64; r++) {
                        Peak_acc[r] = tvms_maximum_float32(Peak_acc[r], X[(r_tile * 64 + r) * columns + c]);
                    }
                }
                TVMS_OMP(omp simd)
                for (int64_t r = 0; r < 64; r++) {
                    Peak[r_tile * 64 + r] = Peak_acc[r];
                }
            } else {
                _Alignas(64) float Peak_acc[64];
                TVMS_OMP(omp simd)
                for (int64_t r = 0; r < rows - r_tile * 64; r++) {
                    Peak_acc[r] = -3.4028235e+38f;
                }
                for (int64_t c = 0; c < columns; c++) {
                    TVMS_OMP(omp simd)
                    for (int64_t r = 0; r < rows - r_tile * 64; r++) {
                        Peak_acc[r] = tvms_maximum_float32(Peak_acc[r], X[(r_tile * 64 + r) * columns + c]);
                    }
                }
                TVMS_OMP(omp simd)
                for (int64_t r = 0; r < rows - r_tile * 64; r++) {
                    Peak[r_tile * 64 + r] = Peak_acc[r];
                }
            }
        }
    }
    if (rows > 0 && columns > 0) {
        float *restrict Peak_packed = tvms_allocate((double)((rows + 63) / 64) * 64 * sizeof(float));
        if (!Peak_packed && tvms_fail(fault, "18:13: cannot allocate `Peak_packed`", 0, 0)) { free(Peak_packed); free(Total); free(Peak); return 1; }
        TVMS_OMP(omp parallel for if((double)((rows + 63) / 64) >= 2500.0))
        for (int64_t r_tile = 0; r_tile < (rows + 63) / 64; r_tile++) {
            for (int64_t r = 0; r < tvms_min_int64(rows - r_tile * 64, 64); r++) {
                Peak_packed[r_tile * 64 + r] = Peak[r_tile * 64 + r];
            }
        }
        TVMS_OMP(omp parallel for if((double)((rows + 63) / 64) * (double)columns >= 2.0))
        for (int64_t r_tile = 0; r_tile < (rows + 63) / 64; r_tile++) {
            if (rows - r_tile * 64 >= 64) {
                _Alignas(64) float Total_acc[64];
                TVMS_OMP(omp simd)
                for (int64_t r = 0; r < 64; r++) {
                    Total_acc[r] = 0.0f;
                }
                for (int64_t c = 0; c < columns; c++) {
                    TVMS_OMP(omp simd)
                    for (int64_t r = 0; r < 64; r++) {
                        Total_acc[r] = Total_acc[r] + expf(X[(r_tile * 64 + r) * columns + c] - Peak_packed[r_tile * 64 + r]);
                    }
                }
                TVMS_OMP(omp simd)
                for (int64_t r = 0; r < 64; r++) {
                    Total[r_tile * 64 + r] = Total_acc[r];
                }
            } else {
                _Alignas(64) float Total_acc[64];
                TVMS_OMP(omp simd)
                for (int64_t r = 0; r < rows - r_tile * 64; r++) {
                    Total_acc[r] = 0.0f;
                }
                for (int64_t c = 0; c < columns; c++) {
                    TVMS_OMP(omp simd)
                    for (int64_t r = 0; r < rows - r_tile * 64; r++) {
                        Total_acc[r] = Total_acc[r] + expf(X[(r_tile * 64 + r) * columns + c] - Peak_packed[r_tile * 64 + r]);
                    }
                }
                TVMS_OMP(omp simd)
                for (int64_t r = 0; r < rows - r_tile * 64; r++) {
                    Total[r_tile * 64 + r] = Total_acc[r];
                }
            }
        }
        free(Peak_packed);
    }
    TVMS_OMP(omp parallel for if((double)rows * (double)columns >= 816.0))
    for (int64_t r = 0; r < rows; r++) {
        TVMS_OMP(omp simd)
        for (int64_t c = 0; c < columns; c++) {
            Y[r * columns + c] = expf(X[r * columns + c] - Peak[r]) / Total[r];
        }
    }
    free(Total);
    free(Peak);
    return 0;
}

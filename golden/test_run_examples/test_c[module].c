/* Made by tvms. For exact results: -ffp-contract=off -fno-strict-aliasing. */
#include <stdbool.h>
#include <stdint.h>

#ifndef TVMS_FAULT
#define TVMS_FAULT
/* Filled in when a kernel returns 1. `index` and `extent` are those of an access out of bounds. */
typedef struct { const char *what; int64_t index, extent; } tvms_fault;
#endif

static inline int32_t tvms_int32_of_float32(float x) {
    return x >= -0x1p31f && x < 0x1p31f ? (int32_t)x : INT32_MIN;
}

static inline int32_t tvms_min_int32(int32_t a, int32_t b) { return a < b ? a : b; }

static inline int32_t tvms_max_int32(int32_t a, int32_t b) { return a > b ? a : b; }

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

static inline bool tvms_outside(int64_t index, int64_t extent, tvms_fault *fault, const char *what) {
    return (index < 0 || index >= extent) && tvms_fail(fault, what, index, extent);
}

static int bucket(float value, int64_t count, int32_t *result, tvms_fault *fault);
int main_(const float *X, int32_t *Counts, int64_t n, tvms_fault *fault);

static int bucket(float value, int64_t count, int32_t *result, tvms_fault *fault) {
    (void)fault;
    *result = tvms_max_int32(0, tvms_min_int32(tvms_int32_of_float32(value * (float)count), (int32_t)((uint32_t)count - 1u)));
    return 0;
}

int main_(const float *X, int32_t *Counts, int64_t n, tvms_fault *fault) {
    TVMS_OMP(omp simd)
    for (int32_t b = 0; b < 8; b++) {
        Counts[b] = 0;
    }
    for (int64_t i = 0; i < n; i++) {
        int32_t returned = 0;
        if (bucket(X[i], 8, &returned, fault)) return 1;
        const int32_t index = returned;
        if (tvms_outside(index, 8, fault, "22:13: dimension 0 of `Counts`")) return 1;
        Counts[index] = (int32_t)((uint32_t)Counts[index] + 1u);
    }
    return 0;
}

#ifndef TVMS_MATMUL_H
#define TVMS_MATMUL_H
#include <stdbool.h>
#include <stdint.h>

#ifndef TVMS_FAULT
#define TVMS_FAULT
/* Filled in when a kernel returns 1. `index` and `extent` are those of an access out of bounds. */
typedef struct { const char *what; int64_t index, extent; } tvms_fault;
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* A: float32[m, k]
   B: float32[k, n]
   C: float32[m, n] */
int matmul(const float *A, const float *B, float *C, int64_t m,
        int64_t k, int64_t n, tvms_fault *fault);

#ifdef __cplusplus
}
#endif

#endif

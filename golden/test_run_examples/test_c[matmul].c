/* Made by tvms. For exact results: -ffp-contract=off -fno-strict-aliasing. */
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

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

static inline void *tvms_allocate(double bytes) {
    if (!(bytes >= 0 && bytes < 0x1p47 && bytes < (double)(SIZE_MAX / 2))) return NULL;
    unsigned char *block = malloc((size_t)bytes + 64);
    if (!block) return NULL;
    size_t gap = 64 - (uintptr_t)block % 64;
    block[gap - 1] = (unsigned char)gap;
    return block + gap;
}

static inline bool tvms_fail(tvms_fault *fault, const char *what, int64_t index, int64_t extent) {
    TVMS_OMP(omp critical(tvms))
    *fault = (tvms_fault){what, index, extent};
    return true;
}

static inline int64_t tvms_min_int64(int64_t a, int64_t b) { return a < b ? a : b; }

#ifdef __GNUC__
#define TVMS_PRAGMA(text) _Pragma(#text)
#define TVMS_UNROLL(count) TVMS_PRAGMA(GCC unroll count)
#else
#define TVMS_UNROLL(count)
#endif
#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed"
#endif

static inline void tvms_free(void *memory) {
    unsigned char *start = memory;
    if (start) free(start - start[-1]);
}

int matmul(const float *restrict A, const float *restrict B, float *restrict C, int64_t m,
        int64_t k, int64_t n, tvms_fault *fault) {
    if (m > 0 && n > 0 && k > 0) {
        {
            bool failed = false;
            TVMS_OMP(omp parallel if((double)m * (double)n * (double)k >= 14286.0) reduction(||: failed))
            {
                float *restrict B_packed = tvms_allocate(65280.0 * sizeof(float));
                failed = !B_packed && tvms_fail(fault, "5:1: cannot allocate `B_packed`", 0, 0);
                TVMS_OMP(omp for collapse(2) nowait)
                for (int64_t j_tile = 0; j_tile < (n + 23) / 24; j_tile++)
                for (int64_t i_tile_group = 0; i_tile_group < (m + 4095) / 4096; i_tile_group++) {
                    if (failed) continue;
                    for (int64_t r_block = 0; r_block < (k + 2719) / 2720; r_block++) {
                        if (tvms_min_int64(n - j_tile * 24, 24) < 24) {
                            for (int32_t r = 0; r < tvms_min_int64(k - r_block * 2720, 2720); r++) {
                                for (int32_t j = 0; j < 24; j++) {
                                    B_packed[r * 24 + j] = 0.0f;
                                }
                            }
                        }
                        for (int32_t r = 0; r < tvms_min_int64(k - r_block * 2720, 2720); r++) {
                            TVMS_OMP(omp simd)
                            for (int32_t j = 0; j < tvms_min_int64(n - j_tile * 24, 24); j++) {
                                B_packed[r * 24 + j] = B[j_tile * 24 + (r_block * 2720 + r) * n + j];
                            }
                        }
                        for (int32_t i_tile = 0; i_tile < tvms_min_int64((m + 3) / 4 - i_tile_group * 1024, 1024); i_tile++) {
                            if (m - i_tile * 4 - i_tile_group * 4096 >= 4) {
                                _Alignas(64) float C_acc[96];
                                if (r_block == 0) {
                                    TVMS_UNROLL(4)
                                    for (int32_t i = 0; i < 4; i++) {
                                        TVMS_OMP(omp simd)
                                        for (int32_t j = 0; j < 24; j++) {
                                            C_acc[i * 24 + j] = 0.0f;
                                        }
                                    }
                                } else {
                                    TVMS_UNROLL(4)
                                    for (int32_t i = 0; i < 4; i++) {
                                        TVMS_OMP(omp simd)
                                        for (int32_t j = 0; j < 24; j++) {
                                            C_acc[i * 24 + j] = 0.0f;
                                        }
                                    }
                                    TVMS_UNROLL(4)
                                    for (int32_t i = 0; i < 4; i++) {
                                        TVMS_OMP(omp simd)
                                        for (int32_t j = 0; j < tvms_min_int64(n - j_tile * 24, 24); j++) {
                                            C_acc[i * 24 + j] = C[j_tile * 24 + (i_tile_group * 4096 + i_tile * 4 + i) * n + j];
                                        }
                                    }
                                }
                                for (int32_t r = 0; r < tvms_min_int64(k - r_block * 2720, 2720); r++) {
                                    TVMS_UNROLL(4)
                                    for (int32_t i = 0; i < 4; i++) {
                                        const float same = A[r_block * 2720 + (i_tile_group * 4096 + i_tile * 4 + i) * k + r];
                                        TVMS_OMP(omp simd)
                                        for (int32_t j = 0; j < 24; j++) {
                                            C_acc[i * 24 + j] = C_acc[i * 24 + j] + same * B_packed[r * 24 + j];
                                        }
                                    }
                                }
                                if (tvms_min_int64(n - j_tile * 24, 24) == 24) {
                                    TVMS_UNROLL(4)
                                    for (int32_t i = 0; i < 4; i++) {
                                        TVMS_OMP(omp simd)
                                        for (int32_t j = 0; j < 24; j++) {
                                            C[j_tile * 24 + (i_tile_group * 4096 + i_tile * 4 + i) * n + j] = C_acc[i * 24 + j];
                                        }
                                    }
                                } else {
                                    TVMS_UNROLL(4)
                                    for (int32_t i = 0; i < 4; i++) {
                                        TVMS_OMP(omp simd)
                                        for (int32_t j = 0; j < tvms_min_int64(n - j_tile * 24, 24); j++) {
                                            C[j_tile * 24 + (i_tile_group * 4096 + i_tile * 4 + i) * n + j] = C_acc[i * 24 + j];
                                        }
                                    }
                                }
                            } else {
                                _Alignas(64) float C_acc[96];
                                if (r_block == 0) {
                                    for (int64_t i = 0; i < m - i_tile * 4 - i_tile_group * 4096; i++) {
                                        TVMS_OMP(omp simd)
                                        for (int32_t j = 0; j < 24; j++) {
                                            C_acc[i * 24 + j] = 0.0f;
                                        }
                                    }
                                } else {
                                    for (int64_t i = 0; i < m - i_tile * 4 - i_tile_group * 4096; i++) {
                                        TVMS_OMP(omp simd)
                                        for (int32_t j = 0; j < 24; j++) {
                                            C_acc[i * 24 + j] = 0.0f;
                                        }
                                    }
                                    for (int64_t i = 0; i < m - i_tile * 4 - i_tile_group * 4096; i++) {
                                        TVMS_OMP(omp simd)
                                        for (int32_t j = 0; j < tvms_min_int64(n - j_tile * 24, 24); j++) {
                                            C_acc[i * 24 + j] = C[j_tile * 24 + (i_tile_group * 4096 + i_tile * 4 + i) * n + j];
                                        }
                                    }
                                }
                                for (int32_t r = 0; r < tvms_min_int64(k - r_block * 2720, 2720); r++) {
                                    for (int64_t i = 0; i < m - i_tile * 4 - i_tile_group * 4096; i++) {
                                        const float same = A[r_block * 2720 + (i_tile_group * 4096 + i_tile * 4 + i) * k + r];
                                        TVMS_OMP(omp simd)
                                        for (int32_t j = 0; j < 24; j++) {
                                            C_acc[i * 24 + j] = C_acc[i * 24 + j] + same * B_packed[r * 24 + j];
                                        }
                                    }
                                }
                                if (tvms_min_int64(n - j_tile * 24, 24) == 24) {
                                    for (int64_t i = 0; i < m - i_tile * 4 - i_tile_group * 4096; i++) {
                                        TVMS_OMP(omp simd)
                                        for (int32_t j = 0; j < 24; j++) {
                                            C[j_tile * 24 + (i_tile_group * 4096 + i_tile * 4 + i) * n + j] = C_acc[i * 24 + j];
                                        }
                                    }
                                } else {
                                    for (int64_t i = 0; i < m - i_tile * 4 - i_tile_group * 4096; i++) {
                                        TVMS_OMP(omp simd)
                                        for (int32_t j = 0; j < tvms_min_int64(n - j_tile * 24, 24); j++) {
                                            C[j_tile * 24 + (i_tile_group * 4096 + i_tile * 4 + i) * n + j] = C_acc[i * 24 + j];
                                        }
                                    }
                                }
                            }
                        }
                    }
                }
                tvms_free(B_packed);
            }
            if (failed) return 1;
        }
    }
    return 0;
}

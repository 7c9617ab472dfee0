// Loops over arrays that are often too short to pay for a call to BLAS.
#pragma once

#include <omp.h>
#include <string.h>

// OpenBLAS shares out even products of a few microseconds, and then waits far longer for any thread that is
// not running. Nothing may fail between these two, or the caller would keep one thread.
static inline int blas_use_one_thread() {
    int threads = omp_get_max_threads();
    omp_set_num_threads(1);
    return threads;
}

static inline void blas_restore_threads(int threads) {
    omp_set_num_threads(threads);
}

static inline size_t larger(size_t a, size_t b) {
    return a > b ? a : b;
}

static inline void vector_zero(size_t count, double *vector) {
    memset(vector, 0, count * sizeof *vector);
}

static inline void vector_copy(size_t count, const double *from, double *to) {
    memcpy(to, from, count * sizeof *to);
}

// to += factor × from
static inline void vector_add(size_t count, double factor, const double *restrict from, double *restrict to) {
    for (size_t i = 0; i < count; i++)
        to[i] += factor * from[i];
}

static inline void vector_scale(size_t count, double factor, double *vector) {
    for (size_t i = 0; i < count; i++)
        vector[i] *= factor;
}

static inline void vector_multiply(size_t count, const double *restrict factors, double *restrict vector) {
    for (size_t i = 0; i < count; i++)
        vector[i] *= factors[i];
}

static inline double vector_dot(size_t count, const double *a, const double *b) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

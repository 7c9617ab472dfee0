// The one kernel source. A file in targets/ sets VECTOR_BYTES and REAL_BYTES, names the table KERNELS, and
// may point SLEEF at that library's functions for its vectors.
#pragma once

#include <string.h>

#include "kernel/simd/layers.h"

#include "kernel/adam_rule.h"

static void from_double(const double *from, void *to, size_t count) {
    Real *reals = to;
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        reals[i] = (Real)from[i];
}

static void to_double(const void *from, double *to, size_t count) {
    const Real *reals = from;
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        to[i] = reals[i];
}

static void add_to_double(const void *from, double *to, size_t count) {
    const Real *reals = from;
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        to[i] += reals[i];
}

static void adam(const AdamStep *step, const void *gradient, void *means, void *squares, void *weights,
                 size_t count) {
    AdamStep own = *step;
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        adam_move(own, ((const Real *)gradient)[i], (Real *)means + i, (Real *)squares + i,
                  (Real *)weights + i);
}

#if REAL_BYTES == 8
#include "kernel/simd/interpreter.h"

static void multiply_transposed(const TransposedProduct *of) {
    Product product = {of->left,  1,       of->left_stride,  of->rows,       of->depth,
                       of->right, of->out, of->right_stride, of->out_stride, of->overwrites};
    multiply_in_blocks(&product, TALL_BLOCK_ROWS, of->columns);
}

static void tanh_of_each(const double *in, double *out, size_t count) {
    size_t done = 0;
#pragma GCC unroll 2
    for (; done + LANES <= count; done += LANES)
        store(out + done, hyperbolic_tangent(load(in + done)));
    if (done < count) {
        double rest[LANES] = {0};
        memcpy(rest, in + done, (count - done) * sizeof(double));
        store(rest, hyperbolic_tangent(load(rest)));
        memcpy(out + done, rest, (count - done) * sizeof(double));
    }
}
#endif

#define QUOTED(name) #name
#define NAME_OF(name) QUOTED(name)

const Kernels KERNELS = {
    .name = NAME_OF(KERNELS),
    .real_size = sizeof(Real),
    .lanes = LANES,
    .forward = forward,
    .backward = backward,
    .from_double = from_double,
    .to_double = to_double,
    .add_to_double = add_to_double,
    .adam = adam,
#if REAL_BYTES == 8
    .run_program = run_program,
    .transposed_product = multiply_transposed,
    .tanh = tanh_of_each,
#endif
};

// Plain loops over arrays, on the widest instructions that the machine has. Safe inside an OpenMP region.
#pragma once

#include <stddef.h>

enum { WIDEST_VECTOR = 8 }; // doubles

static inline int whole_widest_vectors(int count) {
    return (count + WIDEST_VECTOR - 1) / WIDEST_VECTOR * WIDEST_VECTOR;
}

// Within a few units in the last place. `out` may be `in`.
void vector_tanh(const double *in, double *out, size_t count);

// out[i][j] += Σ_k left[k][i] right[k][j], where `columns` is a multiple of WIDEST_VECTOR.
typedef struct {
    int rows, columns, depth;
    const double *left, *right;
    double *out;
    size_t left_stride, right_stride, out_stride;
    bool overwrites; // = for +=
} TransposedProduct;

void transposed_product(const TransposedProduct *product);

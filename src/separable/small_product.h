// Products of a few dozen rows and columns, on which BLAS spends as long packing as multiplying.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// c[rows][columns] = a[depth][rows]ᵀ b[depth][columns], or += if `add`. `columns` is a multiple of LANES.
void transposed_product(int rows, int columns, int depth, const double *a, size_t a_stride, const double *b,
                        size_t b_stride, bool add, double *c);

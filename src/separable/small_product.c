#include "separable/small_product.h"

#include "separable/loss_parts.h"

// Twelve sums, three operands and one factor fill the sixteen registers of AVX2.
enum { BLOCK_ROWS = 4, BLOCK_VECTORS = 3 };

typedef struct {
    size_t depth, a_stride, b_stride, c_stride;
    bool add;
} Product;

SPECIALIZED void multiply_block(int rows, int vectors, Product product, const double *a, const double *b,
                                double *c) {
    Lanes sums[BLOCK_ROWS][BLOCK_VECTORS];
    for (int i = 0; i < rows; i++)
        for (int v = 0; v < vectors; v++)
            sums[i][v] = product.add ? ((const Lanes *)(c + i * product.c_stride))[v] : (Lanes){0};
    for (size_t k = 0; k < product.depth; k++, a += product.a_stride, b += product.b_stride)
        for (int i = 0; i < rows; i++)
            for (int v = 0; v < vectors; v++)
                sums[i][v] += a[i] * ((const Lanes *)b)[v];
    for (int i = 0; i < rows; i++)
        for (int v = 0; v < vectors; v++)
            ((Lanes *)(c + i * product.c_stride))[v] = sums[i][v];
}

SPECIALIZED void multiply_strip(int vectors, int rows, Product product, const double *a, const double *b,
                                double *c) {
    int i = 0;
    for (; i + BLOCK_ROWS <= rows; i += BLOCK_ROWS)
        multiply_block(BLOCK_ROWS, vectors, product, a + i, b, c + i * product.c_stride);
    if (i + 2 <= rows) {
        multiply_block(2, vectors, product, a + i, b, c + i * product.c_stride);
        i += 2;
    }
    if (i < rows)
        multiply_block(1, vectors, product, a + i, b, c + i * product.c_stride);
}

VECTORIZED void transposed_product(int rows, int columns, int depth, const double *a, size_t a_stride,
                                   const double *b, size_t b_stride, bool add, double *c) {
    Product product = {depth, a_stride, b_stride, columns, add};
    for (int first = 0, left; (left = (columns - first) / LANES) > 0;) {
        int vectors = left == BLOCK_VECTORS + 1 ? 2 : left < BLOCK_VECTORS ? left : BLOCK_VECTORS;
        if (vectors == BLOCK_VECTORS)
            multiply_strip(BLOCK_VECTORS, rows, product, a, b + first, c + first);
        else if (vectors == 2)
            multiply_strip(2, rows, product, a, b + first, c + first);
        else
            multiply_strip(1, rows, product, a, b + first, c + first);
        first += vectors * LANES;
    }
}

// Register-tiled matrix products, for matrices whose rows are whole vectors of points.
#pragma once

#include <stddef.h>

#include "kernel/simd/lanes.h"

// The sums of a block, with the operands of one step, fill the vector registers: 32 with AVX-512, else 16.
enum {
    BLOCK_ROWS = VECTOR_BYTES == 64 ? 10 : 6,
    TALL_BLOCK_ROWS =
        VECTOR_BYTES == 64 ? 12 : 6, // where a step's weights are neighbours, and need one pointer
    BLOCK_VECTORS = 2,
    DOT_ROWS = VECTOR_BYTES == 64 ? 5 : 3,
    DOT_COLUMNS = 4
};

// out[i][:] += Σ_k weights[i*row_step + k*depth_step] in[k][:]. The steps choose W or its transpose.
typedef struct {
    const Real *weights;
    size_t row_step, depth_step;
    int row_count, depth;
    const Real *in;
    Real *out;
    size_t stride, out_stride;
    bool overwrites; // = for +=
} Product;

INLINE void multiply_block(const Product *product, int row, int rows, size_t column, int vectors) {
    size_t stride = product->stride, row_step = product->row_step;
    const Real *weights = product->weights + row * row_step, *in = product->in + column;
    Real *out = product->out + row * product->out_stride + column;
    Lanes sums[TALL_BLOCK_ROWS][BLOCK_VECTORS] = {0};
#pragma GCC unroll 2
    for (int k = product->depth; k > 0; k--, in += stride, weights += product->depth_step) {
        UNROLLED
        for (int i = 0; i < rows; i++) {
            UNROLLED
            for (int v = 0; v < vectors; v++)
                sums[i][v] += weights[i * row_step] * load(in + (size_t)v * LANES);
        }
    }
    bool overwrites = product->overwrites;
    size_t out_stride = product->out_stride;
    UNROLLED
    for (int i = 0; i < rows; i++) {
        UNROLLED
        for (int v = 0; v < vectors; v++) {
            Real *to = out + i * out_stride + (size_t)v * LANES;
            store(to, overwrites ? sums[i][v] : sums[i][v] + load(to));
        }
    }
}

// A panel of `in` stays in the first-level cache while the weights stream past it.
INLINE void multiply_panel(const Product *product, int block_rows, size_t column, int vectors) {
    int row = 0;
    for (; row + block_rows <= product->row_count; row += block_rows)
        multiply_block(product, row, block_rows, column, vectors);
    int rest = product->row_count - row;
    if (TALL_BLOCK_ROWS > 8 && rest & 8)
        multiply_block(product, row, 8, column, vectors);
    if (rest & 4)
        multiply_block(product, row + (rest & 8), 4, column, vectors);
    row += rest & ~3;
    if (rest % 4 == 3)
        multiply_block(product, row, 3, column, vectors);
    else if (rest % 4 == 2)
        multiply_block(product, row, 2, column, vectors);
    else if (rest % 4 == 1)
        multiply_block(product, row, 1, column, vectors);
}

INLINE void multiply_in_blocks(const Product *product, int block_rows, size_t columns) {
    const size_t panel = (size_t)BLOCK_VECTORS * LANES;
    size_t column = 0;
    for (; column + panel <= columns; column += panel)
        multiply_panel(product, block_rows, column, BLOCK_VECTORS);
    for (; column < columns; column += LANES)
        multiply_panel(product, block_rows, column, 1);
}

static __attribute__((noinline)) void multiply(const Product *product, size_t columns) {
    multiply_in_blocks(product, BLOCK_ROWS, columns);
}

// The narrowest vector. Sums across lanes end in these.
typedef Real Narrow __attribute__((vector_size(16), aligned(REAL_BYTES)));

INLINE Narrow fold_to_narrow(Lanes x) {
    union {
        Lanes whole;
        Narrow parts[VECTOR_BYTES / 16];
    } split = {x};
    Narrow sum = split.parts[0];
    UNROLLED
    for (int i = 1; i < VECTOR_BYTES / 16; i++)
        sum += split.parts[i];
    return sum;
}

// Every other lane of a, then of b, within each Narrow. Shuffles that stay inside those are the cheapest.
#if REAL_BYTES == 4
#define ALTERNATE_16(a, b, at) a[at], a[(at) + 2], b[at], b[(at) + 2]
#else
#define ALTERNATE_16(a, b, at) a[at], b[at]
#endif
#define ALTERNATE_32(a, b, at) ALTERNATE_16(a, b, at), ALTERNATE_16(a, b, (at) + 16 / REAL_BYTES)
#define ALTERNATE_64(a, b, at) ALTERNATE_32(a, b, at), ALTERNATE_32(a, b, (at) + 32 / REAL_BYTES)
#define JOINED(a, b) a##b
#define ALTERNATE_OVER(bytes) JOINED(ALTERNATE_, bytes)

INLINE Lanes add_neighbours(Lanes a, Lanes b) {
    return (Lanes){ALTERNATE_OVER(VECTOR_BYTES)(a, b, 0)} + (Lanes){ALTERNATE_OVER(VECTOR_BYTES)(a, b, 1)};
}

INLINE Real sum_of_lanes(Lanes x) {
    Narrow pairs = fold_to_narrow(add_neighbours(x, x));
    return REAL_BYTES == 4 ? pairs[0] + pairs[1] : pairs[0];
}

// totals[j] += the sum of the lanes of sums[j], for DOT_COLUMNS of them.
INLINE void add_totals(const Lanes *sums, Real *totals) {
    Lanes low = add_neighbours(sums[0], sums[1]), high = add_neighbours(sums[2], sums[3]);
#if REAL_BYTES == 4
    *(Narrow *)totals += fold_to_narrow(add_neighbours(low, high));
#else
    *(Narrow *)totals += fold_to_narrow(low);
    *(Narrow *)(totals + 2) += fold_to_narrow(high);
#endif
}

// out[i*out_stride + j] += left[i][:] · right[j][:]
typedef struct {
    const Real *left, *right;
    int left_count, right_count;
    size_t stride, length;
    Real *out;
    size_t out_stride;
} Dots;

INLINE void dot_block(const Dots *dots, int row, int rows, int column, int columns) {
    size_t stride = dots->stride;
    const Real *left = dots->left + row * stride, *right = dots->right + column * stride;
    Lanes sums[DOT_ROWS][DOT_COLUMNS] = {0};
    for (const Real *end = left + dots->length; left < end; left += LANES, right += LANES) {
        UNROLLED
        for (int j = 0; j < columns; j++) {
            UNROLLED
            for (int i = 0; i < rows; i++)
                sums[i][j] += load(left + i * stride) * load(right + j * stride);
        }
    }
    UNROLLED
    for (int i = 0; i < rows; i++) {
        Real *out = dots->out + (row + i) * dots->out_stride + column;
        if (columns == DOT_COLUMNS)
            add_totals(sums[i], out);
        else
            *out += sum_of_lanes(sums[i][0]);
    }
}

INLINE void dot_panel(const Dots *dots, int column, int columns) {
    int row = 0;
    for (; row + DOT_ROWS <= dots->left_count; row += DOT_ROWS)
        dot_block(dots, row, DOT_ROWS, column, columns);
    for (; row < dots->left_count; row++)
        dot_block(dots, row, 1, column, columns);
}

static __attribute__((noinline)) void add_dots(const Dots *dots) {
    int column = 0;
    for (; column + DOT_COLUMNS <= dots->right_count; column += DOT_COLUMNS)
        dot_panel(dots, column, DOT_COLUMNS);
    for (; column < dots->right_count; column++)
        dot_panel(dots, column, 1);
}

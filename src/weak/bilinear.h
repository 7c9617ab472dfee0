// A matrix over a space's weights that is a sum, over points, of products of two channels. It is kept summed
// along the second axis only: then it is small, and cheaper to apply than either its points or its entries.
#pragma once

#include "weak/space.h"

// Σ_points coefficients × row × column
typedef struct {
    Channel row, column;
    const double *coefficients;
} Product;

typedef struct Bilinear Bilinear;

Bilinear *bilinear_create(Arena *arena, const Product *products, int product_count);

// Takes in the products' present coefficients.
void bilinear_update(Bilinear *bilinear);

// The multiplications that one column takes.
double bilinear_size(const Bilinear *bilinear);

// Columns are applied `width` at a time, a multiple of WIDEST_VECTOR, in this many doubles of work.
size_t bilinear_work(const Bilinear *bilinear, int width);
// out[weight][width] += the matrix times in[weight][width]. Safe inside an OpenMP region.
void bilinear_apply(const Bilinear *bilinear, int width, const double *in, double *out, double *work);

// Whole fields' weights.
typedef struct {
    int first_row, first_column, rows, columns;
} Block;

// Adds a block's entries to matrix[column][row]. No product may have its row outside the block.
void bilinear_write(Arena *arena, const Bilinear *bilinear, Block block, double *matrix);

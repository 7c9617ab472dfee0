// Sparse matrices, by rows.
#pragma once

#include "base/arena.h"

typedef struct {
    int row_count, column_count;
    int *starts, *columns; // row i holds the entries from starts[i] to starts[i + 1]
    double *values;
} Sparse;

// Empty, with room for `room` entries: fill it row by row with sparse_add and sparse_end_row.
Sparse sparse_create(Arena *arena, int most_rows, int column_count, size_t room);
Sparse sparse_transpose(Arena *arena, const Sparse *matrix);

static inline void sparse_add(Sparse *matrix, int column, double value) {
    int entry = matrix->starts[matrix->row_count + 1]++;
    matrix->columns[entry] = column;
    matrix->values[entry] = value;
}

static inline void sparse_end_row(Sparse *matrix) {
    matrix->row_count++;
    matrix->starts[matrix->row_count + 1] = matrix->starts[matrix->row_count];
}

static inline void sparse_clear(Sparse *matrix) {
    matrix->row_count = matrix->starts[1] = 0;
}

static inline int sparse_size(const Sparse *matrix) {
    return matrix->starts[matrix->row_count];
}

// out += matrix × in, or its transpose × in. Each entry of `in` and `out` is `lanes` numbers side by side.
void sparse_apply(const Sparse *matrix, const double *in, int lanes, double *out);
void sparse_apply_transposed(const Sparse *matrix, const double *in, int lanes, double *out);

#include "grid/sparse.h"

#include "grid/vector.h"

Sparse sparse_create(Arena *arena, int most_rows, int column_count, size_t room) {
    return (Sparse){0, column_count, NEW(arena, int, most_rows + 2), NEW(arena, int, room),
                    NEW(arena, double, room)};
}

Sparse sparse_transpose(Arena *arena, const Sparse *matrix) {
    Sparse turned = sparse_create(arena, matrix->column_count, matrix->row_count, sparse_size(matrix));
    turned.row_count = matrix->column_count;
    for (int entry = 0; entry < sparse_size(matrix); entry++)
        turned.starts[matrix->columns[entry] + 2]++;
    for (int row = 0; row < turned.row_count; row++)
        turned.starts[row + 2] += turned.starts[row + 1];
    for (int row = 0; row < matrix->row_count; row++)
        for (int entry = matrix->starts[row]; entry < matrix->starts[row + 1]; entry++) {
            int to = turned.starts[matrix->columns[entry] + 1]++;
            turned.columns[to] = row;
            turned.values[to] = matrix->values[entry];
        }
    return turned;
}

void sparse_apply(const Sparse *matrix, const double *in, int lanes, double *out) {
    const int *starts = matrix->starts, *columns = matrix->columns;
    const double *values = matrix->values;
    if (lanes == 1) {
        for (int row = 0; row < matrix->row_count; row++) {
            double sum = 0;
            for (int entry = starts[row]; entry < starts[row + 1]; entry++)
                sum += values[entry] * in[columns[entry]];
            out[row] += sum;
        }
        return;
    }
    for (size_t row = 0; row < (size_t)matrix->row_count; row++)
        for (int entry = starts[row]; entry < starts[row + 1]; entry++)
            vector_add(lanes, values[entry], in + (size_t)columns[entry] * lanes, out + row * lanes);
}

void sparse_apply_transposed(const Sparse *matrix, const double *in, int lanes, double *out) {
    const int *starts = matrix->starts, *columns = matrix->columns;
    const double *values = matrix->values;
    if (lanes == 1) {
        for (int row = 0; row < matrix->row_count; row++) {
            double factor = in[row];
            for (int entry = starts[row]; entry < starts[row + 1]; entry++)
                out[columns[entry]] += values[entry] * factor;
        }
        return;
    }
    for (size_t row = 0; row < (size_t)matrix->row_count; row++)
        for (int entry = starts[row]; entry < starts[row + 1]; entry++)
            vector_add(lanes, values[entry], in + row * lanes, out + (size_t)columns[entry] * lanes);
}

// LAPACK reads by columns, and so sees each table transposed.
#include "weak/orthogonal.h"

#include <cblas.h>
#include <lapacke.h>

enum { LAPACK_BLOCK = 64 };

int orthonormal_mixes(Arena *arena, int rows, Columns columns, double least, double *mixes) {
    int count = columns.count, work = count * count + LAPACK_BLOCK * (rows + count), kept = 0;
    Arena *scratch = arena_create(arena);
    double *sizes = NEW(scratch, double, count);
    LAPACKE_dgesvd_work(LAPACK_COL_MAJOR, 'S', 'N', count, rows,
                        COPY(scratch, double, columns.values, (size_t)rows *count), count, sizes, mixes,
                        count, nullptr, 1, NEW(scratch, double, work), work);
    for (; kept < count && sizes[kept] > least * sizes[0]; kept++)
        cblas_dscal(count, 1 / sizes[kept], mixes + (size_t)kept * count, 1);
    arena_free(scratch);
    return kept;
}

void remove_span(Arena *arena, int rows, Columns span, Columns columns) {
    int size = span.count, count = columns.count, work_size = LAPACK_BLOCK * size;
    Arena *scratch = arena_create(arena);
    double *frame = COPY(scratch, double, span.values, (size_t)rows *size),
           *work = NEW(scratch, double, work_size);
    double *reflections = NEW(scratch, double, size), *parts = NEW(scratch, double, (size_t)size *count);
    LAPACKE_dgelqf_work(LAPACK_COL_MAJOR, size, rows, frame, size, reflections, work, work_size);
    LAPACKE_dorglq_work(LAPACK_COL_MAJOR, size, rows, size, frame, size, reflections, work, work_size);
    cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, size, count, rows, 1, frame, size, columns.values,
                count, 0, parts, count);
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, rows, count, size, -1, frame, size, parts, count,
                1, columns.values, count);
    arena_free(scratch);
}

#include "surrogate/statistics.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>

#include "base/error.h"

Rows rows_create(Arena *arena, int count, int width) {
    return (Rows){count, width, NEW(arena, double, (size_t)count *width)};
}

static Rows about_mean(Arena *arena, Rows samples, const double *mean) {
    Rows centred = rows_create(arena, samples.count, samples.width);
    for (int s = 0; s < samples.count; s++)
        for (int c = 0; c < samples.width; c++)
            rows_at(centred, s)[c] = rows_at(samples, s)[c] - mean[c];
    return centred;
}

Components components_find(Arena *arena, Rows samples) {
    int width = samples.width;
    Components found = {NEW(arena, double, width), NEW(arena, double, width),
                        rows_create(arena, width, width)};
    Arena *scratch = arena_create(arena);
    for (int s = 0; s < samples.count; s++)
        cblas_daxpy(width, 1.0 / samples.count, rows_at(samples, s), 1, found.mean, 1);
    // The covariance is negated, so that LAPACK's increasing order puts the widest first.
    cblas_dsyrk(CblasRowMajor, CblasUpper, CblasTrans, width, samples.count, -1 / fmax(samples.count, 1),
                about_mean(scratch, samples, found.mean).values, width, 0, found.directions.values, width);
    if (LAPACKE_dsyevd(LAPACK_COL_MAJOR, 'V', 'L', width, found.directions.values, width, found.spreads))
        fail(ERROR_INPUT, "the plant's states grow beyond all bounds");
    for (int c = 0; c < width; c++)
        found.spreads[c] = sqrt(fmax(0, -found.spreads[c]));
    arena_free(scratch);
    return found;
}

int components_above(const Components *components, double spread, int most) {
    int count = 1;
    while (count < most && count < components->directions.count && components->spreads[count] > spread)
        count++;
    return count;
}

Rows components_project(Arena *arena, const Components *components, Rows samples, int count) {
    Rows projected = rows_create(arena, samples.count, count);
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, samples.count, count, samples.width, 1,
                about_mean(arena, samples, components->mean).values, samples.width,
                components->directions.values, samples.width, 0, projected.values, count);
    return projected;
}

Rows rows_regress(Arena *arena, Rows inputs, Rows outputs, const double *weights, double noise) {
    int width = inputs.width + 1;
    Rows map = rows_create(arena, outputs.width, width);
    Arena *scratch = arena_create(arena);
    Rows plain = rows_create(scratch, inputs.count, width),
         weighted = rows_create(scratch, inputs.count, width);
    double *gram = rows_create(scratch, width, width).values;
    for (int s = 0; s < inputs.count; s++)
        for (int c = 0; c < width; c++) {
            rows_at(plain, s)[c] = c < inputs.width ? rows_at(inputs, s)[c] : 1;
            rows_at(weighted, s)[c] = rows_at(plain, s)[c] * weights[s] / inputs.count;
        }
    cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, width, width, inputs.count, 1, plain.values, width,
                weighted.values, width, 0, gram, width);
    cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, outputs.width, width, inputs.count, 1,
                outputs.values, outputs.width, weighted.values, width, 0, map.values, width);
    for (int c = 0; c < inputs.width; c++)
        gram[c * width + c] += noise * noise;
    if (LAPACKE_dposv_work(LAPACK_COL_MAJOR, 'L', width, outputs.width, gram, width, map.values, width))
        fail(ERROR_INPUT, "the plant's states grow beyond all bounds");
    arena_free(scratch);
    return map;
}

void rows_subtract_map(Rows map, Rows inputs, Rows outputs) {
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, inputs.count, outputs.width, inputs.width, -1,
                inputs.values, inputs.width, map.values, map.width, 1, outputs.values, outputs.width);
    for (int s = 0; s < outputs.count; s++)
        cblas_daxpy(outputs.width, -1, map.values + inputs.width, map.width, rows_at(outputs, s), 1);
}

// The measure behind --tol.
#pragma once

#include <stddef.h>

typedef struct {
    double rms, range;
} Extent;

// Entries are `stride` apart; `weights` may be null.
Extent extent_of(const double *values, const double *weights, size_t count, size_t stride);

// What --tol measures an error against: the RMS, or the range where that is smaller (but at least 1% of the
// RMS). A field far below its natural scale counts as zero, and is measured against that.
double extent_scale(Extent extent, double natural);

// The RMS of got - want over the field's RMS, or its range where that is smaller
// (but at least 1% of its RMS). Entries are `stride` apart; `weights` may be null. A field far below
// `natural_scale` counts as zero, and is measured against that.
double relative_error(const double *got, const double *want, const double *weights, size_t count,
                      size_t stride, double natural_scale);

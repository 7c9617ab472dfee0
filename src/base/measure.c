#include "base/measure.h"

#include <math.h>

constexpr double NEGLIGIBLE = 1e-7; // of a natural scale

double extent_scale(Extent extent, double natural) {
    if (extent.rms <= NEGLIGIBLE * natural)
        return natural;
    return fmin(extent.rms, fmax(extent.range, 0.01 * extent.rms));
}

Extent extent_of(const double *values, const double *weights, size_t count, size_t stride) {
    double squares = 0, total = 0, low = INFINITY, high = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        double weight = weights ? weights[i] : 1, value = values[i * stride];
        squares += weight * value * value;
        total += weight;
        low = fmin(low, value);
        high = fmax(high, value);
    }
    return (Extent){sqrt(squares / total), high - low};
}

double relative_error(const double *got, const double *want, const double *weights, size_t count,
                      size_t stride, double natural_scale) {
    double misses = 0, total = 0;
    for (size_t i = 0; i < count; i++) {
        double weight = weights ? weights[i] : 1, miss = got[i * stride] - want[i * stride];
        misses += weight * miss * miss;
        total += weight;
    }
    return misses == 0
               ? 0
               : sqrt(misses / total) / extent_scale(extent_of(want, weights, count, stride), natural_scale);
}

#include "pinn/balance.h"

#include <math.h>

#include "pinn/gauge.h"

// Values are tried in steps of a factor √10, up to a million either way.
enum { REACH = 12, VALUE_COUNT = 2 * REACH + 1 };

// Measured states take the scale of their measurements, which does not hang on any guess.
static Scale *measured_scales(Arena *arena, const System *system, const double *values) {
    const Problem *problem = system->problem;
    Scale *scales = scales_estimate(arena, system, values);
    for (int s = 0; s < problem->state_count; s++) {
        double low = INFINITY, high = -INFINITY;
        for (int k = 0; k < problem->measurement_count; k++)
            if (problem->measurements[k].state == s) {
                low = fmin(low, problem->measurements[k].value);
                high = fmax(high, problem->measurements[k].value);
            }
        if (high > low)
            scales[s] = (Scale){(low + high) / 2, (high - low) / 2};
    }
    return scales;
}

// The relation is level where the unknown's term is negligible. Returns where it has half as much again, or
// NaN.
static double knee(Gauge *gauge, const Scale *scales, double *values, int k) {
    double centre = values[k], sizes[VALUE_COUNT];
    for (int j = 0; j < VALUE_COUNT; j++) {
        values[k] = centre * pow(10, (j - REACH) / 2.0);
        sizes[j] = gauge_read(gauge, scales, values, true).magnitude;
    }
    values[k] = centre;
    int step = sizes[0] < sizes[VALUE_COUNT - 1] ? 1 : -1, level = step > 0 ? 0 : VALUE_COUNT - 1;
    for (int j = level; j >= 0 && j < VALUE_COUNT; j += step)
        if (sizes[j] > 1.5 * sizes[level])
            return j == level + step ? NAN : centre * pow(10, (j - REACH) / 2.0);
    return NAN;
}

static double balanced_value(Arena *arena, const System *system, const Scale *scales, double *values, int k) {
    ExprPool *pool = system->problem->pool;
    for (int in_equation = 1; in_equation >= 0; in_equation--)
        for (const Relation *relation = system->relations;
             relation < system->relations + system->relation_count; relation++) {
            if ((relation->kind == RELATION_EQUATION) != in_equation ||
                !expr_contains(pool, relation->parts[0].formula, expr_scalar(pool, k)))
                continue;
            double value = knee(gauge_create(arena, system->problem, relation), scales, values, k);
            if (isfinite(value))
                return value;
        }
    return values[k];
}

double *balanced_unknowns(Arena *arena, const System *system, const double *values) {
    const Problem *problem = system->problem;
    double *balanced = COPY(arena, double, values, problem->unknown_count);
    Arena *scratch = arena_create(arena);
    const Scale *scales = measured_scales(scratch, system, values);
    bool moved = false;
    for (int turn = 0; turn < 2 * problem->unknown_count; turn++) { // twice, as one may lean on another
        int k = turn % problem->unknown_count;
        double value = balanced_value(scratch, system, scales, balanced, k);
        value = fmin(fmax(value, problem->unknowns[k].min), problem->unknowns[k].max);
        bool far = fabs(log10(value / values[k])) > 1.01;
        balanced[k] = far ? value : values[k];
        moved |= far;
    }
    arena_free(scratch);
    return moved ? balanced : nullptr;
}

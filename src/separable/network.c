#include "separable/network.h"

#include <string.h>

#include "kernel/vector.h"

Separable *separable_copy(Arena *arena, const Separable *network) {
    Arena *own = arena_create(arena);
    Separable *copy = COPY(own, Separable, network, 1);
    copy->arena = own;
    copy->axes = COPY(own, Axis, network->axes, network->axis_count);
    for (Axis *axis = copy->axes; axis < copy->axes + copy->axis_count; axis++)
        axis->cuts = COPY(own, double, axis->cuts, axis->segment_count + 1);
    copy->fields = COPY(own, SeparableField, network->fields, network->field_count);
    for (SeparableField *field = copy->fields; field < copy->fields + copy->field_count; field++) {
        field->factors = COPY(own, Factor, field->factors, field->factor_count);
        for (Factor *factor = field->factors; factor < field->factors + field->factor_count; factor++) {
            factor->units = COPY(own, Unit, factor->units, factor->unit_count);
            factor->mix = COPY(own, double, factor->mix, (size_t)field->rank * factor->basis_count);
        }
    }
    return copy;
}

int separable_weight_count(const Separable *network) {
    int count = 0;
    for (int f = 0; f < network->field_count; f++)
        for (int k = 0; k < network->fields[f].factor_count; k++)
            count += factor_weight_count(&network->fields[f].factors[k], network->fields[f].rank);
    return count;
}

double axis_input(const Axis *axis, double at) {
    return at == 1 ? axis->high : axis->low + at * (axis->high - axis->low);
}

int axis_segment(const Axis *axis, double at, int side) {
    int segment = 0;
    while (segment + 1 < axis->segment_count && at > axis->cuts[segment + 1] + (side < 0 ? 1e-12 : -1e-12))
        segment++;
    return segment;
}

double axis_ramp(const Axis *axis, int segment, double at) {
    double ramp = 2 * (at - axis->cuts[segment]) / (axis->cuts[segment + 1] - axis->cuts[segment]) - 1;
    return ramp < -1 ? -1 : ramp > 1 ? 1 : ramp;
}

int factor_weight_count(const Factor *factor, int rank) {
    return (rank + 2) * factor->basis_count;
}

int factor_bypass_count(const Factor *factor, const Axis *axis) {
    if (factor->constant)
        return 1;
    int steps = factor->may_jump ? axis->segment_count - 1 : 0;
    return 1 + axis->segment_count + steps - factor->pinned[0] - factor->pinned[1];
}

int factor_basis_count(const Factor *factor, const Axis *axis) {
    return whole_vectors(factor->unit_count + factor_bypass_count(factor, axis));
}

void factor_get_weights(const Factor *factor, int rank, double *weights) {
    size_t mixed = (size_t)rank * factor->basis_count;
    memcpy(weights, factor->mix, mixed * sizeof(double));
    memset(weights + mixed, 0, 2 * (size_t)factor->basis_count * sizeof(double));
}

// A unit may grow only so much steeper on one set of nodes. Past that it would slip between them, and hide a
// layer in which the equations do not hold.
constexpr double MOST_LOG_STRETCH = 1;

static double bounded_stretch(double weight, double *slope) {
    double part = weight > 0 ? tanh(weight / MOST_LOG_STRETCH) : 0;
    *slope = 1 - part * part;
    return exp(weight > 0 ? MOST_LOG_STRETCH * part : weight);
}

void factor_changes(const Factor *factor, int rank, const double *weights, double *changes) {
    size_t count = factor->basis_count;
    for (size_t m = 0; m < count; m++) {
        changes[m] = bounded_stretch(weights[rank * count + m], &changes[2 * count + m]);
        changes[count + m] = weights[(rank + 1) * count + m];
    }
}

void factor_set_weights(Factor *factor, int rank, const double *weights) {
    size_t mixed = (size_t)rank * factor->basis_count;
    memcpy(factor->mix, weights, mixed * sizeof(double));
    const double *stretches = weights + mixed, *moves = stretches + factor->basis_count;
    for (int m = 0; m < factor->unit_count; m++) {
        Unit *unit = &factor->units[m];
        double slope, stretch = bounded_stretch(stretches[m], &slope);
        unit->slope *= stretch;
        unit->shift = stretch * unit->shift + moves[m];
    }
}

// A unit is tanh(z), z = exp(s) (slope*ramp + shift) + b. Stretch s and move b, unlike slope and shift, act
// alike on a wide unit and on a sharp one far from the middle, so one damping suits them all.
static void unpinned_basis(const Factor *factor, const Axis *axis, const double *changes, double at,
                           int segment, double *table) {
    int count = factor->basis_count;
    double *value = table, *slope = table + (size_t)3 * count, *curve = table + (size_t)6 * count;
    memset(table, 0, (size_t)ORDER_COUNT * 3 * count * sizeof(double));
    double ramp_slope = 2 / ((axis->cuts[segment + 1] - axis->cuts[segment]) * (axis->high - axis->low));
    for (int m = 0; m < factor->unit_count; m++) {
        const Unit *unit = &factor->units[m];
        double stretch = changes ? changes[m] : 1;
        curve[m] = stretch * (unit->slope * axis_ramp(axis, unit->segment, at) + unit->shift);
        slope[m] = unit->segment == segment ? stretch * unit->slope * ramp_slope : 0;
        value[m] = curve[m] + (changes ? changes[count + m] : 0);
    }
    vector_tanh(value, value, factor->unit_count);
#pragma omp simd
    for (int m = 0; m < factor->unit_count; m++) {
        int by_stretch = count + m, by_move = 2 * count + m;
        double z = curve[m], rate = slope[m], t = value[m], pace = changes ? changes[by_move] : 1;
        double t1 = 1 - t * t, t2 = -2 * t * t1, t3 = t1 * (6 * t * t - 2);
        value[by_stretch] = t1 * z * pace, value[by_move] = t1;
        slope[m] = t1 * rate, slope[by_stretch] = (t2 * z + t1) * rate * pace, slope[by_move] = t2 * rate;
        rate *= rate;
        curve[m] = t2 * rate, curve[by_stretch] = (t3 * z + 2 * t2) * rate * pace, curve[by_move] = t3 * rate;
    }
    int first = factor->pinned[0] + factor->pinned[1], last = first + factor_bypass_count(factor, axis);
    for (int k = first, m = factor->unit_count; k < last; k++, m++) {
        if (k == 0) {
            value[m] = 1;
        } else if (k <= axis->segment_count) {
            value[m] = axis_ramp(axis, k - 1, at);
            slope[m] = k - 1 == segment ? ramp_slope : 0;
        } else {
            value[m] = segment >= k - axis->segment_count;
        }
    }
}

void factor_ends(const Factor *factor, const Axis *axis, const double *changes, double *ends,
                 double *scratch_table) {
    size_t size = 3 * (size_t)factor->basis_count;
    for (int side = 0; side < 2; side++) {
        int end = factor->pinned[side] ? side : 1 - side; // one pinned end takes off a constant
        unpinned_basis(factor, axis, changes, end, end * (axis->segment_count - 1), scratch_table);
        for (size_t k = 0; k < size; k++)
            ends[side * size + k] = factor->pinned[end] ? scratch_table[k] : 0;
    }
}

void factor_basis(const Factor *factor, const Axis *axis, const double *changes, const double *ends,
                  double at, int segment, double *table) {
    unpinned_basis(factor, axis, changes, at, segment, table);
    size_t size = 3 * (size_t)factor->basis_count;
    double per_length = 1 / (axis->high - axis->low);
    for (size_t k = 0; k < size; k++) {
        double rise = ends[size + k] - ends[k];
        table[k] -= ends[k] + at * rise;
        table[size + k] -= rise * per_length;
    }
}

// Each estimate is a ratio of terms in one relation, so a change of units changes the scales in step.
#include "pinn/scales.h"

#include <math.h>

#include "pinn/gauge.h"

typedef struct {
    const Problem *problem;
    const System *system;
    const double *unknowns;
    Gauge **gauges; // [relation]
    Scale *scales;
    double *roots; // [relation]: the constant value of its own field that meets it on average, or NaN
} Estimate;

static bool is_adjoint(const Problem *problem, int field) {
    return field >= problem_adjoint_field(problem, 0);
}

static bool is_control(const Problem *problem, int field) {
    return field >= problem->state_count && !is_adjoint(problem, field);
}

static Reading take_reading(const Estimate *estimate, int relation, bool spread) {
    return gauge_read(estimate->gauges[relation], estimate->scales, estimate->unknowns, spread);
}

// By Newton's method, from zero or, where the relation is flat there, from one.
static double mean_root(const Estimate *estimate, int relation) {
    double *value = &estimate->scales[estimate->system->relations[relation].field].offset;
    double before = *value, root = NAN;
    *value = 0;
    for (int step = 0; step < 100 && isnan(root); step++) {
        Reading reading = take_reading(estimate, relation, false);
        if (reading.own_slope == 0 && step > 0)
            break;
        double change = reading.own_slope == 0 ? 1 : -reading.mean / reading.own_slope;
        *value += change;
        if (fabs(change) <= 1e-13 * fabs(*value))
            root = *value;
    }
    *value = before;
    return root;
}

// A constant that a condition fixes can be built into the network, if it is the offset. So the best offset is
// the one that most such conditions share; then the mean of a starting profile or a wall's; then any root.
static double merit_as_offset(const Estimate *estimate, int r) {
    const Relation *relation = &estimate->system->relations[r];
    Scale *scale = &estimate->scales[relation->field];
    double before = scale->offset, derived = 0, merit = 1;
    scale->offset = estimate->roots[r];
    Reading reading = take_reading(estimate, r, false);
    scale->offset = before;
    for (int f = 0; f < estimate->problem->field_count; f++)
        derived += f == relation->field ? 0 : reading.response[f];
    if (derived > 0)
        return 0.5;
    for (int c = 0; c < estimate->problem->coordinate_count; c++)
        derived += reading.own_along[c];
    if (relation->kind != RELATION_CONDITION || derived > 0)
        return merit;
    if (reading.magnitude > 1e-12 * fabs(reading.own_slope * estimate->roots[r]))
        return 2;
    for (int other = 0; other < estimate->system->relation_count; other++)
        merit += 2 * (estimate->system->relations[other].field == relation->field &&
                      estimate->system->relations[other].kind == RELATION_CONDITION &&
                      estimate->roots[other] == estimate->roots[r]);
    return merit;
}

static void find_offset(const Estimate *estimate, int field) {
    const System *system = estimate->system;
    for (int r = 0; r < system->relation_count; r++)
        if (system->relations[r].field == field)
            estimate->roots[r] = system->relations[r].kind == RELATION_JOIN ? NAN : mean_root(estimate, r);
    double best = 0, offset = 0;
    for (int r = 0; r < system->relation_count; r++) {
        double merit = system->relations[r].field == field && isfinite(estimate->roots[r])
                           ? merit_as_offset(estimate, r)
                           : 0;
        if (merit > best) {
            best = merit;
            offset = estimate->roots[r];
        }
    }
    if (is_control(estimate->problem, field)) {
        const Control *control = &estimate->problem->controls[field - estimate->problem->state_count];
        bool inside = offset > control->min && offset < control->max;
        offset = !inside && isfinite(control->max - control->min)
                     ? (control->min + control->max) / 2
                     : fmin(fmax(offset, control->min), control->max);
    }
    estimate->scales[field].offset = offset;
}

static void widen(Scale *scale, double miss, double response) {
    // A miss that is only the rounding of the offset says nothing.
    if (response > 0 && miss / response > 1e-12 * fabs(scale->offset))
        scale->size = fmax(scale->size, miss / response);
}

// A state is as large as it takes to meet its data, to reach a target in the cost, or to come within a limit.
static void size_states_by_data(Arena *arena, const Estimate *estimate) {
    const Problem *problem = estimate->problem;
    for (int r = 0; r < estimate->system->relation_count; r++) {
        int field = estimate->system->relations[r].field;
        Reading reading = take_reading(estimate, r, false);
        for (int s = 0; s < problem->state_count; s++)
            if ((s == field && estimate->system->relations[r].kind != RELATION_EQUATION) ||
                field == problem_adjoint_field(problem, s))
                widen(&estimate->scales[s], reading.magnitude, reading.response[s]);
    }
    for (const Placed *limit = problem->limits; limit < problem->limits + problem->limit_count; limit++) {
        Gauge *gauge = gauge_create_placed(arena, problem, &limit->place, limit->formula, false);
        Reading reading = gauge_read(gauge, estimate->scales, estimate->unknowns, false);
        for (int s = 0; s < problem->state_count; s++)
            widen(&estimate->scales[s], reading.mean, reading.response[s]);
    }
}

// Equations add their sources, and what the states that have a size by now drive.
static void size_states_by_equations(Arena *arena, const Estimate *estimate) {
    const Problem *problem = estimate->problem;
    Scale *scales = COPY(arena, Scale, estimate->scales, problem->field_count);
    for (int r = 0; r < estimate->system->relation_count; r++) {
        int s = estimate->system->relations[r].field;
        if (s < problem->state_count && estimate->system->relations[r].kind == RELATION_EQUATION) {
            Reading reading = take_reading(estimate, r, scales[s].size == 0);
            widen(&scales[s], reading.magnitude, reading.response[s]);
        }
    }
    for (int s = 0; s < problem->state_count; s++)
        estimate->scales[s] = scales[s];
}

// Gives a size to one field in [first, last) that has none, from a relation that joins it to a field that
// has. `driven`: it is as large as the others make it. Otherwise: as large as it must be to drive the
// relation's own.
static bool pass_size_on(const Estimate *estimate, int first, int last, bool driven) {
    Scale *scales = estimate->scales;
    for (int r = 0; r < estimate->system->relation_count; r++) {
        int own = estimate->system->relations[r].field;
        if (own < first || own >= last || is_control(estimate->problem, own) ||
            (scales[own].size == 0) != driven)
            continue;
        Reading reading = take_reading(estimate, r, true);
        for (int f = first; f < last; f++) {
            int from = driven ? f : own, to = driven ? own : f;
            double size = reading.response[from] * scales[from].size / reading.response[to];
            if (scales[to].size == 0 && size > 0 && isfinite(size)) {
                scales[to].size = size;
                return true;
            }
        }
    }
    return false;
}

static void spread_sizes(const Estimate *estimate, int first, int last) {
    while (pass_size_on(estimate, first, last, true) || pass_size_on(estimate, first, last, false))
        continue;
}

static void size_states_and_controls(const Estimate *estimate) {
    const Problem *problem = estimate->problem;
    int count = problem->state_count + problem->control_count;
    spread_sizes(estimate, 0, count);
    for (int c = 0; c < problem->control_count; c++) {
        double *size = &estimate->scales[problem_control_field(problem, c)].size;
        double half_range = (problem->controls[c].max - problem->controls[c].min) / 2;
        if (isfinite(half_range) && half_range > 0)
            *size = *size > 0 ? fmin(*size, half_range) : half_range;
    }
    for (int f = 0; f < count; f++) {
        spread_sizes(estimate, 0, count);
        Scale *scale = &estimate->scales[f];
        if (scale->size == 0)
            scale->size = scale->offset != 0 ? fabs(scale->offset) : 1;
    }
}

// An adjoint is no larger than the cost can drive it, nor than the control's price can balance.
static void size_adjoints(const Estimate *estimate) {
    const Problem *problem = estimate->problem;
    int first = problem_adjoint_field(problem, 0);
    for (int priced = 0; priced < 2; priced++)
        for (int r = 0; r < estimate->system->relation_count; r++) {
            int own = estimate->system->relations[r].field;
            if (priced ? !is_control(problem, own) : !is_adjoint(problem, own))
                continue;
            double drive = take_reading(estimate, r, false).magnitude;
            Reading reading = take_reading(estimate, r, true);
            for (int f = 0; f < first; f++)
                drive += reading.response[f] * estimate->scales[f].size;
            for (int f = first; f < problem->field_count; f++) {
                double size = drive / reading.response[f], *now = &estimate->scales[f].size;
                if (size > 0 && isfinite(size) && (priced || f == own))
                    *now = priced && *now > 0 ? fmin(*now, size) : fmax(*now, size);
            }
        }
    for (int f = first; f < problem->field_count; f++) {
        spread_sizes(estimate, first, problem->field_count);
        if (estimate->scales[f].size == 0)
            estimate->scales[f].size = 1;
    }
}

// Nor is a control larger than the adjoints can pay for.
static void limit_controls_by_price(const Estimate *estimate) {
    for (int r = 0; r < estimate->system->relation_count; r++) {
        int own = estimate->system->relations[r].field;
        if (!is_control(estimate->problem, own))
            continue;
        double drive = take_reading(estimate, r, false).magnitude, *size = &estimate->scales[own].size;
        Reading reading = take_reading(estimate, r, true);
        drive += reading_reach(estimate->problem, &reading, estimate->scales) - reading.response[own] * *size;
        if (drive > 0 && reading.response[own] > 0)
            *size = fmin(*size, drive / reading.response[own]);
    }
}

Scale *scales_estimate(Arena *arena, const System *system, const double *unknowns) {
    const Problem *problem = system->problem;
    Arena *scratch = arena_create(arena);
    Estimate estimate = {problem,
                         system,
                         unknowns,
                         NEW(scratch, Gauge *, system->relation_count),
                         NEW(arena, Scale, problem->field_count),
                         NEW(scratch, double, system->relation_count)};
    for (int r = 0; r < system->relation_count; r++)
        estimate.gauges[r] = gauge_create(scratch, problem, &system->relations[r]);
    for (int f = 0; f < problem->state_count + problem->control_count; f++)
        find_offset(&estimate, f);
    size_states_by_data(scratch, &estimate);
    size_states_by_equations(scratch, &estimate);
    size_states_and_controls(&estimate);
    size_adjoints(&estimate);
    limit_controls_by_price(&estimate);
    arena_free(scratch);
    return estimate.scales;
}

#include "pinn/estimate.h"

#include "base/measure.h"

// Snapshots count back to one whose loss was FAR times the present; at least one must have had NEAR times.
// A fall by more than FARTHEST may have been that of one easy term, and earns no more credit.
constexpr double NEAR = 2.5;
constexpr double FAR = 4;
constexpr double FARTHEST = 200;
constexpr double SAFETY = 2;

Estimator *estimator_create(Arena *arena, const Problem *problem) {
    Arena *own = arena_create(arena);
    Estimator *estimator = NEW(own, Estimator, 1);
    *estimator = (Estimator){own,
                             problem,
                             .errors = NEW(own, double, 2 * (size_t)problem->field_count),
                             .worst = INFINITY,
                             .least_gain = 0.01,
                             .known_gain = INFINITY};
    for (int f = 0; f < problem->field_count; f++)
        estimator->errors[f] = INFINITY;
    return estimator;
}

double error_allowance(const Problem *problem, int field) {
    return field < problem_adjoint_field(problem, 0) ? 1 : 10;
}

double worst_error(const Problem *problem, const double *errors) {
    double worst = 0;
    for (int f = 0; f < problem->field_count; f++) {
        double error = errors[f] / error_allowance(problem, f);
        worst = isnan(error) ? INFINITY : fmax(worst, error);
    }
    return worst;
}

double fields_distance(const Problem *problem, const Probed *fields, const double *other,
                       const Scale *natural, double *errors) {
    for (int f = 0; f < problem->field_count; f++) {
        const TermPoints *term = &fields->collocation->terms[f];
        errors[f] = relative_error(other + term->first_row, fields->rows + term->first_row, nullptr,
                                   term->row_count, 1, natural[f].size);
    }
    return worst_error(problem, errors);
}

void estimator_observe(Estimator *estimator, const Probed *fields, double loss, const Scale *natural) {
    const Problem *problem = estimator->problem;
    double *errors = estimator->errors, *distances = errors + problem->field_count, highest = 0;
    for (int f = 0; f < problem->field_count; f++)
        errors[f] = 0;
    for (int k = estimator->snapshot_count - 1; k >= 0 && highest < FAR * loss; k--) {
        const Snapshot *snapshot = &estimator->snapshots[k];
        fields_distance(problem, fields, snapshot->values, natural, distances);
        for (int f = 0; f < problem->field_count; f++)
            errors[f] = fmax(errors[f], SAFETY * distances[f] *
                                            sqrt(fmin(1, fmax(loss / snapshot->loss, 1 / FARTHEST))));
        highest = fmax(highest, snapshot->loss);
    }
    // A loss at the level of rounding cannot fall further, and need not.
    bool can_tell = (highest >= NEAR * loss && estimator->snapshot_count > 1) || loss < 1e-26;
    double least = estimator->least_gain * sqrt(loss), worst = worst_error(problem, errors);
    for (int f = 0; f < problem->field_count; f++)
        errors[f] = !can_tell ? (estimator->snapshot_count > 1 ? SAFETY * estimator->known_gain * sqrt(loss)
                                                               : INFINITY)
                    : worst >= least ? errors[f]
                    : worst > 0      ? errors[f] * least / worst
                                     : least;
    estimator->worst = worst_error(problem, errors);
    PUSH(estimator->arena, estimator->snapshots, estimator->snapshot_count,
         (Snapshot){loss, COPY(estimator->arena, double, fields->rows, fields->collocation->row_count)});
}

void estimator_reweigh(Estimator *estimator, double ratio) {
    for (int k = 0; k < estimator->snapshot_count; k++)
        estimator->snapshots[k].loss *= ratio;
}

#include "pinn/fit.h"
#include <stdlib.h>

#include <lapacke.h>

#include "base/text.h"
#include "pinn/balance.h"
#include "separable/nodes.h"

enum { MOST_STEPS = 80 };
constexpr double ROUGH = 0.01;
constexpr double WIDEST_RADIUS = 2;
constexpr double NUDGE = 1e-5;
// An eigenvalue of the sensitivities' correlation matrix below this is a direction that the data do not see.
constexpr double UNSEEN = 1e-6;

Fit *fit_create(Arena *arena, Logbook *logbook, const Problem *problem, Continuation *start) {
    Fit *fit = NEW(arena, Fit, 1);
    *fit = (Fit){arena, logbook, problem, start, nullptr, NEW(arena, double, problem->unknown_count),
                 1.5,   ROUGH,   0};
    for (int k = 0; k < problem->unknown_count; k++)
        fit->std_errors[k] = INFINITY;
    return fit;
}

// The solution less the measurements, each state in its own size.
typedef struct {
    const Collocation *collocation;
    SeparableLoss *loss;
    double *rows;
    double *noise;       // [row]: its state's RMS misfit
    double least_noise;  // of those
    double log_variance; // summed over the rows: what the likeliest unknowns make least
} Misfit;

static Misfit misfit_of(Arena *arena, const Learner *learner) {
    const Objective *objective = learner->objective;
    const Separable *network = learner->network;
    Misfit misfit = {.least_noise = INFINITY};
    misfit.collocation =
        collocation_create(arena, network, nodes_even(arena, network, 1, false),
                           objective->terms + objective->relation_term_count,
                           objective->term_count - objective->relation_term_count, (Sampling){0});
    misfit.loss = separable_loss_create(arena, network, misfit.collocation, learner->unknowns);
    misfit.rows = NEW(arena, double, misfit.collocation->row_count);
    misfit.noise = NEW(arena, double, misfit.collocation->row_count);
    separable_loss_rows(misfit.loss, separable_loss_weights(arena, misfit.loss), misfit.rows);
    for (const TermPoints *term = misfit.collocation->terms;
         term < misfit.collocation->terms + misfit.collocation->term_count; term++) {
        double variance = 1e-16;
        for (int row = 0; row < term->row_count; row++)
            variance += pow(misfit.rows[term->first_row + row], 2) / term->row_count;
        for (int row = 0; row < term->row_count; row++)
            misfit.noise[term->first_row + row] = sqrt(variance);
        misfit.least_noise = fmin(misfit.least_noise, sqrt(variance));
        misfit.log_variance += term->row_count * log(variance / pow(term->term->weight, 2));
    }
    return misfit;
}

// What a step of 1 adds to an unknown.
static double unit_of(const Fit *fit, int k) {
    const Unknown *unknown = &fit->problem->unknowns[k];
    double value = fabs(fit->accepted->unknowns[k]), range = unknown->max - unknown->min;
    return value > 0 ? value : isfinite(range) ? range / 100 : 1;
}

// sensitivities[unknown][row]: d misfit / d step, over the noise. The residuals r(w, p) stay zero, so
// dw = -(JᵀJ)⁻¹ Jᵀ dr/dp.
static double *sensitivities(Arena *arena, const Fit *fit, const Misfit *misfit) {
    Learner *learner = fit->accepted->learner;
    int count = fit->problem->unknown_count;
    Round round = learner_open_round(learner);
    size_t weight_count = round.optimizer->problem.weight_count, rows = round.collocation->row_count;
    size_t measured = misfit->collocation->row_count;
    round.optimizer->damping = fmin(learner->damping, 1e-3 * learner->loss + 1e-14);
    gauss_newton_linearize(round.optimizer, round.weights);
    double *columns = NEW(arena, double, count *measured), *moved = NEW(round.arena, double, weight_count);
    double *sides[2] = {NEW(round.arena, double, rows), NEW(round.arena, double, rows)};
    for (int k = 0; k < count; k++) {
        for (int side = 0; side < 2; side++) {
            double *unknowns = COPY(round.arena, double, learner->unknowns, count);
            unknowns[k] += (side - 0.5) * NUDGE * unit_of(fit, k);
            separable_loss_rows(
                separable_loss_create(round.arena, learner->network, round.collocation, unknowns),
                round.weights, sides[side]);
        }
        for (size_t row = 0; row < rows; row++)
            sides[1][row] -= sides[0][row];
        gauss_newton_respond(round.optimizer, sides[1], moved);
        for (size_t i = 0; i < weight_count; i++)
            moved[i] += round.weights[i];
        double *column = columns + k * measured;
        separable_loss_rows(misfit->loss, moved, column);
        for (size_t row = 0; row < measured; row++)
            column[row] = (column[row] - misfit->rows[row]) / (NUDGE * misfit->noise[row]);
    }
    arena_free(round.arena);
    return columns;
}

typedef struct {
    int count;
    double *matrix, *gradient; // SᵀS and Sᵀ misfit
} Normal;

static Normal normal_equations(Arena *arena, const Fit *fit, const Misfit *misfit) {
    size_t count = fit->problem->unknown_count, measured = misfit->collocation->row_count;
    const double *columns = sensitivities(arena, fit, misfit);
    Normal normal = {(int)count, NEW(arena, double, count *count), NEW(arena, double, count)};
    for (size_t j = 0; j < count; j++)
        for (size_t row = 0; row < measured; row++) {
            normal.gradient[j] += columns[j * measured + row] * misfit->rows[row] / misfit->noise[row];
            for (size_t k = 0; k < count; k++)
                normal.matrix[j * count + k] += columns[j * measured + row] * columns[k * measured + row];
        }
    return normal;
}

// The inverse over the unknowns that are not `held`, leaving out what the data do not see. Sets
// unseen[unknown].
static double *pseudo_inverse(Arena *arena, const Normal *normal, const bool *held, bool *unseen) {
    size_t count = normal->count;
    double *vectors = NEW(arena, double, count *count), *values = NEW(arena, double, count);
    double *norms = NEW(arena, double, count), *inverse = NEW(arena, double, count *count);
    for (size_t k = 0; k < count; k++) {
        double diagonal = normal->matrix[k * count + k];
        norms[k] = held[k] || !(diagonal > 0) ? 0 : 1 / sqrt(diagonal);
        unseen[k] = false;
    }
    for (size_t k = 0; k < count * count; k++)
        vectors[k] = normal->matrix[k] * norms[k / count] * norms[k % count];
    LAPACKE_dsyev(LAPACK_COL_MAJOR, 'V', 'L', (int)count, vectors, (int)count, values);
    for (size_t e = 0; e < count; e++)
        for (size_t j = 0; j < count; j++) {
            const double *vector = vectors + e * count;
            unseen[j] |= values[e] <= UNSEEN && fabs(vector[j]) > 0.05;
            for (size_t k = 0; values[e] > UNSEEN && k < count; k++)
                inverse[j * count + k] += norms[j] * vector[j] * vector[k] * norms[k] / values[e];
        }
    return inverse;
}

// Steps are factors, so that a guess that is a thousand times off is a few steps away, and no sign changes. A
// value that has shrunk to nothing may then cross zero, if its bounds allow.
static bool steps_by_factors(const Fit *fit, int k) {
    const Unknown *unknown = &fit->problem->unknowns[k];
    double value = fit->accepted->unknowns[k];
    return value != 0 &&
           (fabs(value) > 1e-4 * fabs(unknown->guess) || unknown->min >= 0 || unknown->max <= 0);
}

static double stepped(const Fit *fit, int k, double step) {
    const Unknown *unknown = &fit->problem->unknowns[k];
    double value = fit->accepted->unknowns[k];
    value =
        steps_by_factors(fit, k) ? value * exp(copysign(1, value) * step) : value + step * unit_of(fit, k);
    return fmin(fmax(value, unknown->min), unknown->max);
}

// The nearest step within the radius and the bounds.
static double allowed_step(const Fit *fit, int k, double step) {
    double value = fit->accepted->unknowns[k];
    if (!steps_by_factors(fit, k))
        return (stepped(fit, k, step * fmin(1, fit->radius)) - value) / unit_of(fit, k);
    return copysign(1, value) * log(stepped(fit, k, fmin(fmax(step, -fit->radius), fit->radius)) / value);
}

// Least squares in a box: the unknown that overshoots most is held at its edge, and the rest are solved
// again.
static double *box_step(Arena *arena, const Fit *fit, const Normal *normal) {
    int count = normal->count;
    double *step = NEW(arena, double, count), *pull = COPY(arena, double, normal->gradient, count);
    bool *held = NEW(arena, bool, count), *unseen = NEW(arena, bool, count);
    for (int worst = 0; worst >= 0;) {
        const double *inverse = pseudo_inverse(arena, normal, held, unseen);
        double most = 1e-9;
        worst = -1;
        for (int j = 0; j < count; j++) {
            if (held[j])
                continue;
            step[j] = 0;
            for (int k = 0; k < count; k++)
                step[j] -= inverse[j * count + k] * pull[k];
            double overshoot = fabs(step[j] - allowed_step(fit, j, step[j]));
            if (overshoot > most) {
                most = overshoot;
                worst = j;
            }
        }
        if (worst >= 0) {
            held[worst] = true;
            step[worst] = allowed_step(fit, worst, step[worst]);
            for (int k = 0; k < count; k++)
                pull[k] += normal->matrix[k * count + worst] * step[worst];
        }
    }
    return step;
}

static void set_std_errors(Arena *arena, Fit *fit, const Normal *normal, size_t measured) {
    int count = normal->count;
    bool *unseen = NEW(arena, bool, count);
    const double *inverse = pseudo_inverse(arena, normal, NEW(arena, bool, count), unseen);
    double freedom = (double)measured - count;
    for (int k = 0; k < count; k++)
        fit->std_errors[k] =
            unseen[k] || freedom <= 0
                ? INFINITY
                : unit_of(fit, k) * sqrt(inverse[k * count + k] * (double)measured / freedom);
}

static void name_undetermined(Arena *arena, const Fit *fit) {
    Text names = {.arena = arena};
    int count = 0;
    for (int k = 0; k < fit->problem->unknown_count; k++)
        if (!isfinite(fit->std_errors[k]))
            text_add(&names, "%s%s", count++ ? " and " : "", fit->problem->unknowns[k].name);
    if (count == 1)
        run_note(fit->logbook->run, "the data do not determine %s; give it under `constants`", names.data);
    else if (count)
        run_note(fit->logbook->run, "the data cannot tell %s apart; give one of them under `constants`",
                 names.data);
}

// Starts a trial at the next unknowns, or asks more accuracy of the solution. False when the fit is done.
static bool propose(Fit *fit, double tol) {
    Arena *scratch = arena_create(fit->arena);
    Misfit misfit = misfit_of(scratch, fit->accepted->learner);
    Normal normal = normal_equations(scratch, fit, &misfit);
    size_t measured = misfit.collocation->row_count;
    set_std_errors(scratch, fit, &normal, measured);
    const double *step = box_step(scratch, fit, &normal);
    double *unknowns = NEW(scratch, double, normal.count), longest = 0, standard_errors = 0;
    for (int j = 0; j < normal.count; j++) {
        unknowns[j] = stepped(fit, j, step[j]);
        longest = fmax(longest, fabs(step[j]));
        for (int k = 0; k < normal.count; k++)
            standard_errors += step[j] * normal.matrix[j * normal.count + k] * step[k];
    }
    // The solution's own error must be small beside what the noise, averaged over all the data, leaves open.
    double final = fmin(tol, fmax(misfit.least_noise / sqrt((double)measured), tol / 30));
    double moves = sqrt(standard_errors / (double)measured) * misfit.least_noise;
    bool settled = standard_errors < 0.01 || longest < 0.03 * tol || fit->radius < tol;
    bool done = settled && fit->accuracy <= 1.5 * final;
    if (done) {
        name_undetermined(scratch, fit);
    } else if (fit->accuracy > 1.5 * final && (settled || moves < fit->accuracy)) {
        fit->accuracy = fmax(final, fit->accuracy / 5);
        fit->radius = fmax(fit->radius, 0.3);
    } else {
        // After a long step the old network is no help, and may have grown for a solution that no longer
        // holds.
        fit->trial = continuation_create(fit->arena, fit->logbook, fit->problem, unknowns,
                                         longest < 0.3 ? fit->accepted->learner : nullptr);
        fit->radius = fmin(fit->radius, longest);
    }
    arena_free(scratch);
    return !done;
}

// Far from the truth the data may hardly answer to an unknown, or lead into another valley.
static bool propose_balanced(Fit *fit) {
    const double *unknowns =
        balanced_unknowns(fit->arena, fit->accepted->learner->system, fit->accepted->unknowns);
    if (unknowns)
        fit->trial = continuation_create(fit->arena, fit->logbook, fit->problem, unknowns, nullptr);
    return unknowns != nullptr;
}

static void judge_trial(Fit *fit) {
    Arena *scratch = arena_create(fit->arena);
    bool better = misfit_of(scratch, fit->trial->learner).log_variance <
                  misfit_of(scratch, fit->accepted->learner).log_variance;
    arena_free(scratch);
    arena_free((better ? fit->accepted : fit->trial)->arena);
    fit->accepted = better ? fit->trial : fit->accepted;
    fit->trial = nullptr;
    fit->radius = better           ? fmin(WIDEST_RADIUS, fmax(2 * fit->radius, 0.1))
                  : fit->steps > 1 ? fit->radius / 3
                                   : fit->radius;
}

TrainingOutcome fit_run(Fit *fit, double tol) {
    for (; fit->steps < MOST_STEPS; fit->steps++) {
        TrainingOutcome outcome = TRAINING_NEAR;
        while (outcome == TRAINING_NEAR) // a check cannot tell whether the fit is done
            outcome = continuation_run(fit->trial ? fit->trial : fit->accepted, fit->accuracy);
        if (outcome == TRAINING_PAUSED || outcome == TRAINING_STOPPED)
            return outcome;
        if (fit->trial)
            judge_trial(fit);
        if (fit->steps == 0 && propose_balanced(fit))
            continue;
        if (!propose(fit, tol))
            return fit->accepted->learner->estimator->worst <= tol ? TRAINING_CONVERGED : TRAINING_STALLED;
    }
    return TRAINING_STALLED;
}

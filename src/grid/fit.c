#include "grid/fit.h"

#include <lapacke.h>
#include <math.h>

#include "grid/march.h"
#include "grid/vector.h"

enum { MOST_STEPS = 200 };
constexpr double DIFFERENCE = 1e-5;
constexpr double SETTLED = 1e-7;
constexpr double LONGEST_STEP = 1;
constexpr double MOST_DAMPING = 1e12;
constexpr double LEAST_NOISE = 1e-8; // of the spread
constexpr double POOR = 0.02;
constexpr double BLIND = 1e-5; // a direction this much weaker than the strongest is not seen in the data

// An unknown that must keep its sign moves by factors; any other, in units of its present size.
typedef struct {
    Study *study;
    const Problem *problem;
    size_t count, rows;
    Sparse readings;
    double *weights, *values, *centre;
    double *misses, *trial_misses, *slopes; // [row], [row], [unknown][row]
    double *directions, *strengths, *move;  // the eigenvectors and eigenvalues of slopes × slopesᵀ
} Fit;

static bool moves_by_factors(const Unknown *unknown, double value) {
    return (unknown->min >= 0 && value > 0) || (unknown->max <= 0 && value < 0);
}

static double unit_of(const Fit *fit, size_t i) {
    const Unknown *unknown = &fit->problem->unknowns[i];
    double size = fmax(fabs(fit->centre[i]), fabs(unknown->guess));
    return moves_by_factors(unknown, fit->centre[i]) ? fit->centre[i] : size > 0 ? size : 1;
}

// The sum of the squared misses after the move.
static double try_move(Fit *fit, bool bounded, double *misses) {
    const Solution *fine = &fit->study->solutions[FINE];
    for (size_t i = 0; i < fit->count; i++) {
        const Unknown *unknown = &fit->problem->unknowns[i];
        double value = fit->centre[i] +
                       unit_of(fit, i) *
                           (moves_by_factors(unknown, fit->centre[i]) ? expm1(fit->move[i]) : fit->move[i]);
        fit->study->unknowns[i] = bounded ? fmin(fmax(value, unknown->min), unknown->max) : value;
    }
    jacobian_forget(fine->stepper->jacobian);
    vector_copy(grid_value_count(fine->grid), fine->values, fit->values);
    if (!march(fine->stepper, fit->values, true))
        return INFINITY;
    for (size_t row = 0; row < fit->rows; row++)
        misses[row] = -fit->problem->measurements[row].value;
    sparse_apply(&fit->readings, fit->values, 1, misses);
    vector_multiply(fit->rows, fit->weights, misses);
    return vector_dot(fit->rows, misses, misses);
}

// An unknown that presses on a bound is held there.
static void find_slopes(Fit *fit) {
    for (size_t i = 0; i < fit->count; i++) {
        const Unknown *unknown = &fit->problem->unknowns[i];
        double *slopes = fit->slopes + i * fit->rows;
        vector_zero(fit->count, fit->move);
        fit->move[i] = DIFFERENCE;
        try_move(fit, false, slopes);
        fit->move[i] = -DIFFERENCE;
        try_move(fit, false, fit->trial_misses);
        vector_add(fit->rows, -1, fit->trial_misses, slopes);
        double rise = vector_dot(fit->rows, slopes, fit->misses) * unit_of(fit, i);
        vector_scale(fit->rows,
                     fit->centre[i] == (rise > 0 ? unknown->min : unknown->max) ? 0 : 0.5 / DIFFERENCE,
                     slopes);
    }
    for (size_t i = 0; i < fit->count; i++)
        for (size_t j = 0; j < fit->count; j++)
            fit->directions[i * fit->count + j] =
                vector_dot(fit->rows, fit->slopes + i * fit->rows, fit->slopes + j * fit->rows);
    LAPACKE_dsyev(LAPACK_COL_MAJOR, 'V', 'L', (int)fit->count, fit->directions, (int)fit->count,
                  fit->strengths);
}

static bool is_seen(const Fit *fit, size_t direction) {
    return fit->strengths[direction] > BLIND * BLIND * fit->strengths[fit->count - 1];
}

// Returns the move's length.
static double choose_move(Fit *fit, double damping) {
    vector_zero(fit->count, fit->move);
    for (size_t k = 0; k < fit->count; k++) {
        const double *direction = fit->directions + k * fit->count;
        double pull = 0;
        for (size_t i = 0; i < fit->count; i++)
            pull -= direction[i] * vector_dot(fit->rows, fit->slopes + i * fit->rows, fit->misses);
        if (is_seen(fit, k))
            vector_add(fit->count, pull / (fit->strengths[k] + damping * fit->strengths[fit->count - 1]),
                       direction, fit->move);
    }
    return sqrt(vector_dot(fit->count, fit->move, fit->move));
}

// To begin with, each state's misses count in units of the spread of its measurements.
static void weigh(Fit *fit) {
    const Measurement *measurements = fit->problem->measurements;
    for (int state = 0; state < fit->problem->state_count; state++) {
        double low = INFINITY, high = -INFINITY;
        for (size_t row = 0; row < fit->rows; row++)
            if (measurements[row].state == state) {
                low = fmin(low, measurements[row].value);
                high = fmax(high, measurements[row].value);
            }
        for (size_t row = 0; row < fit->rows; row++)
            if (measurements[row].state == state)
                fit->weights[row] = 1 / (high > low ? high - low : fit->study->sizes[state]);
    }
}

// Then in units of their own RMS, which at the best fit is the state's noise. Returns the sum of their
// squares.
static double weigh_by_noise(Fit *fit) {
    const Measurement *measurements = fit->problem->measurements;
    for (int state = 0; state < fit->problem->state_count; state++) {
        double squares = 0, count = 0;
        for (size_t row = 0; row < fit->rows; row++)
            if (measurements[row].state == state) {
                squares += fit->misses[row] * fit->misses[row] + LEAST_NOISE * LEAST_NOISE;
                count++;
            }
        for (size_t row = 0; row < fit->rows; row++)
            if (measurements[row].state == state) {
                fit->weights[row] *= sqrt(count / squares);
                fit->misses[row] *= sqrt(count / squares);
            }
    }
    return vector_dot(fit->rows, fit->misses, fit->misses);
}

static Fit fit_create(Arena *arena, Study *study) {
    const Problem *problem = study->form->problem;
    const Grid *grid = study->solutions[FINE].grid;
    size_t count = problem->unknown_count, rows = problem->measurement_count;
    Fit fit = {study,
               problem,
               count,
               rows,
               sparse_create(arena, (int)rows, (int)grid_value_count(grid), rows * grid_reading_size(grid)),
               NEW(arena, double, rows),
               NEW(arena, double, grid_value_count(grid)),
               COPY(arena, double, study->unknowns, count),
               NEW(arena, double, rows),
               NEW(arena, double, rows),
               NEW(arena, double, count *rows),
               NEW(arena, double, count *count),
               NEW(arena, double, count),
               NEW(arena, double, count)};
    for (size_t row = 0; row < rows; row++)
        grid_add_reading(grid, problem->measurements[row].state, problem->measurements[row].at, false,
                         &fit.readings);
    weigh(&fit);
    return fit;
}

// Raises the damping until a move lowers the sum. False if no move of any size is left.
static bool step_down(Fit *fit, double *sum, double *damping) {
    while (*damping < MOST_DAMPING) {
        double length = choose_move(fit, *damping);
        if (!(length > SETTLED))
            return false;
        double trial = length > LONGEST_STEP ? INFINITY : try_move(fit, true, fit->trial_misses);
        if (trial < *sum) {
            *sum = trial;
            *damping /= 30;
            vector_copy(fit->count, fit->study->unknowns, fit->centre);
            vector_copy(fit->rows, fit->trial_misses, fit->misses);
            return true;
        }
        *damping = fmax(4 * *damping, BLIND * BLIND);
    }
    return false;
}

// The RMS of the misses, as a part of the spread of the measurements, while `weigh` holds.
static bool fits_poorly(const Fit *fit, double sum) {
    return !(sum <= POOR * POOR * (double)fit->rows);
}

// A poor fit may lie in a wrong valley, or where the data hardly answer to an unknown. Tries each at other
// powers of ten.
static double leap(Fit *fit, double sum) {
    for (size_t turn = 0; turn < 2 * fit->count && fits_poorly(fit, sum) && !run_must_stop(fit->study->run);
         turn++) {
        size_t i = turn % fit->count;
        double start = fit->centre[i], best = start;
        for (int power = -3; power <= 3; power++) {
            fit->centre[i] = start * pow(10, power);
            double trial = power ? try_move(fit, true, fit->trial_misses) : sum;
            if (trial < 0.9 * sum) {
                sum = trial;
                best = fit->study->unknowns[i];
                vector_copy(fit->rows, fit->trial_misses, fit->misses);
            }
        }
        fit->centre[i] = best;
    }
    return sum;
}

double *fit_unknowns(Arena *arena, Study *study) {
    double *std_errors = NEW(arena, double, study->form->problem->unknown_count);
    Arena *scratch = arena_create(arena);
    Fit fit = fit_create(scratch, study);
    Goal goal = {.run = study->run, .watcher = study->watcher};
    double sum = leap(&fit, try_move(&fit, true, fit.misses)), damping = 0;
    if (isfinite(sum))
        sum = weigh_by_noise(&fit);
    find_slopes(&fit);
    for (int step = 0; step < MOST_STEPS && !goal_must_stop(&goal) && step_down(&fit, &sum, &damping);
         step++) {
        goal_report(&goal, sum / (double)fit.rows, NAN);
        sum = weigh_by_noise(&fit);
        find_slopes(&fit);
    }
    vector_copy(fit.count, fit.centre, study->unknowns);
    double variance = fit.rows > fit.count ? sum / (double)(fit.rows - fit.count) : NAN;
    for (size_t i = 0; i < fit.count; i++) {
        for (size_t k = 0; k < fit.count; k++) {
            double share = pow(fit.directions[k * fit.count + i], 2);
            std_errors[i] += is_seen(&fit, k) ? variance * share / fit.strengths[k]
                             : share > 1e-4   ? INFINITY
                                              : 0;
        }
        std_errors[i] = sqrt(std_errors[i]) * fabs(unit_of(&fit, i));
    }
    arena_free(scratch);
    return std_errors;
}

#include "optim/gauss_newton.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

#include "base/vectorized.h"

enum { MOST_DAMPINGS = 12, MOST_CORRECTIONS = 8, POLISHING_PASSES = 2 };
// Rounding in JᵀJ is relative to each diagonal entry, so the damping may not fall below this part of it.
constexpr double LEAST_RELATIVE_DAMPING = 2e-15;

typedef struct GaussNewtonWork {
    NormalEquations equations;
    double *gram_diagonal;
    double *diagonal; // D, the damping of each weight
    double *start, *gradient, *step, *correction, *trial, *best, *trial_rows;
    double *trials; // [MOST_CORRECTIONS][rows + weights]
} Work;

GaussNewton *gauss_newton_create(Arena *arena, LeastSquares problem, NormalEquations equations) {
    size_t count = (size_t)problem.weight_count;
    Work *work = NEW(arena, Work, 1);
    *work = (Work){.equations = equations,
                   .gram_diagonal = NEW(arena, double, count),
                   .diagonal = NEW(arena, double, count),
                   .start = NEW(arena, double, count),
                   .gradient = NEW(arena, double, count),
                   .step = NEW(arena, double, count),
                   .correction = NEW(arena, double, count),
                   .trial = NEW(arena, double, count),
                   .best = NEW(arena, double, count),
                   .trial_rows = NEW(arena, double, problem.row_count),
                   .trials = NEW(arena, double, MOST_CORRECTIONS *(problem.row_count + count))};
    GaussNewton *optimizer = NEW(arena, GaussNewton, 1);
    *optimizer = (GaussNewton){problem, 1e-2, nullptr, NAN, NEW(arena, double, problem.row_count), work};
    return optimizer;
}

VECTORIZED static double sum_of_squares(const double *rows, size_t count) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < count; i++)
        sum += rows[i] * rows[i];
    return sum;
}

static void linearize(GaussNewton *optimizer, const double *weights) {
    Work *work = optimizer->work;
    work->equations.linearize(work->equations.self, weights, optimizer->rows, work->gram_diagonal);
}

static bool factorize(GaussNewton *optimizer) {
    Work *work = optimizer->work;
    for (int i = 0; i < optimizer->problem.weight_count; i++)
        work->diagonal[i] = optimizer->damping * (optimizer->firmness ? optimizer->firmness[i] : 1) +
                            LEAST_RELATIVE_DAMPING * work->gram_diagonal[i];
    return work->equations.factor(work->equations.self, work->diagonal);
}

// vector = -(JᵀJ + D)⁻¹ vector
static void solve_negated(const GaussNewton *optimizer, double *vector) {
    const NormalEquations *equations = &optimizer->work->equations;
    for (int i = 0; i < optimizer->problem.weight_count; i++)
        vector[i] = -vector[i];
    equations->solve(equations->self, vector);
}

void gauss_newton_linearize(GaussNewton *optimizer, const double *weights) {
    linearize(optimizer, weights);
    for (int tries = 0; tries < MOST_DAMPINGS && !factorize(optimizer); tries++)
        optimizer->damping *= 100;
}

void gauss_newton_respond(GaussNewton *optimizer, const double *rows, double *change) {
    optimizer->problem.pull_back(optimizer->problem.self, rows, change);
    solve_negated(optimizer, change);
}

// Sets the step δ = -(JᵀJ + D)⁻¹ Jᵀr, and returns the fall of the loss that the linear model promises.
static double start_step(GaussNewton *optimizer) {
    Work *work = optimizer->work;
    int count = optimizer->problem.weight_count;
    memcpy(work->step, work->gradient, (size_t)count * sizeof(double));
    solve_negated(optimizer, work->step);
    double promised = 0;
    for (int i = 0; i < count; i++)
        promised += work->step[i] * (work->diagonal[i] * work->step[i] - work->gradient[i]);
    return promised;
}

// δ -= (JᵀJ + D)⁻¹ (Jᵀ r(w + δ) + Dδ). The first such correction is the geodesic acceleration, by a
// full-length difference; later ones add higher orders. None needs a new J or a new factor.
static void correct_step(GaussNewton *optimizer, const double *rows) {
    Work *work = optimizer->work;
    int count = optimizer->problem.weight_count;
    optimizer->problem.pull_back(optimizer->problem.self, rows, work->correction);
    for (int i = 0; i < count; i++)
        work->correction[i] += work->diagonal[i] * work->step[i];
    solve_negated(optimizer, work->correction);
    for (int i = 0; i < count; i++)
        work->step[i] += work->correction[i];
}

// Returns the loss after the step, and keeps the step if that is the least so far.
static double try_step(GaussNewton *optimizer) {
    Work *work = optimizer->work;
    const LeastSquares *problem = &optimizer->problem;
    for (int i = 0; i < problem->weight_count; i++)
        work->trial[i] = work->start[i] + work->step[i];
    problem->residuals(problem->self, work->trial, work->trial_rows);
    double loss = sum_of_squares(work->trial_rows, problem->row_count);
    if (loss < optimizer->loss) {
        optimizer->loss = loss;
        memcpy(work->best, work->trial, (size_t)problem->weight_count * sizeof(double));
        memcpy(optimizer->rows, work->trial_rows, problem->row_count * sizeof(double));
    }
    return loss;
}

// Anderson mixing. Trials lie close together, so the rows are nearly affine among them, with the Jacobian of
// the far end of the step. Moves the step, and the trial's rows, to the best point of that affine set.
static double mix_trials(GaussNewton *optimizer, int pass) {
    Work *work = optimizer->work;
    int count = optimizer->problem.weight_count, rows = (int)optimizer->problem.row_count,
        size = rows + count;
    double *point = work->trials + (size_t)pass * size; // rows, then step
    memcpy(point, work->trial_rows, rows * sizeof(double));
    memcpy(point + rows, work->step, count * sizeof(double));
    if (pass > 0) { // the point before becomes a direction, orthonormal in its rows to the earlier ones
        double *direction = point - size;
        cblas_daxpy(size, -1, point, 1, direction, 1);
        for (const double *earlier = work->trials; earlier < direction; earlier += size)
            cblas_daxpy(size, -cblas_ddot(rows, earlier, 1, direction, 1), earlier, 1, direction, 1);
        double length = sqrt(sum_of_squares(direction, rows));
        cblas_dscal(size, length > 0 ? 1 / length : 0, direction, 1);
    }
    for (const double *direction = work->trials; direction < point; direction += size) {
        double along = cblas_ddot(rows, direction, 1, work->trial_rows, 1);
        cblas_daxpy(rows, -along, direction, 1, work->trial_rows, 1);
        cblas_daxpy(count, -along, direction + rows, 1, work->step, 1);
    }
    return sum_of_squares(work->trial_rows, rows);
}

// Follows the curve of one damping. Returns the part of the promise that it kept.
static double follow_step(GaussNewton *optimizer, int *passes) {
    Work *work = optimizer->work;
    double start = optimizer->loss, promised = start_step(optimizer), before = INFINITY;
    for (*passes = 0;; ++*passes) {
        double shortfall = try_step(optimizer) - (start - promised);
        if (!(shortfall >= 0.1 * fmin(promised, start - promised)) || *passes == MOST_CORRECTIONS)
            break;
        double mixed = mix_trials(optimizer, *passes) - (start - promised);
        if (!(mixed < 0.8 * before) && (mixed > 0.5 * promised || optimizer->loss < start))
            break;
        before = mixed;
        correct_step(optimizer, work->trial_rows);
    }
    return (start - optimizer->loss) / promised;
}

bool gauss_newton_step(GaussNewton *optimizer, double *weights) {
    Work *work = optimizer->work;
    const LeastSquares *problem = &optimizer->problem;
    linearize(optimizer, weights);
    problem->pull_back(problem->self, optimizer->rows, work->gradient);
    optimizer->loss = sum_of_squares(optimizer->rows, problem->row_count);
    if (!(optimizer->loss > 0 && isfinite(optimizer->loss)))
        return false;
    memcpy(work->start, weights, (size_t)problem->weight_count * sizeof(double));
    double rise = 4;
    for (int tries = 0; tries < MOST_DAMPINGS; tries++) {
        int passes = 0;
        double kept = factorize(optimizer) ? follow_step(optimizer, &passes) : 0;
        if (kept > 0) {
            optimizer->damping *= kept > 0.85 && passes <= 2 ? 0.2 : kept > 0.6 ? 0.5 : kept > 0.3 ? 1 : 2;
            memcpy(weights, work->best, (size_t)problem->weight_count * sizeof(double));
            return true;
        }
        optimizer->damping *= rise;
        rise *= 2;
    }
    return false;
}

void gauss_newton_polish(GaussNewton *optimizer, double *weights) {
    Work *work = optimizer->work;
    int count = optimizer->problem.weight_count;
    for (int i = 0; i < count; i++)
        work->step[i] = weights[i] - work->start[i];
    for (int pass = 0; pass < POLISHING_PASSES; pass++) {
        correct_step(optimizer, optimizer->rows);
        if (try_step(optimizer) != optimizer->loss)
            break;
    }
    memcpy(weights, work->best, (size_t)count * sizeof(double));
}

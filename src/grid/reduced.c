#include "grid/reduced.h"

#include <math.h>

#include "base/random.h"
#include "grid/vector.h"

enum { FEW_LANES = 64, PATIENCE = 80, MOST_PRODUCTS = 1500, PROBING_PRODUCTS = 20 };
constexpr double MOST_RICCATI_WORK = 4e10;
constexpr double LEAST_SHIFT = 1e-12;
constexpr double REAL_SHIFT = 1e-6; // below this, it may be rounding
constexpr double MOST_SHIFT = 1e8;
constexpr double LEAST_PRICE = 1e-6; // in the preconditioner, for a control that has none

typedef enum { CG_SOLVED, CG_SLOW, CG_DOWNWARD } CgResult;

// Limits and targets make H too ill-conditioned for a diagonal preconditioner.
static bool wants_factors(const Grid *grid) {
    bool hard = riccati_lanes(grid) <= FEW_LANES;
    for (int i = 0; i < grid->form->term_count; i++)
        hard |= grid->form->terms[i].kind == TERM_LIMIT || grid->form->terms[i].kind == TERM_TARGET;
    return hard && riccati_work(grid) <= MOST_RICCATI_WORK;
}

Reduced *reduced_create(Arena *arena, Stepper *stepper, const Hessian *hessian, const GridScales *scales,
                        Run *run) {
    const Grid *grid = stepper->grid;
    Reduced *reduced = NEW(arena, Reduced, 1);
    *reduced = (Reduced){arena, stepper, hessian, run, .count = grid_control_count(grid)};
    double **arrays[] = {&reduced->units,    &reduced->diagonal,       &reduced->norm_weights,
                         &reduced->residual, &reduced->preconditioned, &reduced->direction,
                         &reduced->product};
    for (int i = 0; i < LENGTH(arrays); i++)
        *arrays[i] = NEW(arena, double, reduced->count);
    reduced->change = NEW(arena, double, grid_value_count(grid));
    reduced->pull = NEW(arena, double, grid_value_count(grid));
    grid_control_volumes(grid, scales->swings, reduced->units);
    vector_scale(reduced->count, scales->cost, reduced->units);
    if (wants_factors(grid))
        reduced->riccati = riccati_create(arena, stepper, hessian);
    return reduced;
}

static bool raise_shift(Reduced *reduced) {
    reduced->shift =
        reduced->shift < REAL_SHIFT ? fmax(1000 * reduced->shift, LEAST_SHIFT) : 5 * reduced->shift;
    return reduced->shift < MOST_SHIFT;
}

static bool factor(Reduced *reduced) {
    while (reduced->riccati && !riccati_factor(reduced->riccati, reduced->shift, reduced->units))
        if (!raise_shift(reduced) || reduced->stepper->failed)
            return false;
    return true;
}

bool reduced_prepare(Reduced *reduced) {
    const Grid *grid = reduced->stepper->grid;
    vector_zero(grid_value_count(grid), reduced->pull);
    hessian_add_control_diagonal(reduced->hessian, reduced->pull);
    grid_sum_controls(grid, reduced->pull, reduced->diagonal);
    for (size_t i = 0; i < reduced->count; i++)
        if (reduced->diagonal[i] <= 0)
            reduced->diagonal[i] = LEAST_PRICE * reduced->units[i];
    double before = reduced->shift;
    reduced->shift = 0;
    if (!reduced->riccati || riccati_factor(reduced->riccati, 0, reduced->units))
        return true;
    reduced->shift = fmax(before / 25, LEAST_SHIFT);
    return factor(reduced);
}

static void multiply(Reduced *reduced, const double *in, double *out) {
    const Grid *grid = reduced->stepper->grid;
    grid_set_controls(grid, in, reduced->change);
    sweep_forward(reduced->stepper, reduced->change, nullptr);
    vector_zero(grid_value_count(grid), reduced->pull);
    hessian_apply(reduced->hessian, reduced->change, reduced->pull);
    sweep_backward(reduced->stepper, reduced->pull, nullptr);
    grid_sum_controls(grid, reduced->pull, out);
    for (size_t i = 0; i < reduced->count; i++)
        out[i] += reduced->shift * reduced->units[i] * in[i];
}

static void precondition(Reduced *reduced) {
    vector_copy(reduced->count, reduced->residual, reduced->preconditioned);
    if (reduced->riccati)
        riccati_solve(reduced->riccati, reduced->preconditioned, reduced->change);
    for (size_t i = 0; !reduced->riccati && i < reduced->count; i++)
        reduced->preconditioned[i] /= reduced->diagonal[i] + reduced->shift * reduced->units[i];
}

static double relative_size(const Reduced *reduced, const double *step) {
    double sum = 0;
    for (size_t i = 0; i < reduced->count; i++)
        sum += reduced->norm_weights[i] * step[i] * step[i];
    return sqrt(sum);
}

// The preconditioner is at most H, or equal to it, so the preconditioned residual bounds the step's error.
static CgResult conjugate_gradients(Reduced *reduced, const double *right, double accuracy, double share,
                                    int most, double *step) {
    size_t count = reduced->count;
    double before = 1;
    vector_zero(count, step);
    vector_zero(count, reduced->direction);
    vector_copy(count, right, reduced->residual);
    for (int products = 0;; products++) {
        precondition(reduced);
        double error = relative_size(reduced, reduced->preconditioned);
        if (error == 0 || (products && error <= fmax(accuracy, share * relative_size(reduced, step))))
            return CG_SOLVED;
        if (products == most || !isfinite(error) || run_must_stop(reduced->run))
            return CG_SLOW;
        double energy = vector_dot(count, reduced->residual, reduced->preconditioned);
        vector_scale(count, energy / before, reduced->direction);
        vector_add(count, 1, reduced->preconditioned, reduced->direction);
        before = energy;
        multiply(reduced, reduced->direction, reduced->product);
        double curvature = vector_dot(count, reduced->direction, reduced->product);
        if (curvature <= 0)
            return CG_DOWNWARD;
        vector_add(count, energy / curvature, reduced->direction, step);
        vector_add(count, -energy / curvature, reduced->product, reduced->residual);
    }
}

// The curvature along the last direction, in units.
static double last_curvature(const Reduced *reduced) {
    double size = 0;
    for (size_t i = 0; i < reduced->count; i++)
        size += reduced->units[i] * reduced->direction[i] * reduced->direction[i];
    return vector_dot(reduced->count, reduced->direction, reduced->product) / size;
}

bool reduced_solve(Reduced *reduced, const double *right, double accuracy, double share, double *step) {
    for (;;) {
        bool can_factor = !reduced->riccati && riccati_work(reduced->stepper->grid) <= MOST_RICCATI_WORK;
        CgResult result = conjugate_gradients(
            reduced, right, accuracy, share, can_factor || reduced->riccati ? PATIENCE : MOST_PRODUCTS, step);
        if (result == CG_SOLVED || run_must_stop(reduced->run) || reduced->stepper->failed)
            return result == CG_SOLVED;
        if (result == CG_SLOW && !can_factor)
            return false;
        if (result == CG_SLOW) {
            reduced->riccati = riccati_create(reduced->arena, reduced->stepper, reduced->hessian);
        } else {
            double needed = 2 * (reduced->shift - last_curvature(reduced));
            reduced->shift = fmax(needed, 2 * reduced->shift + LEAST_SHIFT);
        }
        if (!(reduced->shift < MOST_SHIFT) || !factor(reduced))
            return false;
    }
}

bool reduced_finds_saddle(Reduced *reduced, double *step) {
    bool shifted = reduced->shift > REAL_SHIFT;
    if (!shifted && (reduced->riccati || hessian_is_convex(reduced->hessian)))
        return false;
    Arena *scratch = arena_create(reduced->arena);
    double *noise = NEW(scratch, double, reduced->count), shift = reduced->shift;
    Random random = {1};
    for (size_t i = 0; i < reduced->count; i++)
        noise[i] = sqrt(reduced->units[i]) * random_normal(&random);
    reduced->shift = reduced->riccati ? 0 : REAL_SHIFT;
    bool downward = conjugate_gradients(reduced, noise, 0, 1e-4, PROBING_PRODUCTS, step) == CG_DOWNWARD;
    vector_copy(reduced->count, reduced->direction, step);
    reduced->shift = shift;
    arena_free(scratch);
    return shifted || downward;
}

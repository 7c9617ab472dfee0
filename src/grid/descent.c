#include "grid/descent.h"

#include <math.h>

#include "grid/march.h"
#include "grid/vector.h"

enum { MEMORY = 10, MOST_EVALUATIONS = 60, WORD = 60 };
constexpr double SMALL_FALL = 1e-6; // of the cost's scale: Newton's method does better from there on

// L-BFGS-B 3.0, which ships no C header.
void setulb_(const int *n, const int *m, double *x, const double *l, const double *u, const int *nbd,
             double *f, double *g, const double *factr, const double *pgtol, double *wa, int *iwa, char *task,
             const int *iprint, char *csave, int *lsave, int *isave, double *dsave, size_t task_length,
             size_t csave_length);

// Its variables are the controls times `factors`, so that their plain norm is an RMS in swings.
typedef struct {
    int count;
    double *factors, *x, *lows, *highs, *gradient, cost;
    int *kinds, *integers;
    double *reals;
    char task[WORD], words[WORD];
    int flags[4], saved_integers[44];
    double saved_reals[29];
} Minimizer;

double reduced_cost(Stepper *stepper, const double *controls, double *values, double *work,
                    double *gradient) {
    const Grid *grid = stepper->grid;
    grid_set_controls(grid, controls, values);
    if (!march(stepper, values, true))
        return NAN;
    double cost = grid_cost(grid, values, work);
    jacobian_update_all(stepper->jacobian, values);
    sweep_backward(stepper, work, nullptr);
    grid_sum_controls(grid, work, gradient);
    return cost;
}

static void set_bounds(Minimizer *minimizer, const Grid *grid, double *work) {
    const Problem *problem = grid->form->problem;
    for (int side = 0; side < 2; side++) {
        double *bounds = side ? minimizer->highs : minimizer->lows;
        for (int i = 0; i < problem->control_count; i++)
            grid_fill_field(grid, problem_control_field(problem, i),
                            side ? problem->controls[i].max : problem->controls[i].min, work);
        grid_get_controls(grid, work, bounds);
        vector_multiply(minimizer->count, minimizer->factors, bounds);
    }
    static const int KINDS[2][2] = {{0, 3}, {1, 2}}; // [has a low][has a high]
    for (int i = 0; i < minimizer->count; i++)
        minimizer->kinds[i] = KINDS[isfinite(minimizer->lows[i]) != 0][isfinite(minimizer->highs[i]) != 0];
}

static Minimizer minimizer_create(Arena *arena, const Grid *grid, const GridScales *scales,
                                  const double *values, double *work) {
    size_t count = grid_control_count(grid);
    Minimizer minimizer = {(int)count, .kinds = NEW(arena, int, count), NEW(arena, int, 3 * count),
                           NEW(arena, double, (2 * MEMORY + 5) * count + 11 * MEMORY * MEMORY + 8 * MEMORY)};
    double **arrays[] = {&minimizer.factors, &minimizer.x, &minimizer.lows, &minimizer.highs,
                         &minimizer.gradient};
    for (int i = 0; i < LENGTH(arrays); i++)
        *arrays[i] = NEW(arena, double, count);
    grid_control_volumes(grid, scales->swings, minimizer.factors);
    for (size_t i = 0; i < count; i++)
        minimizer.factors[i] = sqrt(minimizer.factors[i]);
    grid_get_controls(grid, values, minimizer.x);
    vector_multiply(count, minimizer.factors, minimizer.x);
    set_bounds(&minimizer, grid, work);
    memset(minimizer.task, ' ', WORD);
    memcpy(minimizer.task, "START",
           strlen("START")); // NOLINT(bugprone-not-null-terminated-result): Fortran's
    return minimizer;
}

static void minimizer_call(Minimizer *minimizer) {
    const int memory = MEMORY, silent = -1;
    const double least_fall = SMALL_FALL / 0x1p-52, least_gradient = 1e-9;
    setulb_(&minimizer->count, &memory, minimizer->x, minimizer->lows, minimizer->highs, minimizer->kinds,
            &minimizer->cost, minimizer->gradient, &least_fall, &least_gradient, minimizer->reals,
            minimizer->integers, minimizer->task, &silent, minimizer->words, minimizer->flags,
            minimizer->saved_integers, minimizer->saved_reals, WORD, WORD);
}

void descend(Stepper *stepper, const GridScales *scales, const Goal *goal, double *values) {
    const Grid *grid = stepper->grid;
    Arena *arena = arena_create(grid->arena);
    size_t value_count = grid_value_count(grid);
    double *work = NEW(arena, double, value_count), *trial = COPY(arena, double, values, value_count);
    double *controls = NEW(arena, double, grid_control_count(grid)), cost = 0;
    Minimizer minimizer = minimizer_create(arena, grid, scales, values, work);
    for (int evaluations = 0; evaluations < MOST_EVALUATIONS && isfinite(cost) && !goal_must_stop(goal);) {
        minimizer_call(&minimizer);
        if (strncmp(minimizer.task, "NEW_X", strlen("NEW_X")) == 0) {
            vector_copy(value_count, trial, values);
            goal_report(goal, cost, NAN);
            continue;
        }
        if (strncmp(minimizer.task, "FG", strlen("FG")) != 0)
            break;
        for (int i = 0; i < minimizer.count; i++)
            controls[i] = minimizer.x[i] / minimizer.factors[i];
        cost = reduced_cost(stepper, controls, trial, work, minimizer.gradient);
        minimizer.cost = cost / scales->cost;
        for (int i = 0; i < minimizer.count; i++)
            minimizer.gradient[i] /= minimizer.factors[i] * scales->cost;
        evaluations++;
    }
    arena_free(arena);
}

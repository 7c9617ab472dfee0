#include "grid/march.h"

#include <math.h>

#include "grid/vector.h"

enum { MOST_ITERATIONS = 60, MOST_HALVINGS = 30 };
constexpr double SETTLED = 1e-10; // corrections, relative to the states
constexpr double ROUNDING = 1e-7; // corrections, relative to the states

typedef struct {
    Stepper *stepper;
    const Grid *grid;
    double *values;
    int step;
    Span rows;
} Newton;

static void find_correction(const Newton *newton, double *correction) {
    grid_residuals(newton->grid, newton->values, newton->step, correction);
    newton->stepper->failed = false;
    step_solve(newton->stepper, newton->step, false, correction, 1);
}

static void save_states(const Newton *newton) {
    size_t size = newton->grid->size;
    for (size_t j = 0; j < (size_t)newton->rows.count; j++)
        vector_copy(size, newton->values + (newton->rows.first + j) * newton->grid->width,
                    newton->stepper->saved + j * size);
}

static void move_states(const Newton *newton, double length, const double *correction) {
    size_t size = newton->grid->size;
    for (size_t j = 0; j < (size_t)newton->rows.count; j++) {
        double *row = newton->values + (newton->rows.first + j) * newton->grid->width;
        vector_copy(size, newton->stepper->saved + j * size, row);
        if (length != 0)
            vector_add(size, -length, correction + j * size, row);
    }
}

static double state_norm(const Newton *newton, const double *vector, int state) {
    Span columns = newton->grid->layouts[state].columns;
    double sum = 0;
    for (int j = 0; j < newton->rows.count; j++) {
        const double *part = vector + (size_t)j * newton->grid->size + columns.first;
        sum += vector_dot(columns.count, part, part);
    }
    return sqrt(sum);
}

// The size of `correction`, against the saved states and their own correction.
static double relative_size(const Newton *newton, const double *correction, const double *own) {
    int state_count = newton->grid->form->problem->state_count;
    double largest = 1e-300, sum = 0;
    for (int state = 0; state < state_count; state++)
        largest = fmax(largest, state_norm(newton, newton->stepper->saved, state));
    for (int state = 0; state < state_count; state++)
        sum += state_norm(newton, correction, state) / (state_norm(newton, newton->stepper->saved, state) +
                                                        state_norm(newton, own, state) + 1e-6 * largest);
    return sum;
}

// Damped by Deuflhard's test: a step is good if the same matrix then asks for a smaller one. A matrix is kept
// for as long as it converges fast.
static bool iterate(const Newton *newton) {
    Stepper *stepper = newton->stepper;
    double *correction = stepper->corrections[0], *next = stepper->corrections[1];
    bool keep = stepper->jacobian->versions[newton->step] > 0;
    if (keep)
        find_correction(newton, correction);
    for (int iteration = 0; iteration < MOST_ITERATIONS; iteration++) {
        bool fresh = !keep;
        if (fresh) {
            jacobian_update(stepper->jacobian, newton->values, newton->step);
            find_correction(newton, correction);
        }
        save_states(newton);
        double size = relative_size(newton, correction, correction), length = 1, ratio = INFINITY;
        for (int halving = 0; isfinite(size) && halving < (fresh ? MOST_HALVINGS : 1); halving++) {
            length = ldexp(1, -halving);
            move_states(newton, length, correction);
            if (size <= SETTLED)
                return true;
            find_correction(newton, next);
            ratio = relative_size(newton, next, correction) / size;
            if (ratio < 1 - length / 4)
                break;
            if (fresh && size <= ROUNDING)
                return true;
            ratio = INFINITY;
        }
        if (ratio == INFINITY)
            move_states(newton, 0, correction);
        if (ratio == INFINITY && fresh)
            return false;
        keep = length == 1 && ratio < 0.05;
        vector_copy((size_t)newton->rows.count * newton->grid->size, next, correction);
    }
    return false;
}

static void fill_states(const Newton *newton, double level) {
    vector_zero(newton->grid->size, newton->values);
    for (int i = 0; i < newton->grid->form->problem->state_count * newton->grid->layouts->columns.count; i++)
        newton->values[i] = level;
}

bool march_step(Stepper *stepper, double *values, int step, bool warm) {
    const Grid *grid = stepper->grid;
    Newton newton = {stepper, grid, values, step, grid_step_rows(grid, step)};
    for (size_t row = newton.rows.first, j = 0; step && !warm && j < (size_t)newton.rows.count; j++)
        vector_copy(grid->size, values + (row - 1) * grid->width, values + (row + j) * grid->width);
    if (grid->form->linear) {
        jacobian_update(stepper->jacobian, values, step);
        find_correction(&newton, stepper->corrections[0]);
        save_states(&newton);
        move_states(&newton, 1, stepper->corrections[0]);
        return isfinite(vector_dot((size_t)newton.rows.count * grid->size, stepper->corrections[0],
                                   stepper->corrections[0]));
    }
    if (warm || step)
        return iterate(&newton) || (warm && march_step(stepper, values, step, false));
    // With nothing to go by, try levels at which few laws are singular.
    static const double LEVELS[] = {0, 1, 300};
    for (int i = 0; i < LENGTH(LEVELS); i++) {
        fill_states(&newton, LEVELS[i]);
        if (iterate(&newton))
            return true;
    }
    return false;
}

bool march(Stepper *stepper, double *values, bool warm) {
    for (int step = 0; step < stepper->grid->step_count; step++)
        if (!march_step(stepper, values, step, warm))
            return false;
    return true;
}

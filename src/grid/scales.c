#include "grid/scales.h"

#include <math.h>

#include "grid/vector.h"

Extent field_extent(const Grid *grid, const double *values, int field) {
    Span columns = grid->layouts[field].columns;
    double low = INFINITY, high = -INFINITY, sum = 0, horizon = 0;
    for (int row = grid->row_count > 1; row < grid->row_count; row++) {
        const double *own = values + (size_t)row * grid->width;
        double square = 0;
        for (int i = columns.first; i < columns.first + columns.count; i++) {
            square += grid->volumes[i] * own[i] * own[i];
            low = own[i] < low ? own[i] : low;
            high = own[i] > high ? own[i] : high;
        }
        sum += square * grid->durations[row];
        horizon += grid->durations[row];
    }
    return (Extent){sqrt(sum / horizon), high - low};
}

static void raise_field(const Grid *grid, int field, double level, double *change) {
    vector_zero(grid_value_count(grid), change);
    grid_fill_field(grid, field, level, change);
}

// How far the cost moves when the values move either way.
static double cost_swing(const Grid *grid, const double *values, double cost, const double *change,
                         double *trial) {
    double swing = 0;
    for (int sign = -1; sign <= 1; sign += 2) {
        vector_copy(grid_value_count(grid), values, trial);
        vector_add(grid_value_count(grid), sign, change, trial);
        double moved = fabs(grid_cost(grid, trial, nullptr) - cost);
        swing = isfinite(moved) ? fmax(swing, moved) : swing;
    }
    return swing;
}

static void size_states(const Grid *grid, const double *values, GridScales *scales) {
    int state_count = grid->form->problem->state_count;
    double largest = 0;
    for (int state = 0; state < state_count; state++)
        largest = fmax(largest, field_extent(grid, values, state).rms);
    for (int state = 0; state < state_count; state++) {
        Extent extent = field_extent(grid, values, state);
        bool zero = !(extent.rms > 1e-13 * largest);
        scales->naturals[state] = !zero ? extent.rms : largest > 0 ? largest : 1;
        scales->swings[state] =
            zero || extent.range < 1e-6 * extent.rms ? scales->naturals[state] : extent_scale(extent, 0);
    }
}

// How far the control must rise to move a state by its swing, or else 0. `response` is the change that then
// follows.
static double moving_size(Stepper *stepper, const GridScales *scales, int field, double *response) {
    const Grid *grid = stepper->grid;
    const Problem *problem = grid->form->problem;
    const Control *control = &problem->controls[field - problem->state_count];
    raise_field(grid, field, 1, response);
    sweep_forward(stepper, response, nullptr);
    double size = control->max > control->min ? control->max - control->min : INFINITY;
    for (int state = 0; state < problem->state_count; state++)
        size = fmin(size, scales->swings[state] / field_extent(grid, response, state).rms);
    size = isfinite(size) ? size : 0;
    vector_scale(grid_value_count(grid), size, response);
    return size;
}

// The RMS of a state's adjoint. An unstable one counts only as far as it would grow at its rate near the end.
static double adjoint_size(const Grid *grid, const double *multipliers, int state) {
    Span columns = grid->layouts[state].columns;
    double sum = 0, elapsed = 0, rate = INFINITY;
    for (int row = grid->row_count - 1; row >= (grid->row_count > 1); row--) {
        const double *own = multipliers + (size_t)row * grid->size;
        for (int i = columns.first; i < columns.first + columns.count; i++)
            sum += grid->volumes[i] * own[i] * own[i] / grid->durations[row];
        elapsed += grid->durations[row];
        if (row == grid_step_rows(grid, grid->step_count - 1).first)
            rate = sqrt(sum / elapsed) / elapsed;
    }
    return fmin(sqrt(sum / elapsed), rate * elapsed);
}

static void size_adjoints(Stepper *stepper, GridScales *scales, double *gradient, double *multipliers) {
    const Grid *grid = stepper->grid;
    const Problem *problem = grid->form->problem;
    const Axis *time = &grid->axes[TIME_AXIS];
    double horizon = time->edges[time->element_count] - time->edges[0];
    for (int state = 0; state < problem->state_count; state++) {
        raise_field(grid, state, scales->cost / scales->swings[state] / horizon, gradient);
        for (size_t row = 0; row < (size_t)grid->row_count; row++) {
            vector_multiply(grid->size, grid->volumes, gradient + row * grid->width);
            vector_scale(grid->size, grid->durations[row], gradient + row * grid->width);
        }
        sweep_backward(stepper, gradient, multipliers);
        double size = adjoint_size(grid, multipliers, state);
        scales->naturals[problem_adjoint_field(problem, state)] = isfinite(size) && size > 0 ? size : 1;
    }
}

GridScales grid_scales(Arena *arena, Stepper *stepper, const double *values) {
    const Grid *grid = stepper->grid;
    const Problem *problem = grid->form->problem;
    int count = form_field_count(grid->form);
    GridScales scales = {NEW(arena, double, count + problem->state_count), NEW(arena, double, count), 0};
    size_states(grid, values, &scales);
    Arena *scratch = arena_create(arena);
    double *change = NEW(scratch, double, grid_value_count(grid)),
           *trial = NEW(scratch, double, grid_value_count(grid));
    double cost = grid_cost(grid, values, nullptr);
    for (int field = 0; field < count; field++) {
        if (field >= problem->state_count) {
            double size =
                fmax(moving_size(stepper, &scales, field, change), field_extent(grid, values, field).rms);
            scales.naturals[field] = scales.swings[field] = size > 0 ? size : 1;
            scales.cost = fmax(scales.cost, cost_swing(grid, values, cost, change, trial));
        }
        raise_field(grid, field, scales.swings[field], change);
        scales.cost = fmax(scales.cost, cost_swing(grid, values, cost, change, trial));
    }
    scales.cost = scales.cost > 0 ? scales.cost : 1;
    if (problem->field_count > count)
        size_adjoints(stepper, &scales, change, trial);
    arena_free(scratch);
    return scales;
}

double constraint_scale(const Grid *grid, const Piece *piece, const double *values, const double *sizes) {
    const Term *term = piece->term;
    double mean = 0;
    for (int step = 0; step < grid->step_count; step++) {
        Span rows = piece_rows(grid, piece, step);
        size_t total = piece_run(grid, piece, term->gradient, values, step);
        for (int jet = 0; jet < term->jet_count; jet++) {
            double size = sizes[term->jets[jet]->index];
            for (int a = 0; a < AXES; a++)
                size /= pow(grid->axes[a].edges[grid->axes[a].element_count] - grid->axes[a].edges[0],
                            form_order(grid->form, term->jets[jet], a));
            for (size_t i = 0; i < total; i++)
                mean += piece_duration(grid, piece, rows.first + (int)(i / piece->point_count)) *
                        piece->weights[i % piece->point_count] * size *
                        fabs(grid->results[(jet + 1) * total + i]);
        }
    }
    return isfinite(mean) && mean > 0 ? mean : 1;
}

#include "grid/terms.h"

#include "grid/vector.h"

Span piece_rows(const Grid *grid, const Piece *piece, int step) {
    Span rows = grid_step_rows(grid, step);
    int first = rows.first > piece->first_row ? rows.first : piece->first_row;
    int end = rows.first + rows.count < piece->end_row ? rows.first + rows.count : piece->end_row;
    return (Span){first, end > first ? end - first : 0};
}

double piece_duration(const Grid *grid, const Piece *piece, int row) {
    const Axis *time = &grid->axes[TIME_AXIS];
    if (!piece->running)
        return 1;
    return grid->durations[row] /
           (term_is_constraint(piece->term) ? time->edges[time->element_count] - time->edges[0] : 1);
}

Window grid_window(const Grid *grid, const double *values, int step) {
    return (Window){step, 1, (double *)values + (size_t)grid_step_rows(grid, step).first * grid->width,
                    grid->work};
}

void piece_read_jet(const Grid *grid, const Piece *piece, int jet, const Window *window, double *points) {
    Span rows = piece_rows(grid, piece, window->step);
    int stages = grid->order.stages, first = rows.first - grid_step_rows(grid, window->step).first;
    ptrdiff_t count = (ptrdiff_t)piece->point_count * window->lanes,
              width = (ptrdiff_t)grid->width * window->lanes;
    const Sparse *stencils = &piece->stencils[jet];
    vector_zero(rows.count * count, points);
    if (!form_order(grid->form, piece->term->jets[jet], TIME_AXIS)) {
        for (int i = 0; i < rows.count; i++)
            sparse_apply(stencils, window->rows + (first + i) * width, window->lanes, points + i * count);
        return;
    }
    // Changes since the step's start, so that a large offset costs no digits.
    double *start = window->work, *change = start + count;
    vector_zero(count, start);
    sparse_apply(stencils, window->rows - width, window->lanes, start);
    vector_scale(count, -1, start);
    for (int stage = 0; stage < stages; stage++) {
        vector_copy(count, start, change);
        sparse_apply(stencils, window->rows + stage * width, window->lanes, change);
        for (int i = 0; i < rows.count; i++)
            vector_add(count,
                       grid->rate_weights[(first + i) * (stages + 1) + stage + 1] /
                           grid_step_length(grid, window->step),
                       change, points + i * count);
    }
}

void piece_add_jet(const Grid *grid, const Piece *piece, int jet, const double *points,
                   const Window *window) {
    Span rows = piece_rows(grid, piece, window->step);
    int stages = grid->order.stages, first = rows.first - grid_step_rows(grid, window->step).first;
    ptrdiff_t count = (ptrdiff_t)piece->point_count * window->lanes,
              width = (ptrdiff_t)grid->width * window->lanes;
    const Sparse *stencils = &piece->stencils[jet];
    if (!form_order(grid->form, piece->term->jets[jet], TIME_AXIS)) {
        for (int i = 0; i < rows.count; i++)
            sparse_apply_transposed(stencils, points + i * count, window->lanes,
                                    window->rows + (first + i) * width);
        return;
    }
    for (int node = 0; node <= stages; node++) {
        vector_zero(count, window->work);
        for (int i = 0; i < rows.count; i++)
            vector_add(count,
                       grid->rate_weights[(first + i) * (stages + 1) + node] /
                           grid_step_length(grid, window->step),
                       points + i * count, window->work);
        sparse_apply_transposed(stencils, window->work, window->lanes, window->rows + (node - 1) * width);
    }
}

static void fill_input(const Grid *grid, const Piece *piece, Span rows, int input, size_t first, int count,
                       double *lanes) {
    const Axis *time = &grid->axes[TIME_AXIS];
    int axis = 0, row = rows.first + (int)(first / piece->point_count),
        point = (int)(first % piece->point_count);
    while (axis < AXES && grid->form->coordinates[axis] != input)
        axis++;
    for (int i = 0; i < count; i++) {
        if (axis == AXES)
            lanes[i] = grid->parameters[input];
        else if (axis == TIME_AXIS)
            lanes[i] = grid->time_shift + (piece->running ? time->at[row - 1] : piece->term->place.at[input]);
        else
            lanes[i] = piece->at[axis][point];
        if (++point == piece->point_count) {
            point = 0;
            row++;
        }
    }
}

static int jet_number(const Term *term, const Expr *leaf) {
    int jet = 0;
    while (term->jets[jet] != leaf)
        jet++;
    return jet;
}

size_t piece_run(const Grid *grid, const Piece *piece, const Program *program, const double *values,
                 int step) {
    Span rows = piece_rows(grid, piece, step);
    size_t total = (size_t)rows.count * piece->point_count;
    Window window = grid_window(grid, values, step);
    for (int k = 0; k < program->leaf_count && total; k++)
        if (program->leaves[k]->kind == EXPR_FIELD) {
            int jet = jet_number(piece->term, program->leaves[k]);
            piece_read_jet(grid, piece, jet, &window, grid->jets + jet * total);
        }
    for (size_t first = 0; first < total; first += TILE) {
        int count = tile_size(first, total);
        for (int k = 0; k < program->leaf_count; k++) {
            const Expr *leaf = program->leaves[k];
            double *lanes = program_register(grid->registers, k);
            if (leaf->kind == EXPR_FIELD)
                vector_copy(count, grid->jets + jet_number(piece->term, leaf) * total + first, lanes);
            else if (leaf->kind == EXPR_SCALAR)
                tile_gather(&grid->unknowns[leaf->index], 0, count, lanes);
            else
                fill_input(grid, piece, rows, leaf->index, first, count, lanes);
        }
        program_run(program, grid->registers, count);
        for (int k = 0; k < program->result_count; k++)
            vector_copy(count, program_register(grid->registers, program->results[k]),
                        grid->results + k * total + first);
    }
    return total;
}

void grid_residuals(const Grid *grid, const double *values, int step, double *residuals) {
    Span rows = grid_step_rows(grid, step);
    vector_zero((size_t)rows.count * grid->size, residuals);
    for (const Piece *piece = grid->pieces; piece < grid->pieces + grid->form->term_count; piece++) {
        if (piece->term->kind != TERM_EQUATION || !piece_run(grid, piece, piece->term->value, values, step))
            continue;
        for (size_t i = 0; i < (size_t)rows.count; i++)
            sparse_apply(&piece->test, grid->results + i * piece->point_count, 1, residuals + i * grid->size);
    }
}

static double piece_cost(const Grid *grid, const Piece *piece, const double *values, int step,
                         double *gradient) {
    const Term *term = piece->term;
    Span rows = piece_rows(grid, piece, step);
    size_t total = piece_run(grid, piece, gradient ? term->gradient : term->value, values, step);
    size_t count = piece->point_count;
    double cost = 0;
    for (int i = 0; i < rows.count; i++)
        cost += piece_duration(grid, piece, rows.first + i) *
                vector_dot(count, piece->weights, grid->results + i * count);
    for (int jet = 0; gradient && total && jet < term->jet_count; jet++) {
        double *partials = grid->results + (jet + 1) * total;
        for (int i = 0; i < rows.count; i++) {
            vector_multiply(count, piece->weights, partials + i * count);
            vector_scale(count, piece_duration(grid, piece, rows.first + i), partials + i * count);
        }
        Window window = grid_window(grid, gradient, step);
        piece_add_jet(grid, piece, jet, partials, &window);
    }
    return cost;
}

double grid_cost(const Grid *grid, const double *values, double *gradient) {
    if (gradient)
        vector_zero(grid_value_count(grid), gradient);
    double cost = 0;
    for (const Piece *piece = grid->pieces; piece < grid->pieces + grid->form->term_count; piece++)
        for (int step = 0; piece->term->kind == TERM_COST && step < grid->step_count; step++)
            cost += piece_cost(grid, piece, values, step, gradient);
    return cost;
}

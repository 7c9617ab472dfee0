#include "grid/grid.h"

#include <math.h>

#include "grid/vector.h"

// The points of a place along each axis of space.
typedef struct {
    int counts[AXES], total;
    Spot *spots[AXES];
    double *at[AXES], *weights[AXES];
} Points;

static void split_index(int index, const int counts[AXES], int parts[AXES]) {
    for (int axis = AXES - 1; axis > 0; axis--) {
        parts[axis] = index % counts[axis];
        index /= counts[axis];
    }
}

static Points points_of(Arena *arena, const Grid *grid, const Place *place) {
    const Form *form = grid->form;
    Points points = {.total = 1};
    for (int a = 1; a < AXES; a++) {
        const Axis *axis = &grid->axes[a];
        bool fixed = form_axis_in(form, a, place->fixed);
        points.counts[a] = fixed ? 1 : axis->point_count;
        points.total *= points.counts[a];
        points.spots[a] = NEW(arena, Spot, points.counts[a]);
        points.at[a] = COPY(arena, double, axis->at, points.counts[a]);
        points.weights[a] = COPY(arena, double, axis->weights, points.counts[a]);
        for (int i = 0; i < points.counts[a]; i++)
            points.spots[a][i] = axis_point(axis, i);
        if (fixed) {
            double at = points.at[a][0] = place->at[form->coordinates[a]];
            points.spots[a][0] = axis_find(axis, at);
            points.weights[a][0] =
                at == 0 || place_is_point(form->problem, place) ? 1 : axis_density(form, a, at);
        }
    }
    return points;
}

static Sparse kronecker(Arena *arena, const Sparse *outer, const Sparse *inner) {
    Sparse product =
        sparse_create(arena, outer->row_count * inner->row_count, outer->column_count * inner->column_count,
                      (size_t)sparse_size(outer) * sparse_size(inner));
    for (int i = 0; i < outer->row_count; i++)
        for (int j = 0; j < inner->row_count; j++) {
            for (int a = outer->starts[i]; a < outer->starts[i + 1]; a++)
                for (int b = inner->starts[j]; b < inner->starts[j + 1]; b++)
                    sparse_add(&product, outer->columns[a] * inner->column_count + inner->columns[b],
                               outer->values[a] * inner->values[b]);
            sparse_end_row(&product);
        }
    return product;
}

// From a field's nodes to a derivative at the points.
static Sparse derivative_matrix(Arena *arena, const Grid *grid, const Layout *layout, const Points *points,
                                const int orders[AXES]) {
    Sparse product = {0};
    for (int a = AXES - 1; a > 0; a--) {
        Sparse factor = sparse_create(arena, points->counts[a], layout->counts[a],
                                      (size_t)points->counts[a] * grid->axes[a].bases[layout->basis].size);
        for (int i = 0; i < points->counts[a]; i++) {
            Stencil stencil =
                layout->along[a] ? axis_stencil(&grid->axes[a], layout->basis, points->spots[a][i], orders[a])
                                 : (Stencil){orders[a] == 0, {0}, {1}};
            for (int j = 0; j < stencil.count; j++)
                sparse_add(&factor, stencil.nodes[j], stencil.weights[j]);
            sparse_end_row(&factor);
        }
        product = a == AXES - 1 ? factor : kronecker(arena, &factor, &product);
    }
    return product;
}

static Place face_of(const Grid *grid, const Slope *slope) {
    int coordinate = grid->form->coordinates[slope->axis];
    const Input *input = &grid->form->problem->inputs[coordinate];
    Place face = {.fixed = 1U << coordinate};
    face.at[coordinate] = slope->side ? input->high : input->low;
    return face;
}

// The slope that stands for a jet at a place, or -1.
static int slope_for(const Grid *grid, const Expr *jet, const Place *place) {
    const Form *form = grid->form;
    for (int i = 0; i < form->slope_count && orders_total(jet->orders) == 1; i++) {
        const Slope *slope = &form->slopes[i];
        int coordinate = form->coordinates[slope->axis];
        if (slope->state == jet->index && jet->orders.along[coordinate] && place->fixed >> coordinate & 1 &&
            place->at[coordinate] == face_of(grid, slope).at[coordinate])
            return i;
    }
    return -1;
}

// The column of a slope at a point, given the stencils of its state's value; or -1.
static int slope_column(const Grid *grid, int slope, const Sparse *values, int point) {
    bool at_node = values->starts[point + 1] - values->starts[point] == 1;
    return at_node ? grid->slope_columns[slope][values->columns[values->starts[point]]] : -1;
}

static Sparse jet_stencils(Arena *scratch, const Grid *grid, const Piece *piece, const Points *points,
                           const Expr *jet) {
    const Layout *layout = &grid->layouts[jet->index];
    int orders[AXES],
        slope = piece->first_row == 0 && grid->row_count > 1 ? -1 : slope_for(grid, jet, &piece->term->place);
    for (int a = 0; a < AXES; a++)
        orders[a] = form_order(grid->form, jet, a);
    Sparse inside = derivative_matrix(scratch, grid, layout, points, orders);
    Sparse values = slope < 0 ? inside : derivative_matrix(scratch, grid, layout, points, (int[AXES]){0});
    Sparse stencils = sparse_create(grid->arena, points->total, grid->width, sparse_size(&inside));
    for (int point = 0; point < points->total; point++) {
        int column = slope < 0 ? -1 : slope_column(grid, slope, &values, point);
        if (column >= 0)
            sparse_add(&stencils, column, 1);
        for (int entry = inside.starts[point]; column < 0 && entry < inside.starts[point + 1]; entry++)
            sparse_add(&stencils, layout->columns.first + inside.columns[entry], inside.values[entry]);
        sparse_end_row(&stencils);
    }
    return stencils;
}

static Sparse test_matrix(Arena *scratch, const Grid *grid, const Piece *piece, const Points *points) {
    const Term *term = piece->term;
    const Layout *layout = &grid->layouts[term->state];
    int orders[AXES] = {0};
    if (term->test_axis >= 0)
        orders[term->test_axis] = 1;
    Sparse functions = derivative_matrix(scratch, grid, layout, points, orders);
    Sparse weighted = sparse_create(scratch, points->total, grid->size, sparse_size(&functions));
    for (int point = 0; point < points->total; point++) {
        for (int entry = functions.starts[point]; entry < functions.starts[point + 1]; entry++) {
            int node = functions.columns[entry];
            int equation =
                term->slope < 0 ? layout->columns.first + node : grid->slope_columns[term->slope][node];
            if (equation >= 0)
                sparse_add(&weighted, equation, functions.values[entry] * piece->weights[point]);
        }
        sparse_end_row(&weighted);
    }
    return sparse_transpose(grid->arena, &weighted);
}

static void place_in_time(const Grid *grid, Piece *piece) {
    const Form *form = grid->form;
    piece->running = !form_axis_in(form, TIME_AXIS, piece->term->place.fixed);
    if (piece->running) {
        piece->first_row = grid->row_count > 1;
        piece->end_row = grid->row_count;
        return;
    }
    Spot spot = axis_find(&grid->axes[TIME_AXIS], piece->term->place.at[form->coordinates[TIME_AXIS]]);
    piece->first_row = (spot.element + (spot.unit > 0.5)) * grid->order.stages;
    piece->end_row = piece->first_row + 1;
}

static Piece piece_create(const Grid *grid, const Term *term) {
    Arena *scratch = arena_create(grid->arena);
    Points points = points_of(scratch, grid, &term->place);
    Piece piece = {term, .point_count = points.total, .weights = NEW(grid->arena, double, points.total)};
    place_in_time(grid, &piece);
    for (int a = 1; a < AXES; a++)
        piece.at[a] = NEW(grid->arena, double, points.total);
    double volume = 0;
    for (int point = 0, parts[AXES]; point < points.total; point++) {
        split_index(point, points.counts, parts);
        piece.weights[point] = 1;
        for (int a = 1; a < AXES; a++) {
            piece.at[a][point] = points.at[a][parts[a]];
            piece.weights[point] *= points.weights[a][parts[a]];
        }
        volume += piece.weights[point];
    }
    bool is_point_cost = term->kind == TERM_COST && place_is_point(grid->form->problem, &term->place);
    if (term_is_constraint(term) || is_point_cost)
        vector_scale(points.total, 1 / volume, piece.weights);
    piece.stencils = NEW(grid->arena, Sparse, term->jet_count);
    for (int jet = 0; jet < term->jet_count; jet++)
        piece.stencils[jet] = jet_stencils(scratch, grid, &piece, &points, term->jets[jet]);
    if (term->kind == TERM_EQUATION)
        piece.test = test_matrix(scratch, grid, &piece, &points);
    arena_free(scratch);
    return piece;
}

static void lay_out_field(Grid *grid, int field) {
    const Problem *problem = grid->form->problem;
    Layout *layout = &grid->layouts[field];
    layout->basis = field < problem->state_count ? BASIS_STATE : BASIS_CONTROL;
    layout->columns = (Span){grid->width, 1};
    for (int a = 0; a < AXES; a++) {
        layout->along[a] = form_axis_in(grid->form, a, problem->coordinates_of[field]);
        layout->counts[a] =
            layout->along[a] && a != TIME_AXIS ? grid->axes[a].bases[layout->basis].node_count : 1;
        layout->columns.count *= layout->counts[a];
    }
    grid->width += layout->columns.count;
}

// Where faces that fix a state's value meet, the first of them keeps its condition.
static void lay_out_slope(Grid *grid, int index) {
    const Slope *slopes = grid->form->slopes, *slope = &slopes[index];
    const Layout *layout = &grid->layouts[slope->state];
    int *columns = grid->slope_columns[index] = NEW(grid->arena, int, layout->columns.count);
    for (int node = 0, parts[AXES]; node < layout->columns.count; node++) {
        split_index(node, layout->counts, parts);
        bool wanted = parts[slope->axis] == (slope->side ? layout->counts[slope->axis] - 1 : 0);
        for (int other = 0; other < index && wanted && slope->fixes_value; other++)
            wanted = !(slopes[other].state == slope->state && slopes[other].fixes_value &&
                       grid->slope_columns[other][node] >= 0);
        columns[node] = wanted ? grid->width++ : -1;
    }
}

static void lay_out(Grid *grid) {
    const Form *form = grid->form;
    const Problem *problem = form->problem;
    grid->layouts = NEW(grid->arena, Layout, form_field_count(form));
    grid->slope_columns = NEW(grid->arena, int *, form->slope_count);
    for (int state = 0; state < problem->state_count; state++)
        lay_out_field(grid, state);
    for (int slope = 0; slope < form->slope_count; slope++)
        lay_out_slope(grid, slope);
    grid->size = grid->width;
    for (int varying = 1; varying >= 0; varying--) {
        int before = grid->width;
        for (int field = problem->state_count; field < form_field_count(form); field++)
            if (form_axis_in(form, TIME_AXIS, problem->coordinates_of[field]) == varying)
                lay_out_field(grid, field);
        *(varying ? &grid->varying_count : &grid->lasting_count) = grid->width - before;
    }
}

static void measure_volumes(Grid *grid) {
    Arena *scratch = arena_create(grid->arena);
    Points points = points_of(scratch, grid, &(Place){0});
    double *weights = NEW(scratch, double, points.total), volume = 0;
    for (int point = 0, parts[AXES]; point < points.total; point++) {
        split_index(point, points.counts, parts);
        weights[point] =
            points.weights[1][parts[1]] * points.weights[2][parts[2]] * points.weights[3][parts[3]];
        volume += weights[point];
    }
    vector_scale(points.total, 1 / volume, weights);
    grid->volumes = NEW(grid->arena, double, grid->width);
    for (const Layout *layout = grid->layouts; layout < grid->layouts + form_field_count(grid->form);
         layout++) {
        Sparse values = derivative_matrix(scratch, grid, layout, &points, (int[AXES]){0});
        sparse_apply_transposed(&values, weights, 1, grid->volumes + layout->columns.first);
    }
    arena_free(scratch);
}

static void measure_time(Grid *grid) {
    const Axis *time = &grid->axes[TIME_AXIS];
    bool steady = grid->form->coordinates[TIME_AXIS] < 0;
    int stages = grid->order.stages;
    grid->step_count = steady ? 1 : time->element_count + 1;
    grid->row_count = steady ? 1 : time->point_count + 1;
    grid->durations = NEW(grid->arena, double, grid->row_count);
    vector_copy(time->point_count, time->weights, grid->durations + !steady);
    grid->rate_weights = NEW(grid->arena, double, stages *(stages + 1));
    const double *unit = time->bases[BASIS_STATE].unit[0];
    for (int stage = 0; stage < stages && !steady; stage++)
        lagrange_weights(unit, stages + 1, unit[stage + 1], 1, grid->rate_weights + stage * (stages + 1));
}

static void make_scratch(Grid *grid) {
    size_t registers = 0, jets = 0, results = 0;
    for (const Piece *piece = grid->pieces; piece < grid->pieces + grid->form->term_count; piece++) {
        const Program *programs[] = {piece->term->value, piece->term->gradient, piece->term->curvature};
        for (int i = 0; i < LENGTH(programs) && programs[i]; i++) {
            registers = larger(registers, programs[i]->register_count);
            results = larger(results, programs[i]->result_count);
        }
        jets = larger(jets, piece->term->jet_count);
        grid->most_lanes = larger(grid->most_lanes, (size_t)piece->point_count * (grid->order.stages + 1));
    }
    grid->registers = NEW(grid->arena, double, registers *TILE);
    grid->jets = NEW(grid->arena, double, jets * grid->most_lanes);
    grid->results = NEW(grid->arena, double, results * grid->most_lanes);
    grid->work = NEW(grid->arena, double, 2 * grid->most_lanes);
}

Grid *grid_create(Arena *arena, const Form *form, const Mesh *mesh, Order order) {
    Grid *grid = NEW(arena, Grid, 1);
    *grid = (Grid){arena, form, .order = order};
    if (form->coordinates[TIME_AXIS] < 0)
        grid->order.stages = 1;
    for (int a = 0; a < AXES; a++)
        grid->axes[a] = axis_create(arena, form, mesh, a, order);
    measure_time(grid);
    lay_out(grid);
    measure_volumes(grid);
    grid->pieces = NEW(arena, Piece, form->term_count);
    for (int i = 0; i < form->term_count; i++)
        grid->pieces[i] = piece_create(grid, &form->terms[i]);
    make_scratch(grid);
    return grid;
}

void grid_set_controls(const Grid *grid, const double *controls, double *values) {
    size_t varying = grid->varying_count;
    for (int row = 0; row < grid->row_count; row++) {
        double *to = values + (size_t)row * grid->width + grid->size;
        vector_copy(varying, controls + (row ? row - 1 : 0) * varying, to);
        vector_copy(grid->lasting_count, controls + (grid->row_count - 1) * varying, to + varying);
    }
}

void grid_get_controls(const Grid *grid, const double *values, double *controls) {
    size_t varying = grid->varying_count;
    for (int row = 1; row < grid->row_count; row++)
        vector_copy(varying, values + (size_t)row * grid->width + grid->size, controls + (row - 1) * varying);
    vector_copy(grid->lasting_count, values + grid->size + varying,
                controls + (grid->row_count - 1) * varying);
}

void grid_sum_controls(const Grid *grid, const double *gradient, double *controls) {
    grid_get_controls(grid, gradient, controls);
    for (int row = 1; row < grid->row_count; row++)
        vector_add(grid->lasting_count, 1, gradient + (size_t)(row + 1) * grid->width - grid->lasting_count,
                   controls + (size_t)(grid->row_count - 1) * grid->varying_count);
}

void grid_control_volumes(const Grid *grid, const double *sizes, double *controls) {
    const Axis *time = &grid->axes[TIME_AXIS];
    double horizon = time->edges[time->element_count] - time->edges[0];
    for (int field = grid->form->problem->state_count; field < form_field_count(grid->form); field++) {
        const Layout *layout = &grid->layouts[field];
        bool varying = layout->along[TIME_AXIS];
        for (int row = varying ? 1 : grid->row_count - 1; row < grid->row_count; row++) {
            double *to =
                controls + ((ptrdiff_t)(row - 1) * grid->varying_count + layout->columns.first - grid->size);
            vector_copy(layout->columns.count, grid->volumes + layout->columns.first, to);
            vector_scale(layout->columns.count,
                         (varying ? grid->durations[row] / horizon : 1) / (sizes[field] * sizes[field]), to);
        }
    }
}

void grid_fill_field(const Grid *grid, int field, double level, double *values) {
    Span columns = grid->layouts[field].columns;
    for (double *row = values; row < values + grid_value_count(grid); row += grid->width)
        for (int i = columns.first; i < columns.first + columns.count; i++)
            row[i] = level;
}

void grid_fill_slopes(const Grid *grid, double *values) {
    Arena *scratch = arena_create(grid->arena);
    for (int i = 0; i < grid->form->slope_count; i++) {
        const Slope *slope = &grid->form->slopes[i];
        const Layout *layout = &grid->layouts[slope->state];
        Place face = face_of(grid, slope);
        Points points = points_of(scratch, grid, &face);
        int orders[AXES] = {0};
        Sparse nodes = derivative_matrix(scratch, grid, layout, &points, orders);
        orders[slope->axis] = 1;
        Sparse derivative = derivative_matrix(scratch, grid, layout, &points, orders);
        for (double *row = values; row < values + grid_value_count(grid); row += grid->width) {
            vector_zero(points.total, grid->work);
            sparse_apply(&derivative, row + layout->columns.first, 1, grid->work);
            for (int point = 0; point < points.total; point++)
                if (slope_column(grid, i, &nodes, point) >= 0)
                    row[slope_column(grid, i, &nodes, point)] = grid->work[point];
        }
    }
    arena_free(scratch);
}

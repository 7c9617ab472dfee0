#include "grid/raster.h"

#include <math.h>

#include "base/assume.h"
#include "grid/vector.h"

Raster raster_gauss(Arena *arena, const Form *form, const Mesh *mesh, const int per_element[AXES]) {
    Raster raster;
    for (int a = 0; a < AXES; a++) {
        int size = form->coordinates[a] < 0 ? 1 : per_element[a],
            count = raster.counts[a] = size * mesh->counts[a];
        double nodes[MOST_NODES], weights[MOST_NODES], sum = 0;
        quadrature_rule(RULE_GAUSS, size, nodes, weights);
        raster.at[a] = NEW(arena, double, count);
        raster.weights[a] = NEW(arena, double, count);
        for (int i = 0; i < count; i++) {
            const double *edges = mesh->edges[a] + i / size;
            raster.at[a][i] = edges[0] + nodes[i % size] * (edges[1] - edges[0]);
            sum += raster.weights[a][i] =
                weights[i % size] * (edges[1] - edges[0]) * axis_density(form, a, raster.at[a][i]);
        }
        vector_scale(count, 1 / sum, raster.weights[a]);
    }
    return raster;
}

Raster raster_of_grid(Arena *arena, const Grid *grid) {
    const Axis *time = &grid->axes[TIME_AXIS];
    Raster raster = {.counts = {grid->row_count}, .at = {NEW(arena, double, grid->row_count)}};
    raster.at[TIME_AXIS][0] = time->edges[0];
    vector_copy(grid->row_count - 1, time->at, raster.at[TIME_AXIS] + 1);
    for (int a = 1; a < AXES; a++) {
        raster.counts[a] = grid->axes[a].point_count;
        raster.at[a] = grid->axes[a].at;
    }
    return raster;
}

Extent raster_extent(const Raster *raster, const double *samples, const double *less) {
    double sum = 0, low = INFINITY, high = -INFINITY;
    size_t at = 0;
    for (int t = 0; t < raster->counts[0]; t++)
        for (int i = 0; i < raster->counts[1]; i++)
            for (int j = 0; j < raster->counts[2]; j++) {
                double weight = raster->weights[0][t] * raster->weights[1][i] * raster->weights[2][j];
                for (int k = 0; k < raster->counts[3]; k++, at++) {
                    double value = samples[at] - (less ? less[at] : 0);
                    sum += weight * raster->weights[3][k] * value * value;
                    low = value < low ? value : low;
                    high = value > high ? value : high;
                }
            }
    return (Extent){sqrt(sum), high - low};
}

// From nodes to positions along one axis.
static Sparse reading_matrix(Arena *arena, const Axis *axis, BasisKind kind, bool along, const double *at,
                             int count) {
    Sparse matrix = sparse_create(arena, count, along ? axis->bases[kind].node_count : 1,
                                  (size_t)count * axis->bases[kind].size);
    for (int i = 0; i < count; i++) {
        Stencil stencil =
            along ? axis_stencil(axis, kind, axis_find(axis, at[i]), 0) : (Stencil){1, {0}, {1}};
        for (int j = 0; j < stencil.count; j++)
            sparse_add(&matrix, stencil.nodes[j], stencil.weights[j]);
        sparse_end_row(&matrix);
    }
    return matrix;
}

void grid_read_field(const Grid *grid, const double *values, const double *multipliers, int field,
                     const Raster *raster, double *samples) {
    bool adjoint = field >= form_field_count(grid->form);
    const Layout *layout = &grid->layouts[adjoint ? field - form_field_count(grid->form) : field];
    Arena *scratch = arena_create(grid->arena);
    size_t count = layout->columns.count, rows = layout->along[TIME_AXIS] ? grid->row_count : 1;
    double *tensor = NEW(scratch, double, rows *count);
    for (size_t row = 0; row < rows; row++)
        if (!adjoint)
            vector_copy(count, values + row * grid->width + layout->columns.first, tensor + row * count);
        else if (grid->durations[row] > 0)
            vector_add(count, 1 / grid->durations[row],
                       multipliers + row * grid->size + layout->columns.first, tensor + row * count);

    size_t outer = rows * count, inner = 1;
    for (int a = AXES - 1; a >= 0; a--) {
        Sparse matrix =
            reading_matrix(scratch, &grid->axes[a], adjoint && a == TIME_AXIS ? BASIS_CONTROL : layout->basis,
                           layout->along[a], raster->at[a], raster->counts[a]);
        outer /= matrix.column_count;
        if (a > 0 && grid->form->coordinates[a] < 0)
            continue;
        double *next = a ? NEW(scratch, double, outer *matrix.row_count *inner) : samples;
        vector_zero(a ? 0 : raster_size(raster), samples);
        for (size_t i = 0; i < outer; i++)
            sparse_apply(&matrix, tensor + i * matrix.column_count * inner, (int)inner,
                         next + i * matrix.row_count * inner);
        inner *= matrix.row_count;
        tensor = next;
    }
    arena_free(scratch);
}

void grid_read_control(const Grid *grid, const double *values, int field, const Raster *raster,
                       double *samples) {
    ASSUME(field < form_field_count(grid->form));
    const Problem *problem = grid->form->problem;
    const Control *control = &problem->controls[field - problem->state_count];
    grid_read_field(grid, values, nullptr, field, raster, samples);
    for (double *sample = samples, *end = samples + raster_size(raster); sample < end; sample++)
        *sample = *sample < control->min ? control->min : *sample > control->max ? control->max : *sample;
}

static int node_at(const Grid *grid, const Layout *layout, int axis, int point) {
    return layout->along[axis] ? grid->axes[axis].bases[layout->basis].nodes[point] : 0;
}

void grid_load_field(const Grid *grid, int field, const double *samples, double *values) {
    const Layout *layout = &grid->layouts[field];
    const Axis *axes = grid->axes;
    for (size_t row = 0; row < (size_t)grid->row_count; row++) {
        double *nodes = values + row * grid->width + layout->columns.first;
        for (int i = 0; i < axes[1].point_count; i++)
            for (int j = 0; j < axes[2].point_count; j++) {
                int line = (node_at(grid, layout, 1, i) * layout->counts[2] + node_at(grid, layout, 2, j)) *
                           layout->counts[3];
                for (int k = 0; k < axes[3].point_count; k++)
                    nodes[line + node_at(grid, layout, 3, k)] = *samples++;
            }
    }
}

size_t grid_reading_size(const Grid *grid) {
    size_t size = 1;
    for (int a = 0; a < AXES; a++)
        size *= grid->axes[a].bases[BASIS_STATE].size;
    return size;
}

void grid_add_reading(const Grid *grid, int state, const double *point, bool in_row, Sparse *matrix) {
    const Layout *layout = &grid->layouts[state];
    Stencil along[AXES];
    for (int a = 0; a < AXES; a++)
        along[a] = !layout->along[a] || (a == TIME_AXIS && in_row)
                       ? (Stencil){1, {0}, {1}}
                       : axis_stencil(&grid->axes[a], BASIS_STATE,
                                      axis_find(&grid->axes[a], point[grid->form->coordinates[a]]), 0);
    for (int t = 0; t < along[0].count; t++)
        for (int i = 0; i < along[1].count; i++)
            for (int j = 0; j < along[2].count; j++)
                for (int k = 0; k < along[3].count; k++) {
                    int node =
                        (along[1].nodes[i] * layout->counts[2] + along[2].nodes[j]) * layout->counts[3] +
                        along[3].nodes[k];
                    sparse_add(matrix, along[0].nodes[t] * grid->width + layout->columns.first + node,
                               along[0].weights[t] * along[1].weights[i] * along[2].weights[j] *
                                   along[3].weights[k]);
                }
    sparse_end_row(matrix);
}

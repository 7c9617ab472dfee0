#include "grid/switches.h"

#include <math.h>

#include "base/assume.h"

constexpr double JUST_BEFORE = 1e-6; // of a step
constexpr double LEAP = 0.5;         // of a control's range
constexpr double SHORT_STEP = 0.01;  // of the horizon, times the tolerance squared

typedef struct {
    Arena *arena;
    const Grid *grid;
    const double *values;
    int field;
    const Control *control;
    Raster raster; // as dense as the nodes
    Roughness *roughness;
} Search;

static double *read_control(const Search *search, const Raster *raster) {
    double *samples = NEW(search->arena, double, raster_size(raster));
    grid_read_control(search->grid, search->values, search->field, raster, samples);
    return samples;
}

static void add_square(const Search *search, int axis, Spot spot, double square) {
    search->roughness->squares[axis][spot.element] += square;
    search->roughness->quarters[axis][4 * spot.element + (int)fmin(4 * spot.unit, 3)] += square;
}

// Any jump at a step's start may belong at its first stage, unless the data jump there.
static void add_jumps_at_steps(const Search *search) {
    const Axis *time = &search->grid->axes[TIME_AXIS];
    const double *edges = time->edges;
    Raster sides = search->raster, slice = sides;
    sides.counts[TIME_AXIS] = 2 * (time->element_count - 1);
    sides.at[TIME_AXIS] = NEW(search->arena, double, sides.counts[TIME_AXIS]);
    for (int step = 1; step < time->element_count; step++) {
        sides.at[TIME_AXIS][2 * step - 2] = edges[step] - JUST_BEFORE * (edges[step] - edges[step - 1]);
        sides.at[TIME_AXIS][2 * step - 1] = edges[step];
    }
    slice.counts[TIME_AXIS] = 1;
    slice.weights[TIME_AXIS] = &(double){1};
    size_t size = raster_size(&slice);
    const double *samples = read_control(search, &sides);
    for (int step = 1; step < time->element_count; step++, samples += 2 * size) {
        double gap = time->bases[BASIS_CONTROL].unit[1][0] * (edges[step + 1] - edges[step]) /
                     (edges[time->element_count] - edges[0]);
        if (!data_jump_at(search->grid->form, TIME_AXIS, edges[step]))
            add_square(search, TIME_AXIS, (Spot){step, 0},
                       gap * pow(raster_extent(&slice, samples, samples + size).rms, 2));
    }
}

// A leap over much of the control's range, from one point to the next along an axis of space.
static void add_leaps(const Search *search, int a, const double *samples) {
    const Raster *raster = &search->raster;
    const Axis *axis = &search->grid->axes[a];
    size_t stride = raster_stride(raster, a);
    ASSUME(stride > 0);
    for (size_t i = 0; i + stride < raster_size(raster); i++) {
        double leap = fabs(samples[i + stride] - samples[i]);
        int along = (int)(i / stride % raster->counts[a]);
        if (leap <= LEAP * (search->control->max - search->control->min) || along + 1 == raster->counts[a])
            continue;
        Spot spot = axis_find(axis, raster->at[a][along]), next = axis_find(axis, raster->at[a][along + 1]);
        if (spot.element == next.element || !data_jump_at(search->grid->form, a, axis->edges[next.element]))
            add_square(search, a, spot, raster_weight(raster, 0, AXES, i) * leap * leap / 2);
    }
}

Roughness unseen_switches(Arena *arena, const Mesh *mesh, const Grid *grid, const double *values, int field) {
    const Problem *problem = grid->form->problem;
    Roughness roughness = roughness_create(arena, mesh);
    Arena *scratch = arena_create(arena);
    int points = grid->order.degree + 1;
    Search search = {
        scratch,
        grid,
        values,
        field,
        &problem->controls[field - problem->state_count],
        raster_gauss(scratch, grid->form, mesh, (int[AXES]){grid->order.stages, points, points, points}),
        &roughness};
    if (grid->layouts[field].along[TIME_AXIS] && mesh->counts[TIME_AXIS] > 1)
        add_jumps_at_steps(&search);
    const double *samples = nullptr;
    for (int a = 1; a < AXES && isfinite(search.control->max - search.control->min); a++)
        if (grid->layouts[field].along[a]) {
            samples = samples ? samples : read_control(&search, &search.raster);
            add_leaps(&search, a, samples);
        }
    arena_free(scratch);
    return roughness;
}

void mesh_see_switches(Arena *arena, const Form *form, double tol, Mesh *mesh) {
    bool may_switch = false;
    for (const Term *term = form->terms; term < form->terms + form->term_count; term++)
        may_switch |= term->kind == TERM_BOUND && !form_prices(form, term->jets[0]);
    if (!may_switch || form->coordinates[TIME_AXIS] < 0)
        return;
    const double *edges = mesh->edges[TIME_AXIS];
    int step_count = mesh->counts[TIME_AXIS], count = 0;
    double *cuts = NEW(arena, double, step_count);
    for (int step = 0; step < step_count; step++)
        if (!step || data_jump_at(form, TIME_AXIS, edges[step]))
            cuts[count++] = edges[step] + fmax(SHORT_STEP * tol * tol, 1e-9) * (edges[step_count] - edges[0]);
    mesh_cut(arena, mesh, TIME_AXIS, cuts, count);
}

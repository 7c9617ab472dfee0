#include "grid/plant.h"

#include <math.h>

#include "base/error.h"
#include "grid/march.h"
#include "grid/raster.h"
#include "grid/vector.h"

// By the dimension of space.
static const PlantResolution TRUE_TO_LIFE[AXES] = {{1, 1, 2, 3}, {4, 5, 3, 3}, {3, 5, 2, 3}, {2, 5, 2, 2}};
constexpr double STEP_GROWTH = 3;
enum { MOST_MAPPED = 400 };

// The grid spans one period. Its last row is the present, with the controls last held.
struct Plant {
    Grid *grid;
    Stepper *stepper;
    double period, start, *parameters, *values, *now, *profile;
    bool feels_parameters;
    // Equations that are linear and the same in every period make the next row an affine function of this
    // one's states and the controls: map[1 + state node + control][size]. Otherwise it is null.
    double *map, *inputs;
    bool mapped;
};

struct Probe {
    Sparse matrix;
};

static bool equations_use(const Form *form, int input) {
    for (const Term *term = form->terms; term < form->terms + form->term_count; term++)
        if (term->kind == TERM_EQUATION && !form_axis_in(form, TIME_AXIS, term->place.fixed) &&
            form_uses_input(form, term->formula, input))
            return true;
    return false;
}

static bool cost_reads_rates(const Form *form) {
    for (const Term *term = form->terms; term < form->terms + form->term_count; term++)
        for (int jet = 0; term->kind == TERM_COST && jet < term->jet_count; jet++)
            if (form_order(form, term->jets[jet], TIME_AXIS))
                return true;
    return false;
}

static int node_count(const Plant *plant) {
    return plant->grid->form->problem->state_count * plant->grid->layouts->columns.count;
}

static Grid *period_grid(Arena *arena, const Form *form, double period, PlantResolution resolution) {
    int elements = resolution.elements;
    Mesh mesh = mesh_create(arena, form, (int[AXES]){1, elements, elements, elements});
    double *edges = NEW(arena, double, resolution.steps + 1);
    for (int step = 0; step <= resolution.steps; step++)
        edges[step] = mesh.edges[TIME_AXIS][0] +
                      period * (pow(STEP_GROWTH, step) - 1) / (pow(STEP_GROWTH, resolution.steps) - 1);
    mesh.edges[TIME_AXIS] = edges;
    mesh.counts[TIME_AXIS] = resolution.steps;
    return grid_create(arena, form, &mesh, (Order){resolution.degree, resolution.stages});
}

Plant *plant_create(Arena *arena, const Problem *problem, double period, PlantResolution resolution) {
    const Form *form = form_create(arena, problem);
    if (form->fault || problem->time < 0)
        fail(ERROR_INPUT, "%s cannot be stepped on a grid: %s", problem->source.name,
             form->fault ? form->fault : "it has no time");
    Grid *grid =
        period_grid(arena, form, period, resolution.elements ? resolution : TRUE_TO_LIFE[form->dimension]);
    Plant *plant = NEW(arena, Plant, 1);
    *plant = (Plant){grid,
                     stepper_create(arena, grid),
                     period,
                     problem->inputs[problem->time].low,
                     form_middle(arena, form),
                     NEW(arena, double, grid_value_count(grid)),
                     .profile = NEW(arena, double, problem->state_count)};
    plant->now = plant->values + grid_value_count(grid) - grid->width;
    grid->parameters = plant->parameters;
    grid->unknowns = form_guesses(arena, form);
    for (int input = problem->coordinate_count; input < problem->input_count; input++)
        plant->feels_parameters |= equations_use(form, input);
    if (form->linear && !equations_use(form, problem->time) && !cost_reads_rates(form) &&
        grid->size <= MOST_MAPPED) {
        size_t count = 1 + node_count(plant) + problem->control_count;
        plant->map = NEW(arena, double, count * grid->size);
        plant->inputs = NEW(arena, double, count);
    }
    plant_reset(plant);
    return plant;
}

void plant_set_parameters(Plant *plant, const double *parameters) {
    const Problem *problem = plant->grid->form->problem;
    bool changed = false;
    for (int input = problem->coordinate_count; input < problem->input_count; input++, parameters++) {
        changed |= plant->parameters[input] != *parameters;
        plant->parameters[input] = *parameters;
    }
    if (changed && plant->feels_parameters) {
        jacobian_forget(plant->stepper->jacobian);
        plant->mapped = false;
    }
}

void plant_reset(Plant *plant) {
    plant->grid->time_shift = 0;
    vector_zero(plant->grid->width, plant->values);
    plant->stepper->jacobian->current[0] = false; // it may use the parameters
    march_step(plant->stepper, plant->values, 0, false);
    vector_copy(plant->grid->width, plant->values, plant->now);
}

void plant_set_profile(Plant *plant, void (*profile)(void *context, const double *point, double *states),
                       void *context) {
    const Grid *grid = plant->grid;
    const Form *form = grid->form;
    double point[MAX_COORDINATES];
    point[form->coordinates[TIME_AXIS]] = plant_time(plant);
    for (int i = 0; i < grid->axes[1].point_count * grid->axes[2].point_count * grid->axes[3].point_count;
         i++) {
        int node = 0;
        for (int a = 1, rest = i; a <= form->dimension; rest /= grid->axes[a++].point_count) {
            const Axis *axis = &grid->axes[a];
            point[form->coordinates[a]] = axis->at[rest % axis->point_count];
            node = node * grid->layouts->counts[a] + axis->bases[BASIS_STATE].nodes[rest % axis->point_count];
        }
        profile(context, point, plant->profile);
        for (int state = 0; state < form->problem->state_count; state++)
            plant->now[grid->layouts[state].columns.first + node] = plant->profile[state];
    }
}

// From the first row to the last.
static bool solve_period(Plant *plant, const double *controls) {
    const Grid *grid = plant->grid;
    const Problem *problem = grid->form->problem;
    for (int i = 0; i < problem->control_count; i++)
        grid_fill_field(grid, problem_control_field(problem, i), controls[i], plant->values);
    if (!grid->form->frozen)
        jacobian_forget(plant->stepper->jacobian);
    for (int step = 1; step < grid->step_count; step++)
        if (!march_step(plant->stepper, plant->values, step, false))
            return false;
    return true;
}

// Each input is probed with a large value, so that subtracting the constant part costs no digits.
static bool find_map(Plant *plant) {
    static const double PROBE = 0x1p40;
    size_t size = plant->grid->size, nodes = node_count(plant),
           count = 1 + nodes + plant->grid->form->problem->control_count;
    for (size_t input = 0; input < count; input++) {
        vector_zero(count, plant->inputs);
        plant->inputs[input] = PROBE;
        vector_zero(size, plant->values);
        vector_copy(nodes, plant->inputs + 1, plant->values);
        if (!solve_period(plant, plant->inputs + 1 + nodes))
            return false;
        vector_copy(size, plant->now, plant->map + input * size);
        if (input > 0) {
            vector_add(size, -1, plant->map, plant->map + input * size);
            vector_scale(size, 1 / PROBE, plant->map + input * size);
        }
    }
    return true;
}

static bool apply_map(Plant *plant, const double *controls) {
    const Grid *grid = plant->grid;
    size_t size = grid->size, nodes = node_count(plant), control_count = grid->form->problem->control_count;
    double *states = plant->stepper->work;
    if (!plant->mapped) {
        double *kept = plant->stepper->corrections[1]; // which linear equations leave alone
        vector_copy(nodes, plant->now, kept);
        plant->mapped = find_map(plant);
        if (!plant->mapped)
            return false;
        vector_copy(nodes, kept, plant->now);
    }
    vector_copy(nodes, plant->now, states);
    vector_copy(size, plant->map, plant->now);
    for (size_t input = 0; input < nodes + control_count; input++)
        vector_add(size, input < nodes ? states[input] : controls[input - nodes],
                   plant->map + (input + 1) * size, plant->now);
    for (size_t i = 0; i < control_count; i++) {
        Span columns = grid->layouts[grid->form->problem->state_count + i].columns;
        for (int column = columns.first; column < columns.first + columns.count; column++)
            plant->now[column] = controls[i];
    }
    return isfinite(vector_dot(nodes, plant->now, plant->now));
}

bool plant_advance(Plant *plant, const double *controls) {
    if (!plant->map)
        vector_copy(plant->grid->size, plant->now, plant->values);
    bool solved = plant->map ? apply_map(plant, controls) : solve_period(plant, controls);
    plant->grid->time_shift += plant->period;
    return solved;
}

double plant_time(const Plant *plant) {
    return plant->start + plant->grid->time_shift;
}

double plant_cost_rate(Plant *plant) {
    Grid *grid = plant->grid;
    double rate = 0, shift = grid->time_shift;
    grid->time_shift -= plant->period;
    for (const Piece *piece = grid->pieces; piece < grid->pieces + grid->form->term_count; piece++) {
        if (piece->term->kind != TERM_COST || !piece->running)
            continue;
        Piece last = *piece;
        last.first_row = grid->row_count - 1;
        rate += vector_dot(piece_run(grid, &last, piece->term->value, plant->values, grid->step_count - 1),
                           piece->weights, grid->results);
    }
    grid->time_shift = shift;
    return rate;
}

const Probe *probe_create(Arena *arena, const Plant *plant, const double *points, int point_count) {
    const Grid *grid = plant->grid;
    const Problem *problem = grid->form->problem;
    int count = problem->state_count * point_count;
    Probe *probe = NEW(arena, Probe, 1);
    probe->matrix = sparse_create(arena, count, grid->width, count * grid_reading_size(grid));
    for (int i = 0; i < count; i++)
        grid_add_reading(grid, i / point_count,
                         points + (size_t)(i % point_count) * problem->coordinate_count, true,
                         &probe->matrix);
    return probe;
}

void probe_read(const Probe *probe, const Plant *plant, double *readings) {
    vector_zero(probe->matrix.row_count, readings);
    sparse_apply(&probe->matrix, plant->now, 1, readings);
}

int plant_snapshot_size(const Plant *plant) {
    return 1 + plant->grid->width;
}

void plant_save(const Plant *plant, double *snapshot) {
    snapshot[0] = plant->grid->time_shift;
    vector_copy(plant->grid->width, plant->now, snapshot + 1);
}

void plant_restore(Plant *plant, const double *snapshot) {
    plant->grid->time_shift = snapshot[0];
    vector_copy(plant->grid->width, snapshot + 1, plant->now);
}

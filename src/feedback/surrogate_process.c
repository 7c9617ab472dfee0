// One view gives all that a period ends with: the next readings, and the states that the cost reads.
#include <string.h>

#include "feedback/process.h"
#include "formula/calculus.h"
#include "grid/quadrature.h"
#include "kernel/program.h"

static const int POINTS_PER_PIECE[TRUNK_AXES] = {0, 12, 8, 5}; // by the dimension of the cost's place

// One cost, as a sum over points. The view has one run of spots for each leaf that is a state.
typedef struct {
    const Program *program;
    double *registers;
    Rows points; // [point][coordinate, then weight]
    int first_spot;
} CostSum;

typedef struct {
    const Feedback *own; // the surrogate's sensors
    int spot_count;
    Spot *spots;
    const View *view;
    double *values; // [spot]
    CostSum *costs;
} OnSurrogate;

static Rows with_coordinate(Arena *arena, const Problem *problem, Rows points, int coordinate, int each) {
    double *edges, nodes[MOST_NODES], weights[MOST_NODES];
    int along = each * cut_coordinate(arena, problem, coordinate, 1, &edges);
    quadrature_rule(RULE_GAUSS, each, nodes, weights);
    Rows more = rows_create(arena, points.count * along, points.width);
    for (int p = 0; p < more.count; p++) {
        double *point = memcpy(rows_at(more, p), rows_at(points, p / along), points.width * sizeof(double));
        const double *piece = edges + p % along / each;
        point[coordinate] = piece[0] + (piece[1] - piece[0]) * nodes[p % each];
        point[points.width - 1] *= (piece[1] - piece[0]) * weights[p % each];
    }
    return more;
}

static Rows cost_points(Arena *arena, const Problem *problem, const Place *place) {
    Rows points = rows_create(arena, 1, problem->coordinate_count + 1);
    memcpy(points.values, place->at, problem->coordinate_count * sizeof(double));
    points.values[problem->time] = problem->feedback->period;
    points.values[problem->coordinate_count] = 1;
    int dimension = problem->coordinate_count - 1 - __builtin_popcount(place->fixed);
    for (int c = 0; c < problem->coordinate_count; c++)
        if (c != problem->time && !(place->fixed >> c & 1))
            points = with_coordinate(arena, problem, points, c, POINTS_PER_PIECE[dimension]);
    return points;
}

static void add_spots(Arena *arena, OnSurrogate *self, const Spot *spots, int count) {
    for (int i = 0; i < count; i++)
        PUSH(arena, self->spots, self->spot_count, spots[i]);
}

static CostSum cost_sum(Arena *arena, OnSurrogate *self, const Problem *problem, const Placed *cost) {
    const Expr *formula = expr_mul(problem->pool, problem_cost_weight(problem, &cost->place),
                                   expr_expand_diffs(problem->pool, cost->formula, problem->coordinates_of));
    const Program *program = program_compile(arena, &formula, 1, ~0U);
    CostSum sum = {program, program_registers(arena, program), cost_points(arena, problem, &cost->place),
                   self->spot_count};
    for (int l = 0; l < program->leaf_count; l++) {
        const Expr *leaf = program->leaves[l];
        for (int p = 0;
             p < sum.points.count && leaf->kind == EXPR_FIELD && leaf->index < problem->state_count; p++) {
            Spot spot = {.state = leaf->index, .orders = leaf->orders};
            memcpy(spot.at, rows_at(sum.points, p), problem->coordinate_count * sizeof(double));
            add_spots(arena, self, &spot, 1);
        }
    }
    return sum;
}

static double run_cost(const Process *process, const CostSum *sum, const double *controls, int first) {
    const Problem *problem = process->task->problem;
    const double *states = ((const OnSurrogate *)process->self)->values + sum->first_spot + first;
    int count = tile_size(first, sum->points.count), coordinates = problem->coordinate_count;
    for (int l = 0; l < sum->program->leaf_count; l++) {
        const Expr *leaf = sum->program->leaves[l];
        double *lanes = program_register(sum->registers, l), zero = 0;
        if (leaf->kind == EXPR_INPUT && leaf->index < coordinates) {
            tile_gather(rows_at(sum->points, first) + leaf->index, sum->points.width, count, lanes);
        } else if (leaf->kind == EXPR_INPUT) {
            tile_gather(&process->parameters[leaf->index - coordinates], 0, count, lanes);
        } else if (leaf->index >= problem->state_count) {
            tile_gather(orders_total(leaf->orders) ? &zero : &controls[leaf->index - problem->state_count], 0,
                        count, lanes);
        } else {
            tile_gather(states, 1, count, lanes);
            states += sum->points.count;
        }
    }
    program_run(sum->program, sum->registers, count);
    double total = 0;
    for (int i = 0; i < count; i++)
        total += rows_at(sum->points, first + i)[coordinates] *
                 program_register(sum->registers, sum->program->results[0])[i];
    return total;
}

static double surrogate_advance(Process *process, const double *controls) {
    const OnSurrogate *self = process->self;
    const Problem *problem = process->task->problem;
    double situation[MAX_INPUTS], *parameters = situation + process->snapshot_size, cost = 0;
    memcpy(situation, self->values, process->snapshot_size * sizeof(double));
    memcpy(parameters, process->parameters, parameter_count(problem) * sizeof(double));
    memcpy(parameters + parameter_count(problem), controls, problem->control_count * sizeof(double));
    view_read(self->view, situation, self->values);
    for (int c = 0; c < problem->cost_count; c++)
        for (int first = 0; first < self->costs[c].points.count; first += TILE)
            cost += run_cost(process, &self->costs[c], controls, first);
    return isfinite(cost + self->values[0]) ? cost : NAN;
}

static void surrogate_start(Process *process, Start *start) {
    const OnSurrogate *self = process->self;
    const Feedback *asked = process->task->problem->feedback;
    start_readings(start, self->own->sensors, self->own->sensor_count, self->values);
    start_readings(start, asked->sensors, asked->sensor_count, (double *)process->readings);
    start_readings(start, process->task->watched, 1, (double *)process->watched);
}

static void surrogate_save(const Process *process, double *snapshot) {
    memcpy(snapshot, ((const OnSurrogate *)process->self)->values, process->snapshot_size * sizeof(double));
}

static void surrogate_restore(Process *process, const double *snapshot) {
    memcpy(((const OnSurrogate *)process->self)->values, snapshot, process->snapshot_size * sizeof(double));
}

Process *process_on_surrogate(Arena *arena, const Task *task, const Surrogate *surrogate) {
    const Problem *problem = task->problem;
    double period = problem->feedback->period;
    int own_count = reading_count(surrogate->problem);
    OnSurrogate *self = NEW(arena, OnSurrogate, 1);
    self->own = surrogate->problem->feedback;
    add_spots(arena, self, sensor_spots(arena, surrogate->problem, period), own_count);
    if (own_count != reading_count(problem))
        add_spots(arena, self, sensor_spots(arena, problem, period), reading_count(problem));
    int watched = self->spot_count;
    add_spots(arena, self, point_spots(arena, problem, task->watched, 1, period), problem->state_count);
    self->costs = NEW(arena, CostSum, problem->cost_count);
    for (int c = 0; c < problem->cost_count; c++)
        self->costs[c] = cost_sum(arena, self, problem, &problem->costs[c]);
    self->view = view_create(arena, surrogate, self->spots, self->spot_count);
    self->values = NEW(arena, double, self->spot_count);
    Process *process = NEW(arena, Process, 1);
    *process = (Process){.task = task,
                         .is_quick = self->view->is_folded,
                         .readings = self->values + watched - reading_count(problem),
                         .watched = self->values + watched,
                         .self = self,
                         .snapshot_size = own_count,
                         .start = surrogate_start,
                         .advance = surrogate_advance,
                         .save = surrogate_save,
                         .restore = surrogate_restore};
    return process;
}

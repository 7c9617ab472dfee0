#include "feedback/process.h"

#include <string.h>

#include "surrogate/verdict.h"

void process_start(Process *process, Start start) {
    memcpy(process->parameters, start.parameters, sizeof start.parameters);
    process->start(process, &start);
}

static double watched_leaf(void *context, const Expr *leaf) {
    const Process *process = context;
    int parameter = leaf->index - process->task->problem->coordinate_count;
    if (leaf->kind == EXPR_FIELD)
        return process->watched[leaf->index];
    return parameter < 0 ? process->task->watched[leaf->index] : process->parameters[parameter];
}

double process_value(const Process *process, const Expr *formula) {
    return expr_value(formula, watched_leaf, (void *)process);
}

enum { SENSORS, WATCHED, LINE, PROBES };

typedef struct {
    Plant *plant;
    const Probe *probes[PROBES]; // the line's may be null
    double *values[PROBES];
} OnGrid;

static void read_probes(const OnGrid *grid) {
    for (int p = 0; p < PROBES && grid->probes[p]; p++)
        probe_read(grid->probes[p], grid->plant, grid->values[p]);
}

static void grid_start(Process *process, Start *start) {
    const OnGrid *grid = process->self;
    start_plant(start, grid->plant);
    read_probes(grid);
}

static double grid_advance(Process *process, const double *controls) {
    const OnGrid *grid = process->self;
    plant_set_parameters(grid->plant, process->parameters);
    if (!plant_advance(grid->plant, controls))
        return NAN;
    read_probes(grid);
    double cost = plant_cost_rate(grid->plant);
    return isfinite(cost) ? cost : NAN;
}

static void grid_save(const Process *process, double *snapshot) {
    plant_save(((const OnGrid *)process->self)->plant, snapshot);
}

static void grid_restore(Process *process, const double *snapshot) {
    plant_restore(((const OnGrid *)process->self)->plant, snapshot);
}

Process *process_on_grid(Arena *arena, const Task *task, PlantResolution resolution, bool with_line) {
    const Problem *problem = task->problem;
    OnGrid *grid = NEW(arena, OnGrid, 1);
    grid->plant = plant_create(arena, problem, problem->feedback->period, resolution);
    double line[LINE_POINTS * MAX_COORDINATES];
    line_points(problem, task->watched, line);
    const double *points[PROBES] = {problem->feedback->sensors, task->watched, line};
    int counts[PROBES] = {problem->feedback->sensor_count, 1, LINE_POINTS};
    for (int p = 0; p < (with_line ? PROBES : LINE); p++) {
        grid->probes[p] = probe_create(arena, grid->plant, points[p], counts[p]);
        grid->values[p] = NEW(arena, double, problem->state_count *counts[p]);
    }
    Process *process = NEW(arena, Process, 1);
    *process = (Process){.task = task,
                         .readings = grid->values[SENSORS],
                         .watched = grid->values[WATCHED],
                         .line = grid->values[LINE],
                         .self = grid,
                         .snapshot_size = plant_snapshot_size(grid->plant),
                         .start = grid_start,
                         .advance = grid_advance,
                         .save = grid_save,
                         .restore = grid_restore};
    return process;
}

#include "model/model.h"

#include <string.h>

#include "model/lattice.h"
#include "model/plan.h"

// A plan, with memory for each thread.
typedef struct {
    const Plan *plan;
    int formula_count, threads;
    char *memory;
} Runner;

// On a grid, the largest parts of the formulas that depend on one input alone are tabulated along its axis,
// and lattices of several inputs over the whole grid. In what remains they are further inputs.
typedef struct {
    int part_count;
    const Expr **parts;
    int *registers; // [part], in the plan of what remains; -1 if it cancelled
    Runner tabulator;
} Axis;

struct Evaluator {
    Arena *arena;
    const Model *model;
    int count, threads;
    const Expr **formulas;
    Runner scattered, remainder; // each planned when first used
    Axis *axes;                  // [input], then one more whose parts are the lattices
};

static Runner runner_create(const Evaluator *evaluator, const Expr *const *formulas, int count) {
    const Plan *plan = plan_create(evaluator->arena, evaluator->model, formulas, count,
                                   kernels_best(PRECISION_DOUBLE), false);
    return (Runner){plan, count, evaluator->threads,
                    arena_alloc(evaluator->arena, evaluator->threads, plan->bytes)};
}

static void *runner_memory(const Runner *runner, int worker) {
    return runner->memory + worker * runner->plan->bytes;
}

static int workers_for(const Runner *runner, size_t tile_count) {
    enum { FEWEST_TILES_A_THREAD = 4 };
    size_t most = 1 + tile_count / FEWEST_TILES_A_THREAD;
    return most < (size_t)runner->threads ? (int)most : runner->threads;
}

// values[point][formula] from `count` lanes, starting at `lane`.
static void write_values(const Runner *runner, void *memory, int lane, int count, double *values) {
    for (int j = 0; j < runner->formula_count; j++) {
        const double *lanes = plan_result(runner->plan, memory, j) + lane;
        for (size_t p = 0; p < (size_t)count; p++)
            values[p * runner->formula_count + j] = lanes[p];
    }
}

static void run_points(const Runner *runner, TilePoints points, size_t point_count, double *values) {
    size_t tile_count = (point_count + TILE - 1) / TILE;
    int workers = workers_for(runner, tile_count);
#pragma omp parallel for num_threads(runner->threads) if (workers > 1)
    for (int worker = 0; worker < workers; worker++) {
        void *memory = runner_memory(runner, worker);
        for (size_t t = tile_count * worker / workers; t < tile_count * (worker + 1) / workers; t++) {
            TilePoints tile = points;
            tile.values += t * TILE * points.point_stride;
            tile.count = tile_size(t * TILE, point_count);
            plan_forward(runner->plan, runner->plan->model->weights, tile, memory);
            write_values(runner, memory, 0, tile.count, values + t * TILE * runner->formula_count);
        }
    }
}

Evaluator *evaluator_create(Arena *arena, const Model *model, const Expr *const *formulas, int count,
                            int threads) {
    Evaluator *evaluator = NEW(arena, Evaluator, 1);
    *evaluator = (Evaluator){.arena = arena,
                             .model = model,
                             .count = count,
                             .threads = threads > 1 ? threads : 1,
                             .formulas = COPY(arena, const Expr *, formulas, count)};
    return evaluator;
}

void evaluator_run(Evaluator *evaluator, const double *points, size_t point_count, double *values) {
    if (!evaluator->scattered.plan)
        evaluator->scattered = runner_create(evaluator, evaluator->formulas, evaluator->count);
    int input_count = evaluator->model->input_count;
    run_points(&evaluator->scattered, (TilePoints){points, input_count, 1, input_count, 0}, point_count,
               values);
}

// What a formula depends on: one input, or one of these.
enum { NO_INPUT = -1, MANY_INPUTS = -2 };

static int join_inputs(int a, int b) {
    if (a == NO_INPUT || b == NO_INPUT)
        return a == NO_INPUT ? b : a;
    return a == b ? a : MANY_INPUTS;
}

static int input_of_field(Arena *scratch, const Model *model, const Expr *field) {
    const Lattice *lattice = lattice_of(model, field);
    int input = NO_INPUT;
    for (int axis = 0; lattice && axis < lattice->axis_count; axis++)
        input = join_inputs(input, lattice->inputs[axis]);
    for (int n = 0; n < model->network_count; n++) {
        const Network *network = &model->networks[n];
        if (!network_has_field(network, field->index))
            continue;
        ExprList inputs = expr_find(scratch, network->features, network->feature_count, EXPR_INPUT);
        for (int i = 0; i < inputs.count; i++)
            input = join_inputs(input, inputs.items[i]->index);
    }
    return input;
}

typedef struct {
    Evaluator *evaluator;
    ExprPool *pool;
    int *inputs_of;         // [node id]
    const Expr **stand_ins; // [node id]
} Hoisting;

// Part k of axis a is input (k + 1)*(input_count + 1) + a.
static const Expr *hoist_part(void *context, const Expr *node) {
    Hoisting *hoisting = context;
    Evaluator *evaluator = hoisting->evaluator;
    int a = hoisting->inputs_of[node->id], input_count = evaluator->model->input_count;
    if (a == MANY_INPUTS && lattice_of(evaluator->model, node))
        a = input_count;
    if (a >= 0 && !hoisting->stand_ins[node->id]) {
        Axis *axis = &evaluator->axes[a];
        PUSH(evaluator->arena, axis->parts, axis->part_count, node);
        hoisting->stand_ins[node->id] = expr_input(hoisting->pool, axis->part_count * (input_count + 1) + a);
    }
    return hoisting->stand_ins[node->id];
}

static Hoisting start_hoisting(Arena *scratch, Evaluator *evaluator) {
    ExprList nodes = expr_nodes(scratch, evaluator->formulas, evaluator->count);
    int id_count = 0;
    for (int j = 0; j < evaluator->count; j++)
        if (evaluator->formulas[j]->id >= id_count)
            id_count = evaluator->formulas[j]->id + 1;
    Hoisting hoisting = {evaluator, pool_create(scratch), NEW(scratch, int, id_count),
                         NEW(scratch, const Expr *, id_count)};
    for (int i = 0; i < nodes.count; i++) {
        const Expr *node = nodes.items[i];
        int input = node->kind == EXPR_INPUT ? node->index : NO_INPUT;
        if (node->kind == EXPR_FIELD)
            input = input_of_field(scratch, evaluator->model, node);
        for (int a = 0; a < 3 && node->args[a]; a++)
            input = join_inputs(input, hoisting.inputs_of[node->args[a]->id]);
        hoisting.inputs_of[node->id] = input;
    }
    return hoisting;
}

static void plan_grid(Evaluator *evaluator) {
    int input_count = evaluator->model->input_count;
    Arena *scratch = arena_create(evaluator->arena);
    evaluator->axes = NEW(evaluator->arena, Axis, input_count + 1);
    Hoisting hoisting = start_hoisting(scratch, evaluator);
    const Expr **remains = NEW(scratch, const Expr *, evaluator->count);
    for (int j = 0; j < evaluator->count; j++)
        remains[j] = expr_rewrite(hoisting.pool, evaluator->formulas[j], hoist_part, &hoisting);
    for (int a = 0; a <= input_count; a++) {
        Axis *axis = &evaluator->axes[a];
        if (a < input_count)
            axis->tabulator = runner_create(evaluator, axis->parts, axis->part_count);
        axis->registers = NEW(evaluator->arena, int, axis->part_count);
        memset(axis->registers, -1, axis->part_count * sizeof(int));
    }
    evaluator->remainder = runner_create(evaluator, remains, evaluator->count);
    const Program *program = evaluator->remainder.plan->program;
    for (int k = 0; k < program->leaf_count; k++) {
        int index = program->leaves[k]->index;
        if (program->leaves[k]->kind == EXPR_INPUT)
            evaluator->axes[index % (input_count + 1)].registers[index / (input_count + 1) - 1] = k;
    }
    arena_free(scratch);
}

// A line is the points along the innermost axis. A tile holds the same piece of a few neighbouring lines, and
// one piece is finished on all lines before the next, so that most lanes keep their tabulated values.
typedef struct {
    const Evaluator *evaluator;
    const double *const *nodes;
    const int *node_counts;
    double **tables;    // [axis][node][part]
    double **resampled; // [lattice part][point of its own axes]
    int inner, piece_length, piece_count, lines_a_tile;
    size_t line_count, tiles_a_piece;
} Sweep;

typedef struct {
    void *memory;
    double *inputs; // [axis][TILE]
    int *shown;     // [axis][line of the tile]: the node that its lanes hold, plus one
} SweepWorker;

// Gives `count` lanes the values of one node, or with a `step` of 1, of the nodes from that one on.
static void show_nodes(const Sweep *sweep, const SweepWorker *worker, int a, int node, int step, int lane,
                       int count) {
    const Axis *axis = &sweep->evaluator->axes[a];
    const double *row = sweep->tables[a] + (size_t)node * axis->part_count;
    tile_gather(sweep->nodes[a] + node, step, count, program_register(worker->inputs, a) + lane);
    for (int k = 0; k < axis->part_count; k++) {
        if (axis->registers[k] < 0)
            continue;
        double *lanes = program_register(worker->memory, axis->registers[k]) + lane, value = row[k];
        if (step)
            tile_gather(row + k, axis->part_count, count, lanes);
        else
            tile_gather(&value, 0, count, lanes);
    }
}

// Fills one line's lanes of each lattice, from the nodes that those lanes show.
static void show_lattices(const Sweep *sweep, const SweepWorker *worker, int line) {
    const Model *model = sweep->evaluator->model;
    const Axis *lattices = &sweep->evaluator->axes[model->input_count];
    for (int k = 0; k < lattices->part_count; k++) {
        const Lattice *lattice = lattice_of(model, lattices->parts[k]);
        size_t start = 0, step = 1, inner_step = 0;
        for (int axis = lattice->axis_count - 1; axis >= 0; axis--) {
            int a = lattice->inputs[axis];
            start += step * (worker->shown[a * TILE + line] - 1);
            inner_step += a == sweep->inner ? step : 0;
            step *= sweep->node_counts[a];
        }
        if (lattices->registers[k] >= 0)
            tile_gather(sweep->resampled[k] + start, inner_step, sweep->piece_length,
                        program_register(worker->memory, lattices->registers[k]) +
                            line * sweep->piece_length);
    }
}

static void sweep_tile(const Sweep *sweep, const SweepWorker *worker, size_t tile, double *values) {
    const Runner *runner = &sweep->evaluator->remainder;
    const Model *model = sweep->evaluator->model;
    int length = sweep->piece_length, line_length = sweep->node_counts[sweep->inner];
    int start = (int)(tile / sweep->tiles_a_piece) * length, overlap = start + length - line_length;
    overlap = overlap > 0 ? overlap : 0; // the last piece is moved back to end with the line
    size_t first_line = tile % sweep->tiles_a_piece * sweep->lines_a_tile;
    int lines = 0;
    for (; lines < sweep->lines_a_tile && first_line + lines < sweep->line_count; lines++) {
        size_t rest = first_line + lines;
        for (int a = model->input_count - 1; a >= 0; a--) {
            bool is_inner = a == sweep->inner;
            int node = is_inner ? start - overlap : (int)(rest % sweep->node_counts[a]);
            rest /= is_inner ? 1 : sweep->node_counts[a];
            if (worker->shown[a * TILE + lines] != node + 1)
                show_nodes(sweep, worker, a, node, is_inner, lines * length, length);
            worker->shown[a * TILE + lines] = node + 1;
        }
        show_lattices(sweep, worker, lines);
    }
    plan_forward(runner->plan, model->weights,
                 (TilePoints){worker->inputs, 1, TILE, model->input_count, lines * length}, worker->memory);
    for (int line = 0; line < lines; line++)
        write_values(runner, worker->memory, line * length + overlap, length - overlap,
                     values + ((first_line + line) * line_length + start) * runner->formula_count);
}

static Sweep start_sweep(Arena *scratch, const Evaluator *evaluator, const double *const *nodes,
                         const int *node_counts, size_t point_count) {
    int input_count = evaluator->model->input_count;
    Sweep sweep = {evaluator, nodes, node_counts, .tables = NEW(scratch, double *, input_count)};
    for (int a = 0; a < input_count; a++) {
        const Axis *axis = &evaluator->axes[a];
        sweep.tables[a] = NEW(scratch, double, (size_t)node_counts[a] * axis->part_count);
        run_points(&axis->tabulator, (TilePoints){nodes[a], 1, 0, input_count, 0}, node_counts[a],
                   sweep.tables[a]);
        if (node_counts[a] > 1)
            sweep.inner = a;
    }
    const Axis *lattices = &evaluator->axes[input_count];
    sweep.resampled = NEW(scratch, double *, lattices->part_count);
    for (int k = 0; k < lattices->part_count; k++)
        sweep.resampled[k] = lattice_on_grid(scratch, lattice_of(evaluator->model, lattices->parts[k]),
                                             lattices->parts[k]->orders, nodes, node_counts);
    int line_length = node_counts[sweep.inner];
    sweep.piece_count = (line_length + TILE - 1) / TILE;
    sweep.piece_length = (line_length + sweep.piece_count - 1) / sweep.piece_count;
    sweep.lines_a_tile = TILE / sweep.piece_length;
    sweep.line_count = point_count / line_length;
    sweep.tiles_a_piece = (sweep.line_count + sweep.lines_a_tile - 1) / sweep.lines_a_tile;
    return sweep;
}

void evaluator_run_grid(Evaluator *evaluator, const double *const *nodes, const int *node_counts,
                        double *values) {
    int input_count = evaluator->model->input_count;
    size_t point_count = 1;
    for (int a = 0; a < input_count; a++)
        point_count *= node_counts[a];
    if (!point_count)
        return;
    if (!evaluator->remainder.plan)
        plan_grid(evaluator);
    Arena *scratch = arena_create(evaluator->arena);
    Sweep sweep = start_sweep(scratch, evaluator, nodes, node_counts, point_count);
    size_t tile_count = sweep.piece_count * sweep.tiles_a_piece, lanes = (size_t)input_count * TILE;
    int workers = workers_for(&evaluator->remainder, tile_count);
    double *inputs = NEW(scratch, double, workers *lanes);
    int *shown = NEW(scratch, int, workers *lanes);
#pragma omp parallel for num_threads(evaluator->threads) if (workers > 1)
    for (int w = 0; w < workers; w++) {
        SweepWorker worker = {runner_memory(&evaluator->remainder, w), inputs + w * lanes, shown + w * lanes};
        for (size_t tile = tile_count * w / workers; tile < tile_count * (w + 1) / workers; tile++)
            sweep_tile(&sweep, &worker, tile, values);
    }
    arena_free(scratch);
}

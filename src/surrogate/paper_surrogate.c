// One dense network from (x, t, control, readings) to the state over 20 periods, trained by Adam. The paper
// names no batch size; an "iteration" is read as one pass over the training set, in batches of TILE rows.
#include <string.h>

#include "base/error.h"
#include "cuda/device.h"
#include "formula/calculus.h"
#include "optim/adam.h"
#include "surrogate/layers.h"
#include "surrogate/surrogate.h"

enum { PERIODS = 20, END_VALUES = 11, PASSES_PER_RATE = 200, LEVELS_OF_A_RANGE = 5 };
enum { INSIDE, LOW_FACE, HIGH_FACE, AT_START, TERMS };
static const double RATES[] = {1e-3, 1e-4, 1e-5, 1e-6, 1e-6}, USED_SHARE = 0.1, NOISE = 0.005;

typedef struct {
    const Problem *problem;
    int space;             // the coordinate
    double low, range;     // of the state
    const Expr *faces[2];  // residuals
    const Expr *slopes[2]; // of those, with respect to the state's slope
} Rod;

static Rod rod_of(const Problem *problem) {
    int space = !problem->time;
    const Condition *faces[2] = {0};
    for (int side = 0; side < 2 && problem->coordinate_count == 2; side++)
        faces[side] = problem_condition(problem, 0, space, side);
    if (problem->input_count != 2 || problem->state_count != 1 || problem->control_count != 1 || !faces[0] ||
        !faces[1] || problem->break_count ||
        problem->feedback->start_low[0] == problem->feedback->start_high[0])
        fail(ERROR_INPUT,
             "%s: the paper's surrogate is for one state along one coordinate, with a condition at each end, "
             "one "
             "control, a range in `starts`, and no parameters or jumps; leave out --preset paper",
             problem->source.name);
    Rod rod = {.problem = problem, .space = space, .low = problem->feedback->start_low[0]};
    rod.range = problem->feedback->start_high[0] - rod.low;
    for (int side = 0; side < 2; side++) {
        rod.faces[side] = relation_residual(problem, faces[side]->left, faces[side]->right);
        rod.slopes[side] =
            expr_partial(problem->pool, rod.faces[side], expr_field_along(problem->pool, 0, space, 1));
    }
    return rod;
}

// Inputs and the output are mapped so that the paper's own rod is left as it is.
static Model *build_model(Arena *arena, const Rod *rod, Random *random) {
    const Problem *problem = rod->problem;
    const Input *space = &problem->inputs[rod->space];
    const Control *control = &problem->controls[0];
    int width = 2 + situation_size(problem);
    double *centres = NEW(arena, double, width), *gains = NEW(arena, double, width);
    for (int i = 0; i < width; i++) {
        centres[i] = rod->low;
        gains[i] = 1 / rod->range;
    }
    centres[problem->time] = 0;
    gains[problem->time] = 2 / (PERIODS * problem->feedback->period);
    centres[rod->space] = space->low;
    gains[rod->space] = 1 / (space->high - space->low);
    centres[width - 1] = control_least(control);
    gains[width - 1] = control_most(control) > control_least(control)
                           ? 1 / (control_most(control) - control_least(control))
                           : 0;

    Model *model = model_create(arena, problem->pool, width);
    add_scaled_network(model, 0, centres, gains, width);
    int widths[] = {2 * width, 3 * width, 2 * width, width, width / 2};
    for (int l = 0; l < LENGTH(widths); l++)
        add_random_layer(model, (Layer){.width = widths[l], .activation = ACTIVATION_TANH}, random);
    add_random_layer(model, (Layer){.width = 1, .is_output = true}, random);
    const Expr *scaled = expr_scale(model->pool, rod->range, expr_field(model->pool, 0, (Orders){0}));
    model_add_output(model, problem->field_names[0],
                     expr_add(model->pool, expr_number(model->pool, rod->low), scaled));
    return model;
}

typedef struct {
    double at, value, control;
} RodEnd;

static double end_leaf(void *context, const Expr *leaf) {
    const RodEnd *end = context;
    if (leaf->kind == EXPR_INPUT)
        return end->at;
    return orders_total(leaf->orders) ? 0 : leaf->index ? end->control : end->value;
}

// A row: the model's inputs, then the starting state at its x. The start is the cubic with two end values and
// the slopes that the conditions ask for; an end whose condition holds no slope has the chord's.
static void draw_row(const Rod *rod, Random *random, double *row) {
    const Problem *problem = rod->problem;
    const Input *space = &problem->inputs[rod->space];
    const Control *control = &problem->controls[0];
    int sensors = problem->feedback->sensor_count, chosen = random_below(random, sensors);
    double length = space->high - space->low, ends[2], slopes[2];
    double held = row[2 + sensors] = control->level_count
                                         ? control->levels[random_below(random, control->level_count)]
                                         : control->min + (control->max - control->min) *
                                                              random_below(random, LEVELS_OF_A_RANGE) /
                                                              (LEVELS_OF_A_RANGE - 1);
    for (int side = 0; side < 2; side++)
        ends[side] = rod->low + rod->range * random_below(random, END_VALUES) / (END_VALUES - 1);
    for (int side = 0; side < 2; side++) {
        RodEnd end = {side ? space->high : space->low, ends[side], held};
        double slope =
            -expr_value(rod->faces[side], end_leaf, &end) / expr_value(rod->slopes[side], end_leaf, &end);
        slopes[side] = isfinite(slope) ? slope * length : ends[1] - ends[0];
    }
    for (int s = 0; s < sensors; s++) {
        double z = (problem->feedback->sensors[2 * s + rod->space] - space->low) / length;
        row[2 + s] = ends[0] + (ends[1] - ends[0]) * z * z * (3 - 2 * z) +
                     z * (1 - z) * (slopes[0] * (1 - z) - slopes[1] * z) +
                     NOISE * rod->range * (2 * random_uniform(random) - 1);
    }
    row[problem->time] = problem->feedback->period * random_below(random, PERIODS + 1);
    row[rod->space] = problem->feedback->sensors[2 * chosen + rod->space];
    row[3 + sensors] = row[2 + chosen];
}

// points[block] holds one batch. Each block is a mean square.
static LeastSquares build_loss(Arena *arena, const Run *run, const Rod *rod, const Model *model,
                               Rows *points) {
    const Problem *problem = rod->problem;
    ExprPool *pool = problem->pool;
    const Expr *fields[] = {model->outputs[0], expr_input(pool, model->input_count - 1), nullptr};
    const Expr *start =
        expr_sub(pool, expr_field(pool, 0, (Orders){0}), expr_input(pool, model->input_count));
    const Expr *residuals[] = {
        relation_residual(problem, problem->equations[0].left, problem->equations[0].right), rod->faces[0],
        rod->faces[1], start};
    const Expr **formulas = NEW(arena, const Expr *, TERMS);
    LossPart *parts = NEW(arena, LossPart, TERMS);
    LossBlock *blocks = NEW(arena, LossBlock, TERMS);
    for (int b = 0; b < TERMS; b++) {
        points[b] = rows_create(arena, TILE, model->input_count + 1);
        formulas[b] =
            expr_scale(pool, 1 / sqrt(TILE), expr_substitute_fields(pool, residuals[b], fields, nullptr));
        parts[b] = (LossPart){.formulas = &formulas[b], .points = points[b].values};
        blocks[b] = (LossBlock){TILE, 1, 1, 1, &parts[b]};
    }
    return device_loss(arena, run, model, blocks, TERMS, PRECISION_SINGLE, 1);
}

static void fill_batch(const Rod *rod, Rows set, Random *random, const Rows *points) {
    const Input *space = &rod->problem->inputs[rod->space];
    for (int p = 0; p < TILE; p++) {
        const double *row = rows_at(set, random_below(random, set.count));
        for (int b = 0; b < TERMS; b++)
            memcpy(rows_at(points[b], p), row, set.width * sizeof(double));
        rows_at(points[LOW_FACE], p)[rod->space] = space->low;
        rows_at(points[HIGH_FACE], p)[rod->space] = space->high;
        rows_at(points[AT_START], p)[rod->problem->time] = 0;
    }
}

Surrogate paper_surrogate_train(Arena *arena, const Problem *problem, Run *run) {
    static const char *names[1 + TERMS] = {"loss", "equation", "low face", "high face", "start"};
    Rod rod = rod_of(problem);
    Random random = {run->seed};
    Model *model = build_model(arena, &rod, &random);
    History *history = history_create(arena, names, LENGTH(names));
    int levels = problem->controls[0].level_count ? problem->controls[0].level_count : LEVELS_OF_A_RANGE;
    Rows points[TERMS], set = rows_create(arena,
                                          (int)(USED_SHARE * problem->feedback->sensor_count * (PERIODS + 1) *
                                                levels * END_VALUES * END_VALUES),
                                          model->input_count + 1);
    for (int r = 0; r < set.count; r++)
        draw_row(&rod, &random, rows_at(set, r));
    LeastSquares loss = build_loss(arena, run, &rod, model, points);
    Adam *adam = adam_create(arena, model->weight_count, PRECISION_DOUBLE, RATES[0]);
    AdamDescent descent = device_adam(arena, run, adam, loss, model->weights);
    double rows[TERMS * TILE];
    long passes = run->iterations >= 0 ? run->iterations : LENGTH(RATES) * PASSES_PER_RATE;
    int batches = (set.count + TILE - 1) / TILE;
    for (long pass = 0; pass < passes && !run_must_stop(run); pass++) {
        double means[1 + TERMS] = {0};
        adam->rate = RATES[pass * LENGTH(RATES) / passes];
        for (int batch = 0; batch < batches; batch++) {
            fill_batch(&rod, set, &random, points);
            descent.step(descent.self, rows);
            for (int r = 0; r < TERMS * TILE; r++) {
                means[0] += rows[r] * rows[r] / batches;
                means[1 + r / TILE] += rows[r] * rows[r] / batches;
            }
        }
        history_add(history, pass + 1, run_seconds(run), means);
        run_report(run, "surrogate", pass + 1, means[0], NAN);
    }
    descent.fetch(descent.self);
    return (Surrogate){problem, model, .history = history, .drift = NAN, .is_resolved = true};
}

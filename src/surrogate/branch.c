// The loss is the distance of c from where the physics loss vanishes: that loss in the metric of its own
// Jacobian. The output layer is linear, so one factorization fits it for every coefficient. The hidden layer
// is trained first, on the few directions in which the end of a period departs from a linear map.
#include "surrogate/branch.h"

#include <cblas.h>
#include <string.h>

#include "base/assume.h"
#include "base/random.h"
#include "cuda/device.h"
#include "surrogate/layers.h"

enum { MOST_LINEAR_INPUTS = 16, MOST_UNIT_INPUTS = 10, MOST_DIRECTIONS = 6, PATIENCE = 10 };
// Against the spread of the readings. It bounds the map's gain on rounding in single precision.
constexpr double READING_NOISE = 1e-5;

// feature = (situation - centre) × gain. The readings of a state share both, so that profiles keep their
// shape.
typedef struct {
    double centres[MAX_INPUTS], gains[MAX_INPUTS];
} Scaling;

static Scaling find_scaling(const Problem *problem, Rows situations) {
    Scaling scaling = {0};
    int readings = reading_count(problem);
    for (int first = 0, width; first < situations.width; first += width) {
        width = first < readings ? problem->feedback->sensor_count : 1;
        ASSUME(width > 0);
        double count = (double)situations.count * width, mean = 0, variance = 0;
        for (int s = 0; s < situations.count; s++)
            for (int c = first; c < first + width; c++)
                mean += rows_at(situations, s)[c] / count;
        for (int s = 0; s < situations.count; s++)
            for (int c = first; c < first + width; c++)
                variance += pow(rows_at(situations, s)[c] - mean, 2) / count;
        int parameter = first - readings;
        bool matters = parameter < 0 || parameter >= parameter_count(problem) ||
                       dynamics_use_input(problem, problem->coordinate_count + parameter);
        for (int c = first; c < first + width; c++) {
            scaling.centres[c] = mean;
            scaling.gains[c] = matters && variance > 1e-20 * mean * mean ? 1 / sqrt(variance * width) : 0;
        }
    }
    return scaling;
}

// The states at the end of each visit's period, scaled as their readings are.
static Rows end_states(Arena *arena, const Trunk *trunk, const Visits *visits, const Scaling *scaling) {
    int sensors = trunk->problem->feedback->sensor_count, last = trunk->coefficient_count - trunk->slice_size;
    Rows ends = rows_create(arena, visits->coefficients.count, trunk->slice_size);
    for (int s = 0; s < ends.count; s++)
        for (int c = 0; c < ends.width; c++)
            rows_at(ends, s)[c] = rows_at(visits->coefficients, s)[last + c] *
                                  scaling->gains[c / trunk->node_count * sensors] *
                                  sqrt((double)sensors / trunk->slice_size);
    return ends;
}

// What the hidden layer learns from: inputs, the first `unit_inputs` of which reach it, and targets.
typedef struct {
    Components along;
    Rows inputs, targets;
    int unit_inputs;
    double *gains; // [input], on the component
    double size;   // of a target of 1
} Lesson;

static Lesson prepare_lesson(Arena *arena, Rows features, Rows ends, const double *weights) {
    Lesson lesson = {.along = components_find(arena, features)};
    const double *spreads = lesson.along.spreads;
    int count = components_above(&lesson.along, 1e-4 * spreads[0], MOST_LINEAR_INPUTS);
    lesson.unit_inputs = components_above(&lesson.along, 4e-3 * spreads[0], MOST_UNIT_INPUTS);
    lesson.inputs = components_project(arena, &lesson.along, features, count);
    lesson.gains = NEW(arena, double, count);
    for (int c = 0; c < count; c++) {
        lesson.gains[c] = 1 / sqrt(spreads[c] * spreads[0] + 1e-100);
        cblas_dscal(features.count, lesson.gains[c], lesson.inputs.values + c, count);
    }
    rows_subtract_map(rows_regress(arena, lesson.inputs, ends, weights, READING_NOISE), lesson.inputs, ends);
    Components misfit = components_find(arena, ends);
    lesson.size = misfit.spreads[0] + 1e-100;
    lesson.targets = components_project(arena, &misfit, ends,
                                        components_above(&misfit, 0.02 * lesson.size, MOST_DIRECTIONS));
    cblas_dscal(lesson.targets.count * lesson.targets.width, 1 / lesson.size, lesson.targets.values, 1);
    return lesson;
}

// Network 0 has the units, and network 1 is linear; a target is the sum of a field of each.
static Model *pupil_create(Arena *arena, const Lesson *lesson, int units, uint64_t seed) {
    Model *model = model_create(arena, pool_create(arena), lesson->inputs.width);
    const Expr *features[MOST_LINEAR_INPUTS];
    for (int i = 0; i < model->input_count; i++)
        features[i] = expr_input(model->pool, i);
    model_add_network(model, features, lesson->unit_inputs);
    model_add_layer(model, (Layer){.width = units, .activation = ACTIVATION_TANH});
    Random random = {seed};
    for (int w = 0; w < model->weight_count; w++)
        model->weights[w] = random_normal(&random) * (w < units * lesson->unit_inputs ? 0.3 : 0.7);
    model_add_layer(model, (Layer){.width = lesson->targets.width, .is_output = true});
    model_add_network(model, features, model->input_count);
    model_add_layer(model, (Layer){.width = lesson->targets.width, .is_output = true});
    return model;
}

static LeastSquares pupil_loss(Arena *arena, const Model *model, const Lesson *lesson, const double *weights,
                               int most_visits, const Run *run) {
    ExprPool *pool = model->pool;
    int inputs = lesson->inputs.width, targets = lesson->targets.width;
    int count = lesson->inputs.count < most_visits ? lesson->inputs.count : most_visits;
    Rows points = rows_create(arena, count, inputs + targets);
    double *roots = NEW(arena, double, count);
    for (int p = 0; p < count; p++) {
        int visit = (int)((long)p * lesson->inputs.count / count);
        memcpy(rows_at(points, p), rows_at(lesson->inputs, visit), inputs * sizeof(double));
        memcpy(rows_at(points, p) + inputs, rows_at(lesson->targets, visit), targets * sizeof(double));
        roots[p] = sqrt(weights[visit] / count);
    }
    const Expr **formulas = NEW(arena, const Expr *, targets);
    for (int t = 0; t < targets; t++)
        formulas[t] = expr_sub(
            pool,
            expr_add(pool, expr_field(pool, t, (Orders){0}), expr_field(pool, targets + t, (Orders){0})),
            expr_input(pool, inputs + t));
    LossPart *part = COPY(arena, LossPart, (&(LossPart){formulas, 1, points.values, roots}), 1);
    LossBlock *block = COPY(arena, LossBlock, (&(LossBlock){count, targets, targets, 1, part}), 1);
    return device_loss(arena, run, model, block, 1, PRECISION_DOUBLE, run->threads);
}

static void record_step(Run *run, History *history, double loss) {
    history_add(history, history->row_count + 1, run_seconds(run), &loss);
    run_report(run, "surrogate", history->row_count, loss, NAN);
}

static void train_pupil(GaussNewton *optimizer, double *weights, double size, BranchPlan plan, Run *run,
                        History *history) {
    double earlier = INFINITY;
    for (int step = 1; step <= plan.steps && !run_must_stop(run); step++) {
        // The fit of the output layer takes one step more.
        if ((run->iterations >= 0 && history->row_count + 1 >= run->iterations) ||
            !gauss_newton_step(optimizer, weights))
            return;
        double loss = optimizer->loss * size * size;
        record_step(run, history, loss);
        if (loss < plan.enough * plan.enough || (step % PATIENCE == 0 && loss > 0.9 * earlier))
            return;
        earlier = step % PATIENCE ? earlier : loss;
    }
}

// [unit][feature, then 1]
static Rows train_units(Arena *arena, Rows features, Rows ends, const double *weights, BranchPlan plan,
                        Run *run, History *history) {
    Lesson lesson = prepare_lesson(arena, features, ends, weights);
    Model *pupil = pupil_create(arena, &lesson, plan.units, run->seed + plan.units);
    LeastSquares loss = pupil_loss(arena, pupil, &lesson, weights, plan.visits, run);
    train_pupil(device_gauss_newton(arena, run, loss), pupil->weights, lesson.size, plan, run, history);

    Rows units = rows_create(arena, plan.units, features.width + 1);
    for (int u = 0; u < plan.units; u++) {
        double *unit = rows_at(units, u);
        for (int c = 0; c < lesson.unit_inputs; c++)
            cblas_daxpy(features.width, pupil->weights[u * lesson.unit_inputs + c] * lesson.gains[c],
                        rows_at(lesson.along.directions, c), 1, unit, 1);
        unit[features.width] = pupil->weights[plan.units * lesson.unit_inputs + u] -
                               cblas_ddot(features.width, unit, 1, lesson.along.mean, 1);
    }
    return units;
}

// [visit][feature, then unit]
static Rows with_units(Arena *arena, Rows features, Rows units) {
    Rows joined = rows_create(arena, features.count, features.width + units.count);
    for (int s = 0; s < features.count; s++) {
        const double *own = memcpy(rows_at(joined, s), rows_at(features, s), features.width * sizeof(double));
        for (int u = 0; u < units.count; u++)
            rows_at(joined, s)[features.width + u] = tanh(
                cblas_ddot(features.width, rows_at(units, u), 1, own, 1) + rows_at(units, u)[features.width]);
    }
    return joined;
}

const Model *branch_train(Arena *arena, const Trunk *trunk, const Visits *visits, BranchPlan plan, Run *run,
                          History *history) {
    const Problem *problem = trunk->problem;
    Arena *scratch = arena_create(arena);
    Scaling scaling = find_scaling(problem, visits->situations);
    Rows features = rows_create(scratch, visits->situations.count, visits->situations.width), units = {0};
    for (int s = 0; s < features.count; s++)
        for (int c = 0; c < features.width; c++)
            rows_at(features, s)[c] =
                (rows_at(visits->situations, s)[c] - scaling.centres[c]) * scaling.gains[c];
    if (plan.units)
        units = train_units(scratch, features, end_states(scratch, trunk, visits, &scaling), visits->weights,
                            plan, run, history);
    Rows sources = with_units(scratch, features, units), ends = end_states(scratch, trunk, visits, &scaling);
    rows_subtract_map(rows_regress(scratch, sources, ends, visits->weights, READING_NOISE), sources, ends);
    double loss = 0;
    for (int s = 0; s < ends.count; s++)
        loss += visits->weights[s] * pow(cblas_dnrm2(ends.width, rows_at(ends, s), 1), 2) / ends.count;
    record_step(run, history, loss);

    Model *model = trunk_model(arena, problem, trunk->size);
    add_scaled_network(model, problem->coordinate_count, scaling.centres, scaling.gains, features.width);
    Layer output = {.source_count = 1, .sources = {LAYER_FEATURES}, .is_output = true};
    if (plan.units)
        output.sources[output.source_count++] =
            add_map_layer(model, (Layer){.activation = ACTIVATION_TANH}, units);
    add_map_layer(model, output,
                  rows_regress(scratch, sources, visits->coefficients, visits->weights, READING_NOISE));
    arena_free(scratch);
    return model;
}

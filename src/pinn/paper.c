// `--preset paper`: Algorithm 1 of the Control PINN paper, on the full optimality system.
#include "pinn/train.h"

#include <jansson.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "cuda/device.h"
#include "optim/adam.h"
#include "pinn/paper_model.h"
#include "pinn/relation_blocks.h"

enum { POINTS_A_PLACE = 1000, ODE_STEPS = 300, PDE_STEPS = 10000, COST_POINTS = 4096 };
constexpr double LEARNING_RATE = 1e-3;
constexpr double RESIDUAL_WEIGHT = 0.1;

typedef struct {
    Arena *arena, *result_arena;
    const Problem *problem;
    Run *run;
    Model *model;
    RelationBlocks *blocks;
    Adam *adam;
    AdamDescent descent;
    History history;
    double *rows;
    double *losses; // the total, then each term
} Paper;

[[noreturn]] static void refuse(const Problem *problem, Origin origin, const char *what) {
    problem_fail(problem, origin, "--preset paper cannot handle %s. Solve this problem without the preset",
                 what);
}

static void refuse_what_the_paper_lacks(Arena *arena, const System *system) {
    const Problem *problem = system->problem;
    if (problem->limit_count)
        refuse(problem, problem->limits[0].origin, "limits");
    if (problem->unknown_count)
        refuse(problem, problem->unknowns[0].origin, "unknowns");
    if (problem->control_count && !problem->cost_count)
        refuse(problem, problem->controls[0].origin, "a control without a cost");
    for (int c = 0; problem->control_count && c < problem->cost_count; c++)
        if (is_point_source(arena, problem, &problem->costs[c]))
            refuse(problem, problem->costs[c].origin,
                   "a cost on the axis, or on a place that fixes two or more coordinates");
    for (int r = 0; r < system->relation_count; r++)
        for (int p = 0; p < system->relations[r].part_count; p++)
            if (system->relations[r].parts[p].side)
                refuse(problem, system->relations[r].origin,
                       "an inner line on which a flux's coefficient jumps or a cost lies");
}

// Adam's moments are kept in the state as the hexadecimal digits of their bits, so that they come back
// exactly.
static const char HEX_DIGITS[] = "0123456789abcdef";
enum { DIGITS_A_FLOAT = 8 };

static const char *encode_floats(Arena *arena, const float *floats, size_t count) {
    char *text = NEW(arena, char, count *DIGITS_A_FLOAT + 1);
    for (size_t i = 0; i < count; i++) {
        uint32_t bits;
        memcpy(&bits, &floats[i], sizeof bits);
        for (int d = DIGITS_A_FLOAT - 1; d >= 0; d--, bits >>= 4)
            text[i * DIGITS_A_FLOAT + d] = HEX_DIGITS[bits & 15];
    }
    return text;
}

static bool decode_floats(const char *text, float *floats, size_t count) {
    if (!text || strlen(text) != count * DIGITS_A_FLOAT || text[strspn(text, HEX_DIGITS)])
        return false;
    for (size_t i = 0; i < count; i++) {
        uint32_t bits = 0;
        for (int d = 0; d < DIGITS_A_FLOAT; d++)
            bits = bits << 4 | (uint32_t)(strchr(HEX_DIGITS, *text++) - HEX_DIGITS);
        memcpy(&floats[i], &bits, sizeof bits);
    }
    return true;
}

static void restore(Paper *paper, const Trained *saved) {
    Adam *adam = paper->adam;
    json_t *state = saved->state ? json_loads(saved->state, 0, nullptr) : nullptr;
    bool fits =
        saved->model->weight_count == paper->model->weight_count &&
        saved->history->name_count == paper->history.name_count &&
        decode_floats(json_string_value(json_object_get(state, "means")), adam->means, adam->weight_count) &&
        decode_floats(json_string_value(json_object_get(state, "squares")), adam->squares,
                      adam->weight_count);
    json_decref(state);
    if (!fits)
        fail(ERROR_INPUT, "the result to resume was not trained with --preset paper on this problem. "
                          "Give the options that it was started with, or leave out --resume");
    adam->step_count = saved->iterations;
    memcpy(paper->model->weights, saved->model->weights, adam->weight_count * sizeof(double));
    for (const HistoryRow *row = saved->history->rows; row < saved->history->rows + saved->history->row_count;
         row++)
        history_add(&paper->history, row->step, row->seconds, row->values);
}

static void sum_losses(const Paper *paper) {
    paper->losses[0] = 0;
    for (int t = 0; t < paper->blocks->term_count; t++) {
        const LossTerm *term = &paper->blocks->terms[t];
        const double *rows = paper->rows + term->first_row;
        double sum = 0;
        for (int site = 0; site < paper->blocks->blocks[term->block].site_count; site++)
            sum += rows[site] * rows[site];
        paper->losses[1 + t] = sum;
        paper->losses[0] += sum;
    }
}

// Fails at the first row that is not a number, if there is one.
static void blame_a_formula(const Paper *paper) {
    const Problem *problem = paper->problem;
    for (const LossTerm *term = paper->blocks->terms; term < paper->blocks->terms + paper->blocks->term_count;
         term++) {
        const LossBlock *block = &paper->blocks->blocks[term->block];
        for (size_t site = 0; term->origin.text && site < (size_t)block->site_count; site++) {
            if (isfinite(paper->rows[term->first_row + site]))
                continue;
            const double *point =
                block->parts->points + site * block->parts->group_size * problem->input_count;
            Text where = {.arena = paper->arena};
            for (int i = 0; i < problem->input_count; i++)
                text_add(&where, "%s%s = %.6g", i ? ", " : "", problem->inputs[i].name, point[i]);
            problem_fail(
                problem, term->origin,
                "this is not a number at %s, where the paper's untrained network puts every field near "
                "zero. Check the formula, or solve without --preset paper",
                text_string(&where));
        }
    }
}

// False, with the weights as they were, if the gradient is not a number.
static bool take_step(Paper *paper) {
    Adam *adam = paper->adam;
    // Each step has its own stream of points, so a resumed run meets the same ones.
    Random of_seed = {~paper->run->seed}, of_step = {random_bits(&of_seed) + (uint64_t)adam->step_count};
    Random random = {random_bits(&of_step)};
    relation_blocks_draw(paper->blocks, &random);
    if (!paper->descent.step(paper->descent.self, paper->rows))
        return false;
    sum_losses(paper);
    history_add(&paper->history, adam->step_count, run_seconds(paper->run), paper->losses);
    run_report(paper->run, "train", adam->step_count, paper->losses[0], NAN);
    return true;
}

// The paper trains for a set number of steps, whatever the tolerance.
static TrainingOutcome train(void *self, double tol, double pause_after) {
    (void)tol;
    Paper *paper = self;
    Run *run = paper->run;
    bool is_ode = paper->problem->coordinate_count == 1 && paper->problem->time == 0;
    long last_step = run->iterations >= 0 ? run->iterations : is_ode ? ODE_STEPS : PDE_STEPS;
    long first_step = paper->adam->step_count;
    double pause_at = run_seconds(run) + pause_after;
    while (paper->adam->step_count < last_step && !run_must_stop(run)) {
        if (paper->adam->step_count > first_step && run_seconds(run) >= pause_at)
            return TRAINING_PAUSED;
        if (take_step(paper))
            continue;
        if (!paper->adam->step_count)
            blame_a_formula(paper);
        run_note(run, "training stopped at step %ld, where the gradient is not a number",
                 paper->adam->step_count + 1);
        return TRAINING_STALLED;
    }
    return TRAINING_STOPPED;
}

// With the parameters at the middle of their range.
static double integrate_cost(const Paper *paper, const Placed *cost) {
    const Problem *problem = paper->problem;
    Arena *arena = paper->result_arena;
    uint32_t integrated = ((1U << problem->coordinate_count) - 1) & ~cost->place.fixed;
    int count = integrated ? COST_POINTS : 1;
    double *points = NEW(arena, double, (size_t)count * problem->input_count),
           *values = NEW(arena, double, count);
    for (int p = 0; p < count; p++)
        for (int i = 0; i < problem->input_count; i++)
            points[p * problem->input_count + i] =
                i < problem->coordinate_count ? cost->place.at[i]
                                              : (problem->inputs[i].low + problem->inputs[i].high) / 2;
    double weight = spread_points(problem, integrated, count, &(Random){0}, points), sum = 0;
    const Expr *density =
        expr_mul(paper->model->pool, formula_on_model(problem, paper->model, cost->formula),
                 formula_on_model(problem, paper->model, problem_cost_weight(problem, &cost->place)));
    evaluator_run(evaluator_create(arena, paper->model, &density, 1, paper->run->threads), points, count,
                  values);
    for (int p = 0; p < count; p++)
        sum += values[p];
    return weight * sum;
}

static Trained result(void *self) {
    Paper *paper = self;
    arena_free(paper->result_arena);
    Arena *arena = paper->result_arena = arena_create(paper->arena);
    const Adam *adam = paper->adam;
    paper->descent.fetch(paper->descent.self);
    double cost = paper->problem->cost_count ? 0 : NAN;
    for (int c = 0; c < paper->problem->cost_count; c++)
        cost += integrate_cost(paper, &paper->problem->costs[c]);
    return (Trained){.model = paper->model,
                     .iterations = adam->step_count,
                     .history = &paper->history,
                     .cost = cost,
                     .state = text_format(arena,
                                          "{\"trainer\": \"paper\", \"means\": \"%s\", \"squares\": \"%s\"}",
                                          encode_floats(arena, adam->means, adam->weight_count),
                                          encode_floats(arena, adam->squares, adam->weight_count))};
}

static History start_history(Arena *arena, const RelationBlocks *blocks) {
    History history = {.arena = arena};
    PUSH(arena, history.names, history.name_count, "loss");
    for (int t = 0; t < blocks->term_count; t++)
        PUSH(arena, history.names, history.name_count, blocks->terms[t].name);
    return history;
}

Trainer paper_trainer(Arena *arena, const Problem *problem, Run *run, const Trained *resume) {
    const System *system = system_derive(arena, problem);
    refuse_what_the_paper_lacks(arena, system);
    const Expr **excesses = NEW(arena, const Expr *, problem->control_count);
    Model *model = paper_model(arena, problem, run->seed, excesses);
    RelationBlocks *blocks = relation_blocks_create(
        arena, system, model, (BlockSettings){POINTS_A_PLACE, RESIDUAL_WEIGHT, excesses});
    LeastSquares loss =
        device_loss(arena, run, model, blocks->blocks, blocks->block_count, PRECISION_SINGLE, run->threads);
    Paper *paper = NEW(arena, Paper, 1);
    *paper = (Paper){.arena = arena,
                     .problem = problem,
                     .run = run,
                     .model = model,
                     .blocks = blocks,
                     .adam = adam_create(arena, model->weight_count, PRECISION_SINGLE, LEARNING_RATE),
                     .history = start_history(arena, blocks),
                     .rows = NEW(arena, double, loss.row_count),
                     .losses = NEW(arena, double, 1 + blocks->term_count)};
    if (resume)
        restore(paper, resume);
    paper->descent = device_adam(arena, run, paper->adam, loss, model->weights);
    return (Trainer){paper, train, result};
}

#include "pinn/finish.h"

#include "base/measure.h"
#include "pinn/lagrangian.h"
#include "separable/nodes.h"
#include "weak/interior.h"
#include "weak/newton.h"
#include "weak/refine.h"

enum { MOST_BYTES = 256 << 20, MOST_CELLS = 400, MOST_FAILURES = 3, MOST_FRUITLESS_LEVELS = 5 };
// From one level to the next, in cells.
constexpr double GROWTH = 1.35;
// Of the strong network's panels.
constexpr double FIRST_CELLS = 0.7;
constexpr double MOST_FIRST_CELLS = 80;
// Of the tolerance, for one level's Newton steps.
constexpr double NEWTON_SHARE = 0.1;
// The estimate can be this many times too high.
constexpr double NEAR = 3;
// Of the tolerance, for an answer that costs little.
constexpr double ROOM = 0.5;
// A bounded control with no price would chatter where it is singular. It gets one, which falls by this factor
// after each level that changes the answer less than the last.
constexpr double FIRST_ADDED_PRICE = 0.3;
constexpr double PRICE_FALL = 0.3;
// By the number of inputs: the work from which a level takes longer than a check.
static const double COSTLY[WEAK_AXES + 1] = {0, 0.02, 0.2};

typedef struct {
    Arena *arena;
    const Space *space;
    double *weights;
    const double **before; // [field]: the last answer on its nodes
    Interior *interior;
    double work;
} Level;

struct Finish {
    Arena *arena;
    Logbook *logbook;
    const Problem *problem;
    const Lagrangian *lagrangian;
    const Scale *scales, *natural;
    const Expr **bounded; // [field]: the Lagrangian's, clipped
    Approximation answer;
    Cells cells[WEAK_AXES], solved_cells[WEAK_AXES]; // of the next level and of the last
    Level level;                                     // the one being solved, if it has an arena
    int solved_levels, fruitless_levels, failures;
    double *errors;
    double saved_error;               // of the first level, if an earlier run has solved it
    double added_price, solved_price; // for a bounded control that has none, as with the cells
    double changes[2];                // between the last two levels, and between the two before
    double least_change;
    double finest_scale; // the least that --tol measures a state or control against, as a part of its size
};

// [point of space_patch]
static double *read_answer(Arena *arena, const Finish *finish, const Space *space, int f) {
    AxisNodes nodes[WEAK_AXES] = {};
    Arena *scratch = arena_create(arena);
    for (int d = 0; d < WEAK_AXES; d++) {
        for (int i = 0; i < space->nodes[d].quadrature_count; i++)
            PUSH(scratch, nodes[d].nodes, nodes[d].count, space->nodes[d].nodes[i]);
        nodes[d].quadrature_count = nodes[d].count;
    }
    const double *rows =
        probe_grid(scratch, finish->problem, finish->answer.network, nodes, finish->answer.fields[f]);
    size_t down = nodes[0].count, across = nodes[1].count;
    double *values = NEW(arena, double, down *across);
    for (size_t p = 0; p < down * across; p++)
        values[p] = rows[p % across * down + p / across];
    arena_free(scratch);
    return values;
}

static void fit_last_answer(const Finish *finish, const Level *level) {
    const Lagrangian *lagrangian = finish->lagrangian;
    for (int f = 0; f < finish->problem->field_count; f++)
        level->before[f] = read_answer(level->arena, finish, level->space, f);
    Patch patch = space_patch(level->space);
    double *scaled = NEW(level->arena, double, patch_size(&patch));
    for (int own = 0; lagrangian->layout.fields[own].role != ROLE_MULTIPLIER; own++) {
        int f = lagrangian->sources[own];
        for (size_t p = 0; p < patch_size(&patch); p++)
            scaled[p] = (level->before[f][p] - finish->scales[f].offset) / finish->scales[f].size;
        space_fit(level->arena, level->space, own, scaled, level->weights);
    }
}

// False if it would be too large.
static bool open_level(Finish *finish) {
    const Lagrangian *lagrangian = finish->lagrangian;
    if (finish->cells[0].count > MOST_CELLS || finish->cells[1].count > MOST_CELLS)
        return false;
    Arena *arena = arena_create(finish->arena);
    const Space *space = space_create(arena, &lagrangian->layout, finish->cells);
    if (newton_bytes(space) > MOST_BYTES) {
        arena_free(arena);
        return false;
    }
    Level *level = &finish->level;
    *level = (Level){arena, space, NEW(arena, double, space->starts[ROLE_COUNT]),
                     .before = NEW(arena, const double *, finish->problem->field_count)};
    fit_last_answer(finish, level);
    level->interior = interior_create(arena, finish->problem->pool, space, lagrangian->terms,
                                      lagrangian->term_count, level->weights, finish->added_price);
    return true;
}

// The geometry's. An adjoint may be infinite on the axis, and counts still less near it.
static const double *error_weights(Arena *arena, const Problem *problem, const Patch *patch, int f) {
    double *weights = patch_weights(arena, patch);
    size_t across = patch->along[1].count;
    int d = problem->radius, power = problem->radial_power + 2 * (f >= problem_adjoint_field(problem, 0));
    for (size_t p = 0; problem->radial_power && p < patch_size(patch); p++) {
        double at = patch->along[d].nodes[d ? p % across : p / across].at;
        weights[p] *=
            pow(problem->inputs[d].low + at * (problem->inputs[d].high - problem->inputs[d].low), power);
    }
    return weights;
}

// Sets the errors to the change from the last level. Returns, for each field of the network, what turns its
// values into parts of the tolerance's measure.
static const double *measure_level(Finish *finish) {
    const Lagrangian *lagrangian = finish->lagrangian;
    const Level *level = &finish->level;
    Patch patch = space_patch(level->space);
    size_t count = patch_size(&patch);
    double *importance = NEW(level->arena, double, lagrangian->layout.field_count);
    finish->finest_scale = 1;
    for (int own = 0; own < lagrangian->layout.field_count; own++) {
        int f = lagrangian->sources[own];
        if (f < 0)
            continue;
        const double *values = read_answer(level->arena, finish, level->space, f);
        const double *shares = error_weights(level->arena, finish->problem, &patch, f);
        double natural = finish->natural[f].size;
        double scale = extent_scale(extent_of(values, shares, count, 1), natural) / finish->scales[f].size;
        finish->errors[f] = finish->solved_levels
                                ? relative_error(level->before[f], values, shares, count, 1, natural)
                                : INFINITY;
        importance[own] = 1 / (scale * error_allowance(finish->problem, f));
        if (lagrangian->layout.fields[own].role != ROLE_MULTIPLIER)
            finish->finest_scale = fmin(finish->finest_scale, scale);
    }
    return importance;
}

// Levels approach the solution geometrically, so what is left is change × ratio/(1 - ratio).
static void follow_convergence(Finish *finish) {
    double change = worst_error(finish->problem, finish->errors), *earlier = finish->changes;
    double ratio = isfinite(earlier[1])   ? sqrt(change / earlier[1])
                   : isfinite(earlier[0]) ? change / earlier[0]
                                          : 0.6;
    ratio = fmin(fmax(ratio, 0.45), 0.75);
    for (int f = 0; f < finish->problem->field_count; f++)
        finish->errors[f] *= ratio / (1 - ratio);
    finish->added_price *= change > earlier[0] ? 1 : PRICE_FALL;
    finish->fruitless_levels =
        change < finish->least_change || !isfinite(change) ? 0 : finish->fruitless_levels + 1;
    finish->least_change = fmin(finish->least_change, change);
    earlier[1] = earlier[0];
    earlier[0] = change;
}

// Where a control is saturated, the field that it is clipped from may be rough, and spread ripple to where it
// is not.
static void choose_cells(Finish *finish, const double *unclipped, const double *importance) {
    const Level *level = &finish->level;
    const Layout *layout = level->space->layout;
    Witness *witnesses = nullptr;
    int count = 0;
    for (int f = 0; f < layout->field_count; f++) {
        PUSH(level->arena, witnesses, count,
             (Witness){f, level->weights + level->space->firsts[f], importance[f]});
        if (field_is_bounded(&layout->fields[f]))
            PUSH(level->arena, witnesses, count,
                 (Witness){f, unclipped + level->space->firsts[f], importance[f]});
    }
    refine_cells(finish->arena, level->space, witnesses, count, GROWTH, finish->cells);
}

static void close_level(Finish *finish) {
    const Level *level = &finish->level;
    arena_free(finish->answer.network->arena);
    double *unclipped = COPY(level->arena, double, level->weights, level->space->starts[ROLE_COUNT]);
    interior_write_unclipped(level->interior, unclipped);
    finish->answer = (Approximation){space_network(finish->arena, level->space, unclipped), finish->bounded};
    const double *importance = measure_level(finish);
    finish->solved_price = finish->added_price;
    follow_convergence(finish);
    for (int f = 0; !finish->solved_levels && f < finish->problem->field_count; f++)
        finish->errors[f] = finish->saved_error * error_allowance(finish->problem, f);
    finish->solved_levels++;
    for (int d = 0; d < WEAK_AXES; d++)
        finish->solved_cells[d] = finish->cells[d];
    choose_cells(finish, unclipped, importance);
}

static void restore(Finish *finish, const json_t *saved) {
    json_t *axes;
    bool fits = json_unpack((json_t *)saved, "{sosfsf}", "cells", &axes, "price", &finish->added_price,
                            "error", &finish->saved_error) == 0;
    for (int d = 0; fits && d < finish->problem->input_count; d++) {
        finish->cells[d] =
            cells_from_json(finish->arena, &finish->lagrangian->layout.axes[d], json_array_get(axes, d));
        fits = finish->cells[d].count > 0;
    }
    if (!fits || !(finish->added_price > 0 && finish->saved_error >= 0))
        refuse_to_resume();
}

Finish *finish_create(Arena *arena, Logbook *logbook, const Relaxer *relaxer, const Learner *learner,
                      const json_t *saved) {
    const Problem *problem = relaxer->problem;
    Arena *own = arena_create(arena);
    int count = problem->field_count;
    Scale *scales = COPY(own, Scale, learner->objective->scales, count);
    for (int f = 0; f < problem_adjoint_field(problem, 0); f++) // a field may be small only as yet
        scales[f].size = fmax(scales[f].size, learner->natural[f].size / 2);
    const Lagrangian *lagrangian = lagrangian_create(own, relaxer, learner->network, scales);
    if (!lagrangian) {
        arena_free(own);
        return nullptr;
    }
    Finish *finish = NEW(own, Finish, 1);
    *finish = (Finish){own,
                       logbook,
                       problem,
                       lagrangian,
                       scales,
                       COPY(own, Scale, learner->natural, count),
                       COPY(own, const Expr *, lagrangian->fields, count),
                       {separable_copy(own, learner->network),
                        COPY(own, const Expr *, learner->objective->ansatz.fields, count)},
                       .errors = NEW(own, double, count),
                       .changes = {INFINITY, INFINITY},
                       .saved_error = INFINITY,
                       .least_change = INFINITY,
                       .added_price = FIRST_ADDED_PRICE,
                       .finest_scale = 1};
    for (int f = 0; f < count; f++)
        finish->errors[f] = INFINITY;
    for (int c = 0; c < problem->control_count; c++) {
        const Expr **field = &finish->bounded[problem_control_field(problem, c)];
        *field = expr_clip(problem->pool, *field, problem->controls[c].min, problem->controls[c].max);
    }
    const AxisNodes *nodes = nodes_resolving(own, learner->network, 1, 0);
    for (int d = 0; d < problem->input_count; d++) {
        Cells panels = cells_of_panels(own, &learner->network->axes[d], &nodes[d]);
        finish->cells[d] = cells_scaled(own, panels, fmin(FIRST_CELLS, MOST_FIRST_CELLS / panels.count));
    }
    if (saved)
        restore(finish, saved);
    return finish;
}

void finish_free(Finish *finish) {
    if (finish)
        arena_free(finish->arena);
}

// Too few units can leave a problem without a solution, so a level that fails is tried again with more.
static bool try_finer(Finish *finish) {
    for (int d = 0; d < finish->problem->input_count; d++)
        finish->cells[d] = cells_scaled(finish->arena, finish->cells[d], sqrt(GROWTH));
    return ++finish->failures < MOST_FAILURES;
}

static bool is_costly(const Finish *finish) {
    return finish->level.work >= COSTLY[finish->problem->input_count];
}

// An answer with room to spare is checked on a coarser grid, which saves more than a cheap level costs.
static bool is_near_enough(const Finish *finish, double tol) {
    return worst_error(finish->problem, finish->errors) <= (is_costly(finish) ? 1 : ROOM) * tol;
}

TrainingOutcome finish_step(Finish *finish, double tol) {
    Logbook *logbook = finish->logbook;
    Level *level = &finish->level;
    if (!level->arena && is_near_enough(finish, tol))
        return TRAINING_CONVERGED;
    if (logbook_must_stop(logbook))
        return TRAINING_STOPPED;
    if (!level->arena && (finish->fruitless_levels == MOST_FRUITLESS_LEVELS || !open_level(finish)))
        return TRAINING_STALLED;
    InteriorStep step = interior_step(level->interior, NEWTON_SHARE * tol * finish->finest_scale);
    level->work += step.work;
    logbook->work += step.work;
    logbook_add(logbook, step.loss, &(const char *){"weak form"}, &step.loss, 1,
                worst_error(finish->problem, finish->errors));
    if (step.status == INTERIOR_GOING)
        return TRAINING_PAUSED;
    if (step.status == INTERIOR_SETTLED)
        close_level(finish);
    arena_free(level->arena);
    level->arena = nullptr;
    if (step.status == INTERIOR_FAILED)
        return try_finer(finish) ? TRAINING_PAUSED : TRAINING_STALLED;
    double error = worst_error(finish->problem, finish->errors);
    return is_near_enough(finish, tol)                              ? TRAINING_CONVERGED
           : error <= NEAR * logbook->run->tol && is_costly(finish) ? TRAINING_NEAR
                                                                    : TRAINING_PAUSED;
}

bool finish_failed(const Finish *finish) {
    return finish->failures == MOST_FAILURES && finish->solved_levels < 2;
}

Approximation finish_answer(const Finish *finish, double *errors) {
    for (int f = 0; f < finish->problem->field_count; f++)
        errors[f] = finish->errors[f];
    return finish->answer;
}

json_t *finish_to_json(const Finish *finish) {
    double error = worst_error(finish->problem, finish->errors);
    if (!isfinite(error))
        return nullptr;
    json_t *axes = json_array();
    for (int d = 0; d < finish->problem->input_count; d++)
        json_array_append_new(axes, cells_to_json(finish->solved_cells[d]));
    return json_pack("{sosfsf}", "cells", axes, "price", finish->solved_price, "error", error);
}

#include "pinn/finish.h"

#include "base/error.h"
#include "base/measure.h"
#include "pinn/lagrangian.h"
#include "separable/nodes.h"
#include "weak/interior.h"
#include "weak/newton.h"
#include "weak/refine.h"

enum { MOST_BYTES = 128 << 20, MOST_CELLS = 400, MOST_FAILURES = 3 };
// From one level to the next, in cells.
constexpr double GROWTH = 1.35;
// Of the strong network's panels.
constexpr double FIRST_CELLS = 0.7;
// Of the tolerance, for one level's Newton steps.
constexpr double NEWTON_SHARE = 0.1;
// The estimate can be this many times too high.
constexpr double NEAR = 3;
// Of the tolerance, for an answer that costs little.
constexpr double ROOM = 0.5;
// Work, from which a level takes longer than a check.
constexpr double COSTLY = 0.2;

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
    int solved_levels, failures;
    double *errors;
    double changes[2];   // between the last two levels, and between the two before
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
                                      lagrangian->term_count, level->weights);
    return true;
}

// Sets the errors to the change from the last level. Returns, for each field of the network, what turns its
// values into parts of the tolerance's measure.
static const double *measure_level(Finish *finish) {
    const Lagrangian *lagrangian = finish->lagrangian;
    const Level *level = &finish->level;
    Patch patch = space_patch(level->space);
    size_t count = patch_size(&patch);
    const double *shares = patch_weights(level->arena, &patch);
    double *importance = NEW(level->arena, double, lagrangian->layout.field_count);
    finish->finest_scale = 1;
    for (int own = 0; own < lagrangian->layout.field_count; own++) {
        int f = lagrangian->sources[own];
        if (f < 0)
            continue;
        const double *values = read_answer(level->arena, finish, level->space, f);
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
static void extrapolate_errors(Finish *finish) {
    double change = worst_error(finish->problem, finish->errors), *earlier = finish->changes;
    double ratio = isfinite(earlier[1])   ? sqrt(change / earlier[1])
                   : isfinite(earlier[0]) ? change / earlier[0]
                                          : 0.6;
    ratio = fmin(fmax(ratio, 0.45), 0.75);
    for (int f = 0; f < finish->problem->field_count; f++)
        finish->errors[f] *= ratio / (1 - ratio);
    earlier[1] = earlier[0];
    earlier[0] = change;
}

static void close_level(Finish *finish) {
    const Level *level = &finish->level;
    arena_free(finish->answer.network->arena);
    double *unclipped = COPY(level->arena, double, level->weights, level->space->starts[ROLE_COUNT]);
    interior_write_unclipped(level->interior, unclipped);
    finish->answer = (Approximation){space_network(finish->arena, level->space, unclipped), finish->bounded};
    const double *importance = measure_level(finish);
    finish->solved_levels++;
    extrapolate_errors(finish);
    for (int d = 0; d < WEAK_AXES; d++)
        finish->solved_cells[d] = finish->cells[d];
    refine_cells(finish->arena, level->space, level->weights, importance, GROWTH, finish->cells);
}

static void scale_cells(Finish *finish, int d, Cells cells, double factor) {
    double *parts = NEW(finish->arena, double, cells.count);
    for (int k = 0; k < cells.count; k++)
        parts[k] = factor;
    finish->cells[d] = cells_divide(finish->arena, cells, parts);
}

// From the edges of cells.
static Cells saved_cells(Arena *arena, const Axis *axis, const json_t *edges) {
    Cells cells = {};
    double from = 0;
    for (size_t k = 0; k < json_array_size(edges); k++) {
        double to = json_number_value(json_array_get(edges, k));
        int segment = axis_segment(axis, (from + to) / 2, 0);
        if (!(to > from && from >= axis->cuts[segment] && to <= axis->cuts[segment + 1]))
            break;
        PUSH(arena, cells.items, cells.count, (Cell){from, to, segment});
        from = to;
    }
    if (from != 1)
        fail(ERROR_INPUT,
             "the stored result holds no state that this training can go on from; solve without --resume");
    return cells;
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
                       .finest_scale = 1};
    for (int f = 0; f < count; f++)
        finish->errors[f] = INFINITY;
    for (int c = 0; c < problem->control_count; c++) {
        const Expr **field = &finish->bounded[problem_control_field(problem, c)];
        *field = expr_clip(problem->pool, *field, problem->controls[c].min, problem->controls[c].max);
    }
    const AxisNodes *nodes = nodes_resolving(own, learner->network, 1, 0);
    for (int d = 0; d < problem->input_count; d++)
        if (saved)
            finish->cells[d] = saved_cells(own, &lagrangian->layout.axes[d], json_array_get(saved, d));
        else
            scale_cells(finish, d, cells_of_panels(own, &learner->network->axes[d], &nodes[d]), FIRST_CELLS);
    return finish;
}

void finish_free(Finish *finish) {
    if (finish)
        arena_free(finish->arena);
}

// Too few units can leave a problem without a solution, so a level that fails is tried again with more.
static bool try_finer(Finish *finish) {
    for (int d = 0; d < finish->problem->input_count; d++)
        scale_cells(finish, d, finish->cells[d], sqrt(GROWTH));
    return ++finish->failures < MOST_FAILURES;
}

// An answer with room to spare is checked on a coarser grid, which saves more than a cheap level costs.
static bool is_near_enough(const Finish *finish, double tol) {
    return worst_error(finish->problem, finish->errors) <= (finish->level.work < COSTLY ? ROOM : 1) * tol;
}

TrainingOutcome finish_step(Finish *finish, double tol) {
    Logbook *logbook = finish->logbook;
    Level *level = &finish->level;
    if (!level->arena && is_near_enough(finish, tol))
        return TRAINING_CONVERGED;
    if (logbook_must_stop(logbook))
        return TRAINING_STOPPED;
    if (!level->arena && !open_level(finish))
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
    return is_near_enough(finish, tol)                                  ? TRAINING_CONVERGED
           : error <= NEAR * logbook->run->tol && level->work >= COSTLY ? TRAINING_NEAR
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
    json_t *axes = finish->solved_levels ? json_array() : nullptr;
    for (int d = 0; axes && d < finish->problem->input_count; d++) {
        json_t *edges = json_array();
        for (int k = 0; k < finish->solved_cells[d].count; k++)
            json_array_append_new(edges, json_real(finish->solved_cells[d].items[k].to));
        json_array_append_new(axes, edges);
    }
    return axes;
}

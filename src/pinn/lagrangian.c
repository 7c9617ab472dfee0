#include "pinn/lagrangian.h"

#include "formula/calculus.h"
#include "pinn/gauge.h"
#include "pinn/system_variation.h"

// Over the last cell's width: how firmly a given value holds on its face.
constexpr double FIRMNESS = 100;
// Of ripple in time.
constexpr double DAMPING = 0.1;

typedef struct {
    Arena *arena;
    const Problem *problem;
    Derivation *derivation;
    const Scale *scales;
    double cost;
    Lagrangian *result;
    uint32_t *coordinates_of; // [network's field]
    const Expr **residuals;   // [equation]: right - left
} Builder;

static double length_of(const Problem *problem, int coordinate) {
    return problem->inputs[coordinate].high - problem->inputs[coordinate].low;
}

static void add_field(Builder *builder, FieldKind **kinds, int f, Role role) {
    const Problem *problem = builder->problem;
    Lagrangian *result = builder->result;
    int own = result->layout.field_count;
    uint32_t of = builder->coordinates_of[own] = problem->coordinates_of[role == ROLE_CONTROL ? f : 0];
    Scale scale = f < problem->field_count ? builder->scales[f] : (Scale){0, 1};
    FieldKind kind = {role, .low = -INFINITY, .high = INFINITY};
    if (role == ROLE_CONTROL) {
        kind.low = (problem->controls[f - problem->state_count].min - scale.offset) / scale.size;
        kind.high = (problem->controls[f - problem->state_count].max - scale.offset) / scale.size;
    }
    for (int d = 0; d < problem->input_count; d++)
        kind.kinds[d] = !(of >> d & 1)                               ? BASIS_CONSTANT
                        : role == ROLE_CONTROL || d == problem->time ? BASIS_JUMPING
                                                                     : BASIS_CONTINUOUS;
    PUSH(builder->arena, *kinds, result->layout.field_count, kind);
    result->sources[own] = f < problem->field_count ? f : -1;
    result->fields[f] =
        expr_add(problem->pool, expr_number(problem->pool, role == ROLE_MULTIPLIER ? 0 : scale.offset),
                 expr_scale(problem->pool, scale.size, expr_field(problem->pool, own, (Orders){})));
}

static void add_fields(Builder *builder) {
    const Problem *problem = builder->problem;
    FieldKind *kinds = nullptr;
    for (int s = 0; s < problem->state_count; s++)
        add_field(builder, &kinds, s, ROLE_STATE);
    for (int c = 0; c < problem->control_count; c++) {
        const Control *control = &problem->controls[c];
        int f = problem_control_field(problem, c);
        if (problem->cost_count)
            add_field(builder, &kinds, f, ROLE_CONTROL);
        else
            builder->result->fields[f] =
                expr_clip(problem->pool, control->guess ? control->guess : expr_number(problem->pool, 0),
                          control->min, control->max);
    }
    for (int s = 0; s < problem->state_count; s++)
        add_field(builder, &kinds, problem_adjoint_field(problem, s), ROLE_MULTIPLIER);
    builder->result->layout.fields = kinds;
}

static void add_term(Builder *builder, WeakKind kind, const Place *place, int side, const Expr *formula) {
    const Problem *problem = builder->problem;
    Lagrangian *result = builder->result;
    WeakTerm term = {kind, .fixed = place->fixed, .side = side};
    term.poles = kind == WEAK_SUM && place_is_on_axis(problem, place) ? 1U << problem->radius : 0;
    double volume = 1;
    for (int d = 0; d < problem->input_count; d++) {
        double length = length_of(problem, d);
        if (place->fixed >> d & 1)
            term.at[d] = (place->at[d] - problem->inputs[d].low) / length;
        else
            volume *= length;
    }
    formula = expr_scale(problem->pool, kind == WEAK_SUM ? volume / builder->cost : 1, formula);
    term.formula = expr_substitute_fields(problem->pool, expanded(builder->derivation, formula),
                                          result->fields, builder->coordinates_of);
    if (term.formula->uses & USES_FIELD)
        PUSH(builder->arena, result->terms, result->term_count, term);
}

// Adds  ∫ formula × a derivative of the equation's adjoint  at a place.
static void add_tested(Builder *builder, const Place *place, int side, const Expr *formula,
                       const Expr *test) {
    ExprPool *pool = builder->problem->pool;
    add_term(builder, WEAK_SUM, place, side,
             expr_mul(pool, expr_mul(pool, problem_volume_weight(builder->problem), formula), test));
}

static const Expr *adjoint(const Builder *builder, int equation) {
    return bare_field(builder->derivation, problem_adjoint_field(builder->problem, equation));
}

// The factor of the equation's time derivative.
static const Expr *inertia(const Builder *builder, int e) {
    return expr_partial(builder->problem->pool, builder->residuals[e],
                        expr_field_along(builder->problem->pool, e, builder->problem->time, 1));
}

// A first derivative does not see ripple of one wave in two cells, which would then run free. This damps it.
static void add_damping(Builder *builder, int e) {
    const Problem *problem = builder->problem;
    ExprPool *pool = problem->pool;
    if (problem->time < 0)
        return;
    const Expr *width =
        expr_scale(pool, DAMPING * length_of(problem, problem->time), expr_scalar(pool, problem->time));
    const Expr *ripple = expr_field_along(pool, e, problem->time, RIPPLE_ORDER);
    add_tested(builder, &(Place){}, 0, expr_mul(pool, expr_mul(pool, width, inertia(builder, e)), ripple),
               expr_field_along(pool, problem_adjoint_field(problem, e), problem->time, RIPPLE_ORDER));
}

// Integration by parts leaves, on a face, the derivative of a state that is one below its highest. A
// condition says by how much that is off.
typedef struct {
    const Expr *highest, *left, *excess;
    const Expr *value_excess; // where it gives the value of a state that diffuses; else null
} Correction;

// With no `excess` if the condition says nothing of that derivative.
static Correction correction_by(const Builder *builder, const Condition *condition) {
    const Problem *problem = builder->problem;
    ExprPool *pool = problem->pool;
    int c = condition->coordinate, s = condition->state, order = 0;
    for (int e = 0; e < problem->state_count; e++)
        for (int k = order + 1; k <= 2; k++)
            order = expr_contains(pool, builder->residuals[e], expr_field_along(pool, s, c, k)) ? k : order;
    const Expr *miss =
        expanded(builder->derivation, difference(builder->derivation, condition->left, condition->right));
    int given = expr_contains(pool, miss, expr_field_along(pool, s, c, 1));
    if (given >= order)
        return (Correction){};
    const Expr *excess = expr_div(pool, miss, expr_partial(pool, miss, expr_field_along(pool, s, c, given)));
    Correction correction = {expr_field_along(pool, s, c, order), expr_field_along(pool, s, c, order - 1),
                             .excess = excess};
    if (given < order - 1) {
        double firmness = (condition->side ? 1 : -1) * FIRMNESS / length_of(problem, c);
        correction.value_excess = excess;
        correction.excess = expr_div(pool, expr_scale(pool, firmness, excess), expr_scalar(pool, c));
    }
    return correction;
}

// A given value holds by Nitsche's method, whose second term keeps the adjoint's equation consistent.
static void add_condition(Builder *builder, const Condition *condition, Correction correction) {
    const Problem *problem = builder->problem;
    ExprPool *pool = problem->pool;
    Place place = condition_place(problem, condition);
    for (int e = 0; e < problem->state_count; e++) {
        const Expr *factor = expr_scale(pool, condition->side ? 1 : -1,
                                        expr_partial(pool, builder->residuals[e], correction.highest));
        add_tested(builder, &place, 0, expr_neg(pool, expr_mul(pool, factor, correction.excess)),
                   adjoint(builder, e));
        if (correction.value_excess)
            add_tested(builder, &place, 0, expr_mul(pool, factor, correction.value_excess),
                       expr_field_along(pool, problem_adjoint_field(problem, e), condition->coordinate, 1));
    }
}

static bool is_terminal(const Problem *problem, const Condition *condition) {
    return condition->coordinate == problem->time && condition->side == 1;
}

// A formula on a face reads the flux that the equations feel there.
static const Expr *with_true_fluxes(const Builder *builder, const Placed *placed) {
    const Problem *problem = builder->problem;
    const Expr *formula = expanded(builder->derivation, placed->formula);
    for (const Condition *given = problem->conditions; given < problem->conditions + problem->condition_count;
         given++) {
        Place face = condition_place(problem, given);
        if (is_terminal(problem, given) || !place_equal(&placed->place, &face))
            continue;
        Correction correction = correction_by(builder, given);
        formula = expr_replace(problem->pool, formula, correction.left,
                               expr_sub(problem->pool, correction.left, correction.excess));
    }
    return formula;
}

// The network's slopes may jump at cuts and periodic ends. Each side gives up its flux, which joins them.
static void add_seams(Builder *builder, const Axis *axis, int c) {
    const Problem *problem = builder->problem;
    for (int e = 0; e < problem->state_count; e++) {
        const Expr *flux = equation_outflow(builder->derivation, e, c);
        for (int cut = 0; cut <= axis->segment_count; cut++)
            for (int side = -1; side <= 1; side += 2) {
                bool is_end = cut == 0 || cut == axis->segment_count;
                if (is_end && (!problem->inputs[c].periodic || (side > 0) != (cut == 0)))
                    continue;
                Place place = {.fixed = 1U << c};
                place.at[c] = axis_input(axis, axis->cuts[cut]);
                add_tested(builder, &place, side, expr_scale(problem->pool, side, flux), adjoint(builder, e));
            }
    }
}

// An adjoint jumps where data jump while a limit holds. So all fields may jump at a cut in time, and each
// segment takes its start from the one before.
static void add_restarts(Builder *builder, const Axis *axis, int time) {
    const Problem *problem = builder->problem;
    for (int e = 0; e < problem->state_count; e++)
        for (int cut = 1; cut < axis->segment_count; cut++) {
            Place place = {.fixed = 1U << time};
            place.at[time] = axis_input(axis, axis->cuts[cut]);
            add_tested(builder, &place, 1,
                       expr_mul(problem->pool, inertia(builder, e),
                                expr_field_along(problem->pool, e, time, JUMP_ORDER)),
                       adjoint(builder, e));
        }
}

// As a part of how far its formula moves when the fields move by their sizes.
static void add_constraint(Builder *builder, WeakKind kind, Placed placed) {
    const Problem *problem = builder->problem;
    Reading reading =
        gauge_read(gauge_create_placed(builder->arena, problem, &placed.place, placed.formula, false),
                   builder->scales, nullptr, true);
    double reach = reading_reach(problem, &reading, builder->scales);
    if (reach > 0)
        add_term(builder, kind, &placed.place, 0,
                 expr_scale(problem->pool, 1 / reach, with_true_fluxes(builder, &placed)));
}

static void add_goals(Builder *builder) {
    const Problem *problem = builder->problem;
    for (const Placed *cost = problem->costs; cost < problem->costs + problem->cost_count; cost++)
        add_term(builder, WEAK_SUM, &cost->place, 0,
                 expr_mul(problem->pool, problem_cost_weight(problem, &cost->place),
                          with_true_fluxes(builder, cost)));
    for (int k = 0; k < problem->limit_count; k++)
        add_constraint(builder, WEAK_LIMIT, problem->limits[k]);
    for (const Condition *given = problem->conditions; given < problem->conditions + problem->condition_count;
         given++)
        if (is_terminal(problem, given))
            add_constraint(builder, WEAK_EQUALITY,
                           (Placed){condition_place(problem, given),
                                    .formula = expr_sub(problem->pool, given->left, given->right)});
}

const Lagrangian *lagrangian_create(Arena *arena, const Relaxer *relaxer, const Separable *axes,
                                    const Scale *scales) {
    const Problem *problem = relaxer->problem;
    if (problem->input_count > WEAK_AXES || problem->input_count > problem->coordinate_count ||
        problem->unknown_count)
        return nullptr;
    int most = problem_adjoint_field(problem, problem->state_count);
    Lagrangian *result = NEW(arena, Lagrangian, 1);
    *result = (Lagrangian){{axes->axis_count, .axes = separable_copy(arena, axes)->axes},
                           NEW(arena, const Expr *, most),
                           .sources = NEW(arena, int, most)};
    Builder builder = {arena,
                       problem,
                       derivation_create(arena, problem),
                       scales,
                       relaxer->cost > 0 ? relaxer->cost : 1,
                       result,
                       NEW(arena, uint32_t, most),
                       NEW(arena, const Expr *, problem->state_count)};
    add_fields(&builder);
    for (int e = 0; e < problem->state_count; e++) {
        const Equation *equation = &problem->equations[e];
        builder.residuals[e] =
            expanded(builder.derivation, difference(builder.derivation, equation->right, equation->left));
        add_tested(&builder, &(Place){}, 0, builder.residuals[e], adjoint(&builder, e));
        add_damping(&builder, e);
    }
    for (const Condition *given = problem->conditions; given < problem->conditions + problem->condition_count;
         given++) {
        if (is_terminal(problem, given))
            continue;
        Correction correction = correction_by(&builder, given);
        if (!correction.excess)
            return nullptr;
        add_condition(&builder, given, correction);
    }
    for (int c = 0; c < problem->coordinate_count; c++) {
        result->layout.wraps[c] = problem->inputs[c].periodic;
        result->layout.damped[c] = c == problem->time;
        (c == problem->time ? add_restarts : add_seams)(&builder, &axes->axes[c], c);
    }
    if (builder.derivation->has_adjoints)
        add_goals(&builder);
    return result;
}

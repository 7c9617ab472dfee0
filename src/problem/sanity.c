// Problems that are well written but cannot be meant: idle names, wrong signs, answers that are not unique.
#include <string.h>

#include "formula/calculus.h"
#include "problem/reader.h"

static const Expr *condition_residual(const Reader *reader, const Condition *condition) {
    return expr_expand_diffs(reader->pool, expr_sub(reader->pool, condition->left, condition->right),
                             reader->problem->coordinates_of);
}

static bool in_equations(const Reader *reader, ExprKind kind, int index) {
    for (int state = 0; state < reader->problem->state_count; state++)
        if (holds_leaf(reader->residuals[state], kind, index))
            return true;
    return false;
}

// How many conditions hold the leaf; `*place` is what their places have in common.
static int in_conditions(const Reader *reader, ExprKind kind, int index, Place *place) {
    const Problem *problem = reader->problem;
    int count = 0;
    for (int i = 0; i < problem->condition_count; i++) {
        const Condition *condition = &problem->conditions[i];
        if (!holds_leaf(condition->left, kind, index) && !holds_leaf(condition->right, kind, index))
            continue;
        Place face = condition_place(problem, condition);
        *place = !count++ || place_equal(place, &face) ? face : (Place){0};
    }
    return count;
}

// A control that acts on one face has no values off it, so it cannot depend on the coordinate across it.
static void confine_to_face(Reader *reader, int index, const Place *face) {
    Problem *problem = reader->problem;
    Control *control = &problem->controls[index];
    int field = problem_control_field(problem, index), across = __builtin_ctz(face->fixed);
    control->of &= ~face->fixed;
    problem->coordinates_of[field] = control->of;
    for (int i = 0; i < problem->cost_count + problem->limit_count; i++) {
        const Placed *placed =
            i < problem->cost_count ? &problem->costs[i] : &problem->limits[i - problem->cost_count];
        bool is_on_face = (placed->place.fixed & face->fixed) && placed->place.at[across] == face->at[across];
        if (is_on_face || !holds_leaf(placed->formula, EXPR_FIELD, field))
            continue;
        Text of = {.arena = reader->arena};
        for (int c = 0; c < problem->coordinate_count; c++)
            if (control->of >> c & 1)
                text_add(&of, "%s%s", of.length ? ", " : "", problem->inputs[c].name);
        problem_fail(
            problem, control->origin,
            "`%s` acts only at %s, but it varies with `%s` and line %d uses it elsewhere. Declare it as "
            "`%s: {of: [%s]}`",
            control->name, place_print(reader->arena, problem, face), problem->inputs[across].name,
            placed->origin.line, control->name, text_string(&of));
    }
}

static void check_control(Reader *reader, int index) {
    Problem *problem = reader->problem;
    Control *control = &problem->controls[index];
    int field = problem_control_field(problem, index);
    Place face = {0};
    if (!in_equations(reader, EXPR_FIELD, field) && !in_conditions(reader, EXPR_FIELD, field, &face))
        problem_fail(
            problem, control->origin,
            "the control `%s` appears in no equation or condition, so it does nothing; use it or remove it",
            control->name);
    if (control->of & face.fixed)
        confine_to_face(reader, index, &face);
    const Node *guess = node_value(find_name(reader, control->name, strlen(control->name))->value, "guess");
    if (guess)
        control->guess = read_known_formula(reader, guess, control->of);
}

static void check_unknown(const Reader *reader, int index) {
    const Problem *problem = reader->problem;
    const Unknown *unknown = &problem->unknowns[index];
    if (problem->cost_count)
        problem_fail(problem, unknown->origin,
                     "`unknowns` cannot go together with `minimize`; fit first, then put the values under "
                     "`constants`");
    if (!problem->measurement_count)
        problem_fail(problem, unknown->origin, "`unknowns` need measurements; add `data: [{file: log.csv}]`");
    if (!in_equations(reader, EXPR_SCALAR, index) && !in_conditions(reader, EXPR_SCALAR, index, &(Place){0}))
        problem_fail(problem, unknown->origin,
                     "the unknown `%s` appears in no equation or condition, so no data can fit it; use it or "
                     "remove it",
                     unknown->name);
}

static void check_forward_diffusion(const Reader *reader, int state) {
    const Problem *problem = reader->problem;
    for (int c = 0; c < problem->coordinate_count; c++) {
        if (reader->highest_orders[state].along[c] < 2)
            continue;
        // In y_t + a*y_xx = ..., a > 0 runs backward. If a varies with the fields, only a sign that never
        // turns counts.
        const Expr *coefficient = relative_coefficient(reader, state, c, 2);
        Span span = sampled_span(problem, coefficient, nullptr);
        if (coefficient->uses & USES_FIELD ? span.least > 0 : span.most > 0)
            problem_fail(
                problem, problem->equations[state].origin,
                "this is backward diffusion along `%s`, which has no stable solution; check the signs. "
                "A `- ` that starts a line marks a list item and is no minus sign",
                problem->inputs[c].name);
    }
}

// In a*y_n + b*y = ..., a and b of opposite signs let more flow in the higher y is.
static void warn_of_runaway_wall(Reader *reader, const Condition *condition) {
    ExprPool *pool = reader->pool;
    const Problem *problem = reader->problem;
    const Expr *residual = condition_residual(reader, condition);
    const Expr *slope = expr_field_along(pool, condition->state, condition->coordinate, 1);
    const Expr *a = expr_partial(pool, residual, slope);
    const Expr *inflow = expr_replace(pool, residual, slope, expr_number(pool, 0)); // `a` may vary with y
    const Expr *b = expr_partial(pool, inflow, expr_field(pool, condition->state, (Orders){0}));
    Place face = condition_place(problem, condition);
    Span span =
        sampled_span(problem, expr_scale(pool, condition->side ? 1 : -1, expr_mul(pool, a, b)), &face);
    if (span.most <= 0 && span.least < 0)
        problem_warn(
            reader->problem, condition->origin,
            "this wall feeds in more the higher `%s` is, as if heat ran from cold to hot. A cooling wall "
            "is `-k*%s_n = h*(%s - ambient)`; a `- ` that starts a line marks a list item and is no minus "
            "sign",
            problem->field_names[condition->state], problem->field_names[condition->state],
            problem->field_names[condition->state]);
}

// Whether a uniform state's value matters to the residual.
static bool feels_level(const Reader *reader, const Expr *residual, int state, const Place *place) {
    ExprPool *pool = reader->pool;
    const Expr *slope = expr_partial(pool, residual, expr_field(pool, state, (Orders){0}));
    Span span = sampled_span(reader->problem, without_derivatives(pool, slope), place);
    return span.least != 0 || span.most != 0;
}

static void check_level_is_fixed(const Reader *reader, int state) {
    const Problem *problem = reader->problem;
    for (int i = 0; i < problem->state_count; i++)
        if (feels_level(reader, reader->residuals[i], state, nullptr))
            return;
    for (int i = 0; i < problem->condition_count; i++) {
        Place face = condition_place(problem, &problem->conditions[i]);
        if (feels_level(reader, condition_residual(reader, &problem->conditions[i]), state, &face))
            return;
    }
    const char *name = problem->field_names[state];
    problem_fail(
        problem, problem->equations[state].origin,
        "this steady problem fixes `%s` only up to a constant, as nothing holds its value. Give one face a "
        "value (`%s = 0`) or a loss that grows with it (`-%s_n = h*%s`)",
        name, name, name, name);
}

void check_sanity(Reader *reader) {
    const Problem *problem = reader->problem;
    for (int control = 0; control < problem->control_count; control++)
        check_control(reader, control);
    for (int unknown = 0; unknown < problem->unknown_count; unknown++)
        check_unknown(reader, unknown);
    for (int state = 0; state < problem->state_count; state++)
        (problem->time < 0 ? check_level_is_fixed : check_forward_diffusion)(reader, state);
    for (int i = 0; i < problem->condition_count; i++) {
        const Condition *condition = &problem->conditions[i];
        if (reader->highest_orders[condition->state].along[condition->coordinate] == 2)
            warn_of_runaway_wall(reader, condition);
    }
}

// One equation for each state, in the form that the solvers take.
#include <string.h>

#include "formula/calculus.h"
#include "problem/reader.h"

const Expr *relative_coefficient(const Reader *reader, int state, int coordinate, int order) {
    ExprPool *pool = reader->pool;
    const Expr *residual = reader->residuals[state];
    return expr_div(pool, expr_partial(pool, residual, expr_field_along(pool, state, coordinate, order)),
                    expr_partial(pool, residual, expr_field_along(pool, state, reader->problem->time, 1)));
}

// No flux is conserved along time, so `diff(rho*c*T, t)` is carried out at once.
static const Expr *carry_out_in_time(void *context, const Expr *node) {
    const Problem *problem = context;
    bool is_rate = node->kind == EXPR_DIFF && node->index == problem->time;
    return is_rate ? expr_expand_diffs(problem->pool, node, problem->coordinates_of) : nullptr;
}

static void check_time_derivative(const Reader *reader, int state, ExprList fields) {
    const Problem *problem = reader->problem;
    Origin origin = problem->equations[state].origin;
    const char *name = problem->field_names[state];
    const Expr *rate = expr_field_along(reader->pool, state, problem->time, 1);
    bool has_rate = false;
    for (int i = 0; i < fields.count; i++) {
        const Expr *field = fields.items[i];
        has_rate |= field == rate;
        if (field == rate || !field->orders.along[problem->time])
            continue;
        if (orders_total(field->orders) > 1)
            problem_fail(
                problem, origin,
                "`%s` is not a first time derivative. Add a state v with the equation `%s_t = v`, and "
                "write this with v",
                print_formula(reader, field), problem->field_names[field->index]);
        problem_fail(problem, origin,
                     "equation %d belongs to `%s`, so its one time derivative is `%s_t`, not `%s`. Give the "
                     "equations in the order of `states`, each with its own time derivative alone",
                     state + 1, name, name, print_formula(reader, field));
    }
    if (!has_rate)
        problem_fail(problem, origin,
                     "this equation has no `%s_t`. Equations without a time derivative beside those with one "
                     "are not supported yet; for a steady problem, remove `t` from `domain`",
                     name);
    const Expr *factor = expr_partial(reader->pool, reader->residuals[state], rate);
    ExprList in_factor = nodes_of(reader, factor, EXPR_FIELD);
    for (int i = 0; i < in_factor.count; i++)
        if (in_factor.items[i] == rate)
            problem_fail(problem, origin, "the equation must be linear in `%s_t`; solve it for `%s_t`", name,
                         name);
    Span span = sampled_span(problem, factor, nullptr);
    if (span.least == 0 && span.most == 0)
        problem_fail(problem, origin,
                     "the factor of `%s_t` is zero; for a steady problem, remove `t` from `domain`", name);
}

static void read_equation(Reader *reader, int state, const Node *node) {
    Problem *problem = reader->problem;
    Parsed parsed = read_parsed(reader, node->origin, nullptr);
    if (parsed.comparison != COMPARE_EQUAL)
        problem_fail(problem, node->origin, "an equation is `left = right`%s",
                     parsed.comparison ? "; a limit goes under `conditions`, like `domain: y <= 1`"
                                       : "; add the `=`");
    const Expr *residual =
        expand_checked(reader, node->origin, expr_sub(reader->pool, parsed.left, parsed.right));
    reader->residuals[state] = residual;
    problem->equations[state] =
        (Equation){expr_rewrite(reader->pool, parsed.left, carry_out_in_time, problem),
                   expr_rewrite(reader->pool, parsed.right, carry_out_in_time, problem), node->origin};
    check_finite(reader, node->origin, residual, nullptr);
    ExprList fields = nodes_of(reader, residual, EXPR_FIELD);
    if (problem->time >= 0)
        check_time_derivative(reader, state, fields);
    bool has_state = false;
    for (int i = 0; i < fields.count; i++) {
        const Expr *field = fields.items[i];
        if (field->index >= problem->state_count)
            continue;
        has_state = true;
        uint8_t *highest = reader->highest_orders[field->index].along;
        for (int c = 0; c < problem->coordinate_count; c++)
            highest[c] = field->orders.along[c] > highest[c] ? field->orders.along[c] : highest[c];
    }
    if (!has_state)
        problem_fail(problem, node->origin, "this equation holds no state; it should determine `%s`",
                     problem->field_names[state]);
}

// On a line of its own, `-y_t = y` is a lone formula, though the dash may have been meant as a list mark.
static void warn_of_tight_dash(const Reader *reader, const Node *node) {
    const char *line = origin_line(reader->arena, &reader->problem->source, node->origin);
    if (node->plain && line[strspn(line, " ")] == '-')
        problem_warn(
            reader->problem, node->origin,
            "this `-` is read as a minus sign. A list mark needs a space after it; write `- -` for both");
}

void read_equations(Reader *reader) {
    Problem *problem = reader->problem;
    const Node *list = as_list(reader, node_value(reader->root, "equations"), "- y_t = y_xx + u");
    for (int i = 0; i < list->count; i++)
        check_one_relation(reader, list->items[i]);
    warn_of_tight_dash(reader, node_value(reader->root, "equations"));
    if (list->count != problem->state_count)
        problem_fail(problem,
                     list->count > problem->state_count ? list->items[problem->state_count]->origin
                                                        : list->origin,
                     "there must be one equation for each state, but `states` has %d and `equations` has %d",
                     problem->state_count, list->count);
    problem->equations = NEW(reader->arena, Equation, (size_t)list->count);
    reader->residuals = NEW(reader->arena, const Expr *, (size_t)list->count);
    reader->highest_orders = NEW(reader->arena, Orders, (size_t)list->count);
    for (int state = 0; state < list->count; state++)
        read_equation(reader, state, list->items[state]);
}

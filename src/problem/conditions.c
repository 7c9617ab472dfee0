// What holds at places: conditions, limits and costs.
#include "formula/calculus.h"
#include "problem/reader.h"

const Condition *problem_condition(const Problem *problem, int state, int coordinate, int side) {
    for (int i = 0; i < problem->condition_count; i++) {
        const Condition *condition = &problem->conditions[i];
        if (condition->state == state && condition->coordinate == coordinate && condition->side == side)
            return condition;
    }
    return nullptr;
}

static void check_room(const Problem *problem, Origin origin) {
    if (problem->condition_count + problem->limit_count + problem->cost_count == MOST_PLACED)
        problem_fail(problem, origin,
                     "face by face, there are more than the limit of %d conditions and costs", MOST_PLACED);
}

static Placed checked_placed(Reader *reader, const Place *place, const Expr *formula, Origin origin) {
    check_room(reader->problem, origin);
    check_finite(reader, origin, expand_checked(reader, origin, formula), place);
    return (Placed){*place, formula, origin};
}

static void add_limit(Reader *reader, const Place *place, const Parsed *parsed, Origin origin) {
    Problem *problem = reader->problem;
    const Expr *excess = parsed->comparison == COMPARE_AT_MOST
                             ? expr_sub(reader->pool, parsed->left, parsed->right)
                             : expr_sub(reader->pool, parsed->right, parsed->left);
    if (!(excess->uses & USES_FIELD))
        problem_fail(problem, origin, "this limit holds no state or control%s",
                     excess->uses & USES_SCALAR ? "; bound an unknown with `min` and `max`"
                                                : ", so nothing can meet it");
    PUSH(reader->arena, problem->limits, problem->limit_count, checked_placed(reader, place, excess, origin));
}

// The first state as written, or -1. With a coordinate, only those differentiated along it count.
static int first_state(const Problem *problem, const Expr *e, int coordinate) {
    if (e->kind == EXPR_FIELD && e->index < problem->state_count)
        return coordinate < 0 || e->orders.along[coordinate] ? e->index : -1;
    int state = -1;
    for (int i = 0; state < 0 && i < LENGTH(e->args) && e->args[i]; i++)
        state = first_state(problem, e->args[i], coordinate);
    return state;
}

static void check_derivatives(const Reader *reader, const Condition *condition, const Expr *residual) {
    const Problem *problem = reader->problem;
    ExprList fields = nodes_of(reader, residual, EXPR_FIELD);
    for (int i = 0; i < fields.count; i++) {
        const Expr *field = fields.items[i];
        if (condition->coordinate == problem->time && orders_total(field->orders))
            problem_fail(problem, condition->origin,
                         "a condition at the %s holds values, not derivatives like `%s`",
                         condition->side ? "end" : "start", print_formula(reader, field));
        if (orders_total(field->orders) > 1)
            problem_fail(problem, condition->origin,
                         "a condition on a face holds values and first derivatives, not `%s`",
                         print_formula(reader, field));
    }
}

static Condition make_condition(Reader *reader, const Place *place, const Parsed *parsed, Origin origin) {
    const Problem *problem = reader->problem;
    if (!place->fixed)
        problem_fail(problem, origin,
                     "an equality cannot hold on the whole domain here; put it under `equations`, or write a "
                     "limit with `<=` or `>=`");
    if (place->fixed & (place->fixed - 1))
        problem_fail(problem, origin,
                     "an equality cannot hold on a mere corner or edge; give it on a whole face, or write a "
                     "limit or a cost");
    int c = __builtin_ctz(place->fixed);
    const Input *input = &problem->inputs[c];
    Condition condition = {c, place_side(problem, place, c), -1, parsed->left, parsed->right, origin};
    if (input->periodic)
        problem_fail(problem, origin, "`%s` is periodic, so it has no faces; remove this condition",
                     input->name);
    if (condition.side < 0)
        problem_fail(problem, origin,
                     "%s is inside the domain; a condition belongs on a face, %s = %.10g or %s = %.10g. Flux "
                     "is continuous between layers by itself",
                     place_print(reader->arena, problem, place), input->name, input->low, input->name,
                     input->high);
    const Expr *residual =
        expand_checked(reader, origin, expr_sub(reader->pool, parsed->left, parsed->right));
    check_derivatives(reader, &condition, residual);
    check_finite(reader, origin, residual, place);
    condition.state = first_state(problem, residual, c);
    if (condition.state < 0)
        condition.state = first_state(problem, residual, -1);
    if (condition.state < 0)
        problem_fail(problem, origin, "this condition holds no state; write it like `%s = 0`",
                     problem->field_names[0]);
    return condition;
}

// Symmetry holds on the axis by itself, so stating it adds nothing, and nothing else can hold there.
static void check_is_symmetry(const Reader *reader, const Condition *condition) {
    ExprPool *pool = reader->pool;
    const Problem *problem = reader->problem;
    const Expr *residual =
        expr_expand_diffs(pool, expr_sub(pool, condition->left, condition->right), nullptr);
    Place axis = condition_place(problem, condition);
    Span span = sampled_span(problem, without_derivatives(pool, residual), &axis);
    if (span.least != 0 || span.most != 0 || first_state(problem, residual, condition->coordinate) < 0)
        problem_fail(
            problem, condition->origin,
            "the axis r = 0 takes no condition, as symmetry holds there; remove this, or start `r` above 0");
}

// Conditions from `explicit_count` on come from `boundary`, and yield to those before.
static void add_condition(Reader *reader, const Condition *condition, bool is_boundary, int explicit_count) {
    Problem *problem = reader->problem;
    int c = condition->coordinate;
    if (c != problem->time && !is_face(problem, c, condition->side)) {
        check_is_symmetry(reader, condition);
        return;
    }
    const Condition *earlier = problem_condition(problem, condition->state, c, condition->side);
    if (is_boundary && earlier && earlier - problem->conditions < explicit_count)
        return;
    if (earlier) {
        Place place = condition_place(problem, condition);
        problem_fail(problem, condition->origin, "`%s` already has a condition at %s, on line %d; remove one",
                     problem->field_names[condition->state], place_print(reader->arena, problem, &place),
                     earlier->origin.line);
    }
    check_room(problem, condition->origin);
    PUSH(reader->arena, problem->conditions, problem->condition_count, *condition);
}

// Whether a state has derivatives along other space coordinates, but none along this one.
static bool passes_over(const Reader *reader, const Condition *condition) {
    Orders orders = reader->highest_orders[condition->state];
    if (reader->problem->time >= 0)
        orders.along[reader->problem->time] = 0;
    return !orders.along[condition->coordinate] && orders_total(orders);
}

static void read_relation(Reader *reader, const Node *node, Places places, int explicit_count) {
    check_one_relation(reader, node);
    for (int i = 0; i < places.count; i++) {
        Parsed parsed = read_parsed(reader, node->origin, &places.items[i]);
        if (!parsed.comparison)
            problem_fail(reader->problem, node->origin,
                         "a condition is a relation, like `%s = 0` or `%s <= 1`",
                         reader->problem->field_names[0], reader->problem->field_names[0]);
        if (parsed.comparison != COMPARE_EQUAL) {
            add_limit(reader, &places.items[i], &parsed, node->origin);
            continue;
        }
        Condition condition = make_condition(reader, &places.items[i], &parsed, node->origin);
        if (!places.is_boundary || !passes_over(reader, &condition))
            add_condition(reader, &condition, places.is_boundary, explicit_count);
    }
}

void read_conditions(Reader *reader) {
    const Node *map = as_map(reader, node_value(reader->root, "conditions"), "t = 0: y = 1");
    for (int boundary_pass = 0; boundary_pass < 2; boundary_pass++) {
        int explicit_count = reader->problem->condition_count;
        for (int i = 0; i < map->count; i++) {
            Places places = read_places(reader, map->keys[i]);
            const Node *list = as_list(reader, map->items[i], "[y = 1, v = 0]");
            for (int k = 0; places.is_boundary == boundary_pass && k < list->count; k++)
                read_relation(reader, list->items[k], places, explicit_count);
        }
    }
    check_faces(reader);
}

void read_costs(Reader *reader) {
    Problem *problem = reader->problem;
    const Node *map = as_map(reader, node_value(reader->root, "minimize"), "minimize: {domain: u^2}");
    for (int i = 0; i < map->count; i++) {
        const Node *node = map->items[i];
        if (node->kind == NODE_LIST)
            problem_fail(
                problem, node->origin,
                "a cost is one formula, not a list; join its terms with `+`, and put no space after a "
                "leading minus sign");
        Places places = read_places(reader, map->keys[i]);
        for (const Place *place = places.items; place < places.items + places.count; place++)
            PUSH(reader->arena, problem->costs, problem->cost_count,
                 checked_placed(reader, place, read_formula(reader, node, place), node->origin));
    }
    if (problem->cost_count && problem->control_count)
        problem->field_count += problem->state_count;
}

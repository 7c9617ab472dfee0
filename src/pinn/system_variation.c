#include "pinn/system_variation.h"

#include "formula/calculus.h"

Derivation *derivation_create(Arena *arena, const Problem *problem) {
    Derivation *derivation = NEW(arena, Derivation, 1);
    int named = problem_adjoint_field(problem, problem->state_count), count = named + problem->state_count;
    *derivation = (Derivation){.arena = arena,
                               .problem = problem,
                               .pool = problem->pool,
                               .has_adjoints = problem->control_count && problem->cost_count,
                               .field_count = count,
                               .coordinates_of = NEW(arena, uint32_t, count),
                               .system = NEW(arena, System, 1)};
    derivation->system->problem = problem;
    for (int f = 0; f < count; f++)
        derivation->coordinates_of[f] = problem->coordinates_of[f < named ? f : 0];
    for (int c = 0; c < problem->coordinate_count; c++)
        derivation->edges[c].place.fixed = 1U << c;
    return derivation;
}

void add_relation(Derivation *derivation, Relation relation) {
    PUSH(derivation->arena, derivation->system->relations, derivation->system->relation_count, relation);
}

const Expr *expanded(const Derivation *derivation, const Expr *e) {
    return expr_expand_diffs(derivation->pool, e, derivation->coordinates_of);
}

const Expr *tidied(const Derivation *derivation, const Expr *e) {
    return formula_tidy(derivation->pool, &derivation->problem->scope, e);
}

bool vanishes(const Derivation *derivation, const Expr *e) {
    return expr_is_zero(expr_simplify(derivation->pool, e));
}

static const Expr *drop_zero_constant(void *pool, const Expr *node) {
    if (node->uses)
        return nullptr;
    return expr_value(node, nullptr, nullptr) == 0 ? expr_number(pool, 0) : node;
}

const Expr *difference(const Derivation *derivation, const Expr *a, const Expr *b) {
    return expr_rewrite(derivation->pool, expr_sub(derivation->pool, a, b), drop_zero_constant,
                        derivation->pool);
}

const Expr *bare_field(const Derivation *derivation, int field) {
    return expr_field(derivation->pool, field, (Orders){0});
}

const Expr *multiplier_of(const Derivation *derivation, int state) {
    return bare_field(derivation, derivation->field_count - derivation->problem->state_count + state);
}

bool is_adjoint(const Derivation *derivation, int field) {
    int state = field - problem_adjoint_field(derivation->problem, 0);
    return state >= 0 && state < derivation->problem->state_count;
}

const Expr *find_field(const Derivation *derivation, const Expr *e, int first, int end, int coordinate,
                       int order) {
    ExprList fields = expr_find(derivation->arena, &e, 1, EXPR_FIELD);
    for (int i = 0; i < fields.count; i++) {
        const Expr *field = fields.items[i];
        if (field->index >= first && field->index < end && field->orders.along[coordinate] == order)
            return field;
    }
    return nullptr;
}

static Varied *term_of(Derivation *derivation, Variation *variation, int field, int order) {
    for (int i = 0; i < variation->count; i++)
        if (variation->terms[i].field == field && variation->terms[i].order == order)
            return &variation->terms[i];
    PUSH(derivation->arena, variation->terms, variation->count,
         {field, order, expr_number(derivation->pool, 0)});
    return &variation->terms[variation->count - 1];
}

// With the weight r^M:  ∫ P r^-m (r^m δg)' r^M = [P δg r^M] - ∫ r^(m-M) (r^(M-m) P)' δg r^M.
// Off the radius, M = m = 0.
static void by_parts(Derivation *derivation, Variation *variation, const Expr *g, int coordinate, int m,
                     const Expr *factor, Variation *edges) {
    const Problem *problem = derivation->problem;
    int weight_power = coordinate == problem->radius ? problem->radial_power : 0;
    if (edges)
        vary(derivation, &edges[coordinate], g, factor, nullptr);
    const Expr *moved =
        expanded(derivation, expr_diff(derivation->pool, factor, coordinate, weight_power - m));
    vary(derivation, variation, g, expr_neg(derivation->pool, moved), edges);
}

// `node` is a field or an EXPR_DIFF.
static void vary_node(Derivation *derivation, Variation *variation, const Expr *node, const Expr *factor,
                      Variation *edges) {
    uint32_t fixed = variation->place.fixed;
    if (node->kind == EXPR_DIFF) {
        if (fixed >> node->index & 1)
            vary(derivation, variation, expanded(derivation, node), factor, edges);
        else
            by_parts(derivation, variation, node->args[0], node->index, (int)node->value, factor, edges);
        return;
    }
    for (int c = 0; c < derivation->problem->coordinate_count; c++) {
        if (!node->orders.along[c] || (fixed >> c & 1))
            continue;
        Orders lower = node->orders;
        lower.along[c]--;
        by_parts(derivation, variation, expr_field(derivation->pool, node->index, lower), c, 0, factor,
                 edges);
        return;
    }
    Varied *term = term_of(derivation, variation, node->index, orders_total(node->orders));
    term->coefficient = expr_add(derivation->pool, term->coefficient, factor);
}

void vary(Derivation *derivation, Variation *variation, const Expr *e, const Expr *multiplier,
          Variation *edges) {
    ExprList nodes = expr_nodes(derivation->arena, &e, 1);
    for (int i = 0; i < nodes.count; i++) {
        const Expr *node = nodes.items[i];
        if ((node->kind != EXPR_FIELD && node->kind != EXPR_DIFF) || !(node->uses & USES_FIELD))
            continue;
        const Expr *slope = expanded(derivation, expr_partial(derivation->pool, e, node));
        const Expr *factor = expr_mul(derivation->pool, slope, multiplier);
        if (!expr_is_zero(factor))
            vary_node(derivation, variation, node, factor, edges);
    }
}

const Origin *vary_costs(Derivation *derivation, Variation *variation, Variation *edges) {
    const Problem *problem = derivation->problem;
    ExprPool *pool = derivation->pool;
    const Origin *first = nullptr;
    for (const Placed *cost = problem->costs; cost < problem->costs + problem->cost_count; cost++) {
        if (!place_equal(&cost->place, &variation->place) ||
            (place_is_on_axis(problem, &cost->place) && is_point_source(derivation->arena, problem, cost)))
            continue;
        const Expr *share = tidied(derivation, expr_div(pool, problem_cost_weight(problem, &cost->place),
                                                        problem_volume_weight(problem)));
        vary(derivation, variation, difference(derivation, cost->formula, expr_number(pool, 0)), share,
             edges);
        first = first ? first : &cost->origin;
    }
    return first;
}

Variation variation_scaled(Derivation *derivation, const Variation *variation, double factor, Place place) {
    Variation scaled = {.place = place};
    for (const Varied *term = variation->terms; term < variation->terms + variation->count; term++)
        term_of(derivation, &scaled, term->field, term->order)->coefficient =
            expr_scale(derivation->pool, factor, term->coefficient);
    return scaled;
}

const Expr *eliminate(Derivation *derivation, Variation *variation, int state, int field, int order) {
    ExprPool *pool = derivation->pool;
    const Expr *multiplier = multiplier_of(derivation, state);
    Varied *pivot = term_of(derivation, variation, field, order);
    const Expr *equation = tidied(derivation, pivot->coefficient);
    const Expr *slope = expr_partial(pool, equation, multiplier);
    for (int c = 0; c < derivation->problem->coordinate_count; c++)
        if (find_field(derivation, equation, multiplier->index, multiplier->index + 1, c, 1))
            return nullptr;
    if (vanishes(derivation, slope))
        return nullptr;
    const Expr **solutions = NEW(derivation->arena, const Expr *, derivation->field_count);
    pivot->coefficient = solutions[multiplier->index] = expr_number(pool, 0);
    const Expr *rest = expr_substitute_fields(pool, equation, solutions, derivation->coordinates_of);
    solutions[multiplier->index] = tidied(derivation, expr_neg(pool, expr_div(pool, rest, slope)));
    for (Varied *term = variation->terms; term < variation->terms + variation->count; term++)
        term->coefficient =
            expr_substitute_fields(pool, term->coefficient, solutions, derivation->coordinates_of);
    return solutions[multiplier->index];
}

// The cost or condition at the place that holds the control.
static const Origin *where_written(const Derivation *derivation, const Place *place, int field) {
    const Problem *problem = derivation->problem;
    const Expr *control = bare_field(derivation, field);
    for (const Placed *cost = problem->costs; cost < problem->costs + problem->cost_count; cost++)
        if (place_equal(&cost->place, place) && expr_contains(derivation->pool, cost->formula, control))
            return &cost->origin;
    for (const Condition *given = problem->conditions; given < problem->conditions + problem->condition_count;
         given++) {
        Place own = condition_place(problem, given);
        if (place_equal(&own, place) &&
            expr_contains(derivation->pool, expr_sub(derivation->pool, given->left, given->right), control))
            return &given->origin;
    }
    return nullptr;
}

void collect_controls(Derivation *derivation, const Variation *variation) {
    for (const Varied *term = variation->terms; term < variation->terms + variation->count; term++)
        if (term->field >= derivation->problem->state_count && !vanishes(derivation, term->coefficient))
            PUSH(derivation->arena, derivation->control_terms, derivation->control_term_count,
                 {variation->place, *term, where_written(derivation, &variation->place, term->field)});
}

#include "grid/balance.h"

#include "formula/calculus.h"

// r^-power d(r^power flux)/dx, for which the scalar `stand_in` stands while its coefficient is found.
typedef struct {
    const Expr *stand_in, *flux, *coefficient;
    int coordinate;
    double power;
} Divergence;

typedef struct {
    Arena *arena;
    const Problem *problem;
    int count;
    Divergence *items;
} Divergences;

static const Expr *stand_in_for(Divergences *found, const Expr *flux, int coordinate, double power) {
    const Expr *stand_in = expr_scalar(found->problem->pool, found->problem->unknown_count + found->count);
    PUSH(found->arena, found->items, found->count, (Divergence){stand_in, flux, nullptr, coordinate, power});
    return stand_in;
}

static const Expr *replace_divergence(void *context, const Expr *node) {
    Divergences *found = context;
    const Problem *problem = found->problem;
    if (node->kind == EXPR_DIFF && node->index == problem->time)
        return expr_expand_diffs(problem->pool, node, problem->coordinates_of);
    if (node->kind == EXPR_DIFF)
        return stand_in_for(found, expr_expand_diffs(problem->pool, node->args[0], problem->coordinates_of),
                            node->index, node->value);
    for (int c = 0; node->kind == EXPR_FIELD && c < problem->coordinate_count; c++)
        if (c != problem->time && node->orders.along[c] == 2) {
            Orders orders = node->orders;
            orders.along[c] = 1;
            return stand_in_for(found, expr_field(problem->pool, node->index, orders), c, 0);
        }
    return nullptr;
}

static const Expr *drop_stand_in(void *context, const Expr *node) {
    const Problem *problem = ((Divergences *)context)->problem;
    bool stands_in = node->kind == EXPR_SCALAR && node->index >= problem->unknown_count;
    return stands_in ? expr_number(problem->pool, 0) : nullptr;
}

// Whether the product rule along the coordinate could miss a jump.
static bool is_rough(Arena *arena, ExprPool *pool, const Expr *e, int coordinate) {
    ExprList nodes = expr_nodes(arena, &e, 1);
    for (int i = 0; i < nodes.count; i++) {
        const Expr *node = nodes.items[i];
        bool steps = node->kind == EXPR_LESS || node->kind == EXPR_LESS_EQUAL || node->kind == EXPR_SIGN ||
                     (node->kind == EXPR_TABLE && node->table->hold);
        if (steps && (node->uses & USES_FIELD || expr_contains(pool, node, expr_input(pool, coordinate))))
            return true;
        if (node->kind == EXPR_FIELD && node->orders.along[coordinate])
            return true;
    }
    return false;
}

// c r^-k (r^k F)' = r^-m (r^m c F)' - (c' + (m - k) c/r) F
static void add_divergence(const Problem *problem, const Divergence *part, const Expr *coefficient,
                           Balance *balance) {
    ExprPool *pool = problem->pool;
    int along = part->coordinate;
    double power = (along == problem->radius ? problem->radial_power : 0) - part->power;
    const Expr *drift = expr_derivative(pool, coefficient, along, problem->coordinates_of);
    if (power != 0)
        drift = expr_add(pool, drift,
                         expr_div(pool, expr_scale(pool, power, coefficient), expr_input(pool, along)));
    balance->fluxes[along] = expr_add(pool, balance->fluxes[along], expr_mul(pool, coefficient, part->flux));
    balance->source = expr_sub(pool, balance->source, expr_mul(pool, drift, part->flux));
}

Balance balance_of(Arena *arena, const Problem *problem, const Equation *equation) {
    ExprPool *pool = problem->pool;
    Divergences found = {.arena = arena, .problem = problem};
    const Expr *whole =
        expr_rewrite(pool, expr_sub(pool, equation->right, equation->left), replace_divergence, &found);
    Balance balance = {.divisor = expr_number(pool, 1)};
    for (int c = 0; c < problem->coordinate_count; c++)
        balance.fluxes[c] = expr_number(pool, 0);

    for (Divergence *part = found.items; part != found.items + found.count; part++) {
        part->coefficient = expr_partial(pool, whole, part->stand_in);
        if (expr_rewrite(pool, part->coefficient, drop_stand_in, &found) != part->coefficient)
            balance.fault = "is not linear in its second derivatives";
        if (is_rough(arena, pool, part->coefficient, part->coordinate))
            balance.divisor = part->coefficient;
    }
    balance.source = expr_div(pool, expr_rewrite(pool, whole, drop_stand_in, &found), balance.divisor);
    for (const Divergence *part = found.items; part != found.items + found.count; part++) {
        const Expr *coefficient = expr_div(pool, part->coefficient, balance.divisor);
        if (is_rough(arena, pool, coefficient, part->coordinate))
            coefficient = expr_simplify(pool, coefficient);
        if (is_rough(arena, pool, coefficient, part->coordinate))
            balance.fault =
                "has second derivatives whose coefficients jump differently (put them inside div or diff)";
        add_divergence(problem, part, coefficient, &balance);
    }
    return balance;
}

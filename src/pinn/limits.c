#include "pinn/limits.h"

#include <math.h>

#include "formula/calculus.h"

// max(0, x) with its corner rounded, so that a step sees a limit before it runs into it.
static const Expr *rounded_ramp(ExprPool *pool, const Expr *x, double width) {
    const Expr *squares = expr_add(pool, expr_pow(pool, x, 2), expr_number(pool, width * width));
    return expr_scale(pool, 0.5, expr_add(pool, x, expr_unary(pool, EXPR_SQRT, squares)));
}

static const Expr *penalty(SoftLimit limit) {
    ExprPool *pool = limit.problem->pool;
    const Expr *excess = rounded_ramp(pool, limit.problem->limits[limit.index].formula,
                                      limit.reach * fmin(limit.curved ? 0.003 : 0.1, 3 / limit.sharpness));
    return expr_scale(pool, limit.sharpness * limit.price / (2 * limit.reach * limit.reach),
                      expr_pow(pool, excess, 2));
}

static const Expr *open_multiplier(const Problem *problem, int limit) {
    return expr_scalar(problem->pool, problem->unknown_count + limit);
}

Placed limit_cost(Arena *arena, SoftLimit limit) {
    const Problem *problem = limit.problem;
    Placed cost = problem->limits[limit.index];
    ExprList fields = expr_find(arena, &cost.formula, 1, EXPR_FIELD);
    bool on_one_state = fields.count == 1 && fields.items[0]->index < problem->state_count &&
                        !orders_total(fields.items[0]->orders) && !is_point_source(arena, problem, &cost) &&
                        !expr_partial(problem->pool, cost.formula, fields.items[0])->uses;
    cost.formula = on_one_state ? expr_mul(problem->pool, open_multiplier(problem, limit.index), cost.formula)
                                : penalty(limit);
    return cost;
}

// A relation R + κ μ = 0 asks for the multiplier μ = -R/κ. With θ max(0, -R/κ + c g) in its place, it says
// instead that μ >= 0, g <= 0 and μ g = 0, at θ = 1; below that it is the penalty of stiffness c θ/(1 - θ).
// So the limit can be made exact while c, and with it the relation, stays soft. The rounding is a barrier.
static const Expr *complementary(SoftLimit limit, const Expr *formula) {
    const Problem *problem = limit.problem;
    ExprPool *pool = problem->pool;
    const Expr *rest = formula;
    for (int open = limit.index; open < problem->limit_count; open++)
        rest = expr_replace(pool, rest, open_multiplier(problem, open), expr_number(pool, 0));
    const Expr *asked = expr_div(pool, expr_neg(pool, rest),
                                 expr_partial(pool, formula, open_multiplier(problem, limit.index)));
    double c = sqrt(10 * limit.sharpness), stiffness = limit.sharpness * limit.sharpness / 10,
           barrier = 0.1 / limit.sharpness, unit = limit.price / limit.reach;
    const Expr *pressed = expr_scale(pool, c * unit / limit.reach, problem->limits[limit.index].formula);
    return expr_scale(pool, stiffness / (stiffness + c),
                      rounded_ramp(pool, expr_add(pool, asked, pressed), 2 * unit * sqrt(barrier * c)));
}

// Whether it is in just one relation, which can be solved for it.
static bool is_in_one_relation(const Expr *multiplier, const System *system) {
    int count = 0;
    for (const Relation *relation = system->relations; relation < system->relations + system->relation_count;
         relation++)
        for (int k = 0; k < relation->part_count; k++)
            if (expr_contains(system->problem->pool, relation->parts[k].formula, multiplier) &&
                (++count > 1 || relation->part_count > 1 || relation->kind == RELATION_STATIONARITY))
                return false;
    return true;
}

void limit_close(SoftLimit limit, const System *system) {
    ExprPool *pool = limit.problem->pool;
    const Expr *multiplier = open_multiplier(limit.problem, limit.index);
    bool solvable = is_in_one_relation(multiplier, system);
    for (const Relation *relation = system->relations; relation < system->relations + system->relation_count;
         relation++)
        for (Part *part = relation->parts; part < relation->parts + relation->part_count; part++) {
            if (!expr_contains(pool, part->formula, multiplier))
                continue;
            const Expr *value =
                solvable ? complementary(limit, part->formula)
                         : expr_partial(pool, penalty(limit), limit.problem->limits[limit.index].formula);
            part->formula = expr_replace(pool, part->formula, multiplier, value);
        }
}

#include "pinn/point_costs.h"

#include <math.h>

#include "formula/calculus.h"

// The integral of exp(-((x - at)/width)²) along a coordinate. On an axis it includes the geometry's weight.
static double bump_integral(const Problem *problem, int c, double at, double width) {
    const Input *input = &problem->inputs[c];
    if (c == problem->radius && at == 0)
        return pow(sqrt(M_PI) * width, 1 + problem->radial_power);
    return width * sqrt(M_PI) / 2 * (erf((input->high - at) / width) + erf((at - input->low) / width));
}

// Keeps one of the place's coordinates, time if it can and never the axis, and puts a Gaussian of integral 1
// along each other one.
Placed point_cost_spread(const Problem *problem, Placed cost, double sharpness) {
    ExprPool *pool = problem->pool;
    Place place = cost.place;
    bool on_axis = place_is_on_axis(problem, &place),
         keep_time = problem->time >= 0 && place.fixed >> problem->time & 1;
    uint32_t keepable = place.fixed & ~(on_axis ? 1U << problem->radius : 0);
    cost.place.fixed = keep_time ? 1U << problem->time : keepable & -keepable;
    if (!on_axis) {
        const Expr *weights =
            expr_div(pool, problem_cost_weight(problem, &place), problem_cost_weight(problem, &cost.place));
        cost.formula = expr_mul(pool, weights, cost.formula);
    }
    for (int c = 0; c < problem->coordinate_count; c++) {
        if (!((place.fixed & ~cost.place.fixed) >> c & 1))
            continue;
        double width = 0.3 / sqrt(sharpness) * (problem->inputs[c].high - problem->inputs[c].low);
        const Expr *z =
            expr_scale(pool, 1 / width, expr_sub(pool, expr_input(pool, c), expr_number(pool, place.at[c])));
        const Expr *bump = expr_unary(pool, EXPR_EXP, expr_neg(pool, expr_pow(pool, z, 2)));
        cost.formula = expr_mul(
            pool, expr_scale(pool, 1 / bump_integral(problem, c, place.at[c], width), bump), cost.formula);
    }
    return cost;
}

Placed point_cost_open(Arena *arena, const Problem *problem, Placed cost, double sharpness,
                       int first_scalar) {
    ExprPool *pool = problem->pool;
    ExprList fields = expr_find(arena, &cost.formula, 1, EXPR_FIELD);
    const Expr *sum = expr_number(pool, 0);
    for (int k = 0; k < fields.count; k++) {
        const Expr *field = fields.items[k];
        if (field->index >= problem->state_count || orders_total(field->orders) ||
            cost.formula->uses & USES_DIFF)
            return point_cost_spread(problem, cost, sharpness);
        sum = expr_add(pool, sum, expr_mul(pool, expr_scalar(pool, first_scalar + field->index), field));
    }
    cost.formula = sum;
    return point_cost_spread(problem, cost, sharpness);
}

// An equation has too many rows for each to hold an integral, and takes the strength from its own point.
static void close_strength(Arena *arena, ExprPool *pool, Relation *relation, const Expr *open,
                           const Expr *local, Part mean) {
    for (int k = 0, count = relation->part_count; k < count; k++) {
        Part *part = &relation->parts[k];
        if (!expr_contains(pool, part->formula, open))
            continue;
        mean.factor = expr_partial(pool, part->formula, open);
        bool apart = relation->kind != RELATION_EQUATION && !part->integrated &&
                     !(mean.factor->uses & ~USES_INPUT) &&
                     place_equal(&part->place, &relation->parts[0].place);
        part->formula = expr_replace(pool, part->formula, open, apart ? expr_number(pool, 0) : local);
        if (apart) {
            Part *parts = NEW(arena, Part, relation->part_count + 1);
            for (int j = 0; j < relation->part_count; j++)
                parts[j] = relation->parts[j];
            parts[relation->part_count++] = mean;
            relation->parts = parts;
        }
    }
}

void point_cost_close(Arena *arena, const System *system, Placed cost, double sharpness, int first_scalar) {
    const Problem *problem = system->problem;
    ExprPool *pool = problem->pool;
    for (int s = 0; s < problem->state_count; s++) {
        Placed slope = cost;
        slope.formula = expr_partial(pool, cost.formula, expr_field(pool, s, (Orders){{0}}));
        Placed spread = point_cost_spread(problem, slope, sharpness);
        const Expr *weights = expr_div(pool, problem_cost_weight(problem, &spread.place),
                                       problem_cost_weight(problem, &cost.place));
        Part mean = {expr_mul(pool, weights, spread.formula), spread.place,
                     cost.place.fixed & ~spread.place.fixed, 0, nullptr};
        for (int r = 0; r < system->relation_count; r++)
            close_strength(arena, pool, &system->relations[r], expr_scalar(pool, first_scalar + s),
                           slope.formula, mean);
    }
}

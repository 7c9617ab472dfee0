#include "pinn/explain_system.h"

#include "base/text.h"
#include "formula/calculus.h"
#include "formula/print.h"

// The slope of a root is guarded at zero by an `if` with no comparison. A reader needs no such guard.
static const Expr *drop_guard(void *pool, const Expr *node) {
    if (node->kind != EXPR_IF || node->args[0]->kind == EXPR_LESS || node->args[0]->kind == EXPR_LESS_EQUAL)
        return NULL;
    return expr_rewrite(pool, node->args[1], drop_guard, pool);
}

const char *formula_print_tidy(Arena *arena, const Problem *problem, const Expr *e) {
    e = expr_rewrite(problem->pool, e, drop_guard, problem->pool);
    return formula_print(arena, &problem->scope,
                         expr_simplify_keeping(problem->pool, e, scope_definitions(arena, &problem->scope)));
}

const char *coordinates_print(Arena *arena, const Problem *problem, uint32_t coordinates) {
    Text text = {.arena = arena};
    for (int c = 0; c < problem->coordinate_count; c++)
        if (coordinates >> c & 1)
            text_add(&text, "%s%s", text.length ? ", " : "", problem->inputs[c].name);
    return text_string(&text);
}

// Both sides change sign if the left would start with a minus.
static const char *print_sides(Arena *arena, const Problem *problem, const Expr *left, const char *between,
                               const Expr *right) {
    double sign = formula_print_tidy(arena, problem, left)[0] == '-' ? -1 : 1;
    return text_format(arena, "%s%s%s",
                       formula_print_tidy(arena, problem, expr_scale(problem->pool, sign, left)), between,
                       formula_print_tidy(arena, problem, expr_scale(problem->pool, sign, right)));
}

// On the left goes the adjoint's rate, if it is an equation with one, and otherwise every term in an adjoint.
// Each is linear in the adjoints.
static const char *print_solved(Arena *arena, const Problem *problem, const Relation *relation) {
    ExprPool *pool = problem->pool;
    const Expr *e = relation->parts->formula, *zero = expr_number(pool, 0), *left = zero, *right = zero,
               *rest = e;
    bool has_rate = relation->kind == RELATION_EQUATION && problem->time >= 0;
    ExprList fields = expr_find(arena, &e, 1, EXPR_FIELD);
    for (int i = 0; i < fields.count; i++) {
        const Expr *field = fields.items[i];
        if (field->index < problem_adjoint_field(problem, 0))
            continue;
        const Expr *term = expr_mul(pool, expr_partial(pool, e, field), field);
        if (!has_rate || (field->index == relation->field && field->orders.along[problem->time]))
            left = expr_add(pool, left, term);
        else
            right = expr_sub(pool, right, term);
        rest = expr_replace(pool, rest, field, zero);
    }
    return print_sides(arena, problem, left, " = ", expr_sub(pool, right, rest));
}

// The parts are a formula from below, its negative from above, and perhaps a source.
static const char *print_join(Arena *arena, const Problem *problem, const Relation *relation) {
    const Expr *e = relation->parts->formula;
    if (relation->part_count > 2)
        return print_sides(arena, problem, e, " jumps by ", relation->parts[2].formula);
    const char *plain = formula_print_tidy(arena, problem, e);
    return text_format(arena, "%s is %s",
                       plain[0] == '-' ? formula_print_tidy(arena, problem, expr_neg(problem->pool, e))
                                       : plain,
                       relation->parts->side ? "continuous" : "periodic");
}

static const char *print_stationarity(Arena *arena, const Problem *problem, const Relation *relation) {
    Text text = {.arena = arena};
    for (const Part *part = relation->parts; part < relation->parts + relation->part_count; part++) {
        const char *formula = formula_print_tidy(arena, problem, part->formula);
        const char *at =
            part->place.fixed ? text_format(arena, " at %s", place_print(arena, problem, &part->place)) : "";
        if (relation->part_count == 1 && !part->integrated)
            return text_format(arena, "%s = 0%s", formula, at);
        text_add(&text, "%s", text.length ? " + " : "");
        if (part->integrated)
            text_add(&text, "integral over %s of ", coordinates_print(arena, problem, part->integrated));
        text_add(&text, "(%s%s)", formula, at);
    }
    return text_format(arena, "%s = 0", text_string(&text));
}

const char *relation_print(Arena *arena, const Problem *problem, const Relation *relation) {
    switch (relation->kind) {
    case RELATION_JOIN: return print_join(arena, problem, relation);
    case RELATION_STATIONARITY: return print_stationarity(arena, problem, relation);
    default: return print_solved(arena, problem, relation);
    }
}

#include "pinn/explain_system.h"

#include <string.h>

#include "base/text.h"
#include "formula/calculus.h"
#include "formula/print.h"

// The slope of a root is guarded at zero by an `if` with no comparison. A reader needs no such guard.
static const Expr *drop_guard(void *pool, const Expr *node) {
    if (node->kind != EXPR_IF || node->args[0]->kind == EXPR_LESS || node->args[0]->kind == EXPR_LESS_EQUAL)
        return nullptr;
    return expr_rewrite(pool, node->args[1], drop_guard, pool);
}

const char *formula_print_tidy(Arena *arena, const Problem *problem, const Expr *e) {
    e = expr_rewrite(problem->pool, e, drop_guard, problem->pool);
    return formula_print(arena, &problem->scope, formula_tidy(problem->pool, &problem->scope, e));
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

// The `laplace` of an adjoint becomes a field of its own, past the others.
const Problem *with_laplacians(Arena *arena, const Problem *problem) {
    Problem *named = COPY(arena, Problem, problem, 1);
    Scope *scope = &named->scope;
    scope->bindings = NEW(arena, Binding, scope->binding_count + problem->field_count);
    memcpy(scope->bindings, problem->scope.bindings, sizeof(Binding) * (size_t)scope->binding_count);
    for (int f = 0; f < problem->field_count; f++) {
        const char *name = text_format(arena, "laplace(%s)", problem->field_names[f]);
        const Expr *meaning = formula_parse(problem->pool, &problem->scope, name).left;
        if (!meaning || meaning->kind == EXPR_FIELD)
            continue;
        if (f >= problem_adjoint_field(problem, 0))
            meaning = expr_field(problem->pool, problem->field_count + f, (Orders){0});
        scope->bindings[scope->binding_count++] = (Binding){name, meaning};
    }
    return named;
}

// Writes an adjoint's second derivatives as its `laplace`, if that takes them all.
static const Expr *gather_laplacian(Arena *arena, const Problem *problem, const Expr *e,
                                    const Binding *name) {
    ExprPool *pool = problem->pool;
    const Expr *whole =
        expr_expand_diffs(pool, formula_parse(pool, &problem->scope, name->name).left, nullptr);
    ExprList parts = expr_find(arena, &whole, 1, EXPR_FIELD);
    const Expr *factor = expr_partial(pool, e, parts.items[0]), *zero = expr_number(pool, 0);
    const Expr *gathered = expr_add(pool, expr_mul(pool, factor, name->meaning), e);
    for (int i = 0; i < parts.count; i++) {
        const Expr *part = parts.items[i];
        const Expr *spare = expr_sub(pool, expr_partial(pool, e, part),
                                     expr_mul(pool, factor, expr_partial(pool, whole, part)));
        spare = formula_tidy(pool, &problem->scope, spare);
        if (orders_total(part->orders) == 2 && spare != zero)
            return e;
        gathered = expr_add(pool, expr_replace(pool, gathered, part, zero), expr_mul(pool, spare, part));
    }
    return gathered;
}

static const Expr *gather_laplacians(Arena *arena, const Problem *problem, const Expr *e) {
    const Scope *scope = &problem->scope;
    for (const Binding *name = scope->bindings; name < scope->bindings + scope->binding_count; name++)
        if (name->meaning->kind == EXPR_FIELD &&
            name->meaning->index >= 2 * problem->state_count + problem->control_count)
            e = gather_laplacian(arena, problem, e, name);
    return e;
}

// On the left goes the adjoint's rate, if it is an equation with one, and otherwise every term in an adjoint.
// Each is linear in the adjoints.
static const char *print_solved(Arena *arena, const Problem *problem, const Relation *relation) {
    ExprPool *pool = problem->pool;
    const Expr *e = gather_laplacians(arena, problem, relation->parts->formula), *zero = expr_number(pool, 0),
               *left = zero, *right = zero, *rest = e;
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
    return text_format(arena, "%s is continuous",
                       plain[0] == '-' ? formula_print_tidy(arena, problem, expr_neg(problem->pool, e))
                                       : plain);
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

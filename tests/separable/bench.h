// A small network, and terms of every kind on it.
#pragma once

#include "formula/calculus.h"
#include "separable/growth.h"
#include "separable/moments.h"
#include "separable/nodes.h"
#include "separable/shape.h"

enum { AXES = 3, FIELDS = 4 };

typedef struct {
    Arena *arena;
    ExprPool *pool;
    Separable *network;
    Term *terms;
    int term_count;
} Bench;

// Fields of three, two, one and no inputs, with every kind of pin, a cut, and steps.
static Separable *started_network(Arena *arena, uint64_t seed) {
    static double whole[] = {0, 1}, cut[] = {0, 0.4, 1};
    Separable *network = NEW(arena, Separable, 1);
    *network = (Separable){arena, AXES, FIELDS, NEW(arena, Axis, AXES), NEW(arena, SeparableField, FIELDS)};
    network->axes[0] = (Axis){0, 2, false, 1, whole, {0}};
    network->axes[1] = (Axis){-1, 1.5, false, 2, cut, {0}};
    network->axes[2] = (Axis){3, 4, true, 1, whole, {0}};
    const FieldPlan plans[FIELDS] = {{.axes = 7, .pinned = {3, 2}},
                                     {.axes = 3, .pinned = {0, 1}},
                                     {.axes = 2, .may_jump = true},
                                     {.axes = 0}};
    Random random = {seed};
    for (int f = 0; f < FIELDS; f++)
        separable_start_field(network, f, plans[f], &random);
    for (SeparableField *field = network->fields; field < network->fields + FIELDS; field++)
        for (Factor *factor = field->factors; factor < field->factors + field->factor_count; factor++)
            for (int k = 0; k < field->rank * factor->basis_count; k++)
                factor->mix[k] = 0.4 * random_normal(&random);
    return network;
}

static const Expr *field(const Bench *bench, int index, int along0, int along1, int along2) {
    return expr_field(bench->pool, index, (Orders){{along0, along1, along2}});
}

static void add_term(Bench *bench, uint32_t over, int count, const TermPart *parts,
                     const Expr *const *formulas) {
    Term term = {"term", 0, over, 0.7, count, .parts = COPY(bench->arena, TermPart, parts, count)};
    for (int k = 0; k < count; k++)
        term_part_compile(bench->arena, bench->pool, &term.parts[k], formulas[k], true);
    PUSH(bench->arena, bench->terms, bench->term_count, term);
}

// A nonlinear equation with every order of derivative, a face, a join across the cut, and an integral.
static Bench bench_create(Arena *arena) {
    Bench bench = {arena, pool_create(arena), started_network(arena, 1), nullptr, 0};
    ExprPool *pool = bench.pool;
    const Expr *mixed =
        expr_mul(pool, field(&bench, 0, 0, 1, 1), expr_unary(pool, EXPR_SIN, field(&bench, 1, 0, 0, 0)));
    const Expr *inside =
        expr_add(pool, expr_add(pool, field(&bench, 0, 1, 0, 0), field(&bench, 0, 0, 2, 0)),
                 expr_add(pool, mixed, expr_mul(pool, field(&bench, 2, 0, 0, 0), expr_input(pool, 2))));
    add_term(&bench, 7, 1, &(TermPart){0}, &inside);
    const Expr *face = expr_mul(pool, field(&bench, 1, 0, 1, 0), field(&bench, 3, 0, 0, 0));
    add_term(&bench, 1, 1, &(TermPart){.fixed = 2, .at = {0, 1.5}}, &face);
    const TermPart sides[] = {{.fixed = 2, .side = -1}, {.fixed = 2, .side = 1}};
    const Expr *slopes[] = {field(&bench, 1, 0, 1, 0), expr_scale(pool, -3, field(&bench, 1, 0, 1, 0))};
    add_term(&bench, 1, 2, sides, slopes);
    const Expr *square = expr_pow(pool, field(&bench, 1, 0, 2, 0), 2);
    add_term(&bench, 2, 1, &(TermPart){.integrated = 1}, &square);
    return bench;
}

static const Collocation *collocate(const Bench *bench, const Separable *network) {
    Collocation *collocation =
        collocation_create(bench->arena, network, nodes_even(bench->arena, network, 9, false), bench->terms,
                           bench->term_count, (Sampling){400, true, 5});
    collocation_add_moments(bench->arena, collocation, 3);
    return collocation;
}

// Names for the tests of formulas: coordinates t, x and x1 (or r), fields y and u, a table and a constant.
#pragma once

#include "formula/calculus.h"
#include "formula/print.h"
#include "testing.h"

typedef struct {
    Arena *arena;
    ExprPool *pool;
    Scope scope;
} Sample;

static inline void bind(Sample *sample, const char *name, const Expr *meaning) {
    PUSH(sample->arena, sample->scope.bindings, sample->scope.binding_count, {name, meaning});
}

static inline Sample sample_create(Arena *arena, Geometry geometry) {
    static const double AT[] = {0, 1, 3}, VALUES[] = {5, 7, 1};
    static const Table TABLE = {"wanted", 3, AT, VALUES, false};
    bool round = geometry != GEOMETRY_CARTESIAN;
    ExprPool *pool = pool_create(arena);
    Sample sample = {arena,
                     pool,
                     {.coordinate_count = geometry == GEOMETRY_SPHERICAL ? 2 : 3,
                      .coordinate_names = {"t", round ? "r" : "x", "x1"},
                      .radius = round ? 1 : -1,
                      .geometry = geometry}};
    for (int c = 0; c < sample.scope.coordinate_count; c++)
        bind(&sample, sample.scope.coordinate_names[c], expr_input(pool, c));
    bind(&sample, "y", expr_field(pool, 0, (Orders){0}));
    bind(&sample, "u", expr_field(pool, 1, (Orders){0}));
    bind(&sample, "alpha", expr_constant(pool, "alpha", 0.25));
    bind(&sample, "wanted", expr_table(pool, &TABLE, expr_input(pool, 0)));
    return sample;
}

static inline const Expr *parse(const Sample *sample, const char *text) {
    Parsed parsed = formula_parse(sample->pool, &sample->scope, text);
    assert_that(parsed.left, "%s: %s", text, parsed.fault);
    return parsed.left;
}

static inline const char *show(const Sample *sample, const Expr *e) {
    return formula_print(sample->arena, &sample->scope, e);
}

static inline double coordinate_value(void *point, const Expr *node) {
    return node->kind == EXPR_INPUT ? ((const double *)point)[node->index] : NAN;
}

static inline double value_at(const Expr *e, double t, double x) {
    return expr_value(e, coordinate_value, (double[]){t, x, 0.3});
}

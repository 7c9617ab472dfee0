// A loss with every kind of block, on a random_model, and ways to compare losses.
#pragma once

#include "testing.h"

#include "model/loss.h"
#include "model/random_model.h"

static inline const Expr *laplacian(const Model *model, int field, double second_factor) {
    return expr_add(model->pool, field_along(model, field, 1, 1),
                    expr_scale(model->pool, second_factor, field_along(model, field, 2, 2)));
}

enum { BLOCKS = 3, GROUP = 3, JOINED_SITES = 5 };

// A nonlinear equation beside a row that skips a network; two parts, one of them a weighted group; and data.
static inline const LossBlock *varied_blocks(Arena *arena, const Model *model, int site_count) {
    ExprPool *pool = model->pool;
    const Expr *transport = expr_mul(pool, field_along(model, 1, -1, -1), field_along(model, 0, 0, 1));
    const Expr *formulas[] = {
        expr_add(pool, transport, expr_mul(pool, expr_scalar(pool, 0), laplacian(model, 3, 1))),
        expr_mul(pool, field_along(model, 0, 0, -1), field_along(model, 9, 2, 2)),
        field_along(model, 2, 1, -1),
        nullptr,
        expr_pow(pool, field_along(model, 4, -1, -1), 2),
        expr_unary(pool, EXPR_SIN, field_along(model, 0, -1, -1)),
        expr_sub(pool, field_along(model, 6, -1, -1), expr_input(pool, INPUTS))};
    const Expr **kept = COPY(arena, const Expr *, formulas, LENGTH(formulas));
    const double *numbers = random_numbers(arena, site_count * INPUTS + 100, 5);
    LossPart *parts = NEW(arena, LossPart, 4);
    parts[0] = (LossPart){kept, 1, numbers, nullptr};
    parts[1] = (LossPart){kept + 2, 1, numbers + 1, numbers + 50};
    parts[2] = (LossPart){kept + 4, GROUP, numbers + 2, numbers + 60};
    parts[3] = (LossPart){kept + 6, 0, numbers + 3, nullptr};
    LossBlock blocks[BLOCKS] = {
        {site_count, 2, 0, 1, parts}, {JOINED_SITES, 2, 0, 2, parts + 1}, {9, 1, 1, 1, parts + 3}};
    return COPY(arena, LossBlock, blocks, BLOCKS);
}

static inline double *rows_of(Arena *arena, LeastSquares loss, const double *weights) {
    double *rows = NEW(arena, double, loss.row_count);
    loss.residuals(loss.self, weights, rows);
    return rows;
}

// `within` is a part of the largest entry.
static inline void assert_all_near(const char *what, const double *got, const double *want, size_t count,
                                   double within) {
    double size = 0;
    for (size_t i = 0; i < count; i++)
        size = fmax(size, fabs(want[i]));
    assert_true(size > 0);
    for (size_t i = 0; i < count; i++)
        assert_that(fabs(got[i] - want[i]) <= size * within, "%s %zu is %.12g, not %.12g", what, i, got[i],
                    want[i]);
}

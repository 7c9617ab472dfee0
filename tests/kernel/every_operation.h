// Formulas of two inputs that, between them, compile to every operation.
#pragma once

#include "formula/expr.h"

static inline ExprList every_operation(Arena *arena, ExprPool *pool) {
    const Expr *x = expr_input(pool, 0), *y = expr_input(pool, 1), *number = expr_constant(pool, "k", 0.3);
    const Expr **formulas = nullptr;
    int count = 0;
    for (int kind = EXPR_ADD; kind <= EXPR_LESS_EQUAL; kind++) {
        PUSH(arena, formulas, count, expr_binary(pool, (ExprKind)kind, x, y));
        PUSH(arena, formulas, count, expr_binary(pool, (ExprKind)kind, number, y));
        PUSH(arena, formulas, count, expr_binary(pool, (ExprKind)kind, x, number));
    }
    for (int kind = EXPR_NEG; kind <= EXPR_ERFC; kind++)
        PUSH(arena, formulas, count, expr_unary(pool, (ExprKind)kind, x));
    for (int halves = -7; halves <= 15; halves++)
        PUSH(arena, formulas, count, expr_binary(pool, EXPR_POW, x, expr_number(pool, halves / 2.0)));
    static const double at[] = {0, 0.5, 1}, values[] = {2, -1, 4};
    static const Table table = {"table", 3, at, values, false};
    PUSH(arena, formulas, count, expr_table(pool, &table, x));
    PUSH(arena, formulas, count, expr_if(pool, expr_binary(pool, EXPR_LESS, x, y), x, number));
    PUSH(arena, formulas, count, expr_unary(pool, EXPR_SIN, number));
    return (ExprList){count, formulas};
}

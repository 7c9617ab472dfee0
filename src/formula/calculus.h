// Symbolic derivatives. Those of abs, min, max, if and tables hold between their kinks.
#pragma once

#include "formula/expr.h"

// d e / d node, with every other leaf held. `node` is a leaf, or any node treated as one. An EXPR_DIFF
// counts as a leaf. Where a root or fractional power has no slope, at zero, the slope is taken as zero.
const Expr *expr_partial(ExprPool *pool, const Expr *e, const Expr *node);

// The total derivative along a coordinate. Bit c of coordinates_of[f] says that field f depends on
// coordinate c; with null, every field depends on all.
const Expr *expr_derivative(ExprPool *pool, const Expr *e, int coordinate, const uint32_t *coordinates_of);

// Carries out every EXPR_DIFF by the product and chain rules.
const Expr *expr_expand_diffs(ExprPool *pool, const Expr *e, const uint32_t *coordinates_of);

// Puts formulas[f] for each field f, and its derivatives for the field's. A null entry keeps the field.
// `coordinates_of` describes the fields inside `formulas`.
const Expr *expr_substitute_fields(ExprPool *pool, const Expr *e, const Expr *const *formulas,
                                   const uint32_t *coordinates_of);

// Collects like terms and factors, so that what cancels is exactly zero and the rest reads well.
const Expr *expr_simplify(ExprPool *pool, const Expr *e);
// The same, but the formulas in `kept` stay whole.
const Expr *expr_simplify_keeping(ExprPool *pool, const Expr *e, ExprList kept);

// A least-squares problem for any model, over scattered points.
//
// A block has `site_count` sites and `formula_count` rows at each. Row (formula j, site s) is
//     Σ over parts  Σ over g < group_size   weights[s][g] × formulas[j](points[s][g]).
// Most blocks have one part and groups of one. Two parts join two places; a group sums an integral.
#pragma once

#include "kernel/kernels.h"
#include "model/model.h"
#include "optim/least_squares.h"

typedef struct {
    // [formula_count], of inputs, scalars, and the model's fields with derivatives up to second order (put
    // the model's outputs in with expr_substitute_fields). No EXPR_DIFF. Null: nothing is added to that row.
    const Expr *const *formulas;
    int group_size; // 0 counts as 1
    // The caller keeps both arrays, and may refill them between steps.
    const double *points;  // [site][group][column]
    const double *weights; // [site][group]; null: all 1
} LossPart;

typedef struct {
    int site_count, formula_count;
    // A point has the model's inputs and then this many numbers of the caller's, such as measured values.
    // Formulas read those as further inputs.
    int extra_columns;
    int part_count;
    const LossPart *parts;
} LossBlock;

// Rows lie block by block; within a block, row (j, s) is at j*site_count + s. The weights are those given to
// each call, never the model's own. Networks run on `kernels`, such as kernels_best(PRECISION_DOUBLE);
// formulas and JᵀJ are always in double precision. Only the first `linearize` allocates.
LeastSquares loss_create(Arena *arena, const Model *model, const LossBlock *blocks, int block_count,
                         const Kernels *kernels, int threads);

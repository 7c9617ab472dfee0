// The rows of a collocation as a least-squares problem in a separable network's weights.
#pragma once

#include "optim/least_squares.h"
#include "separable/terms.h"

typedef struct SeparableLoss SeparableLoss;

// The network's shape and units must stay as they are while the loss is in use. `scalars` gives EXPR_SCALAR.
SeparableLoss *separable_loss_create(Arena *arena, const Separable *network, const Collocation *collocation,
                                     const double *scalars);

// The network's own weights, in the loss's order; and back into a network of the same shape and units.
double *separable_loss_weights(Arena *arena, const SeparableLoss *loss);
void separable_loss_store(const SeparableLoss *loss, const double *weights, Separable *network);

// [weight]: `of_units` for each stretch and move, 1 for the mixes.
double *separable_loss_firmness(Arena *arena, const SeparableLoss *loss, double of_units);

void separable_loss_rows(SeparableLoss *loss, const double *weights, double *rows);

// Takes the memory that Jacobians need. Every part must have been compiled as `trained`.
LeastSquares separable_loss_least_squares(Arena *arena, SeparableLoss *loss);

// Repeats on the CPU what the call below needs of the last `linearize`, if another device made that.
void separable_loss_recall(Arena *arena, SeparableLoss *loss);

// How much of the squares of `rows`, over the terms that a field owns, lies at each node of one factor and
// could be removed by that factor alone, were it free to take any values. Uses the last `linearize`.
double *separable_loss_removable(Arena *arena, const SeparableLoss *loss, const double *rows, int field,
                                 int factor);

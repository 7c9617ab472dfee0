// A stationary point of a Lagrangian within limits, by Mehrotra's primal-dual interior-point steps. Fields,
// constraints and the cost are taken to be scaled to about 1.
#pragma once

#include "weak/integrand.h"

typedef struct Interior Interior;

typedef enum { INTERIOR_GOING, INTERIOR_SETTLED, INTERIOR_FAILED } InteriorStatus;

typedef struct {
    InteriorStatus status;
    double loss; // the mean square of the full step in states and controls, plus the gap to the least cost
    double work; // about its seconds on one core
} InteriorStep;

// Moves `weights`, whose multipliers should start as zero. A bounded control that has no price gets
// `added_price`, in parts of the cost.
Interior *interior_create(Arena *arena, ExprPool *pool, const Space *space, const WeakTerm *terms,
                          int term_count, double *weights, double added_price);

// It has settled once states and controls are within about `tol`.
InteriorStep interior_step(Interior *interior, double tol);

// For each bounded control, puts in `weights` the field that it is clipped from.
void interior_write_unclipped(const Interior *interior, double *weights);

// The second derivative of the Lagrangian with respect to the values, with the constraints' barrier in it.
#pragma once

#include "grid/constraints.h"

typedef struct {
    const Grid *grid;
    double **seconds; // [piece][pair][row of its span][point], weights included
    double *work;
} Hessian;

Hessian *hessian_create(Arena *arena, const Grid *grid);
// `multipliers` matter only to nonlinear equations.
void hessian_update(Hessian *hessian, const double *values, const double *multipliers,
                    const Constraints *constraints);

// out += H in, for the terms of one step. `points` has room for lanes × grid->most_lanes.
void hessian_apply_step(const Hessian *hessian, const Window *in, double *points, const Window *out);
void hessian_apply(const Hessian *hessian, const double *in, double *out);

// Adds to values the diagonal of H at the controls.
void hessian_add_control_diagonal(const Hessian *hessian, double *values);
// True if it is positive semidefinite at every point, so that nothing can curve downward.
bool hessian_is_convex(const Hessian *hessian);

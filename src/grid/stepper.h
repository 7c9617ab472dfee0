// Solves the linearized equations step by step, forward for the states and backward for the multipliers.
#pragma once

#include "grid/jacobian.h"

typedef struct Stepper {
    Grid *grid;
    Jacobian *jacobian;
    bool failed; // a matrix was singular, or too hard; results are then NaN. The caller clears it
    struct StepSolver *solver;
    double *work, *residuals, *saved, *corrections[2]; // each [stage][size]
} Stepper;

Stepper *stepper_create(Arena *arena, Grid *grid);

// vectors[count][stage][size] = B⁻¹ vectors, or its transpose.
void step_solve(Stepper *stepper, int step, bool transposed, double *vectors, int count);

// Sets the change of a step's states from that of its controls and of the row before, so that the linearized
// residuals vanish. `residuals` [stage][size] may be null; with several lanes it must be, and the window's
// work must have room for 2 × stages × size × lanes.
void step_advance(Stepper *stepper, const Window *change, const double *residuals);
// The transpose: passes the gradient at a step's states on to its controls and the row before. It sets the
// step's multipliers, in `multipliers` [row][size] if that is not null.
void step_retreat(Stepper *stepper, int step, double *gradient, double *multipliers);

// The same for all steps.
void sweep_forward(Stepper *stepper, double *change, const double *residuals);
void sweep_backward(Stepper *stepper, double *gradient, double *multipliers);

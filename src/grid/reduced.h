// Newton's equations for the controls alone, H δu = r, by conjugate gradients. Each product with H is a sweep
// forward and one back. Where that converges slowly and the grid is small enough, Riccati factors
// precondition it.
#pragma once

#include "base/run.h"
#include "grid/riccati.h"

typedef struct {
    Arena *arena;
    Stepper *stepper;
    const Hessian *hessian;
    Run *run;
    size_t count;
    Riccati *riccati; // or null
    // What is solved has shift × units on its diagonal, where a unit makes a control's swing cost the cost's
    // scale.
    double shift;
    double *units, *diagonal;
    double *norm_weights; // the caller's: Σ weight × δu² is the square of a step's relative size
    double *residual, *preconditioned, *direction, *product, *change, *pull;
} Reduced;

Reduced *reduced_create(Arena *arena, Stepper *stepper, const Hessian *hessian, const GridScales *scales,
                        Run *run);
// After each change of the Hessian. It finds a shift at which the factors exist, or returns false.
bool reduced_prepare(Reduced *reduced);

// Solves for `step` until its relative error is below `accuracy`, or `share` of the step itself. Where H
// curves downward it raises the shift. False if it does not converge.
bool reduced_solve(Reduced *reduced, const double *right, double accuracy, double share, double *step);

// Whether some direction has negative curvature. If so `step` is set to one, or to a random one.
bool reduced_finds_saddle(Reduced *reduced, double *step);

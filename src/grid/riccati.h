// Factors the reduced Hessian, that of the cost as a function of the controls alone, backward in time.
//
// A step's choices d (its controls) and what it inherits, x (the states before it and the lasting controls),
// determine all its values. With P the Hessian of the cost still to come, the step's own Hessian in (d, x)
// gives
//     H_dd = L Lᵀ,   G = H_xd L⁻ᵀ,   P before the step = H_xx - G Gᵀ.
// Step 0 chooses the lasting controls. The factors exist exactly if the reduced Hessian is positive definite.
#pragma once

#include "grid/hessian.h"

typedef struct Riccati Riccati;

// The number of columns in (d, x), and the operations that a factorization takes.
int riccati_lanes(const Grid *grid);
double riccati_work(const Grid *grid);

Riccati *riccati_create(Arena *arena, Stepper *stepper, const Hessian *hessian);
// Of the reduced Hessian plus shift × diag(units). False if that is not positive definite.
bool riccati_factor(Riccati *riccati, double shift, const double *units);
// Multiplies an array of controls by its inverse. `values` is scratch.
void riccati_solve(Riccati *riccati, double *controls, double *values);

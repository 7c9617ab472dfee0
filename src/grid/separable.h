// An approximate inverse of a step's matrix, in two and three dimensions, by fast diagonalization.
//
// Each state's own part is taken as a sum of one symmetric operator along each axis, which its eigenvectors
// diagonalize; those of the Radau matrix do the same in time. That is exact for diffusion with constant
// coefficients, and a preconditioner otherwise.
#pragma once

#include "grid/jacobian.h"

typedef struct Separable Separable;

Separable *separable_create(Arena *arena, const Jacobian *jacobian);
// Fits it to a step's present matrix. False if that is not of the kind.
bool separable_fit(Separable *separable, int step);
// out ≈ B⁻¹ in, or the transpose.
void separable_solve(Separable *separable, int step, bool transposed, const double *in, double *out);

// A + D = UᵀU, on the kernels' own product, which beats LAPACK at the sizes of our networks.
#pragma once

#include "base/arena.h"

typedef struct Cholesky Cholesky;

Cholesky *cholesky_create(Arena *arena, int size);

// Reads matrix[i*size + j] for i <= j. False if the sum is not positive definite. The factor does not depend
// on the number of threads.
bool cholesky_factor(Cholesky *cholesky, const double *matrix, const double *diagonal);

// b becomes (A + D)⁻¹ b.
void cholesky_solve(const Cholesky *cholesky, double *vector);

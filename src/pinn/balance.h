// A second guess at the unknowns, for when the user's are off by orders of magnitude.
#pragma once

#include "pinn/system.h"

// Each unknown at the value where its term is about as large as the others of its relation: a Fourier or Biot
// number of one. Those that are within a factor of 10 of that keep their `values`. Null if all do.
double *balanced_unknowns(Arena *arena, const System *system, const double *values);

// The size of each field, estimated from the coefficients and data alone.
#pragma once

#include "pinn/system.h"

// A field is about offset ± size.
typedef struct {
    double offset, size;
} Scale;

// [field]. `unknowns` holds the value of each unknown.
Scale *scales_estimate(Arena *arena, const System *system, const double *unknowns);

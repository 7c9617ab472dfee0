// An equation in conservative form:  (right - left)/divisor = source + Σ r^-m d(r^m flux)/dx,  where r^m is
// the geometry's weight.
#pragma once

#include "problem/problem.h"

typedef struct {
    const Expr *source, *divisor;
    const Expr *fluxes[MAX_COORDINATES];
    const char *fault; // why there is no such form, or null
} Balance;

Balance balance_of(Arena *arena, const Problem *problem, const Equation *equation);

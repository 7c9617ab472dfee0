// The physics loss of the operator form: the residuals of the equations and conditions at the trunk's nodes,
// for up to TILE situations side by side. On each piece of time there is one row for each coefficient.
#pragma once

#include "kernel/program.h"
#include "surrogate/trunk.h"

typedef struct Physics Physics;

// Situations first .. first + count - 1 on one piece of time. The last index of each array is the situation.
typedef struct {
    double *coefficients; // [coefficient][TILE]
    const double *held;   // [parameters, then controls][TILE]
    int piece, first, count;
} Lanes;

Physics *physics_create(Arena *arena, const Trunk *trunk);

// Fills rows[row][TILE], from lane 0 on. Unless it is null, jacobian[row][coefficient after the start of the
// piece] gets the mean over those situations that have one.
void physics_rows(Physics *physics, Lanes lanes, double *rows, double *jacobian);

// values[i] = the sum in situation first + i.
void lanes_sum(Lanes lanes, const TrunkSum *sum, double *restrict values);

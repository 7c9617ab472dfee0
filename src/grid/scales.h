// How large things are, so that no tolerance or safeguard depends on the problem's units.
#pragma once

#include "base/measure.h"
#include "grid/stepper.h"

// Of a state or a control.
Extent field_extent(const Grid *grid, const double *values, int field);

typedef struct {
    // [field of the problem]. A state's is its own size. A control's is what it takes to move a state by
    // that, and an adjoint's what it takes to make such a move worth `cost`. So none of them vanishes with
    // its field.
    double *naturals;
    double *swings; // [state or control]: the same, less any offset
    double cost;    // how much moves of that size change the cost
} GridScales;

// The stepper must be linearized at the values.
GridScales grid_scales(Arena *arena, Stepper *stepper, const double *values);

// The change in a constraint when each field in it moves by sizes[field].
double constraint_scale(const Grid *grid, const Piece *piece, const double *values, const double *sizes);

// Costs that give the adjoint a point source. The source is spread over a Gaussian, whose width shrinks with
// the root of the sharpness.
#pragma once

#include "pinn/system.h"

// The cost itself, averaged under the Gaussian.
Placed point_cost_spread(const Problem *problem, Placed cost, double sharpness);

// Averaging would also ask the states to be level under the Gaussian, which overwhelms a cheap control. So
// this spreads Σ m_s y_s where it can, and leaves the strengths m_s open, as the scalars from `first_scalar`
// on.
Placed point_cost_open(Arena *arena, const Problem *problem, Placed cost, double sharpness, int first_scalar);

// Gives each strength its value, the mean of ∂cost/∂y_s under the Gaussian, in a system derived from such
// costs.
void point_cost_close(Arena *arena, const System *system, Placed cost, double sharpness, int first_scalar);

// The classical two-stage method: solve the equations, get the cost's gradient from the adjoint, and hand
// both to L-BFGS-B. It keeps the controls' bounds and knows nothing of limits or targets.
#pragma once

#include "grid/optimize.h"

// The cost of `controls` after solving for the states in `values`, and its gradient with respect to them. NaN
// if the equations cannot be solved. `work` is an array like the values.
double reduced_cost(Stepper *stepper, const double *controls, double *values, double *work, double *gradient);

// Improves the controls in `values`, whose states must be solved, and leaves the states solved.
void descend(Stepper *stepper, const GridScales *scales, const Goal *goal, double *values);

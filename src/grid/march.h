// Solves the equations themselves, under the controls that the values hold.
#pragma once

#include "grid/stepper.h"

// If `warm`, the values already hold a guess of the states. Both return false if Newton's method fails.
bool march_step(Stepper *stepper, double *values, int step, bool warm);
bool march(Stepper *stepper, double *values, bool warm);

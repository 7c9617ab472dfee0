// The axes of the separable network for a problem.
#pragma once

#include "pinn/system.h"
#include "separable/network.h"

// A network with no field started. Its axes are cut wherever a field may kink, and know where the data vary.
Separable *axes_for_system(Arena *arena, const System *system, const double *unknowns);

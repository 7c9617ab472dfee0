// Limits g <= 0, softened so that a smooth network can meet them. Each becomes a term of the cost.
#pragma once

#include "pinn/system.h"

typedef struct {
    const Problem *problem;
    int index;
    double reach; // how far g moves when the fields move by their sizes
    double price; // the cost's scale over the volume of the limit's place
    double sharpness;
    bool curved; // g is not linear, and may describe an obstacle that is small beside its reach
} SoftLimit;

// μ g for a limit on one state, with the multiplier μ left open as a scalar after the unknowns; a rounded
// penalty for any other.
Placed limit_cost(Arena *arena, SoftLimit limit);

// Closes the multiplier in a system that was derived from those costs. Call it for each limit, in order.
void limit_close(SoftLimit limit, const System *system);

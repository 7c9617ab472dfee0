// Easier problems that lead to the one that was asked.
#pragma once

#include "pinn/scales.h"

typedef struct {
    // Time passes this much more slowly than it should: at a small pace nothing strays far from its start.
    double pace;
    // Each control pays this, in parts of the cost's scale, for leaving its guess by its size.
    double caution;
    // What no smooth field can hold is softened, the less as this grows: a limit has a barrier and a control
    // with bounds but no price has a price, both its inverse, and a cost at a point is spread over a width.
    double sharpness;
} Relaxation;

// What a problem is measured against while it is relaxed.
typedef struct {
    const Problem *problem;
    const Scale *scales;
    double cost;
    double *limit_reach; // [limit]: how far its formula moves when the fields move by their sizes
    bool *unpriced;      // [control]
    bool needs_sharpening;
    bool nonlinear, has_curved_limit;
} Relaxer;

Relaxer relaxer_create(Arena *arena, const Problem *problem, const double *unknowns);
const System *relaxed_system(Arena *arena, const Relaxer *relaxer, Relaxation relaxation);

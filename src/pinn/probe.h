// Reading a network's fields, cost and limits.
#pragma once

#include "pinn/objective.h"
#include "separable/loss.h"

typedef struct {
    const Collocation *collocation;
    const double *rows;
} Probed;

// Term f is field f, on points that are evenly spread and the same at every call.
Probed probe_fields(Arena *arena, const Objective *objective, const Separable *network,
                    const double *unknowns);

// Of `problem`, which the objective's may be a relaxed form of. Parameters stand at their middle.
double probe_cost(Arena *arena, const Problem *problem, const Objective *objective, const Separable *network,
                  const double *unknowns);

// How far a limit is broken at worst, as a part of how far its formula moves when the fields move by their
// sizes.
double probe_violation(Arena *arena, const Placed *limit, const Objective *objective,
                       const Separable *network, const double *unknowns);

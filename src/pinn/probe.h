// Reading a network's fields, cost and limits.
#pragma once

#include "pinn/objective.h"
#include "separable/loss.h"

// A network, and each of the problem's fields as a formula over it.
typedef struct {
    const Separable *network;
    const Expr *const *fields;
} Approximation;

typedef struct {
    const Collocation *collocation;
    const double *rows;
} Probed;

// Term f is field f, on points that are evenly spread and the same at every call.
Probed probe_fields(Arena *arena, const Objective *objective, const Separable *network,
                    const double *unknowns);

// A formula over the network's fields on the tensor grid of `nodes`, the first axis varying fastest. It takes
// them over.
const double *probe_grid(Arena *arena, const Problem *problem, const Separable *network, AxisNodes *nodes,
                         const Expr *formula);

// Parameters stand at their middle.
double probe_cost(Arena *arena, const Problem *problem, Approximation answer, const double *unknowns);

// How far a limit is broken at worst, as a part of how far its formula moves when the fields move by their
// sizes.
double probe_violation(Arena *arena, const Placed *limit, const Objective *objective,
                       const Separable *network, const double *unknowns);

// An optimality system as the weighted terms of a loss on a separable network.
#pragma once

#include "pinn/ansatz.h"
#include "separable/terms.h"

typedef struct {
    Arena *arena;
    const System *system;
    const Scale *scales;
    Ansatz ansatz;
    // The relations that are not built in, then the data, one term for each measured state.
    int term_count, relation_term_count;
    Term *terms;
    const Origin *origins; // [relation term]
} Objective;

// In a new child of `arena`. `axes` gives the cuts, across which slopes must be joined.
Objective *objective_create(Arena *arena, const System *system, const Separable *axes, const Scale *scales,
                            const double *unknowns);

// A formula over the network's fields at every point of a place, ready to be read but not trained.
Term term_at_place(Arena *arena, const Problem *problem, const Place *place, const Expr *formula);

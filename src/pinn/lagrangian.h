// The Lagrangian  cost + ∫ λ (right - left)  with its conditions, bounds and limits, as terms over a
// weak-form network. Its variation by the network's weights is the optimality system, tested by the network's
// own basis.
#pragma once

#include "pinn/relax.h"
#include "weak/integrand.h"

typedef struct {
    Layout layout;
    const Expr **fields; // [problem's field]: offset + size × the network's field, with no bounds
    int *sources;        // [network's field]: the problem's field, or -1
    int term_count;
    WeakTerm *terms;
} Lagrangian;

// Null if the problem has more than two inputs, parameters or unknowns, or a condition with no weak form.
const Lagrangian *lagrangian_create(Arena *arena, const Relaxer *relaxer, const Separable *axes,
                                    const Scale *scales);

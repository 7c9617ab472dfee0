// How each of a problem's fields is made of the network's: scaled, clipped, with conditions built in, or left
// out.
#pragma once

#include "pinn/scales.h"
#include "separable/shape.h"

// The network's field f, where there is one, belongs to the problem's field f.
typedef struct {
    const Expr **fields;    // [field]: formulas over the network's fields
    const Expr **unclipped; // [field]: the same before a control's bounds
    bool *learned;          // [field]: it has a field in the network
    FieldPlan *plans;       // [field]
    bool *built_in;         // [relation]: it holds by construction
} Ansatz;

Ansatz ansatz_create(Arena *arena, const System *system, const Scale *scales, const double *unknowns);

// A formula of the problem, with `fields` in place of its own.
const Expr *ansatz_apply(const Problem *problem, const Expr *const *fields, const Expr *formula);

// The coordinate of the face that a condition stands on, with its side, or -1 for any other relation.
int relation_face(const Problem *problem, const Relation *relation, int *side);

// A mask of the inputs that are parameters.
uint32_t parameter_axes(const Problem *problem);

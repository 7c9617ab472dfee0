// The optimality system: where the variation of  cost + ∫ λ (right - left)  vanishes.
#pragma once

#include "problem/problem.h"

typedef enum {
    RELATION_EQUATION,  // of a state or an adjoint, over the domain
    RELATION_CONDITION, // of a state or an adjoint, on the start, the end or a face
    RELATION_JOIN, // across a periodic pair of faces, or an inner line on which a field or its slope jumps
    RELATION_STATIONARITY, // the cost's gradient with respect to a control, per unit of the control's
                           // coordinates
} RelationKind;

// A formula read where `place` overrides the row's point, and integrated over the coordinates in
// `integrated`. Any weight of the geometry is in the formula.
typedef struct {
    const Expr *formula; // no EXPR_DIFF
    Place place;
    uint32_t integrated;
    int side;           // on an inner line: the limit from below (-1) or above (1); else 0
    const Expr *factor; // null, or a formula of the inputs that is read where the first part is, and
                        // multiplies this one
} Part;

// The sum of the parts is zero at each value of the coordinates in `over`. Each coordinate is, for each part,
// in exactly one of `over`, place.fixed and `integrated`.
typedef struct {
    RelationKind kind;
    int field;        // whose relation it is
    const char *name; // "y_adj at x = 0": a column of history.csv
    uint32_t over;
    int part_count;
    Part *parts;
    Origin origin; // of the line that it comes from
} Relation;

typedef struct {
    const Problem *problem;
    int relation_count;
    Relation *relations;
} System;

// Whether the cost gives the adjoint a point source, which no relation can hold: its place fixes two or more
// coordinates, or it reads a state on the axis r = 0, which has no area.
bool is_point_source(Arena *arena, const Problem *problem, const Placed *cost);

// Bounds, limits and data are left to training. Without controls and a cost there are only the states'
// relations. Point sources are left out, and training first spreads them over a narrow band.
const System *system_derive(Arena *arena, const Problem *problem);

// The calculus of variations behind system.c. Coefficients are per unit of the geometry's weight.
#pragma once

#include "pinn/system.h"

// coefficient * δ(the field's derivative of this order across the place)
typedef struct {
    int field, order;
    const Expr *coefficient;
} Varied;

// A sum of them, integrated over a place.
typedef struct {
    Place place;
    int count;
    Varied *terms;
} Variation;

// A control's term, and the line of the file that puts the control at that place, if one does.
typedef struct {
    Place place;
    Varied term;
    const Origin *written;
} ControlTerm;

// Past the adjoints come more fields: for each state, the multiplier of its condition at the place in hand.
typedef struct {
    Arena *arena;
    const Problem *problem;
    ExprPool *pool;
    bool has_adjoints;
    int field_count;
    uint32_t *coordinates_of;
    Variation edges[MAX_COORDINATES]; // what integration by parts leaves at the high end of each coordinate
    int control_term_count;
    ControlTerm *control_terms;
    System *system;
} Derivation;

Derivation *derivation_create(Arena *arena, const Problem *problem);
void add_relation(Derivation *derivation, Relation relation);

const Expr *expanded(const Derivation *derivation, const Expr *e);
const Expr *tidied(const Derivation *derivation, const Expr *e);
bool vanishes(const Derivation *derivation, const Expr *e);
// With constants that are zero dropped, so that none is taken for a coefficient.
const Expr *difference(const Derivation *derivation, const Expr *a, const Expr *b);
const Expr *bare_field(const Derivation *derivation, int field);
const Expr *multiplier_of(const Derivation *derivation, int state);
bool is_adjoint(const Derivation *derivation, int field);
// The first of the fields from `first` to before `end` that `e` holds with this order along `coordinate`.
const Expr *find_field(const Derivation *derivation, const Expr *e, int first, int end, int coordinate,
                       int order);

// Adds  multiplier * δe,  and integrates by parts along the place. What that leaves at the ends of each
// coordinate goes to `edges`, which may be null.
void vary(Derivation *derivation, Variation *variation, const Expr *e, const Expr *multiplier,
          Variation *edges);
// Adds the costs at the variation's place, and returns the line of the first, or null.
const Origin *vary_costs(Derivation *derivation, Variation *variation, Variation *edges);
Variation variation_scaled(Derivation *derivation, const Variation *variation, double factor, Place place);
// Solves the coefficient of that term for the state's multiplier, and puts the solution, which it returns,
// into the rest. Null if it cannot be solved.
const Expr *eliminate(Derivation *derivation, Variation *variation, int state, int field, int order);
// Keeps the controls' terms for stationarity.
void collect_controls(Derivation *derivation, const Variation *variation);

// system_faces.c: the adjoints' conditions on the start, the end or a face.
void derive_face(Derivation *derivation, int coordinate, int side);
// system_joins.c: the joins across a coordinate's inner lines and periodic ends.
void derive_joins(Derivation *derivation, int coordinate);
// system_joins.c: what integration by parts leaves of an equation's second derivatives, `div` and `diff` at
// the high end of a coordinate.
const Expr *equation_outflow(Derivation *derivation, int equation, int coordinate);

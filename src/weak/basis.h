// Orthonormal mixes of tanh units along one axis, and Gauss rules that integrate their products.
#pragma once

#include "weak/cells.h"

typedef enum {
    BASIS_CONSTANT,
    BASIS_CONTINUOUS, // across cuts, and from one end to the other if the axis wraps
    BASIS_JUMPING,
    BASIS_KINDS,
} BasisKind;

// Function r is row r of the factor's mix.
typedef struct {
    int size;
    Factor factor;
} Basis;

// Along an axis with no cut, the jumping basis is the continuous one, and they share their tables too.
static inline bool basis_is_shared(const Basis *bases, BasisKind kind) {
    return kind == BASIS_JUMPING && bases[kind].factor.mix == bases[BASIS_CONTINUOUS].factor.mix;
}

// Two more "derivatives" of the jumping basis.
enum {
    RIPPLE_ORDER =
        ORDER_COUNT, // the part of the slope that the units cannot form: ripple of one wave in two cells
    JUMP_ORDER,      // at a cut, the value above it less that below
};

// Nodes, and the bases' derivatives along the input at them.
typedef struct {
    int count;
    const Node *nodes;
    const Cell **cells;                                // [node]
    const double *tables[BASIS_KINDS][JUMP_ORDER + 1]; // [node][function]
} Rule;

// Gauss nodes in each cell, and after them each segment's two ends.
AxisNodes basis_nodes(Arena *arena, Cells cells);

Basis basis_create(Arena *arena, const Axis *axis, bool wraps, Cells cells, BasisKind kind,
                   const AxisNodes *nodes);

// `bases` has one of each kind, of which an absent axis has only the constant.
Rule rule_create(Arena *arena, const Axis *axis, Cells cells, const Basis *bases, const Node *nodes,
                 int count);

// Adds the table of RIPPLE_ORDER at the first `count` nodes, which must be Gauss's.
void rule_add_ripple(Arena *arena, const Basis *bases, int count, Rule *rule);
// Adds that of JUMP_ORDER to a rule whose one node starts a segment, but not the first.
void rule_add_jump(Arena *arena, const Axis *axis, Cells cells, const Basis *bases, Rule *rule);

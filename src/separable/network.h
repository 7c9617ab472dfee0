// A separable network: each field is a sum of products of one small network for each input,
//     field(x) = Σ_r Π_d factor_d(x_d)[r],     factor(x)[r] = Σ_m mix[r][m] basis_m(x).
// The basis is a layer of tanh units with a linear bypass. Every weight is trained.
#pragma once

#include <jansson.h>

#include "base/random.h"
#include "model/model.h"

enum { MAX_AXES = 24, ORDER_COUNT = 3, DETAIL_CELLS = 256 };
// Bases come in whole vectors of this many functions.
enum { LANES = 4 };

static inline int whole_vectors(int count) {
    return (count + LANES - 1) / LANES * LANES;
}

// Positions on an axis run from 0 to 1. At each inner cut, fields are continuous but their slopes may jump.
typedef struct {
    double low, high;
    bool is_parameter;
    int segment_count;
    double *cuts;                // [segment_count + 1]
    double detail[DETAIL_CELLS]; // the local wave number of the problem's data, in even cells
} Axis;

// tanh(slope*ramp + shift). A segment's ramp rises from -1 to 1 across it, and is flat outside.
typedef struct {
    double slope, shift;
    int segment;
} Unit;

// The basis is the units, then the bypass: 1, each segment's ramp and, if `may_jump`, a step at each inner
// cut. A pinned end is built in: the straight line through the pinned ends' values is taken off each
// function, and the first one or two of the bypass, which that makes redundant, are left out.
typedef struct {
    int axis;
    bool pinned[2], may_jump;
    bool constant; // of a field with no inputs: its basis is 1, and zeros
    int unit_count, basis_count;
    Unit *units;
    double *mix; // [rank][basis_count]
} Factor;

typedef struct {
    int rank; // 0: the field is not in use
    int factor_count;
    Factor *factors;
} SeparableField;

typedef struct {
    Arena *arena;
    int axis_count, field_count;
    Axis *axes;
    SeparableField *fields;
} Separable;

// In a new child of `arena`.
Separable *separable_copy(Arena *arena, const Separable *network);
int separable_weight_count(const Separable *network);

double axis_input(const Axis *axis, double at); // the input's value at a position
int axis_segment(const Axis *axis, double at, int side);
double axis_ramp(const Axis *axis, int segment, double at);

// A factor has rank + 2 rows of basis_count weights: its mix, then each unit's log-stretch and its move.
int factor_weight_count(const Factor *factor, int rank);
int factor_bypass_count(const Factor *factor, const Axis *axis);
int factor_basis_count(const Factor *factor, const Axis *axis); // for its unit_count
// The mix, with no stretch and no move.
void factor_get_weights(const Factor *factor, int rank, double *weights);
void factor_set_weights(Factor *factor, int rank, const double *weights);

// changes[3][basis_count]: each unit's stretch as a factor, its move, and the slope of the first's logarithm
// by its weight.
void factor_changes(const Factor *factor, int rank, const double *weights, double *changes);

// table[order][3][basis_count]: each basis function's derivative of that order along the input, and the
// derivatives of that by its unit's stretch and by its move. `changes` may be null for none. `ends` is from
// factor_ends.
void factor_basis(const Factor *factor, const Axis *axis, const double *changes, const double *ends,
                  double at, int segment, double *table);
// ends[2][3][basis_count]: the values at 0 and 1 that pinning takes off.
void factor_ends(const Factor *factor, const Axis *axis, const double *changes, double *ends,
                 double *scratch_table);

// Each field in use as a formula over networks that are added to `model`; null for the others.
const Expr **separable_add_to_model(const Separable *network, Model *model);

json_t *separable_to_json(const Separable *network);
// Replaces the units and mixes of a network whose fields have been started. Fails on anything that does not
// fit them.
void separable_from_json(Separable *network, const json_t *saved);

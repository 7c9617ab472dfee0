// The functions φ_k(t, x) of the operator form  state = Σ c_k(situation) φ_k(t, x),  over one period.
//
// Each φ_k is a product of one small tanh network for each coordinate. An axis is cut into pieces, at the
// problem's breaks among others, and its network serves every piece, mapped to [-1, 1]. The hidden layer is
// fixed. The output layer makes each function 1 at one node and 0 at the rest, and neighbouring pieces share
// their end node. The coefficients lie as c[time node][state][space node].
#pragma once

#include "model/model.h"
#include "surrogate/setup.h"

enum { TRUNK_AXES = 4, MOST_TRUNK_ORDER = 16, TRUNK_STAGES = 3 };

typedef struct {
    int order;       // functions on a piece of space
    int splits;      // pieces along a space coordinate, before breaks
    int time_pieces; // they are shorter at the start, where a switch is felt
} TrunkSize;

typedef struct {
    int coordinate, order, piece_count, node_count;
    double *edges;
    double nodes[MOST_TRUNK_ORDER]; // in [-1, 1]
    Evaluator *evaluator;           // of the functions and their first two derivatives
} TrunkAxis;

typedef struct {
    const Problem *problem;
    TrunkSize size;
    int axis_count;
    TrunkAxis axes[TRUNK_AXES]; // time, then space
    int node_count;             // in space; the last axis varies fastest
    int slice_size;             // coefficients at one time node
    int coefficient_count;
} Trunk;

// A model of the coordinates and then a situation, with one network for each axis.
Model *trunk_model(Arena *arena, const Problem *problem, TrunkSize size);
// `model` starts with those networks, and must not grow any more.
Trunk *trunk_open(Arena *arena, const Problem *problem, const Model *model, TrunkSize size);

// The pieces of a space coordinate: `splits` equal ones, or nearly, that end at its breaks. Returns the
// count.
int cut_coordinate(Arena *arena, const Problem *problem, int coordinate, int splits, double **edges);

double trunk_position(const TrunkAxis *axis, int piece, int node_in_piece);
// Where a space node lies: at[coordinate], and for each space axis its piece and its place in that.
void trunk_locate(const Trunk *trunk, int node, double *at, int *pieces, int *places);

// Σ weights[i] × c[entries[i]]
typedef struct {
    int count;
    int *entries;
    double *weights;
} TrunkSum;

// The value of a spot. pieces[axis] chooses a side where it lies between two; with null it is the later.
TrunkSum trunk_sum(Arena *arena, const Trunk *trunk, const Spot *spot, const int *pieces);

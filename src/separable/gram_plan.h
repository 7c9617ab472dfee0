// How the work of JᵀJ is laid out.
#pragma once

#include "separable/loss_parts.h"

enum { ROW_BATCH = 96, NODE_BATCH = 48 };

// One piece's points in order of their node on one axis, with their z for that axis's factors packed.
typedef struct {
    int *starts; // [node + 1]
    int *points;
    int width, stride; // the width is 0 if the piece has no part in the sums
    int *sources;      // [width]: where in a point's z
    int *places;       // [width]: where among the axis's values
    double *z;         // [point][stride]
} Sheet;

// An axis's values are its factors' F[order][r], for the orders that some row reads.
typedef struct {
    int width;
    int first_node, end_node; // those with points on this rank
    Sheet *sheets;            // [piece]
    double *pairs;            // [node][width][width]: Σ zᵀz
} AxisSums;

// Some neighbouring columns of JᵀJ: whole lines of one factor's weights.
typedef struct {
    int factor;
    Lines lines;
    int offset, width, stride;
    bool (*meets)[ORDER_COUNT]; // [factor]: some row reads both that order of it and this strip
    double *whole_jacobian;     // [row of a wave][stride]
} Strip;

// A row of several points: a weighted sum of one term's rows.
typedef struct {
    const Piece *pieces;
    WeightedRows rows;
} WholeRow;

typedef struct {
    double *kept;     // [point][stride]: J in a strip's columns, where several axes need it
    double *jacobian; // [ROW_BATCH][stride]
    double *sums;     // [axis's value][NODE_BATCH][stride]
    double *spread;   // [3][basis_count][stride]
    double *panel;    // [weight][stride]
    double *pairs;    // [sheet's width][sheet's stride]
} Workspace;

struct GramPlan {
    int (*places)[ORDER_COUNT]; // [factor]: where that order starts among its axis's values, or -1
    AxisSums *axes;
    int node_count;
    PieceItem *nodes; // an axis and a node
    int strip_count;
    Strip *strips;
    int *first_points;          // [piece]: in `kept`
    int whole_count, wave_size; // of this rank's whole rows, and of those that are held at once
    WholeRow *whole_rows;
    Workspace *workspaces; // [thread]
};

// Whether more than one axis comes before the strip's, and so needs its J.
static inline bool strip_is_kept(const SeparableLoss *loss, const Strip *strip) {
    return loss->factors[strip->factor].factor->axis > 1;
}

bool term_reads(const Piece *pieces, int factor);

// The inside of a SeparableLoss, shared by its passes.
//
// A row depends on a factor's weights only through the factor's values F[order][r] at one node. So its
// Jacobian is z = d row / dF, a few numbers, spread over the basis at that node, and JᵀJ can be summed in z
// before spreading.
//
// Every MPI rank holds all of z. The ranks share the points of trial rows, of Jᵀr and of JᵀJ.
#pragma once

#include "base/ranks.h"
#include "base/vectorized.h"
#include "separable/loss.h"
#include "separable/moments.h"

typedef double Lanes __attribute__((vector_size(LANES * sizeof(double)), aligned(sizeof(double)), may_alias));

// For a loop that its callers give constant bounds. A store of Lanes may alias anything, so hot loops also
// copy what they read of a struct into locals.
#define SPECIALIZED static inline __attribute__((always_inline))
#define CALL_SPECIALIZED(loop, bound, ...)                                                                   \
    ((bound) == 1   ? (loop)(1, __VA_ARGS__)                                                                 \
     : (bound) == 2 ? (loop)(2, __VA_ARGS__)                                                                 \
     : (bound) == 3 ? (loop)(3, __VA_ARGS__)                                                                 \
     : (bound) == 4 ? (loop)(4, __VA_ARGS__)                                                                 \
                    : (loop)(bound, __VA_ARGS__))

// A factor at every node of its axis.
typedef struct {
    double *basis;  // [node][order][3][basis_count]; in a trial, for one node at a time
    double *values; // [node][order][padded_rank]
    double *mix;    // [rank][basis_count]
} FactorTables;

// Factors are in order of their axes, and so are their weights.
typedef struct {
    const Factor *factor;
    int field, rank, padded_rank;
    int offset, weight_count;
    FactorTables trial, linear;
    double *scratch; // for factor_ends
} FactorState;

// A derivative of a field, as one order for each of the field's factors.
typedef struct {
    int factor_count, padded_rank;
    int factors[MAX_AXES], orders[MAX_AXES];
} Channel;

// One part of one term.
typedef struct {
    const PartPoints *points;
    const TermPoints *term;
    size_t point_count;
    bool alone;  // each of its points is a whole row
    Share share; // this rank's rows of the term
    Channel *channels;
    double *given;             // [tile][given leaf][TILE]
    double *values;            // [point]
    int (*slots)[ORDER_COUNT]; // [factor]: where in a point's z that order starts, or -1
    int z_width;
    double *z; // [point][z_width]
} Piece;

typedef struct {
    int piece;
    int index; // a tile, or a point
} PieceItem;

// Lines of a factor's weights: one for each product, then the units' stretches and their moves.
typedef struct {
    int first, end;
} Lines;

// Some rows of a term, each with its weight: rows[j], or j itself without `rows`, for j in the share.
typedef struct {
    const int *rows;
    const double *weights;
    Share share;
} WeightedRows;

// One thread's sum of weighted rows of J.
typedef struct Gathering Gathering;
typedef struct {
    Gathering *factors;
    double *product; // [weight]
} Gatherer;

typedef struct GramPlan GramPlan;

struct SeparableLoss {
    const Separable *network;
    const Collocation *collocation;
    int factor_count, piece_count, tile_count, weight_count;
    int threads;
    FactorState *factors;
    Piece *pieces;
    PieceItem *tiles;
    double **registers;  // [thread]
    double *folded;      // [row], for Jᵀr
    Gatherer *gatherers; // [thread]
    GramPlan *gram_plan;
};

static inline int piece_node(const SeparableLoss *loss, const Piece *piece, size_t point, int axis) {
    return piece->points->nodes[point * loss->network->axis_count + axis];
}

static inline bool piece_reads(const Piece *piece, int factor) {
    return piece->slots[factor][0] >= 0 || piece->slots[factor][1] >= 0 || piece->slots[factor][2] >= 0;
}

void loss_take_linear_tables(Arena *arena, SeparableLoss *loss);
// Fills each factor's `linear` or `trial`.
void loss_tabulate(const SeparableLoss *loss, const double *weights, bool linear);

Gatherer gatherer_create(Arena *arena, const SeparableLoss *loss);
// Adds rows of the term that `pieces` make up.
void gather_rows(const SeparableLoss *loss, const Piece *pieces, WeightedRows of, Gatherer *gatherer);
// The sum so far, by weight. The next one starts from zero.
const double *gatherer_spread(const SeparableLoss *loss, Gatherer *gatherer);
// As LeastSquares asks for it.
void loss_pull_back(void *self, const double *rows, double *product);

GramPlan *gram_plan_create(Arena *arena, const SeparableLoss *loss);
void gram_compute(const SeparableLoss *loss, double *gram);

// A system's relations, and its data, as the blocks of a loss at random points.
#pragma once

#include "base/random.h"
#include "model/loss.h"
#include "pinn/system.h"

// The rows of one relation, or of one state's data. Their squares add up to its weighted mean square.
typedef struct {
    const char *name;
    Origin origin; // no text for data
    int block;
    size_t first_row;
} LossTerm;

typedef struct {
    int block_count, term_count;
    LossBlock *blocks;
    LossTerm *terms;
    const Problem *problem;
    struct BlockPoints *points;
} RelationBlocks;

typedef struct {
    int point_count;        // in each place
    double residual_weight; // of equations and stationarity; conditions and data weigh 1
    // [control]: how far it would be beyond its bounds without clipping. Stationarity is g + excess = 0,
    // which makes the gradient g vanish between the bounds and point outwards on them.
    const Expr *const *excesses;
} BlockSettings;

// The model's outputs are the problem's fields. Relations in one place share a block, and so their points and
// their passes through the networks. No part may lie on one side of an inner line.
RelationBlocks *relation_blocks_create(Arena *arena, const System *system, const Model *model,
                                       BlockSettings settings);

// Moves every block but the data to fresh points. Allocates nothing.
void relation_blocks_draw(const RelationBlocks *blocks, Random *random);

// A formula of the problem, in terms of a model whose outputs are its fields.
const Expr *formula_on_model(const Problem *problem, const Model *model, const Expr *formula);

// Sets the coordinates in `integrated` of points[count][input] to a randomly shifted low-discrepancy set, and
// returns the weight that each point has in an integral over them.
double spread_points(const Problem *problem, uint32_t integrated, int count, Random *random, double *points);

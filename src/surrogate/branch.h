// The network c(situation) of the operator form: a linear map, and beside it a layer of tanh units.
#pragma once

#include "base/history.h"
#include "base/run.h"
#include "surrogate/statistics.h"
#include "surrogate/trunk.h"

// Situations that trials have visited, and for each the coefficients at which the physics loss is zero.
typedef struct {
    Rows situations, coefficients;
    double *weights;
} Visits;

typedef struct {
    int units;     // 0 for a linear map
    int visits;    // the most that the units train on
    int steps;     // of Gauss-Newton, at most
    double enough; // the RMS error at the end of a period, against the states' spread, at which they stop
} BranchPlan;

// The trunk's networks and then the branch, whose fields are the coefficients. Each step is added to
// `history`, whose one column is the loss.
const Model *branch_train(Arena *arena, const Trunk *trunk, const Visits *visits, BranchPlan plan, Run *run,
                          History *history);

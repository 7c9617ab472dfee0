// A surrogate: a network from a situation, a time within the period and a place to the states there.
#pragma once

#include "base/history.h"
#include "base/json.h"
#include "base/run.h"
#include "surrogate/trunk.h"

typedef struct {
    const Problem *problem;
    const Model *model; // of the coordinates, then a situation
    const Trunk *trunk; // null for the paper's network, whose output is the state itself

    const History *history; // null if it was loaded
    double drift;           // the worst state's relative error over a long chain, or NaN
    bool is_resolved;       // a larger trunk changes nothing that matters
} Surrogate;

// Trains until the drift is well within run->tol, or gets no better. Fails if there is an obstacle.
Surrogate surrogate_train(Arena *arena, const Problem *problem, Run *run);
// Section 3.3 of "Heat Conduction Control using Deep Q-Learning approach with Physics-Informed Neural
// Networks".
Surrogate paper_surrogate_train(Arena *arena, const Problem *problem, Run *run);

// What a model file must hold beside the model, and the surrogate from both.
json_t *surrogate_details(Arena *arena, const Surrogate *surrogate);
Surrogate surrogate_open(Arena *arena, const Problem *problem, const Model *model, const json_t *details);

// A surrogate at fixed spots. There the operator form folds into one small network of the situation.
typedef struct {
    const Model *model; // of the coordinates, then a situation
    int spot_count;
    const Spot *spots;
    bool is_folded; // the model's fields are the spots; otherwise it is run at each
    struct ViewWork *work;
} View;

const View *view_create(Arena *arena, const Surrogate *surrogate, const Spot *spots, int spot_count);
// values[spot], in single precision. `values` may be `situation`.
void view_read(const View *view, const double *situation, double *values);

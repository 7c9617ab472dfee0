// Training a network on a problem's optimality system.
#pragma once

#include "base/history.h"
#include "base/run.h"
#include "model/model.h"
#include "problem/problem.h"

typedef enum {
    TRAINING_CONVERGED, // its own estimate of the error is within the tolerance
    TRAINING_STALLED,   // nothing that it knows to try helps any more
    TRAINING_STOPPED,   // by the run's iterations or time limit, or an interrupt
    TRAINING_NEAR,      // going on is costly, and the answer may be good enough already: worth a check
    TRAINING_PAUSED,    // to let the caller save a checkpoint
} TrainingOutcome;

// The best answer so far. Its memory is the trainer's, and holds until the trainer next runs.
typedef struct {
    const Model *model;
    long iterations;
    const History *history;
    double cost;                         // by quadrature of the network's fields; NaN without a cost
    const double *errors;                // [field]: training's own estimate, or null
    const double *unknowns, *std_errors; // [unknown]
    const char *state;                   // JSON that, with the model, lets training go on
} Trained;

typedef struct {
    void *self;
    // May be called again, with the same or a smaller tolerance. Pauses after about `pause_after` seconds.
    TrainingOutcome (*run)(void *self, double tol, double pause_after);
    Trained (*result)(void *self);
} Trainer;

// A copy of the problem whose controls have lopsided guesses, which lead away from a saddle that symmetry
// holds.
const Problem *problem_off_balance(Arena *arena, const Problem *problem);

// `resume`, which may be null, needs model, iterations, history and state.
Trainer default_trainer(Arena *arena, const Problem *problem, Run *run, const Trained *resume);
Trainer paper_trainer(Arena *arena, const Problem *problem, Run *run, const Trained *resume);

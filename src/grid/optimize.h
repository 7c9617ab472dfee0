// The optimum on one grid, by Newton's method on states and controls together, inside the constraints.
#pragma once

#include "base/run.h"
#include "grid/constraints.h"

typedef enum {
    OUTCOME_SOLVED,
    OUTCOME_BLOCKED, // it settled where a constraint is still broken, as little as can be
    OUTCOME_UNSETTLED,
    OUTCOME_FAILED,  // the equations could not be solved
    OUTCOME_STOPPED, // by the run's limits
} Outcome;

// Who is told of each step of an optimizer. It returns false to stop it.
typedef struct {
    bool (*on_step)(void *context, double cost, double change);
    void *context;
} Watcher;

typedef struct {
    double accuracy; // relative, in each field
    bool warm;       // the values are near the optimum
    Run *run;
    Watcher watcher; // may be empty
} Goal;

static inline bool goal_report(const Goal *goal, double cost, double change) {
    return !goal->watcher.on_step || goal->watcher.on_step(goal->watcher.context, cost, change);
}

typedef struct {
    Outcome outcome;

    bool left_saddle;
    Breach breach;
} Optimum;

// Improves the values, and sets the equations' multipliers.
Optimum optimize(Stepper *stepper, const GridScales *scales, const Goal *goal, double *values,
                 double *multipliers);

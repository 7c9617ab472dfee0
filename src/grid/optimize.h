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

// Who is told of each step of an optimizer, and counts them against the run's `iterations`.
typedef struct {
    void (*on_step)(void *context, double cost, double change);
    void *context;
    const long *steps;
} Watcher;

typedef struct {
    double accuracy; // relative, in each field
    bool warm;       // the values are near the optimum
    Run *run;
    Watcher watcher; // may be empty
    double give;     // see constraints_relax_touching
} Goal;

static inline void goal_report(const Goal *goal, double cost, double change) {
    if (goal->watcher.on_step)
        goal->watcher.on_step(goal->watcher.context, cost, change);
}

static inline bool watcher_is_done(const Watcher *watcher, const Run *run) {
    return watcher->steps && run->iterations >= 0 && *watcher->steps >= run->iterations;
}

static inline bool goal_must_stop(const Goal *goal) {
    return watcher_is_done(&goal->watcher, goal->run) || run_must_stop(goal->run);
}

typedef struct {
    Outcome outcome;

    bool left_saddle;
    Breach breach;
} Optimum;

// Improves the values, and sets the equations' multipliers.
Optimum optimize(Stepper *stepper, const GridScales *scales, const Goal *goal, double *values,
                 double *multipliers);

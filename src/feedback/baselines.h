// The classical controllers that a policy is measured against.
#pragma once

#include "feedback/episode.h"

// What holding each action does to the task's quantity, from the start of the test.
typedef struct {
    double lowest, highest; // of the values that it ends at
    bool settles;           // under every action
    double gain;            // the last action's end less the first's; if it does not settle, an early value's
} Reach;

Reach reach_find(Process *process, Run *run);

// Why bang-bang and PI do not apply, or null.
const char *single_loop_obstacle(const Task *task, Reach reach);
// The paper's baseline: full heat while the quantity is at or below its set-point, else none.
Controller bang_bang_create(Arena *arena, Reach reach);
// Rounded to the nearest level, with the gains that score best in the test episode on `process`.
Controller pi_tune(Arena *arena, Process *process, Reach reach, CostScale scale, Run *run,
                   const char **gains);

// Model-predictive control: try every sequence of `moves` actions, and take the first of the cheapest.
// The first move lasts one period and the others `stride`.
typedef struct {
    int moves, stride;
} Horizon;

// The most moves, up to 4, that make at most `sequences` sequences.
int affordable_moves(const Task *task, int sequences);
// `model` starts from the readings if it is a surrogate on those sensors. Otherwise it must be the twin of
// the process that is controlled.
Controller mpc_create(Arena *arena, Process *model, Horizon horizon, bool from_readings);

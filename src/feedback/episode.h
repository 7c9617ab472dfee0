// A controller and a process in closed loop.
#pragma once

#include "feedback/process.h"

typedef struct {
    void *self;
    // The action for period `age` of an episode. At age 0 it forgets any earlier one.
    int (*choose)(void *self, const Process *process, int age);
} Controller;

// Entry p is at the end of period p.
typedef struct {
    int length;
    int survived; // periods before the plant broke down or the run was interrupted
    int *actions;
    double *costs, *quantities;
    Rows readings, lines; // of the first `count` periods
} Episode;

// With no `recorded` periods it keeps no readings or lines.
Episode episode_create(Arena *arena, const Process *process, int length, int recorded);
void episode_run(Episode *episode, Process *process, Start start, Controller controller, Run *run);

typedef struct {
    double mean, deviation;
} Spread;

// Of values[first .. length - 1]; NaN if the episode was cut short.
Spread episode_spread(const Episode *episode, const double *values, int first);

// Costs are judged against those of a good controller that has settled.
typedef struct {
    double usual, spread;
} CostScale;

// Lower is better. It counts both how fast the episode settles and how well it then holds, though the cost of
// the first is often a thousand times that of the second.
double episode_score(const Episode *episode, CostScale scale);

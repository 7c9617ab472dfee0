// One constraint at many points, as an interior-point method holds it:
//     value + slack = YIELD multiplier,     slack × multiplier = the barrier's height.
// An equality has no slack.
#pragma once

#include "base/arena.h"

typedef struct {
    size_t count;
    const double *weights, *values; // [point]; the former sum to 1
    bool is_limit;
    double *slacks, *multipliers, *slack_steps, *multiplier_steps;
    double *stiffness; // how the multiplier answers to a change of the value
    double *forces;    // the multiplier after a step that leaves the value as it is
} Barrier;

Barrier barrier_create(Arena *arena, size_t count, const double *weights, const double *values, bool is_limit,
                       double height);

void barrier_stiffen(const Barrier *barrier);
// Sets the forces. With `corrected`, they make up for the second order of the last step that was followed.
void barrier_aim(const Barrier *barrier, double height, bool corrected);
// Sets the steps, from how the values change.
void barrier_follow(const Barrier *barrier, const double *changes);

// The most that the step takes off any slack or multiplier, as a part of it.
double barrier_fall(const Barrier *barrier);
// The mean of slack × multiplier after that part of the step.
double barrier_gap(const Barrier *barrier, double part);
// A slack or multiplier that this would take too near to zero stops short.
void barrier_move(const Barrier *barrier, double part);

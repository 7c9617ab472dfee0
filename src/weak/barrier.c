#include "weak/barrier.h"

#include "base/vectorized.h"

// A constraint gives way by this times its multiplier. So one that cannot be met still has a solution, and
// the stiffness has a bound.
constexpr double YIELD = 1e-9;
constexpr double LEAST_FIRST_SLACK = 0.1;
constexpr double LEAST_KEPT = 0.05;

static inline double larger(double a, double b) {
    return a > b ? a : b;
}

Barrier barrier_create(Arena *arena, size_t count, const double *weights, const double *values, bool is_limit,
                       double height) {
    Barrier barrier = {count,
                       weights,
                       values,
                       is_limit,
                       NEW(arena, double, count),
                       NEW(arena, double, count),
                       NEW(arena, double, count),
                       NEW(arena, double, count),
                       NEW(arena, double, count),
                       NEW(arena, double, count)};
    for (size_t p = 0; is_limit && p < count; p++) {
        barrier.slacks[p] = larger(-values[p], LEAST_FIRST_SLACK);
        barrier.multipliers[p] = height / barrier.slacks[p];
    }
    return barrier;
}

VECTORIZED void barrier_stiffen(const Barrier *barrier) {
    for (size_t p = 0; p < barrier->count; p++)
        barrier->stiffness[p] =
            1 / (YIELD + (barrier->is_limit ? barrier->slacks[p] / barrier->multipliers[p] : 0));
}

VECTORIZED void barrier_aim(const Barrier *barrier, double height, bool corrected) {
    for (size_t p = 0; p < barrier->count; p++) {
        double product = height - (corrected ? barrier->slack_steps[p] * barrier->multiplier_steps[p] : 0);
        double multiplier = barrier->multipliers[p], slack = barrier->is_limit ? product / multiplier : 0;
        barrier->forces[p] =
            multiplier + barrier->stiffness[p] * (barrier->values[p] + slack - YIELD * multiplier);
    }
}

VECTORIZED void barrier_follow(const Barrier *barrier, const double *changes) {
    for (size_t p = 0; p < barrier->count; p++) {
        double multiplier = barrier->forces[p] + barrier->stiffness[p] * changes[p];
        barrier->multiplier_steps[p] = multiplier - barrier->multipliers[p];
        barrier->slack_steps[p] = YIELD * multiplier - barrier->values[p] - changes[p] - barrier->slacks[p];
    }
}

VECTORIZED double barrier_fall(const Barrier *barrier) {
    double fall = 0;
    size_t count = barrier->is_limit ? barrier->count : 0;
#pragma omp simd reduction(max : fall)
    for (size_t p = 0; p < count; p++)
        fall = larger(fall, larger(-barrier->slack_steps[p] / barrier->slacks[p],
                                   -barrier->multiplier_steps[p] / barrier->multipliers[p]));
    return fall;
}

VECTORIZED double barrier_gap(const Barrier *barrier, double part) {
    double sum = 0;
    size_t count = barrier->is_limit ? barrier->count : 0;
#pragma omp simd reduction(+ : sum)
    for (size_t p = 0; p < count; p++)
        sum += barrier->weights[p] * (barrier->slacks[p] + part * barrier->slack_steps[p]) *
               (barrier->multipliers[p] + part * barrier->multiplier_steps[p]);
    return sum;
}

VECTORIZED void barrier_move(const Barrier *barrier, double part) {
    for (size_t p = 0; p < barrier->count; p++) {
        double slack = barrier->slacks[p], multiplier = barrier->multipliers[p];
        double moved = multiplier + part * barrier->multiplier_steps[p];
        barrier->slacks[p] =
            barrier->is_limit ? larger(slack + part * barrier->slack_steps[p], LEAST_KEPT * slack) : 0;
        barrier->multipliers[p] = barrier->is_limit ? larger(moved, LEAST_KEPT * multiplier) : moved;
    }
}

// What surrogates and controllers ask of a problem, and the layout of what they read.
//
// A "situation" is all that a period depends on: readings[state][sensor], the parameters, then the controls.
#pragma once

#include <math.h>

#include "problem/capacity.h"
#include "problem/problem.h"

static inline int reading_count(const Problem *problem) {
    return problem->state_count * problem->feedback->sensor_count;
}

static inline int parameter_count(const Problem *problem) {
    return problem->input_count - problem->coordinate_count;
}

static inline int situation_size(const Problem *problem) {
    return reading_count(problem) + parameter_count(problem) + problem->control_count;
}

static inline double control_least(const Control *control) {
    return control->level_count ? control->levels[0] : control->min;
}

static inline double control_most(const Control *control) {
    return control->level_count ? control->levels[control->level_count - 1] : control->max;
}

// The size that the problem file gives a state.
static inline double start_size(const Problem *problem, int state) {
    return fmax(fabs(problem->feedback->start_low[state]), fabs(problem->feedback->start_high[state]));
}

// The whole periods in the horizon.
int horizon_periods(const Problem *problem);

// One state, or a derivative of it, at a point whose time is counted from the start of a period.
typedef struct {
    double at[MAX_COORDINATES];
    int state;
    Orders orders;
} Spot;

// [state][point] at points[point][coordinate], or at the sensors, `time` into a period.
Spot *point_spots(Arena *arena, const Problem *problem, const double *points, int point_count, double time);
Spot *sensor_spots(Arena *arena, const Problem *problem, double time);

// left - right, with every `div` and `diff` carried out.
const Expr *relation_residual(const Problem *problem, const Expr *left, const Expr *right);
// Whether an equation, or a condition on a face, holds this input.
bool dynamics_use_input(const Problem *problem, int input);

// Fails, in the name of `command`, unless the problem is a plant that can be stepped period by period.
void require_feedback(const Problem *problem, const char *command);
// Why the plant can have no surrogate, or null.
const char *surrogate_obstacle(Arena *arena, const Problem *problem);
// What sets the plant of `problem` apart from those that a surrogate of `trained` covers, or null.
const char *plant_difference(const Problem *problem, const Problem *trained);

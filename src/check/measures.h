// What a verdict weighs: each field, the cost and each limit, against what --tol allows it.
#pragma once

#include "check/check.h"
#include "check/reading.h"

// Both are relative. `error` is the model's distance from the fine grid, and `doubt` that between the two
// grids.
typedef struct {
    double error, doubt;
    double allowed, scale;
} Measure;

// One for each field of the study, then the cost, then one for each limit. Those that do not apply are zero.
typedef struct {
    const Study *study;
    int count;
    Measure *items, *cost, *limits;
    Roughness breaches; // where the model breaks limits
    bool limits_count;  // otherwise they are only reported
} Measures;

// With the fields' scales and doubts. No scale is below floors[measure], unless that is null.
Measures measures_create(Arena *arena, const Study *study, const double *floors);
// `uncontrolled` is the cost with no control.
void measures_scale_cost(Measures *measures, double uncontrolled, const double *floors);
// Sets the errors of the first `field_count` fields, and how far the model's own fields break the limits.
void measures_compare(Measures *measures, const Model *model, int field_count);
// Adds what the equations make of the model's controls. replays[level] are values from study_replay.
void measures_add_replays(Measures *measures, double *const replays[2]);

// The worst of (error + doubt)/allowed, and whose it is.
double measures_excess(const Measures *measures, int *worst);
// Whether a finer grid is of no use: every measure passes, or one surely fails and the others are known well.
// Otherwise `gain` is how much smaller the doubts should become.
bool measures_decide(const Measures *measures, double *gain);
// Solves the study again on a finer mesh, or returns false.
bool measures_refine(const Measures *measures, Study *study, Source source, double gain);

// Whether both grids agree that a constraint cannot be met.
bool study_is_infeasible(const Study *study);
// Fills in all but the costs and the curves. If `settled` is false, the grid could be refined no further.
Verdict measures_verdict(Arena *arena, const Measures *measures, bool settled);
Verdict verdict_without_grid(Status status, const char *message);

// Up to TILE trials side by side. In each period, their coefficients are those that bring the physics loss
// to zero, and the end of one period is the start of the next.
#pragma once

#include "surrogate/physics.h"
#include "surrogate/trial.h"

typedef struct {
    const Trunk *trunk;
    int count;
    Trial trials[TILE];
    bool failed[TILE];    // in the last period; restart it
    double *coefficients; // [coefficient][TILE], of the last period
    double *before;       // [reading][TILE], at its start
    double *after;        // likewise, at its end
    struct CohortWork *work;
} Cohort;

// Every lane must be restarted before the first period.
Cohort *cohort_create(Arena *arena, const Trunk *trunk, int count);
void cohort_restart(Cohort *cohort, int lane, const Trial *trial);
void cohort_advance(Cohort *cohort);

// Fitting unknown constants to measurements.
//
// The network only ever solves the equations, so noise cannot bend it. Around that runs Gauss-Newton on the
// unknowns, with the derivatives of the solution taken from the network's own normal equations.
#pragma once

#include "pinn/continuation.h"

typedef struct {
    Arena *arena;
    Logbook *logbook;
    const Problem *problem;
    Continuation *accepted; // the best unknowns so far, and the solution for them
    Continuation *trial;    // or null
    double *std_errors;     // [unknown]; infinite for one that the data do not determine
    double radius;          // of a step, in the unknowns' logarithms
    double accuracy;        // asked of each solution
    int steps;
} Fit;

Fit *fit_create(Arena *arena, Logbook *logbook, const Problem *problem, Continuation *start);
TrainingOutcome fit_run(Fit *fit, double tol);

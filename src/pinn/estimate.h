// Training's own estimate of its error, which needs no grid.
//
// A field's error goes as the root of the loss, by a factor that depends on the problem. Earlier networks
// measure that factor: their error is about their distance from the present one.
#pragma once

#include "pinn/probe.h"

typedef struct {
    double loss;
    const double *values;
} Snapshot;

typedef struct {
    Arena *arena;
    const Problem *problem;
    int snapshot_count;
    Snapshot *snapshots;
    double *errors;    // [field], relative; infinite until the loss has fallen enough to tell
    double least_gain; // the error is taken to be at least this times the root of the loss
    double known_gain; // the same ratio in a problem much like this one, which serves until then
    double worst;      // of the errors, with an adjoint's counted at a tenth
} Estimator;

// In a new child of `arena`.
Estimator *estimator_create(Arena *arena, const Problem *problem);

// `loss` is on fresh points. `natural` gives each field's size before training.
void estimator_observe(Estimator *estimator, const Probed *fields, double loss, const Scale *natural);

// The loss has been weighed anew, and is `ratio` times what it was.
void estimator_reweigh(Estimator *estimator, double ratio);

// In tolerances: an adjoint may be ten times further off.
double error_allowance(const Problem *problem, int field);
// The largest of errors[field] over its allowance.
double worst_error(const Problem *problem, const double *errors);

// Sets errors[field] to the distance of `other` from `fields`, in the measure of --tol, and returns the
// worst.
double fields_distance(const Problem *problem, const Probed *fields, const double *other,
                       const Scale *natural, double *errors);

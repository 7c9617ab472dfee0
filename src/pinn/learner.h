// Solving one optimality system: rounds of Gauss-Newton steps, each on fresh points, with the network grown
// whenever the loss stops falling.
#pragma once

#include "optim/gauss_newton.h"
#include "pinn/estimate.h"
#include "pinn/logbook.h"
#include "pinn/train.h"

enum { FIRST_MOMENT_WEIGHT = 2 };

// One round's points, loss and optimizer.
typedef struct {
    Arena *arena;
    const Collocation *collocation;
    SeparableLoss *loss;
    double *weights;
    GaussNewton *optimizer;
} Round;

typedef struct {
    Arena *arena;
    Logbook *logbook;
    const System *system;
    const double *unknowns;
    const Scale *natural; // each field's scale before training
    Objective *objective;
    Separable *network;
    Estimator *estimator;
    Round round;          // the next one, kept open so that a pause changes nothing
    double near_below;    // an error at which a large network asks to be checked
    double loss;          // on fresh points
    double damping;       // for the next round
    double density;       // of the points; it rises when fresh ones show a higher loss
    double moment_weight; // it rises as the network grows: a small network cannot meet heavy moments
    double lost_above;    // an error at which a stall means a wrong valley, and is not worth much growth
    int fruitless_growths;
    bool just_grown, grows_when_lost;
    double loss_at_growth;
    double trained_loss; // at the end of the last round, on its points
    double moment_loss;  // the moments' part of that
    Separable *earlier;  // the network before that round
} Learner;

// In a new child of `arena`. Fields that `start` has not started are started. Its other fields are in
// `scales`.
Learner *learner_create(Arena *arena, Logbook *logbook, const System *system, const Separable *start,
                        const Scale *scales, const Scale *natural, const double *unknowns);

TrainingOutcome learner_run(Learner *learner, double tol);

static inline Approximation learner_answer(const Learner *learner) {
    return (Approximation){learner->network, learner->objective->ansatz.fields};
}

bool learner_is_lost(const Learner *learner);

// In a new child of the learner's arena, on fresh points.
Round learner_open_round(Learner *learner);

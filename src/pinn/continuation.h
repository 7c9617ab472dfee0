// Reaching a hard problem through easier ones.
#pragma once

#include "pinn/learner.h"
#include "pinn/relax.h"

typedef enum {
    ROUTE_DIRECT,
    ROUTE_SLOW,     // from slow motion up to full pace
    ROUTE_CAUTIOUS, // from a control held near its guess, letting go
} Route;

// How far one level of sharpness is from the sharp problem, in the measure of --tol.
typedef struct {
    double change;    // from the level before
    double violation; // of the limits
    double left;
} Softness;

typedef struct {
    Arena *arena;
    Logbook *logbook;
    Relaxer relaxer;
    const double *unknowns;
    int attempt;     // which start this is; each takes a route
    double progress; // along the route, 1 at its end
    double stride, sharpness;
    double sharpening; // the factor from one level of sharpness to the next
    Learner *learner;
    Learner *foothold; // the last level that was solved, or null
    double foothold_progress;
    Learner *fallback;          // the best of the attempts that failed, or null
    Softness softness;          // of the level before
    bool sharp_enough, offered; // this level is the last; it has been offered for a check
    bool asked;                 // some learner has asked for a check
    double *softening;          // [field]: the error that is left because the problem is softened
    int fruitless_levels;
} Continuation;

// In a new child of `arena`. With `start`, goes on from that learner's network, at the end of its route.
Continuation *continuation_create(Arena *arena, Logbook *logbook, const Problem *problem,
                                  const double *unknowns, const Learner *start);

TrainingOutcome continuation_run(Continuation *continuation, double tol);

// The learner that holds the best answer, and its estimated errors[field].
const Learner *continuation_answer(const Continuation *continuation, double *errors);

json_t *continuation_to_json(const Continuation *continuation);
void continuation_from_json(Continuation *continuation, const json_t *saved);

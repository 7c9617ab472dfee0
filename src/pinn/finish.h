// Finishing a network in weak form: its units are set out anew, level by level, and Newton's method finds the
// output weights at which the Lagrangian is stationary.
#pragma once

#include "pinn/continuation.h"

typedef struct Finish Finish;

// Starts from the learner's answer, and from the level in `saved` if that is not null. Returns null if the
// problem has no weak form.
Finish *finish_create(Arena *arena, Logbook *logbook, const Relaxer *relaxer, const Learner *learner,
                      const json_t *saved);
// Takes null too.
void finish_free(Finish *finish);

// One Newton step. TRAINING_PAUSED says that there is more to do.
TrainingOutcome finish_step(Finish *finish, double tol);

// Whether it stalled for want of a better start, with no answer of its own.
bool finish_failed(const Finish *finish);

// The last level that was solved, and its estimated errors[field]: infinite until there have been two.
Approximation finish_answer(const Finish *finish, double *errors);

// Null until it has such an estimate.
json_t *finish_to_json(const Finish *finish);

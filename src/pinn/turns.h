// The strong form and the weak form take turns at one problem. The one that is nearer to the answer gets most
// of the work, and the first to arrive wins. Work is counted and not timed, so that a run can be repeated.
#pragma once

#include "pinn/finish.h"

typedef struct Turns Turns;

// `saved` is from turns_to_json, or null.
Turns *turns_create(Arena *arena, Continuation *continuation, const json_t *saved);

// A smaller `tol` than before says that the last answer was worse than it seemed.
TrainingOutcome turns_run(Turns *turns, double tol);

// The best answer, and its estimated errors[field].
Approximation turns_answer(const Turns *turns, double *errors);

// Whether it has yet to solve again the level that an earlier run saved. If so, sets errors[field] to that
// level's.
bool turns_are_behind(const Turns *turns, double *errors);

// What the weak form needs to go on; null if it has not begun.
json_t *turns_to_json(const Turns *turns);

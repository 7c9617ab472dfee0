// Surrogates that were saved.
#pragma once

#include "api/job.h"
#include "surrogate/surrogate.h"

// The surrogate in a folder. Fails unless it is of the plant in `problem`. Unless `run` is null, it is told
// of one that missed its tolerance.
Surrogate surrogate_load(Arena *arena, const Problem *problem, const char *folder, Run *run);

// That of --surrogate. Fails if the job's result would replace it.
Surrogate surrogate_of_job(Job *job);

// `simulate --surrogate`. `controls` may be null.
Outcome simulate_on_surrogate(Job *job, const Model *controls);

// Long runs in which a surrogate is fed its own readings, beside the same trials on something else.
#pragma once

#include "surrogate/statistics.h"
#include "surrogate/surrogate.h"

enum { CHAIN_PERIODS = 200 };

// The states at spots[state][point] at the end of each period of trial_create(problem, seed, 0, 1, ...), as
// rows [trial][period]. A trial that broke down holds NaN from then on.
typedef struct {
    uint64_t seed;
    int trial_count, period_count;
    Rows values;
} Chains;

Chains chains_create(Arena *arena, uint64_t seed, int trial_count, int period_count, int spot_count);

// The trials of `like` on a surrogate, which starts from the readings of each start.
Chains chains_of_surrogate(Arena *arena, const Surrogate *surrogate, const Chains *like, const Spot *spots);

// The relative error, as --tol means it, over the periods that both have and wherever `want` has values.
// Fills errors[state] unless that is null, and returns the largest.
double chains_error(Arena *arena, const Problem *problem, const Chains *got, const Chains *want,
                    double *errors);

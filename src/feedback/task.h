// What a controller may do, and what it is to hold.
#pragma once

#include "surrogate/setup.h"
#include "surrogate/statistics.h"

enum { MOST_ACTIONS = 256 };

typedef struct {
    const Problem *problem;
    Rows actions; // [action][control]: every combination of levels, the last control varying fastest
    // Where the cost holds (quantity - set_point)^2 at a point. Otherwise they are null.
    const Expr *quantity, *set_point;
    double watched[MAX_COORDINATES]; // that point, or the middle of the domain
} Task;

// With no actions: enough to step the plant. Fails on a cost that is not a running one.
Task task_of_plant(Arena *arena, const Problem *problem, const char *command);
// Fails, and says what to add, unless a policy can be learnt.
Task task_of_learning(Arena *arena, const Problem *problem);

// What the policy sees: the readings of each of the last periods, the newest first, then the parameters.
static inline int observation_size(const Problem *problem) {
    return problem->feedback->history * reading_count(problem) + parameter_count(problem);
}

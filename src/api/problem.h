// The problem handle.
#pragma once

#include "pinnace.h"
#include "problem/problem.h"

// Working with a Problem adds to its pool, so each call parses one of its own from problem->source.
struct pinnace_problem {
    Arena *arena;
    const Problem *problem;
    pinnace_options defaults;
    const char *notice; // a warning of the handle's own, or null
};

// Fails if there is no handle.
const Problem *problem_of_handle(Arena *arena, const pinnace_problem *handle);

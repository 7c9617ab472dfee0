// A problem from a string.
#pragma once

#include "problem/problem.h"
#include "testing.h"

static inline const Problem *problem_from(Arena *arena, const char *text) {
    return problem_parse(arena, &(ProblemSource){.name = "test.yaml", .text = text, .size = strlen(text)});
}

// What `pinnace explain` prints.
#pragma once

#include "problem/problem.h"

// The problem as understood, its optimality system in the formula language, and the scales chosen.
const char *explain_problem(Arena *arena, const Problem *problem);

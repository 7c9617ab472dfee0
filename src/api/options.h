// The checks on options, whoever set them.
#pragma once

#include "pinnace.h"
#include "problem/problem.h"

// The defaults, with the problem's `solver` key over them. `problem` may be null.
pinnace_options options_of_problem(Arena *arena, const Problem *problem);

// `options`, or the defaults if it is null. Fails if a value is out of range.
pinnace_options options_checked(Arena *arena, const pinnace_options *options, const pinnace_problem *problem);

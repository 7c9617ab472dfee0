// Positions in the problem file, and messages that point at them.
#pragma once

#include "problem/problem.h"

// The origin's place in the file's text, or the end of its line if the column is past it.
const char *origin_pointer(const ProblemSource *source, Origin origin);
Origin origin_at(const ProblemSource *source, const char *pointer);

// Where byte `offset` of origin.text stands, through any quotes and folded lines.
Origin origin_within(const ProblemSource *source, Origin origin, size_t offset);

// The origin's whole line, without its break.
char *origin_line(Arena *arena, const ProblemSource *source, Origin origin);

void problem_warn(Problem *problem, Origin origin, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

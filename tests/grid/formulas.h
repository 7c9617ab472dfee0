// Formulas from text, for the tests of the grid and the check.
#pragma once

#include "problem/parsing.h"

#include "base/run.h"
#include "kernel/program.h"

static inline const Expr *formula_of(const Problem *problem, const char *text) {
    Parsed parsed_text = formula_parse(problem->pool, &problem->scope, text);
    assert_that(parsed_text.left, "%s: %s", text, parsed_text.fault);
    return parsed_text.left;
}

static inline Run *run_with(Arena *arena, double tol) {
    Run run = {tol, .threads = 1, .time_limit = INFINITY, .iterations = -1, .started = clock_seconds()};
    return COPY(arena, Run, &run, 1);
}

// The verdict on a surrogate: long chained runs against the grid.
#pragma once

#include "check/check.h"
#include "surrogate/chain.h"

enum { LINE_POINTS = 41 };

// points[LINE_POINTS][coordinate]: evenly along the first space coordinate, through `through` (null: the
// middle of the domain). Returns that coordinate, or -1 for an ODE, whose points are all the same.
int line_points(const Problem *problem, const double *through, double *points);

typedef struct {
    Status status;
    const char *message;
    double *errors; // [state]: the larger of that at the sensors and that between them; null if unchecked
    // At [state][point]: the points of the line, then others that are scattered if space has more dimensions.
    Chains network, grid;
} SurrogateVerdict;

SurrogateVerdict surrogate_judge(Arena *arena, const Surrogate *surrogate, Run *run, bool on_grid);

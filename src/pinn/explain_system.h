// The derived relations, written as a paper would.
#pragma once

#include "pinn/system.h"

// A copy whose scope also has a name for the `laplace` of each field.
const Problem *with_laplacians(Arena *arena, const Problem *problem);
// `y_adj_t = -a*y_adj_xx`: an adjoint's equation or condition, a join, or stationarity.
const char *relation_print(Arena *arena, const Problem *problem, const Relation *relation);
// Simplified, with definitions kept whole.
const char *formula_print_tidy(Arena *arena, const Problem *problem, const Expr *e);
// "t, x"
const char *coordinates_print(Arena *arena, const Problem *problem, uint32_t coordinates);

// The network of Figure 2 in "Physics-informed neural networks for PDE-constrained optimization and control".
#pragma once

#include "model/model.h"
#include "problem/problem.h"

// Its outputs are the problem's fields. Sets excesses[control] to what clipping takes off each control.
Model *paper_model(Arena *arena, const Problem *problem, uint64_t seed, const Expr **excesses);

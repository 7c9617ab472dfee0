// The CSV file of `simulate --control`.
#pragma once

#include "base/run.h"
#include "model/model.h"
#include "problem/problem.h"

// A model whose outputs are the problem's controls: linear between rows, or held in time where the problem
// has `feedback`.
const Model *control_file_read(Arena *arena, const Problem *problem, Run *run, const char *path);

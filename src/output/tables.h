// Results as CSV and as VTK.
#pragma once

#include "base/history.h"
#include "output/bundle.h"
#include "output/samples.h"

// The inputs, then the model's outputs.
void tables_add_header(Text *csv, const Problem *problem, const Model *model);
void tables_add_row(Text *csv, const double *inputs, int input_count, const double *outputs,
                    int output_count);

// solution.csv, and in two or three space dimensions solution.vtr.
void tables_add_solution(Bundle *bundle, const Problem *problem, const Model *model, int threads);
// history.csv. `history` may be null.
void tables_add_history(Bundle *bundle, const History *history);

// The verdict on a model, from the grid; and the grid's own answers, as models.
#pragma once

#include "base/history.h"
#include "base/measure.h"
#include "base/run.h"
#include "model/model.h"
#include "problem/problem.h"

typedef enum {
    STATUS_VERIFIED,
    STATUS_UNCHECKED,
    STATUS_INACCURATE,
    STATUS_INFEASIBLE,
    STATUS_INTERRUPTED,
} Status;

// Numbers that do not apply, or were not reached, are NaN; arrays are null.
typedef struct {
    Status status;
    const char
        *message;  // a sentence or two in the user's terms: by how much it misses, how far the check got
    double excess; // the worst of error / what `tol` allows: at most 1 when verified
    double cost, uncontrolled_cost;
    double *errors, *grid_errors; // [field], relative
    double *violations;           // [limit]: the worst, in the limit's units; 0 if it holds
    const char *grid;             // "64 x 64 cells, 128 steps"
    int time_count;
    double *times, *errors_by_time; // [time], [time][state]: the model against the replay of its control
    bool at_saddle;                 // the grid left the model for a lower cost
    const Model *reference;         // the grid's estimate of the optimum (parameters at their middle)
} Verdict;

// A checker keeps its grids, so that checking a further-trained model costs less than the first.
typedef struct Checker Checker;
Checker *checker_create(Arena *arena, const Problem *problem, Run *run);
// `unknowns` holds the fitted values. The verdict holds until the next call.
Verdict checker_judge(Checker *checker, const Model *model, const double *unknowns);

typedef struct {
    const Model *model;
    Verdict verdict;
    long iterations;
    const History *history;
    const double *unknowns, *std_errors;
} GridAnswer;

// `--method grid`: adjoint gradients and L-BFGS-B on finer and finer grids. `start` may be null.
GridAnswer grid_method_solve(Arena *arena, const Problem *problem, Run *run, const Model *start);

// `simulate`: the states under `controls`, a model whose outputs are the problem's controls (null: zero).
// The answer's outputs are the states and the controls.
GridAnswer grid_method_simulate(Arena *arena, const Problem *problem, Run *run, const Model *controls);

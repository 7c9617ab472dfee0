// What `solve` or `simulate` found, and the files that tell it.
#pragma once

#include "base/json.h"
#include "check/check.h"
#include "output/bundle.h"

typedef struct {
    const char *kind, *method; // "solve", "pinn"
    const Problem *problem;
    const Model *model; // its outputs are the first of the problem's fields
    Verdict verdict;
    bool errors_from_training; // the verdict's errors are training's own estimates, not the grid's
    long iterations;
    const History *history;              // may be null
    const double *unknowns, *std_errors; // may be null
    json_t *details;                     // for the model file; may be null
} Answer;

// A result but for the times and the list of files, which go into the summary last of all.
typedef struct {
    json_t *summary;
    Bundle bundle; // without summary.json
} Outcome;

// It shares only the problem with the original, so it outlives the trainer's and the checker's next run.
Answer answer_copy(Arena *arena, const Answer *answer);
Text answer_model_file(Arena *arena, const Answer *answer);

Outcome answer_outcome(Arena *arena, const Answer *answer, const Run *run);

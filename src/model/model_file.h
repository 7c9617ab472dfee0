// model.safetensors: a model with its problem, so that it stands alone. It holds no times, so that the same
// computation gives the same bytes.
#pragma once

#include "base/history.h"
#include "base/json.h"
#include "model/model.h"
#include "problem/problem.h"

typedef struct {
    const char *kind; // the command that made it: "solve", "simulate", ...
    ProblemSource source;
    const Model *model;
    const History *history; // may be null
    json_t *details;        // an object, which is the kind's own business; may be null for writing
} ModelFile;

Text model_file_write(Arena *arena, const ModelFile *contents);

// Refuses a damaged or newer file. The formulas go into `pool`, which must not outlive `arena`.
ModelFile model_file_read(Arena *arena, ExprPool *pool, const char *name, const char *bytes, size_t size);

// The result handle: a result's files, and what is read from them.
#pragma once

#include "model/model_file.h"
#include "output/bundle.h"
#include "pinnace.h"

typedef struct {
    const char *name; // the command that makes it
    bool has_fields;  // the model maps the problem's inputs to the first of its fields, so `eval` applies
    // Adds NAME.h, NAME.c and NAME_test.c.
    void (*export)(Bundle *bundle, const Problem *problem, const ModelFile *file, const json_t *summary,
                   const char *name);
} ResultKind;

struct pinnace_result {
    Arena *arena;
    Bundle bundle;
    const json_t *summary;
    pinnace_status status;
    const char *text;
    const ResultKind *kind;
    ModelFile file;
    const Problem *problem;
    int threads;
    Evaluator *evaluator; // of the outputs; made on first use
};

// Takes over `arena`, which holds the bundle. `model_path` is for messages.
pinnace_result *result_open(Arena *arena, Bundle bundle, const char *model_path, int threads);

// If the file's kind has fields, fails unless its model fits the problem.
void result_require_fields(const char *path, const Problem *problem, const ModelFile *file);

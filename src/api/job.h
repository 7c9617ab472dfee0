// What the commands that compute a result share: the set-up before, and the saving after.
#pragma once

#include "model/model_file.h"
#include "output/answer.h"
#include "output/folder.h"
#include "pinnace.h"

typedef struct {
    Arena *arena;
    const Problem *problem;
    pinnace_options options;
    Run run;
    Folder *folder;                      // null if nothing is to be written
    double train_seconds, check_seconds; // the work adds to these
    bool continues_result;               // it was resumed from the folder's result
} Job;

// The outcome's bundle must hold MODEL_FILE.
pinnace_result *job_run(Outcome (*work)(Job *job), const pinnace_problem *problem,
                        const pinnace_options *options, pinnace_error *error);
// The same, for work that trains through `team_trainer`.
pinnace_result *job_run_on_ranks(Outcome (*work)(Job *job), const pinnace_problem *problem,
                                 const pinnace_options *options, pinnace_error *error);

// With --resume, the folder's checkpoint or else its model, in the job's pool; otherwise, or if there is
// neither, null. Fails if it is of another kind or problem.
const ModelFile *job_resume(Job *job, const char *kind);

// The files of an answer that the grid has just found.
Outcome job_grid_outcome(Job *job, const char *kind, const GridAnswer *found);

// Work that trains calls one of these: it honours --device, or refuses a GPU in the name of `work`.
void job_open_device(Job *job);
void job_require_cpu(const Job *job, const char *work);

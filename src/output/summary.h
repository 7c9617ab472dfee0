// summary.json, and what a reader is shown of it.
#pragma once

#include "base/json.h"
#include "check/check.h"

// With what every kind of result has. `kind` is the command's name. The arena owns it.
json_t *summary_create(Arena *arena, const char *kind, const char *method, const Problem *problem,
                       const Run *run, Status status, const char *message, long iterations);
// An object of names[i]: values[i] for those that are finite. It is left out if `values` is null.
void summary_put_figures(json_t *summary, const char *key, const char *const *names, const double *values,
                         int count);

// Fails if it has none.
Status summary_status(const json_t *summary);

// The main figures as tables: arrays of rows of strings, the first row being the headings.
json_t *summary_tables(Arena *arena, const json_t *summary);
// The verdict, those tables and the time taken.
const char *summary_text(Arena *arena, const json_t *summary);

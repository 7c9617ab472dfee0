// `export` for the results of `surrogate` and `learn`.
#pragma once

#include "output/export.h"

// NAME_next
void export_surrogate(Bundle *bundle, const Problem *problem, const ModelFile *file, const json_t *summary,
                      const char *name);
// struct NAME, NAME_reset and NAME_step
void export_policy(Bundle *bundle, const Problem *problem, const ModelFile *file, const json_t *summary,
                   const char *name);

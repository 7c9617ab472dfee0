// `export`: NAME.h, NAME.c, and NAME_test.c with values that the library computed.
#pragma once

#include "model/model_file.h"
#include "output/bundle.h"
#include "output/c_writer.h"

// The three files between their fixed openings and endings. The test's text must come to define
// `int NAME_selftest(void)`, which counts the values that are wrong.
typedef struct {
    const char *name;
    Text header;
    CWriter source, test;
} Export;

Export export_begin(Arena *arena, const json_t *summary, const char *name, bool single);
void export_end(Export *export, Bundle *bundle);

// As the name is spelt in macros.
const char *export_capitals(Arena *arena, const char *name);
// Fails unless it can name a file, a struct and functions.
void export_require_name(const char *name);
// Replaces only files that an export wrote.
void export_save(const Bundle *bundle, const char *folder);

// NAME_eval, for the results of `solve` and `simulate`.
void export_solution(Bundle *bundle, const Problem *problem, const ModelFile *file, const json_t *summary,
                     const char *name);

// Files in memory: a result, or exported code.
#pragma once

#include "base/text.h"

#define SUMMARY_FILE "summary.json"
#define MODEL_FILE "model.safetensors"
#define REPORT_FILE "report.html"

typedef struct {
    const char *name;
    Text bytes;
} BundleFile;

// Start one as `Bundle bundle = {.arena = arena}`.
typedef struct {
    Arena *arena;
    int file_count;
    BundleFile *files;
} Bundle;

// Keeps the pointers.
void bundle_add(Bundle *bundle, const char *name, Text bytes);
// Or null.
const Text *bundle_find(const Bundle *bundle, const char *name);
Bundle bundle_copy(Arena *arena, const Bundle *bundle);

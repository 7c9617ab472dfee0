// What every public call does first and last.
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "pinnace.h"

// Runs body(arena, context) in the C locale, with `threads` OpenMP threads (0: as they are), and turns a
// failure into `error`. The arena is freed afterwards, unless `keep` is set and the body succeeded: then the
// body has put it into a handle.
bool api_call(void (*body)(Arena *arena, void *context), void *context, int threads, bool keep,
              pinnace_error *error);

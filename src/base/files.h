// Whole files.
#pragma once

#include "base/text.h"

// Fails with ERROR_INPUT if the file cannot be read or holds more than `most_bytes`.
Text file_read(Arena *arena, const char *path, size_t most_bytes);

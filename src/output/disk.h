// Writing to the disk so that a failure is told, and leaves nothing half written.
#pragma once

#include "base/text.h"

// By errno: a wrong path is bad input, and a full disk is the machine's failure.
[[noreturn]] void disk_fail(const char *action, const char *path);

bool disk_has(const char *path);
// With its parents. Returns whether it had to be made.
bool disk_make_folder(Arena *arena, const char *path);
// Returns once the bytes are on the disk.
void disk_write(const char *path, const Text *bytes);
void disk_rename(const char *from, const char *to);

// A hidden folder of ours within `folder`, for files on their way. It is removed with the arena.
const char *disk_make_staging(Arena *arena, const char *folder);

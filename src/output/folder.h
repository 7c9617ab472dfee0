// A result's folder. At every moment it holds the earlier result or the later one, whole, and only files that
// its summary.json lists are ever replaced or removed.
#pragma once

#include "base/json.h"
#include "output/bundle.h"

#define CHECKPOINT_FILE "checkpoint.safetensors"

typedef struct Folder Folder;

// Makes the folder, and holds it against other runs until the arena is freed. Fails at once, not after the
// training, if it cannot be written or another's file is in the way.
Folder *folder_open(Arena *arena, const char *path);

// That of the result in it, or null.
const json_t *folder_summary(const Folder *folder);

// Replaces the result, and removes the checkpoint. The bundle's summary lists its files under "files".
void folder_save(Folder *folder, const Bundle *bundle);
void folder_save_checkpoint(Folder *folder, const Text *model_file);

// One file of the folder at `path`, which need not be open. `data` is null if it is not there.
Text folder_read_file(Arena *arena, const char *path, const char *name);
// The summary, the model, and those of the other listed files that are there.
Bundle folder_read(Arena *arena, const char *path);

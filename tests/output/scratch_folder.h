// A folder that goes with the arena.
#pragma once

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/text.h"

static inline int remove_entry(const char *path, const struct stat *facts, int type, struct FTW *walk) {
    (void)facts, (void)type, (void)walk;
    return remove(path);
}

static inline void remove_tree(void *path) {
    nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static inline const char *scratch_folder(Arena *arena) {
    char *path = mkdtemp(text_format(arena, P_tmpdir "/pinnace-XXXXXX"));
    if (!path)
        fail(ERROR_MACHINE, "cannot make a folder");
    arena_defer(arena, remove_tree, path);
    return path;
}

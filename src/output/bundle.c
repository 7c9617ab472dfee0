#include "output/bundle.h"

#include <string.h>

void bundle_add(Bundle *bundle, const char *name, Text bytes) {
    PUSH(bundle->arena, bundle->files, bundle->file_count, (BundleFile){name, bytes});
}

const Text *bundle_find(const Bundle *bundle, const char *name) {
    for (int i = 0; i < bundle->file_count; i++)
        if (!strcmp(bundle->files[i].name, name))
            return &bundle->files[i].bytes;
    return nullptr;
}

Bundle bundle_copy(Arena *arena, const Bundle *bundle) {
    Bundle copy = {.arena = arena};
    for (int i = 0; i < bundle->file_count; i++) {
        Text bytes = {.arena = arena};
        text_append(&bytes, bundle->files[i].bytes.data, bundle->files[i].bytes.length);
        bundle_add(&copy, text_format(arena, "%s", bundle->files[i].name), bytes);
    }
    return copy;
}

#include "base/files.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"

static void close_file(void *file) {
    fclose(file);
}

Text file_read(Arena *arena, const char *path, size_t most_bytes) {
    Arena *scratch = arena_create(arena);
    FILE *file = fopen(path, "rb");
    if (!file)
        fail(ERROR_INPUT, "cannot read %s: %s", path, strerror(errno));
    arena_defer(scratch, close_file, file);
    Text text = {.arena = arena};
    char buffer[1 << 14];
    size_t length;
    do {
        length = fread(buffer, 1, sizeof buffer, file);
        if (ferror(file))
            fail(ERROR_INPUT, "cannot read %s: %s", path, strerror(errno));
        if (text.length + length > most_bytes)
            fail(ERROR_INPUT, "%s is larger than the limit of %zu MB", path, most_bytes >> 20);
        text_append(&text, buffer, length);
    } while (length == sizeof buffer);
    arena_free(scratch);
    return text;
}

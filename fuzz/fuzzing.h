// What the fuzz targets share. Any input may be refused, but none may crash, leak or hang.
#pragma once

#include <stdint.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/text.h"

typedef struct {
    Arena *arena;
    const char *bytes;
    size_t size;
} FuzzInput;

// Each target defines this.
static void read_input(const FuzzInput *input);

static void call_reader(void *input) {
    read_input(input);
}

// NOLINTNEXTLINE(misc-definitions-in-headers): each target is a program of its own
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    FuzzInput input = {arena_create(nullptr), (const char *)bytes, size};
    Error error;
    if (!attempt(call_reader, &input, &error) && (error.kind != ERROR_INPUT || !error.message[0]))
        abort();
    arena_free(input.arena);
    return 0;
}

// The safetensors container, with Pinnace's mark, a format version and a checksum in its metadata.
#pragma once

#include "base/json.h"

typedef struct {
    Arena *arena;
    const char *name; // for messages
    json_t *header, *metadata;
    Text data;
} Safetensors;

Safetensors safetensors_create(Arena *arena);
// A matrix of doubles; a vector if `columns` is 0.
void safetensors_put_numbers(Safetensors *file, const char *key, const double *values, size_t rows,
                             size_t columns);
// Into the metadata, or, where JSON cannot hold them, a tensor of bytes.
void safetensors_put_bytes(Safetensors *file, const char *key, const char *bytes, size_t size);
Text safetensors_write(Arena *arena, const Safetensors *file);

// Whether the bytes start as Pinnace's files do.
bool safetensors_has_mark(const char *bytes, size_t size);
// Brings the checksum of a written file up to date.
void safetensors_seal(char *bytes, size_t size);

// Refuses a file that is damaged, newer or not Pinnace's. Keeps `bytes`; what the getters return is a copy.
Safetensors safetensors_read(Arena *arena, const char *name, const char *bytes, size_t size);
double *safetensors_get_numbers(const Safetensors *file, const char *key, size_t *count);
// Ended by a NUL. `size` may be null.
char *safetensors_get_bytes(const Safetensors *file, const char *key, size_t *size);

// Unless `holds`, fails: the file is damaged in `part`.
#define safetensors_require(file, holds, part) ((holds) ? (void)0 : safetensors_fail(file, part))
[[noreturn]] void safetensors_fail(const Safetensors *file, const char *part);
// The value of an integer that must lie within low .. high.
int safetensors_integer(const Safetensors *file, const json_t *value, int low, int high, const char *part);

// Jansson, with its values owned by arenas.
#pragma once

#include <jansson.h>

#include "base/text.h"

// Returns `value`, which the arena will release. Fails if it is null.
json_t *json_owned(Arena *arena, json_t *value);

// Null unless the bytes are JSON.
json_t *json_read(Arena *arena, const char *bytes, size_t size);
// `flags` are json_dumps's.
Text json_write(Arena *arena, const json_t *value, size_t flags);

// `null` unless it is finite.
json_t *json_figure(double value);
// NaN unless it is a number.
double json_figure_value(const json_t *value);

// Of any bytes: if they are not UTF-8, those beyond ASCII become '?'.
json_t *json_text(const char *text);
// "" unless `object` has such a string.
const char *json_text_at(const json_t *object, const char *key);

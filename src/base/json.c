#include "base/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

static void release(void *value) {
    json_decref(value);
}

json_t *json_owned(Arena *arena, json_t *value) {
    if (!value)
        fail(ERROR_MACHINE, "out of memory");
    arena_defer(arena, release, value);
    return value;
}

json_t *json_read(Arena *arena, const char *bytes, size_t size) {
    json_t *value = json_loadb(bytes, size, JSON_REJECT_DUPLICATES, nullptr);
    return value ? json_owned(arena, value) : nullptr;
}

Text json_write(Arena *arena, const json_t *value, size_t flags) {
    char *dump = json_dumps(value, flags);
    if (!dump)
        fail(ERROR_MACHINE, "out of memory");
    arena_defer(arena, free, dump);
    Text text = {.arena = arena};
    text_append(&text, dump, strlen(dump));
    return text;
}

json_t *json_figure(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

double json_figure_value(const json_t *value) {
    return json_is_number(value) ? json_number_value(value) : NAN;
}

json_t *json_text(const char *text) {
    json_t *value = json_string(text);
    if (value)
        return value;
    char *plain = strdup(text);
    for (char *at = plain; at && *at; at++)
        if (*at & 0x80)
            *at = '?';
    value = json_string(plain);
    free(plain);
    return value;
}

const char *json_text_at(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

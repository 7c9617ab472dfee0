// Strings that live in an arena.
#pragma once

#include "base/arena.h"

// Start one as `Text text = {.arena = arena}`. `data` is null until something is added, then NUL-ended.
typedef struct {
    Arena *arena;
    char *data;
    size_t length, capacity;
} Text;

void text_append(Text *text, const void *bytes, size_t length);
void text_add(Text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));
const char *text_string(const Text *text);
char *text_format(Arena *arena, const char *format, ...) __attribute__((format(printf, 2, 3)));
// Puts spaces for control characters other than line feeds, so that a file's bytes cannot steer a terminal.
void text_blank_controls(char *text);

// Of UTF-8.
static inline bool continues_character(char byte) {
    return ((unsigned char)byte & 0xc0) == 0x80;
}
int count_characters(const char *start, const char *end);

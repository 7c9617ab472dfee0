#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static char *reserve(Text *text, size_t extra) {
    if (text->length + extra >= text->capacity) {
        text->capacity = 2 * text->length + extra + 1;
        char *larger = NEW(text->arena, char, text->capacity);
        text->data = text->data ? memcpy(larger, text->data, text->length) : larger;
    }
    return text->data + text->length;
}

void text_append(Text *text, const void *bytes, size_t length) {
    char *end = reserve(text, length);
    if (length)
        memcpy(end, bytes, length);
    end[length] = '\0';
    text->length += length;
}

static void add_formatted(Text *text, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    size_t length = (size_t)vsnprintf(nullptr, 0, format, again);
    va_end(again);
    vsnprintf(reserve(text, length), length + 1, format, arguments);
    text->length += length;
}

void text_add(Text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add_formatted(text, format, arguments);
    va_end(arguments);
}

const char *text_string(const Text *text) {
    return text->data ? text->data : "";
}

char *text_format(Arena *arena, const char *format, ...) {
    Text text = {.arena = arena};
    va_list arguments;
    va_start(arguments, format);
    add_formatted(&text, format, arguments);
    va_end(arguments);
    return text.data;
}

void text_blank_controls(char *text) {
    for (; *text; text++)
        if (((unsigned char)*text < ' ' && *text != '\n') || *text == '\x7f')
            *text = ' ';
}

int count_characters(const char *start, const char *end) {
    int count = 0;
    for (; start < end; start++)
        count += !continues_character(*start);
    return count;
}

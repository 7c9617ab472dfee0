#include "problem/origin.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"

enum { SHOWN_EACH_SIDE = 90, MOST_SKIPPED = 400, MOST_WARNINGS = 20 };

static const char *first_byte(const ProblemSource *source) {
    return source->text + (source->size >= 3 && memcmp(source->text, "\ufeff", 3) == 0 ? 3 : 0);
}

static const char *line_end(const ProblemSource *source, const char *pointer) {
    while (pointer < source->text + source->size && *pointer != '\n' && *pointer != '\r')
        pointer++;
    return pointer;
}

static const char *next_line(const ProblemSource *source, const char *pointer) {
    const char *end = line_end(source, pointer);
    size_t left = (size_t)(source->text + source->size - end);
    return end + (left >= 2 && memcmp(end, "\r\n", 2) == 0 ? 2 : left > 0);
}

static const char *skip_characters(const char *pointer, const char *end, int count) {
    for (; count > 0 && pointer < end; count--)
        for (pointer++; pointer < end && continues_character(*pointer);)
            pointer++;
    return pointer;
}

const char *origin_pointer(const ProblemSource *source, Origin origin) {
    const char *start = first_byte(source);
    for (int line = 1; line < origin.line; line++)
        start = next_line(source, start);
    return skip_characters(start, line_end(source, start), origin.column - 1);
}

Origin origin_at(const ProblemSource *source, const char *pointer) {
    Origin origin = {.line = 1, .text = ""};
    const char *start = first_byte(source);
    for (; line_end(source, start) < pointer && next_line(source, start) <= pointer; origin.line++)
        start = next_line(source, start);
    origin.column = 1 + count_characters(start, pointer);
    return origin;
}

Origin origin_within(const ProblemSource *source, Origin origin, size_t offset) {
    const char *pointer = origin_pointer(source, origin), *end = source->text + source->size;
    for (size_t i = 0; i <= offset && origin.text[i]; i++) {
        if (strchr(" \t\n", origin.text[i]))
            continue;
        size_t reach = end - pointer < MOST_SKIPPED ? (size_t)(end - pointer) : MOST_SKIPPED;
        const char *found = memchr(pointer, origin.text[i], reach);
        if (!found) // written as an escape
            return origin;
        pointer = found + (i < offset);
    }
    return origin_at(source, pointer);
}

char *origin_line(Arena *arena, const ProblemSource *source, Origin origin) {
    const char *start = origin_pointer(source, (Origin){.line = origin.line, .column = 1});
    Text line = {.arena = arena};
    text_append(&line, start, (size_t)(line_end(source, start) - start));
    return line.data;
}

// `file:line:column: message`, then the line and a caret.
__attribute__((format(printf, 5, 0))) static char *origin_message(Arena *arena, const ProblemSource *source,
                                                                  Origin origin, const char *label,
                                                                  const char *format, va_list arguments) {
    char cause[1024];
    vsnprintf(cause, sizeof cause, format, arguments);
    const char *line = origin_line(arena, source, origin), *end = line + strlen(line);
    int hidden = origin.column > SHOWN_EACH_SIDE ? origin.column - SHOWN_EACH_SIDE : 0;
    const char *start = skip_characters(line, end, hidden);
    int before = count_characters(start, skip_characters(start, end, origin.column - 1 - hidden));
    int length = (int)(skip_characters(start, end, before + SHOWN_EACH_SIDE) - start);
    char *message = text_format(arena, "%s:%d:%d: %s%s\n    %.*s\n    %*s^", source->name, origin.line,
                                origin.column, label, cause, length, start, before, "");
    text_blank_controls(message);
    return message;
}

void problem_fail(const Problem *problem, Origin origin, const char *format, ...) {
    // The problem may be shared between threads, so its own arena is left alone.
    char message[sizeof((Error){0}.message)];
    Arena *scratch = arena_create(nullptr);
    va_list arguments;
    va_start(arguments, format);
    snprintf(message, sizeof message, "%s",
             origin_message(scratch, &problem->source, origin, "", format, arguments));
    va_end(arguments);
    arena_free(scratch);
    fail(ERROR_INPUT, "%s", message);
}

void problem_warn(Problem *problem, Origin origin, const char *format, ...) {
    if (problem->warning_count == MOST_WARNINGS)
        return;
    Arena *arena = pool_arena(problem->pool);
    va_list arguments;
    va_start(arguments, format);
    const char *message = origin_message(arena, &problem->source, origin, "warning: ", format, arguments);
    va_end(arguments);
    for (int i = 0; i < problem->warning_count; i++)
        if (strcmp(problem->warnings[i], message) == 0)
            return;
    PUSH(arena, problem->warnings, problem->warning_count, message);
}

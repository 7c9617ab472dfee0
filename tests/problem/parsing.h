// Problems from text, for the tests of the problem reader.
#pragma once

#include "testing.h"

#include "base/text.h"
#include "formula/print.h"
#include "problem/problem.h"

#define ROD "domain: {t: [0, 1], x: [0, 1]}\nstates: [T]\n"
#define HEAT ROD "equations: [T_t = T_xx]\n"
#define HEATED ROD "controls: [u]\nequations: [T_t = T_xx + u]\n"
#define COLD "conditions:\n  t = 0: T = 0\n  boundary: T = 0\n"
#define PLATE "domain: {x: [0, 1], y: [0, 1]}\nstates: [T]\n"
#define CLAMPED "conditions: {boundary: T = 0}\n"

typedef struct {
    Arena *arena;
    ProblemSource source;
    const Problem *problem;
} Parsing;

static inline void run_parsing(void *context) {
    Parsing *parsing = context;
    parsing->problem = problem_parse(parsing->arena, &parsing->source);
}

// `table`, if not null, is attached as a.csv.
static inline ProblemSource source_of(Arena *arena, const char *text, const char *table) {
    ProblemSource source = {.name = "p.yaml", .text = text, .size = strlen(text)};
    if (table)
        PUSH(arena, source.attachments, source.attachment_count, (Attachment){"a.csv", table, strlen(table)});
    return source;
}

static inline const Problem *accepted(Arena *arena, ProblemSource source) {
    Parsing parsing = {.arena = arena, .source = source};
    Error error;
    assert_that(attempt(run_parsing, &parsing, &error), "%s\nin:\n%.600s", error.message, source.text);
    return parsing.problem;
}

static inline const Problem *parsed(Arena *arena, const char *text) {
    return accepted(arena, source_of(arena, text, nullptr));
}

// The message, or "accepted".
static inline const char *refusal(Arena *arena, ProblemSource source) {
    Parsing parsing = {.arena = arena_create(arena), .source = source};
    Error error;
    bool passed = attempt(run_parsing, &parsing, &error);
    arena_free(parsing.arena);
    return passed || error.kind != ERROR_INPUT ? "accepted" : text_format(arena, "%s", error.message);
}

typedef struct {
    const char *text, *table, *message;
} Refused;

// Reports every case that fails, not only the first.
static inline void assert_all_refused(Arena *arena, const Refused *cases, int count) {
    int wrong = 0;
    for (int i = 0; i < count; i++) {
        const char *message = refusal(arena, source_of(arena, cases[i].text, cases[i].table));
        if (!strstr(message, cases[i].message)) {
            print_error("wanted \"%s\", got:\n%s\nfor:\n%.600s\n\n", cases[i].message, message,
                        cases[i].text);
            wrong++;
        }
    }
    assert_int_equal(wrong, 0);
}

#define ASSERT_REFUSED(...)                                                                                  \
    do {                                                                                                     \
        static const Refused cases_[] = {__VA_ARGS__};                                                       \
        assert_all_refused(arena, cases_, LENGTH(cases_));                                                   \
    } while (0)

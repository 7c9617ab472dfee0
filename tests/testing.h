// What every test file includes.
#pragma once

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>
#undef fail // the library has its own

#include "base/arena.h"
#include "base/error.h"

#define assert_that(condition, ...)                                                                          \
    do {                                                                                                     \
        if (!(condition)) {                                                                                  \
            print_error(__VA_ARGS__);                                                                        \
            print_error("\n");                                                                               \
            _fail(__FILE__, __LINE__);                                                                       \
            unreachable();                                                                                   \
        }                                                                                                    \
    } while (0)

#define assert_near(got, want, within)                                                                       \
    do {                                                                                                     \
        double got_ = (got), want_ = (want), within_ = (within);                                             \
        assert_that(fabs(got_ - want_) <= within_, "%s is %.12g, not %.12g within %.3g", #got, got_, want_,  \
                    within_);                                                                                \
    } while (0)

#define assert_contains(text, part)                                                                          \
    do {                                                                                                     \
        const char *text_ = (text), *part_ = (part);                                                         \
        assert_that(text_ && strstr(text_, part_), "\"%s\" is not in:\n%s", part_, text_ ? text_ : "");      \
    } while (0)

typedef struct {
    void (*body)(Arena *arena);
    Arena *arena;
} TestCall;

static inline void call_test(void *context) {
    TestCall *call = context;
    call->body(call->arena);
}

static inline void run_in_arena(void (*body)(Arena *arena)) {
    TestCall call = {body, arena_create(nullptr)};
    Error error;
    bool passed = attempt(call_test, &call, &error);
    arena_free(call.arena);
    assert_that(passed, "%s", error.message);
}

// Defines a cmocka test whose body has an `arena`, and fails with the message of any error.
#define TEST(name)                                                                                           \
    static void name##_body(Arena *arena);                                                                   \
    static void name(void **) {                                                                              \
        run_in_arena(name##_body);                                                                           \
    }                                                                                                        \
    static void name##_body([[maybe_unused]] Arena *arena)

#include "testing.h"

#include "base/text.h"

static void count_release(void *counter) {
    ++*(int *)counter;
}

TEST(freeing_a_parent_releases_each_child_once) {
    int released = 0;
    Arena *parent = arena_create(arena), *early = arena_create(parent), *late = arena_create(parent);
    arena_defer(early, count_release, &released);
    arena_defer(late, count_release, &released);
    arena_free(early);
    assert_int_equal(released, 1);
    arena_free(parent);
    assert_int_equal(released, 2);
}

TEST(arrays_and_text_keep_their_contents_as_they_grow) {
    int *squares = nullptr, count = 0;
    Text text = {.arena = arena};
    for (int i = 0; i < 10000; i++) {
        PUSH(arena, squares, count, i * i);
        text_add(&text, "%d,", i % 10);
    }
    for (int i = 0; i < count; i++)
        assert_int_equal(squares[i], i * i);
    assert_int_equal(strlen(text_string(&text)), 20000);
    assert_int_equal((uintptr_t)NEW(arena, double, 8) % 64, 0);
}

TEST(memory_is_zero_though_an_earlier_arena_used_it) {
    Arena *parent = arena_create(arena);
    for (int round = 0; round < 3; round++) {
        Arena *child = arena_create(parent);
        for (size_t size = 1000; size < 40000000; size *= 3) {
            char *bytes = NEW(child, char, size + round);
            assert_null(memchr(bytes, 1, size + round));
            memset(bytes, 1, size + round);
        }
        arena_free(child);
    }
}

static void allocate_too_much(void *arena) {
    NEW(arena, double, SIZE_MAX / 4);
}

TEST(an_impossible_allocation_is_an_error) {
    Error error;
    assert_false(attempt(allocate_too_much, arena, &error));
    assert_int_equal(error.kind, ERROR_MACHINE);
    assert_contains(error.message, "out of memory");
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(freeing_a_parent_releases_each_child_once),
        cmocka_unit_test(arrays_and_text_keep_their_contents_as_they_grow),
        cmocka_unit_test(memory_is_zero_though_an_earlier_arena_used_it),
        cmocka_unit_test(an_impossible_allocation_is_an_error),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

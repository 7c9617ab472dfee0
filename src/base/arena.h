// Memory with one owner: freeing an arena frees its children and runs its deferred clean-ups.
#pragma once

#include <stddef.h>

typedef struct Arena Arena;

// `parent` may be null. A child may be freed before its parent.
Arena *arena_create(Arena *parent);
void arena_free(Arena *arena);

// Zeroed memory; blocks of 64 bytes or more start on a cache line.
void *arena_alloc(Arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
void *arena_copy(Arena *arena, const void *from, size_t count, size_t size) __attribute__((returns_nonnull));

// Calls release(resource) when the arena is freed, latest first.
void arena_defer(Arena *arena, void (*release)(void *resource), void *resource);

// Room for one more item in an array that only PUSH has ever grown.
void *arena_grow(Arena *arena, void *array, size_t count, size_t size) __attribute__((returns_nonnull));

#define NEW(arena, Type, count) ((Type *)arena_alloc(arena, count, sizeof(Type)))
#define COPY(arena, Type, from, count) ((Type *)arena_copy(arena, from, count, sizeof(Type)))
#define PUSH(arena, array, count, ...)                                                                       \
    do {                                                                                                     \
        typeof(*(array)) pushed_ = __VA_ARGS__;                                                              \
        (array) = arena_grow(arena, array, count, sizeof(typeof(pushed_)));                                  \
        (array)[(count)++] = pushed_;                                                                        \
    } while (0)
#define LENGTH(array) ((int)(sizeof(array) / sizeof(typeof((array)[0]))))

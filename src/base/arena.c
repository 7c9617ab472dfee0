#include "base/arena.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

// Under AddressSanitizer each allocation is a block of its own, so that overruns show.
#ifdef __SANITIZE_ADDRESS__
enum { CHUNK_BYTES = 0 };
#else
enum { CHUNK_BYTES = 1 << 16 };
#endif
enum { CACHE_LINE = 64, SMALL_ALIGNMENT = 16 };

typedef struct Block {
    struct Block *next;
} Block;

typedef struct Deferred {
    struct Deferred *next;
    void (*release)(void *);
    void *resource;
} Deferred;

struct Arena {
    Arena *parent, *first_child, *next_sibling;
    Block *blocks;
    Deferred *deferred;
    char *cursor;
    size_t room;
};

Arena *arena_create(Arena *parent) {
    Arena *arena = calloc(1, sizeof *arena);
    if (!arena)
        fail(ERROR_MACHINE, "out of memory");
    arena->parent = parent;
    if (parent) {
        arena->next_sibling = parent->first_child;
        parent->first_child = arena;
    }
    return arena;
}

static void release_tree(Arena *arena) {
    for (Arena *child = arena->first_child, *next; child; child = next) {
        next = child->next_sibling;
        release_tree(child);
    }
    for (Deferred *deferred = arena->deferred; deferred; deferred = deferred->next)
        deferred->release(deferred->resource);
    for (Block *block = arena->blocks, *next; block; block = next) {
        next = block->next;
        free(block);
    }
    free(arena);
}

void arena_free(Arena *arena) {
    if (!arena)
        return;
    if (arena->parent) {
        Arena **link = &arena->parent->first_child;
        while (*link != arena)
            link = &(*link)->next_sibling;
        *link = arena->next_sibling;
    }
    release_tree(arena);
}

static size_t padding(const char *address, size_t alignment) {
    return -(uintptr_t)address & (alignment - 1);
}

static char *add_block(Arena *arena, size_t bytes) {
    Block *block = calloc(1, sizeof(Block) + CACHE_LINE + bytes);
    if (!block)
        fail(ERROR_MACHINE, "out of memory: %.0f MB more were needed", (double)bytes / 1e6);
    block->next = arena->blocks;
    arena->blocks = block;
    char *start = (char *)(block + 1);
    return start + padding(start, CACHE_LINE);
}

void *arena_alloc(Arena *arena, size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2)
        fail(ERROR_MACHINE, "out of memory: %zu items of %zu bytes were needed", count, size);
    if (bytes > CHUNK_BYTES / 4)
        return add_block(arena, bytes);
    size_t skip = padding(arena->cursor, bytes >= CACHE_LINE ? CACHE_LINE : SMALL_ALIGNMENT);
    if (skip + bytes >= arena->room) {
        arena->cursor = add_block(arena, CHUNK_BYTES);
        arena->room = CHUNK_BYTES;
        skip = 0;
    }
    char *start = arena->cursor + skip;
    arena->cursor = start + bytes;
    arena->room -= skip + bytes;
    return start;
}

void *arena_copy(Arena *arena, const void *from, size_t count, size_t size) {
    void *copy = arena_alloc(arena, count, size);
    return count ? memcpy(copy, from, count * size) : copy;
}

void arena_defer(Arena *arena, void (*release)(void *resource), void *resource) {
    Deferred *deferred = NEW(arena, Deferred, 1);
    *deferred = (Deferred){arena->deferred, release, resource};
    arena->deferred = deferred;
}

void *arena_grow(Arena *arena, void *array, size_t count, size_t size) {
    if (count & (count - 1)) // the capacity is the next power of two
        return array;
    void *larger = arena_alloc(arena, count ? 2 * count : 1, size);
    return count ? memcpy(larger, array, count * size) : larger;
}

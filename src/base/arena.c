#include "base/arena.h"

#include <stdckdint.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/error.h"

// Under AddressSanitizer each allocation is a block of its own, so that overruns show.
#ifdef __SANITIZE_ADDRESS__
enum { CHUNK_BYTES = 0, USES_SLABS = 0 };
#else
enum { CHUNK_BYTES = 1 << 16, USES_SLABS = 1 };
#endif
enum { CACHE_LINE = 64, SMALL_ALIGNMENT = 16 };
// Page faults can cost more than the work done on the pages. So an arena that has grown goes on in slabs, and
// leaves them to its parent for the next child. The largest arrays stay apart, since parts of them are never
// touched.
enum { SLAB_BYTES = 1 << 23, GROWN_BYTES = 1 << 19, MOST_SLAB_BYTES = 1 << 25, MOST_SPARES = 3 };

typedef struct Block {
    struct Block *next;
    size_t mapped; // bytes, or 0 for a block of the heap
} Block;

typedef struct Deferred {
    struct Deferred *next;
    void (*release)(void *);
    void *resource;
} Deferred;

struct Arena {
    Arena *parent, *first_child, *next_sibling;
    Block *blocks, *spares;
    int spare_count;
    Deferred *deferred;
    char *cursor;
    size_t room, taken;
    bool reused; // the room is not zero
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

static void release_blocks(Block *block, Arena *heir) {
    for (Block *next; block; block = next) {
        next = block->next;
        if (block->mapped == SLAB_BYTES && heir && heir->spare_count < MOST_SPARES) {
            block->next = heir->spares;
            heir->spares = block;
            heir->spare_count++;
        } else if (block->mapped) {
            munmap(block, block->mapped);
        } else {
            free(block);
        }
    }
}

// A root may live long, and inherits nothing.
static void release_tree(Arena *arena) {
    for (Arena *child = arena->first_child, *next; child; child = next) {
        next = child->next_sibling;
        release_tree(child);
    }
    for (Deferred *deferred = arena->deferred; deferred; deferred = deferred->next)
        deferred->release(deferred->resource);
    Arena *heir = arena->parent && arena->parent->parent ? arena->parent : nullptr;
    release_blocks(arena->blocks, heir);
    release_blocks(arena->spares, heir);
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

static char *keep_block(Arena *arena, Block *block, size_t mapped, size_t bytes) {
    if (!block || block == MAP_FAILED)
        fail(ERROR_MACHINE, "out of memory: %.0f MB more were needed", (double)bytes / 1e6);
    *block = (Block){arena->blocks, mapped};
    arena->blocks = block;
    char *start = (char *)(block + 1);
    return start + padding(start, CACHE_LINE);
}

static char *add_block(Arena *arena, size_t bytes) {
    return keep_block(arena, calloc(1, sizeof(Block) + CACHE_LINE + bytes), 0, bytes);
}

static Block *take_spare(Arena *arena) {
    while (arena && !arena->spares)
        arena = arena->parent;
    if (!arena)
        return nullptr;
    Block *spare = arena->spares;
    arena->spares = spare->next;
    arena->spare_count--;
    return spare;
}

static void add_slab(Arena *arena, size_t bytes) {
    size_t mapped = ((bytes + CACHE_LINE) / SLAB_BYTES + 1) * SLAB_BYTES;
    Block *block = mapped == SLAB_BYTES ? take_spare(arena) : nullptr;
    arena->reused = block;
    if (!block) {
        block = mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (mapped > SLAB_BYTES)
            madvise(block, mapped, MADV_HUGEPAGE); // only advice
    }
    arena->cursor = keep_block(arena, block, mapped, bytes);
    arena->room = mapped - CACHE_LINE;
}

void *arena_alloc(Arena *arena, size_t count, size_t size) {
    size_t bytes;
    if (ckd_mul(&bytes, count, size) || bytes > SIZE_MAX / 2)
        fail(ERROR_MACHINE, "out of memory: %zu items of %zu bytes were needed", count, size);
    arena->taken += bytes;
    size_t skip = padding(arena->cursor, bytes >= CACHE_LINE ? CACHE_LINE : SMALL_ALIGNMENT);
    if (skip + bytes >= arena->room) {
        bool grown = USES_SLABS && arena->taken > GROWN_BYTES;
        if (grown ? bytes > MOST_SLAB_BYTES : bytes > CHUNK_BYTES / 4)
            return add_block(arena, bytes);
        if (grown) {
            add_slab(arena, bytes);
        } else {
            arena->cursor = add_block(arena, CHUNK_BYTES);
            arena->room = CHUNK_BYTES;
        }
        skip = 0;
    }
    char *start = arena->cursor + skip;
    arena->cursor = start + bytes;
    arena->room -= skip + bytes;
    return arena->reused ? memset(start, 0, bytes) : start;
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

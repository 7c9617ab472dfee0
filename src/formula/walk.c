#include "formula/walk.h"

struct ExprMapEntry {
    const Expr *key;
    const void *value;
};

static struct ExprMapEntry *find_entry(const ExprMap *map, const Expr *key) {
    size_t slot = ((uint64_t)key->id * 0x9e3779b97f4a7c15U >> 32) & (map->capacity - 1);
    while (map->entries[slot].key && map->entries[slot].key != key)
        slot = (slot + 1) & (map->capacity - 1);
    return &map->entries[slot];
}

const void *expr_map_get(const ExprMap *map, const Expr *key) {
    return map->count ? find_entry(map, key)->value : nullptr;
}

void expr_map_put(ExprMap *map, const Expr *key, const void *value) {
    if (2 * map->count >= map->capacity) {
        ExprMap old = *map;
        map->capacity = old.capacity ? 4 * old.capacity : 128;
        map->entries = NEW(map->arena, struct ExprMapEntry, map->capacity);
        for (size_t i = 0; i < old.capacity; i++)
            if (old.entries[i].key)
                *find_entry(map, old.entries[i].key) = old.entries[i];
    }
    struct ExprMapEntry *entry = find_entry(map, key);
    map->count += !entry->key;
    *entry = (struct ExprMapEntry){key, value};
}

// The path from the root is a list in the arena, since a long sum is deeper than the call stack.
typedef struct Step {
    const Expr *node, *answers[3];
    int answered;
    struct Step *above, *below; // `below` is kept for reuse
} Step;

static const Expr *known_answer(ExprMap *answers, const Expr *node, Visitor visitor) {
    const Expr *answer = expr_map_get(answers, node);
    if (!answer && visitor.enter) {
        answer = visitor.enter(visitor.context, node);
        if (answer)
            expr_map_put(answers, node, answer);
    }
    return answer;
}

const Expr *expr_visit(ExprMap *answers, const Expr *root, Visitor visitor) {
    const Expr *answer = known_answer(answers, root, visitor);
    if (answer)
        return answer;
    Step top = {.node = root}, *step = &top;
    for (;;) {
        const Expr *next = step->answered < 3 ? step->node->args[step->answered] : nullptr;
        answer = next ? known_answer(answers, next, visitor) : nullptr;
        if (next && !answer) {
            if (!step->below)
                step->below = NEW(answers->arena, Step, 1);
            *step->below = (Step){.node = next, .above = step, .below = step->below->below};
            step = step->below;
            continue;
        }
        if (!next) {
            answer = visitor.leave(visitor.context, step->node, step->answers);
            expr_map_put(answers, step->node, answer);
            if (!step->above)
                return answer;
            step = step->above;
        }
        step->answers[step->answered++] = answer;
    }
}

const Expr *expr_fold(ExprPool *pool, const Expr *root, Visitor visitor) {
    ExprMap answers = {.arena = arena_create(pool_arena(pool))};
    const Expr *answer = expr_visit(&answers, root, visitor);
    arena_free(answers.arena);
    return answer;
}

enum { ANY_KIND = -1 };

typedef struct {
    Arena *arena;
    int only; // an ExprKind, or ANY_KIND
    ExprList list;
} Listing;

static const Expr *list_node(void *context, const Expr *node, const Expr *const *) {
    Listing *listing = context;
    if (listing->only == ANY_KIND || listing->only == (int)node->kind)
        PUSH(listing->arena, listing->list.items, listing->list.count, node);
    return node;
}

static ExprList list_nodes(Arena *arena, const Expr *const *roots, int root_count, int only) {
    ExprMap seen = {.arena = arena_create(arena)};
    Listing listing = {.arena = arena, .only = only};
    for (int i = 0; i < root_count; i++)
        if (roots[i])
            expr_visit(&seen, roots[i], (Visitor){nullptr, list_node, &listing});
    arena_free(seen.arena);
    return listing.list;
}

ExprList expr_nodes(Arena *arena, const Expr *const *roots, int root_count) {
    return list_nodes(arena, roots, root_count, ANY_KIND);
}

ExprList expr_find(Arena *arena, const Expr *const *roots, int root_count, ExprKind kind) {
    return list_nodes(arena, roots, root_count, kind);
}

bool expr_contains(ExprPool *pool, const Expr *e, const Expr *node) {
    if (node->leaves & ~e->leaves)
        return false;
    Arena *scratch = arena_create(pool_arena(pool));
    ExprList alike = expr_find(scratch, &e, 1, node->kind);
    bool found = false;
    for (int i = 0; i < alike.count; i++)
        found |= alike.items[i] == node;
    arena_free(scratch);
    return found;
}

typedef struct {
    ExprPool *pool;
    const Expr *(*replace)(void *context, const Expr *node);
    void *context;
} Rewriting;

static const Expr *replace_node(void *context, const Expr *node) {
    const Rewriting *rewriting = context;
    return rewriting->replace ? rewriting->replace(rewriting->context, node) : nullptr;
}

static const Expr *rebuild_node(void *context, const Expr *node, const Expr *const *answers) {
    const Rewriting *rewriting = context;
    return expr_rebuild(rewriting->pool, node, answers);
}

const Expr *expr_rewrite(ExprPool *pool, const Expr *e,
                         const Expr *(*replace)(void *context, const Expr *node), void *context) {
    Rewriting rewriting = {pool, replace, context};
    return expr_fold(pool, e, (Visitor){replace_node, rebuild_node, &rewriting});
}

static const Expr *swap_node(void *pair, const Expr *node) {
    const Expr *const *from_to = pair;
    if (node == from_to[0])
        return from_to[1];
    return from_to[0]->leaves & ~node->leaves ? node : nullptr;
}

const Expr *expr_replace(ExprPool *pool, const Expr *e, const Expr *node, const Expr *replacement) {
    return expr_rewrite(pool, e, swap_node, (const Expr *[]){node, replacement});
}

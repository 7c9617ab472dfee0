// Walks over a graph that meet each node once, however often it is shared.
#pragma once

#include "formula/expr.h"

// Start one as `ExprMap map = {.arena = arena}`.
typedef struct {
    Arena *arena;
    size_t count, capacity;
    struct ExprMapEntry *entries;
} ExprMap;

const void *expr_map_get(const ExprMap *map, const Expr *key); // or null
void expr_map_put(ExprMap *map, const Expr *key, const void *value);

// `enter` may answer for a node, which is then not entered, or return null; it may itself be null. `leave`
// answers for the others, given the answers for their arguments.
typedef struct {
    const Expr *(*enter)(void *context, const Expr *node);
    const Expr *(*leave)(void *context, const Expr *node, const Expr *const *answers);
    void *context;
} Visitor;

// The answer for `root`. `answers` holds those known so far, and gains the rest.
const Expr *expr_visit(ExprMap *answers, const Expr *root, Visitor visitor);
// The same from scratch, in memory that is given back.
const Expr *expr_fold(ExprPool *pool, const Expr *root, Visitor visitor);

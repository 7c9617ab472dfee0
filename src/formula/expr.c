#include "formula/expr.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "formula/value.h"

typedef struct {
    const Table *table, *slopes;
} SlopesOf;

struct ExprPool {
    Arena *arena;
    int count;
    size_t capacity;    // a power of two, at least twice the count
    const Expr **slots; // open addressing
    int slopes_count;
    SlopesOf *slopes;
};

ExprPool *pool_create(Arena *arena) {
    ExprPool *pool = NEW(arena, ExprPool, 1);
    *pool = (ExprPool){.arena = arena, .capacity = 256, .slots = NEW(arena, const Expr *, 256)};
    return pool;
}

Arena *pool_arena(const ExprPool *pool) {
    return pool->arena;
}

int pool_size(const ExprPool *pool) {
    return pool->count;
}

static uint64_t bits_of(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static uint64_t mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
    return hash ^ (hash >> 32);
}

static uint64_t hash_node(const Expr *node) {
    uint64_t hash = mix(mix(node->kind, (uint64_t)node->index << 8), bits_of(node->value));
    for (int a = 0; a < 3 && node->args[a]; a++)
        hash = mix(hash, (uint64_t)node->args[a]->id);
    if (node->kind == EXPR_FIELD)
        for (int c = 0; c < MAX_COORDINATES; c++)
            hash = mix(hash, node->orders.along[c]);
    return mix(hash, 0);
}

static bool same_node(const Expr *a, const Expr *b) {
    return a->kind == b->kind && a->args[0] == b->args[0] && a->args[1] == b->args[1] &&
           a->args[2] == b->args[2] && a->index == b->index && bits_of(a->value) == bits_of(b->value) &&
           a->table == b->table && !memcmp(&a->orders, &b->orders, sizeof a->orders) &&
           (a->kind != EXPR_CONSTANT || !strcmp(a->name, b->name));
}

static const Expr **find_slot(const ExprPool *pool, const Expr *node) {
    size_t slot = hash_node(node) & (pool->capacity - 1);
    while (pool->slots[slot] && !same_node(pool->slots[slot], node))
        slot = (slot + 1) & (pool->capacity - 1);
    return &pool->slots[slot];
}

static void grow(ExprPool *pool) {
    const Expr **old = pool->slots;
    size_t old_capacity = pool->capacity;
    pool->slots = NEW(pool->arena, const Expr *, 4 * old_capacity);
    pool->capacity = 4 * old_capacity;
    for (size_t i = 0; i < old_capacity; i++)
        if (old[i])
            *find_slot(pool, old[i]) = old[i];
}

static const Expr *intern(ExprPool *pool, Expr node) {
    if (2 * (size_t)pool->count >= pool->capacity)
        grow(pool);
    const Expr **slot = find_slot(pool, &node);
    if (*slot)
        return *slot;
    node.id = pool->count;
    if (node.kind == EXPR_CONSTANT)
        node.name = text_format(pool->arena, "%s", node.name);
    if (!node.args[0] && node.kind != EXPR_NUMBER)
        node.leaves = UINT64_C(1) << (node.id % 64);
    for (int a = 0; a < 3 && node.args[a]; a++) {
        node.uses |= node.args[a]->uses;
        node.leaves |= node.args[a]->leaves;
        node.depth = node.args[a]->depth < node.depth ? node.depth : node.args[a]->depth + 1;
    }
    *slot = COPY(pool->arena, Expr, &node, 1);
    pool->count++;
    return *slot;
}

const Expr *expr_number(ExprPool *pool, double value) {
    return intern(pool, (Expr){.kind = EXPR_NUMBER, .value = value == 0 ? 0 : value}); // one zero, not two
}

const Expr *expr_constant(ExprPool *pool, const char *name, double value) {
    return intern(pool, (Expr){.kind = EXPR_CONSTANT, .name = name, .value = value});
}

const Expr *expr_input(ExprPool *pool, int index) {
    return intern(pool, (Expr){.kind = EXPR_INPUT, .uses = USES_INPUT, .index = index});
}

const Expr *expr_scalar(ExprPool *pool, int index) {
    return intern(pool, (Expr){.kind = EXPR_SCALAR, .uses = USES_SCALAR, .index = index});
}

const Expr *expr_field(ExprPool *pool, int index, Orders orders) {
    return intern(pool, (Expr){.kind = EXPR_FIELD, .uses = USES_FIELD, .index = index, .orders = orders});
}

const Expr *expr_field_along(ExprPool *pool, int index, int coordinate, int order) {
    return expr_field(pool, index, orders_along(coordinate, order));
}

const Expr *expr_table(ExprPool *pool, const Table *table, const Expr *at) {
    if (at->kind == EXPR_NUMBER)
        return expr_number(pool, table_value(table, at->value));
    return intern(pool, (Expr){.kind = EXPR_TABLE, .table = table, .args = {at}});
}

const Expr *expr_diff(ExprPool *pool, const Expr *argument, int coordinate, int radial_power) {
    if (expr_is_zero(argument) || (!argument->uses && !radial_power))
        return expr_number(pool, 0);
    return intern(pool, (Expr){.kind = EXPR_DIFF,
                               .uses = USES_DIFF | (radial_power ? USES_INPUT : 0),
                               .index = coordinate,
                               .value = radial_power,
                               .args = {argument}});
}

static bool is_number(const Expr *e, double value) {
    return e->kind == EXPR_NUMBER && e->value == value;
}

bool expr_is_zero(const Expr *e) {
    return is_number(e, 0);
}

const Expr *expr_unary(ExprPool *pool, ExprKind kind, const Expr *a) {
    if (a->kind == EXPR_NUMBER)
        return expr_number(pool, operation_value(kind, a->value, 0));
    if (kind == EXPR_NEG && a->kind == EXPR_NEG)
        return a->args[0];
    return intern(pool, (Expr){.kind = kind, .args = {a}});
}

static const Expr *trivial_product(ExprPool *pool, const Expr *factor, const Expr *other) {
    if (expr_is_zero(factor))
        return factor;
    if (is_number(factor, 1))
        return other;
    return is_number(factor, -1) ? expr_neg(pool, other) : nullptr;
}

// What an identity makes of the operation, or null.
static const Expr *drop_identity(ExprPool *pool, ExprKind kind, const Expr *a, const Expr *b) {
    const Expr *product;
    switch (kind) {
    case EXPR_ADD:
        if (expr_is_zero(a))
            return b;
        return expr_is_zero(b) ? a : nullptr;
    case EXPR_SUB:
        if (expr_is_zero(a))
            return expr_neg(pool, b);
        if (a == b)
            return expr_number(pool, 0);
        return expr_is_zero(b) ? a : nullptr;
    case EXPR_MUL:
        product = trivial_product(pool, a, b);
        return product ? product : trivial_product(pool, b, a);
    case EXPR_DIV: return expr_is_zero(a) || is_number(b, 1) ? a : nullptr;
    case EXPR_POW:
        if (expr_is_zero(b))
            return expr_number(pool, 1);
        return is_number(b, 1) ? a : nullptr;
    case EXPR_MIN:
    case EXPR_MAX: return a == b ? a : nullptr;
    default: return nullptr;
    }
}

const Expr *expr_binary(ExprPool *pool, ExprKind kind, const Expr *a, const Expr *b) {
    if (a->kind == EXPR_NUMBER && b->kind == EXPR_NUMBER)
        return expr_number(pool, operation_value(kind, a->value, b->value));
    const Expr *shorter = drop_identity(pool, kind, a, b);
    return shorter ? shorter : intern(pool, (Expr){.kind = kind, .args = {a, b}});
}

const Expr *expr_if(ExprPool *pool, const Expr *condition, const Expr *then, const Expr *otherwise) {
    if (condition->kind == EXPR_NUMBER)
        return condition->value != 0 ? then : otherwise;
    if (then == otherwise)
        return then;
    return intern(pool, (Expr){.kind = EXPR_IF, .args = {condition, then, otherwise}});
}

const Expr *expr_add(ExprPool *pool, const Expr *a, const Expr *b) {
    return expr_binary(pool, EXPR_ADD, a, b);
}

const Expr *expr_sub(ExprPool *pool, const Expr *a, const Expr *b) {
    return expr_binary(pool, EXPR_SUB, a, b);
}

const Expr *expr_mul(ExprPool *pool, const Expr *a, const Expr *b) {
    return expr_binary(pool, EXPR_MUL, a, b);
}

const Expr *expr_div(ExprPool *pool, const Expr *a, const Expr *b) {
    return expr_binary(pool, EXPR_DIV, a, b);
}

const Expr *expr_neg(ExprPool *pool, const Expr *a) {
    return expr_unary(pool, EXPR_NEG, a);
}

const Expr *expr_pow(ExprPool *pool, const Expr *a, double power) {
    return expr_binary(pool, EXPR_POW, a, expr_number(pool, power));
}

const Expr *expr_scale(ExprPool *pool, double factor, const Expr *a) {
    return expr_mul(pool, expr_number(pool, factor), a);
}

const Expr *expr_clip(ExprPool *pool, const Expr *a, double low, double high) {
    if (isfinite(low))
        a = expr_binary(pool, EXPR_MAX, a, expr_number(pool, low));
    return isfinite(high) ? expr_binary(pool, EXPR_MIN, a, expr_number(pool, high)) : a;
}

const Expr *expr_rebuild(ExprPool *pool, const Expr *node, const Expr *const *args) {
    switch (node->kind) {
    case EXPR_NUMBER: return expr_number(pool, node->value);
    case EXPR_CONSTANT: return expr_constant(pool, node->name, node->value);
    case EXPR_INPUT: return expr_input(pool, node->index);
    case EXPR_SCALAR: return expr_scalar(pool, node->index);
    case EXPR_FIELD: return expr_field(pool, node->index, node->orders);
    case EXPR_TABLE: return expr_table(pool, node->table, args[0]);
    case EXPR_DIFF: return expr_diff(pool, args[0], node->index, (int)node->value);
    case EXPR_IF: return expr_if(pool, args[0], args[1], args[2]);
    default:
        return node->args[1] ? expr_binary(pool, node->kind, args[0], args[1])
                             : expr_unary(pool, node->kind, args[0]);
    }
}

Orders orders_along(int coordinate, int order) {
    Orders orders = {};
    orders.along[coordinate] = (uint8_t)order;
    return orders;
}

int orders_total(Orders orders) {
    int total = 0;
    for (int c = 0; c < MAX_COORDINATES; c++)
        total += orders.along[c];
    return total;
}

const Table *table_slopes(ExprPool *pool, const Table *table) {
    for (int i = 0; i < pool->slopes_count; i++)
        if (pool->slopes[i].table == table)
            return pool->slopes[i].slopes;
    // A step of zero lies beyond each end. Both ends themselves keep the slope from inside.
    int count = table->count;
    double *at = NEW(pool->arena, double, count + 1), *values = NEW(pool->arena, double, count + 1);
    at[0] = table->at[0] - fabs(table->at[0]) - 1;
    for (int i = 1; i < count; i++) {
        at[i] = table->at[i - 1];
        values[i] = (table->values[i] - table->values[i - 1]) / (table->at[i] - table->at[i - 1]);
    }
    at[count] = nextafter(table->at[count - 1], INFINITY);
    Table *slopes = NEW(pool->arena, Table, 1);
    *slopes =
        (Table){text_format(pool->arena, "%s'", table->name ? table->name : ""), count + 1, at, values, true};
    PUSH(pool->arena, pool->slopes, pool->slopes_count, {table, slopes});
    return slopes;
}

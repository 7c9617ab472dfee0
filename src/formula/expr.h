// Formulas as immutable, interned graphs: within a pool, equal formulas are the same pointer.
#pragma once

#include <stdint.h>

#include "base/arena.h"

// Inputs are the coordinates, then the parameters.
enum { MAX_INPUTS = 256, MAX_COORDINATES = 16 };

typedef enum {
    // Leaves
    EXPR_NUMBER,   // value
    EXPR_CONSTANT, // value, with a name kept for printing
    EXPR_INPUT,    // input `index`
    EXPR_SCALAR,   // free number `index`: an unknown of a problem, or a scalar of a model
    EXPR_FIELD, // field `index`, differentiated `orders` times. A problem's fields are its states, controls
                // and adjoints; a model's are the outputs of its networks and lattices
    // Two arguments
    EXPR_ADD,
    EXPR_SUB,
    EXPR_MUL,
    EXPR_DIV,
    EXPR_POW,
    EXPR_MIN,
    EXPR_MAX,
    EXPR_LESS,
    EXPR_LESS_EQUAL, // 1 or 0
    // One argument
    EXPR_NEG,
    EXPR_SIN,
    EXPR_COS,
    EXPR_TAN,
    EXPR_ASIN,
    EXPR_ACOS,
    EXPR_ATAN,
    EXPR_SINH,
    EXPR_COSH,
    EXPR_TANH,
    EXPR_EXP,
    EXPR_LOG,
    EXPR_SQRT,
    EXPR_ABS,
    EXPR_SIGN,
    EXPR_ERF,
    EXPR_ERFC,
    EXPR_TABLE, // `table` at the argument
    EXPR_DIFF,  // r^-m d(r^m argument)/dr along coordinate `index`, with m = `value`, left unexpanded so that
                // a grid can conserve flux. m is 0 except in `div` and `laplace` along a radius
    // Three arguments
    EXPR_IF, // args[0] != 0 ? args[1] : args[2]
} ExprKind;

// A function of one variable, constant beyond its ends.
typedef struct {
    const char *name;
    int count;
    const double *at, *values; // `at` increases
    bool hold;                 // steps instead of straight lines
} Table;

// How often a field is differentiated along each coordinate.
typedef struct {
    uint8_t along[MAX_COORDINATES];
} Orders;

enum { USES_INPUT = 1, USES_SCALAR = 2, USES_FIELD = 4, USES_DIFF = 8 };

typedef struct Expr {
    ExprKind kind;
    int id;        // 0, 1, 2 ... in order of creation within the pool; arguments come first
    unsigned uses; // USES_* of everything in it
    int index;
    double value;
    const char *name;
    const Table *table;
    Orders orders;
    const struct Expr *args[3]; // null past the last
    uint64_t leaves;            // a bit, not unique, for each leaf in it: a quick test of what it lacks
    int depth;                  // of the longest path to a leaf
} Expr;

typedef struct ExprPool ExprPool;

ExprPool *pool_create(Arena *arena);
Arena *pool_arena(const ExprPool *pool);
int pool_size(const ExprPool *pool); // above every id

const Expr *expr_number(ExprPool *pool, double value);
const Expr *expr_constant(ExprPool *pool, const char *name, double value);
const Expr *expr_input(ExprPool *pool, int index);
const Expr *expr_scalar(ExprPool *pool, int index);
const Expr *expr_field(ExprPool *pool, int index, Orders orders);
const Expr *expr_field_along(ExprPool *pool, int index, int coordinate, int order);
const Expr *expr_table(ExprPool *pool, const Table *table, const Expr *at);
const Expr *expr_diff(ExprPool *pool, const Expr *argument, int coordinate, int radial_power);

// These fold numbers and drop identities (x + 0, 1*x, 0*x, x - x, x^1); they never reorder or expand.
const Expr *expr_unary(ExprPool *pool, ExprKind kind, const Expr *a);
const Expr *expr_binary(ExprPool *pool, ExprKind kind, const Expr *a, const Expr *b);
const Expr *expr_if(ExprPool *pool, const Expr *condition, const Expr *then, const Expr *otherwise);
const Expr *expr_add(ExprPool *pool, const Expr *a, const Expr *b);
const Expr *expr_sub(ExprPool *pool, const Expr *a, const Expr *b);
const Expr *expr_mul(ExprPool *pool, const Expr *a, const Expr *b);
const Expr *expr_div(ExprPool *pool, const Expr *a, const Expr *b);
const Expr *expr_scale(ExprPool *pool, double factor, const Expr *a);
const Expr *expr_clip(ExprPool *pool, const Expr *a, double low, double high); // either may be infinite

const Expr *expr_neg(ExprPool *pool, const Expr *a);
const Expr *expr_pow(ExprPool *pool, const Expr *a, double power);
// A node like `node`, which may be of another pool, on other arguments.
const Expr *expr_rebuild(ExprPool *pool, const Expr *node, const Expr *const *args);
// The derivative of a table of straight lines: a held table, named as the first with a prime.
const Table *table_slopes(ExprPool *pool, const Table *table);

bool expr_is_zero(const Expr *e);
int orders_total(Orders orders);
Orders orders_along(int coordinate, int order);
double table_value(const Table *table, double at);

// Every distinct node under the roots, arguments before their users.
typedef struct {
    int count;
    const Expr **items;
} ExprList;
ExprList expr_nodes(Arena *arena, const Expr *const *roots, int root_count);
// Those of them of one kind.
ExprList expr_find(Arena *arena, const Expr *const *roots, int root_count, ExprKind kind);

bool expr_contains(ExprPool *pool, const Expr *e, const Expr *node);

// Rebuilds `e` in `pool` (which need not be its own), top down: where `replace` returns a formula it stands
// for that node and is not entered; where it returns null the node is kept. `replace` may be null.
const Expr *expr_rewrite(ExprPool *pool, const Expr *e,
                         const Expr *(*replace)(void *context, const Expr *node), void *context);
const Expr *expr_replace(ExprPool *pool, const Expr *e, const Expr *node, const Expr *replacement);

// One value. `leaf` gives the inputs, scalars and fields, and may be null if there are none. No EXPR_DIFF.
// It is safe in threads, and reads only the branch of an `if` that is taken.
double expr_value(const Expr *e, double (*leaf)(void *context, const Expr *node), void *context);

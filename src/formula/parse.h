// The formula language: text to Expr.
#pragma once

#include "formula/expr.h"

typedef enum { GEOMETRY_CARTESIAN, GEOMETRY_CYLINDRICAL, GEOMETRY_SPHERICAL } Geometry;

typedef struct {
    const char *name;
    const Expr *meaning; // an input, scalar, constant, table or underived field, or a definition's formula
} Binding;

// The names that a formula may use.
typedef struct {
    int binding_count;
    Binding *bindings;
    int coordinate_count;
    const char *coordinate_names[MAX_COORDINATES];
    int time, radius; // coordinates, or -1
    Geometry geometry;
    // `y_n` is normal_sign times the derivative along normal_axis. Off a face normal_sign is 0.
    int normal_axis, normal_sign;
} Scope;

typedef enum { COMPARE_NONE, COMPARE_EQUAL, COMPARE_AT_MOST, COMPARE_AT_LEAST } Comparison;

// `left`, or `left = right`, `left <= right`, `left >= right`. On a fault `left` is null.
typedef struct {
    const Expr *left, *right;
    Comparison comparison;
    size_t comparison_offset;
    const char *fault;   // the cause and the fix
    size_t fault_offset; // bytes into the text
} Parsed;

// `div`, `laplace` and `diff` of anything but a bare field give EXPR_DIFF nodes, one for each coordinate.
Parsed formula_parse(ExprPool *pool, const Scope *scope, const char *text);

// Simplifies, but keeps as they were written the definitions, and the functions that hold no field.
const Expr *formula_tidy(ExprPool *pool, const Scope *scope, const Expr *e);

// Why `name` cannot be declared (not a name, or reserved), or null if it can.
const char *formula_name_fault(Arena *arena, const char *name);

// The candidate that `word` is most likely a slip for, or null if none is near.
const char *nearest_word(const char *word, const char *const *candidates, int count);

// Formulas as data: a list of nodes, each `[kind, what it needs...]`, whose arguments are earlier nodes.
#pragma once

#include "formula/expr.h"
#include "model/safetensors.h"

// The kind's name in a model file, which for a function is also its name in C.
const char *expr_kind_name(ExprKind kind);

// Puts the nodes under `roots` into graph["formulas"], and their tables into graph["tables"] and `file`.
// Returns, by Expr id, each node's place in the list.
const int *formulas_store(Safetensors *file, json_t *graph, const Expr *const *roots, int root_count);

// The list again, with every index checked against the counts.
ExprList formulas_restore(const Safetensors *file, const json_t *graph, ExprPool *pool, int input_count,
                          int scalar_count, int field_count);

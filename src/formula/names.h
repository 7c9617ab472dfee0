// What a name in a formula means, and what may have been meant by one that means nothing.
#pragma once

#include "formula/parse.h"

typedef enum {
    FORM_PLAIN,
    FORM_EXTREME,
    FORM_CLIP,
    FORM_IF,
    FORM_DIFF,
    FORM_GRAD,
    FORM_DIV,
    FORM_LAPLACE
} Form;

typedef struct {
    const char *name;
    Form form;
    ExprKind kind;     // of a plain function or an extreme
    int arguments;     // an extreme may have more
    const char *usage; // an example call
} Function;

// Each is null if there is none.
const Function *function_named(const char *name);
const char *function_name(ExprKind kind);
const Expr *scope_find(const Scope *scope, const char *name);

// A declared name, `pi` or a derivative. Otherwise null, with the cause and the fix in `fault`.
const Expr *name_meaning(ExprPool *pool, const Scope *scope, const char *name, const char **fault);
// Why `name(...)` is wrong, where `name` is no function; null if it can only lack a `*`.
const char *call_fault(ExprPool *pool, const Scope *scope, const char *name);

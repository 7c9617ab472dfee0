#include "formula/names.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "formula/calculus.h"
#include "formula/token.h"

#define PLAIN(name, kind) {name, FORM_PLAIN, kind, 1, name "(x)"}
static const Function FUNCTIONS[] = {
    PLAIN("sin", EXPR_SIN),
    PLAIN("cos", EXPR_COS),
    PLAIN("tan", EXPR_TAN),
    PLAIN("asin", EXPR_ASIN),
    PLAIN("acos", EXPR_ACOS),
    PLAIN("atan", EXPR_ATAN),
    PLAIN("sinh", EXPR_SINH),
    PLAIN("cosh", EXPR_COSH),
    PLAIN("tanh", EXPR_TANH),
    PLAIN("exp", EXPR_EXP),
    PLAIN("log", EXPR_LOG),
    PLAIN("sqrt", EXPR_SQRT),
    PLAIN("abs", EXPR_ABS),
    PLAIN("sign", EXPR_SIGN),
    PLAIN("erf", EXPR_ERF),
    PLAIN("erfc", EXPR_ERFC),
    {"min", FORM_EXTREME, EXPR_MIN, 2, "min(a, b)"},
    {"max", FORM_EXTREME, EXPR_MAX, 2, "max(a, b)"},
    {"clip", FORM_CLIP, EXPR_NUMBER, 3, "clip(v, low, high)"},
    {"if", FORM_IF, EXPR_IF, 3, "if(a < b, then, else)"},
    {"diff", FORM_DIFF, EXPR_DIFF, 2, "diff(formula, x)"},
    {"grad", FORM_GRAD, EXPR_NUMBER, 1, "div(k*grad(y))"},
    {"div", FORM_DIV, EXPR_NUMBER, 1, "div(k*grad(y))"},
    {"laplace", FORM_LAPLACE, EXPR_NUMBER, 1, "laplace(y)"},
};

// What other languages call them.
static const char *const SYNONYMS[][2] = {
    {"ln", "log(x)"},
    {"log10", "log(x)/log(10)"},
    {"log2", "log(x)/log(2)"},
    {"pow", "x^y"},
    {"arcsin", "asin(x)"},
    {"arccos", "acos(x)"},
    {"arctan", "atan(x)"},
    {"sgn", "sign(x)"},
    {"clamp", "clip(v, low, high)"},
    {"where", "if(a < b, then, else)"},
    {"step", "if(x < 0, 0, 1)"},
    {"heaviside", "if(x < 0, 0, 1)"},
    {"laplacian", "laplace(y)"},
    {"Δ", "laplace(y)"},
};

static const char *const AVERAGES[] = {"mean", "average", "avg", "integral", "integrate", "sum"};

const Function *function_named(const char *name) {
    for (int i = 0; i < LENGTH(FUNCTIONS); i++)
        if (!strcmp(FUNCTIONS[i].name, name))
            return &FUNCTIONS[i];
    return nullptr;
}

const char *function_name(ExprKind kind) {
    for (int i = 0; i < LENGTH(FUNCTIONS); i++)
        if (FUNCTIONS[i].kind == kind)
            return FUNCTIONS[i].name;
    return nullptr;
}

static const Expr *find_prefix(const Scope *scope, const char *name, size_t length) {
    for (int i = 0; i < scope->binding_count; i++)
        if (!strncmp(scope->bindings[i].name, name, length) && !scope->bindings[i].name[length])
            return scope->bindings[i].meaning;
    return nullptr;
}

const Expr *scope_find(const Scope *scope, const char *name) {
    return find_prefix(scope, name, strlen(name));
}

const Expr *formula_tidy(ExprPool *pool, const Scope *scope, const Expr *e) {
    Arena *scratch = arena_create(pool_arena(pool));
    ExprList nodes = expr_nodes(scratch, &e, 1), kept = {0};
    for (int i = 0; i < scope->binding_count; i++)
        if (scope->bindings[i].meaning->args[0])
            PUSH(scratch, kept.items, kept.count, scope->bindings[i].meaning);
    for (int i = 0; i < nodes.count; i++)
        if (nodes.items[i]->kind > EXPR_NEG && !(nodes.items[i]->uses & USES_FIELD))
            PUSH(scratch, kept.items, kept.count, nodes.items[i]);
    e = expr_simplify_keeping(pool, e, kept);
    arena_free(scratch);
    return e;
}

const char *formula_name_fault(Arena *arena, const char *name) {
    Token token = token_read(name, 0);
    const Function *function = function_named(name);
    if (!strcmp(name, "pi") || !strcmp(name, "π"))
        return text_format(arena, "`%s` is built in; choose another name", name);
    if (token.kind != TOKEN_NAME || token.start || name[token.end])
        return text_format(arena, "`%s` is not a name: start with a letter, then use letters, digits and `_`",
                           name);
    if (function && function->kind != EXPR_SIGN) // `sign` is too good a name to take away
        return text_format(arena, "`%s` is a built-in function; choose another name", name);
    return nullptr;
}

enum { LONGEST_WORD = 64 };

static bool same_letter(char a, char b) {
    return a == b || ((a ^ b) == 0x20 && (a | 0x20) >= 'a' && (a | 0x20) <= 'z');
}

static int least(int a, int b) {
    return a < b ? a : b;
}

// Insertions, deletions, changes and swaps of neighbours, whatever the letter case.
static int edit_distance(const char *a, int a_length, const char *b, int b_length) {
    int cost[LONGEST_WORD + 1][LONGEST_WORD + 1] = {{0}};
    for (int i = 0; i <= a_length; i++) {
        for (int j = 0; j <= b_length; j++) {
            if (!i || !j) {
                cost[i][j] = i + j;
                continue;
            }
            cost[i][j] = least(least(cost[i - 1][j], cost[i][j - 1]) + 1,
                               cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1]))
                cost[i][j] = least(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[a_length][b_length];
}

const char *nearest_word(const char *word, const char *const *candidates, int count) {
    int length = (int)strnlen(word, LONGEST_WORD + 1);
    if (length > LONGEST_WORD)
        return nullptr;
    const char *nearest = nullptr;
    int too_far = length < 3 ? 1 : 2 + length / 5;
    for (int i = 0; i < count; i++) {
        int other = (int)strnlen(candidates[i], LONGEST_WORD + 1);
        if (other > LONGEST_WORD)
            continue;
        int distance = edit_distance(word, length, candidates[i], other);
        // Two letters may be three with one left out.
        if (distance < too_far || (!nearest && length == 2 && other > 1 && distance == 1)) {
            nearest = candidates[i];
            too_far = distance;
        }
    }
    return nearest;
}

// Reads `suffix` as a run of coordinates' names.
static bool read_orders(const Scope *scope, const char *suffix, Orders *orders) {
    enum { HIGHEST_ORDER = 6 };
    if (!*suffix)
        return orders_total(*orders) > 0;
    if (orders_total(*orders) >= HIGHEST_ORDER)
        return false;
    int whole = -1; // a coordinate `xy` wins over `x` and `y`
    for (int c = 0; c < scope->coordinate_count; c++)
        if (!strcmp(suffix, scope->coordinate_names[c]))
            whole = c;
    for (int c = whole < 0 ? 0 : whole; c < scope->coordinate_count; c++) {
        size_t length = strlen(scope->coordinate_names[c]);
        if (strncmp(suffix, scope->coordinate_names[c], length) != 0)
            continue;
        orders->along[c]++;
        if (read_orders(scope, suffix + length, orders))
            return true;
        orders->along[c]--;
    }
    return false;
}

static const char *bad_suffix_fault(Arena *arena, const Scope *scope, const char *name, const char *suffix) {
    if (!strcmp(suffix, "n"))
        return text_format(arena,
                           "`%s` is the outward normal derivative, which exists only on a face; "
                           "name a coordinate instead of `n`",
                           name);
    Text text = {.arena = arena};
    text_add(&text, "`%s` is not declared, and is no derivative: the coordinates are", name);
    for (int c = 0; c < scope->coordinate_count; c++)
        text_add(&text, "%s `%s`", c ? "," : "", scope->coordinate_names[c]);
    return text.data;
}

// `y_xx` or `y_n`. A near miss leaves a `fault`.
static const Expr *derivative_meaning(ExprPool *pool, const Scope *scope, const char *name,
                                      const char **fault) {
    Arena *arena = pool_arena(pool);
    for (size_t length = strlen(name); length-- > 0;) {
        const Expr *stem = name[length] == '_' ? find_prefix(scope, name, length) : nullptr;
        if (!stem)
            continue;
        const char *suffix = name + length + 1;
        Orders orders = stem->orders;
        bool spelt = *suffix && read_orders(scope, suffix, &orders);
        if (stem->kind != EXPR_FIELD) {
            if (spelt && stem->args[0])
                *fault = text_format(arena,
                                     "`%s` is not declared. Only a state's derivative is written so; "
                                     "for that of `%.*s`, use diff(%.*s, coordinate)",
                                     name, (int)length, name, (int)length, name);
        } else if (spelt) {
            return expr_field(pool, stem->index, orders);
        } else if (!strcmp(suffix, "n") && scope->normal_sign) {
            orders.along[scope->normal_axis]++;
            return expr_scale(pool, scope->normal_sign, expr_field(pool, stem->index, orders));
        } else if (!*fault) {
            *fault = bad_suffix_fault(arena, scope, name, suffix);
        }
    }
    return nullptr;
}

static const char *nearest_name(Arena *arena, const Scope *scope, const char *name, bool called) {
    const char **candidates = nullptr;
    int count = 0;
    for (int i = 0; !called && i < scope->binding_count; i++) {
        const Binding *binding = &scope->bindings[i];
        PUSH(arena, candidates, count, binding->name);
    }
    if (!called)
        PUSH(arena, candidates, count, (const char *)"pi");
    for (int i = 0; called && i < LENGTH(FUNCTIONS); i++)
        PUSH(arena, candidates, count, FUNCTIONS[i].name);
    return nearest_word(name, candidates, count);
}

// `kT` as `k*T`, `uxx` as `u_xx`, `Y_t` as `y_t`; or null.
static const char *respelling(ExprPool *pool, const Scope *scope, const char *name) {
    Arena *arena = pool_arena(pool);
    for (int length = (int)strnlen(name, LONGEST_WORD) - 1; length > 0; length--) {
        const char *rest = name + length, *ignored = nullptr;
        const char *front = text_format(arena, "%.*s", length, name);
        const Expr *stem = scope_find(scope, front);
        Orders orders = {0};
        if (stem && stem->kind == EXPR_FIELD && read_orders(scope, rest, &orders))
            return text_format(arena, "%s_%s", front, rest);
        if ((stem || !strcmp(front, "pi")) && (scope_find(scope, rest) || function_named(rest) ||
                                               derivative_meaning(pool, scope, rest, &ignored)))
            return text_format(arena, "%s*%s", front, rest);
        const char *near = !stem && *rest == '_' ? nearest_name(arena, scope, front, false) : nullptr;
        if (near && derivative_meaning(pool, scope, text_format(arena, "%s%s", near, rest), &ignored))
            return text_format(arena, "%s%s", near, rest);
    }
    return nullptr;
}

// The state or control of `dT`, `d2T`, `dTdx` or `dT_dx`; or null.
static const char *leibniz_stem(Arena *arena, const Scope *scope, const char *name) {
    if (*name != 'd')
        return nullptr;
    name += name[1] == '2' ? 2 : 1;
    for (size_t length = strnlen(name, LONGEST_WORD); length > 0; length--) {
        const Expr *stem = find_prefix(scope, name, length);
        if (stem && stem->kind == EXPR_FIELD &&
            (!name[length] || name[length + (name[length] == '_')] == 'd'))
            return text_format(arena, "%.*s", (int)length, name);
    }
    return nullptr;
}

static const char *unknown_name_fault(ExprPool *pool, const Scope *scope, const char *name, bool called) {
    Arena *arena = pool_arena(pool);
    const char *what = called ? "function" : "name";
    const char *near = respelling(pool, scope, name);
    near = near ? near : nearest_name(arena, scope, name, called);
    if (!strcmp(name, "e"))
        return "unknown name `e`; for the exponential, write exp(...)";
    const char *stem = leibniz_stem(arena, scope, name);
    if (stem)
        return text_format(arena,
                           "unknown name `%s`; write a derivative as %s_t or %s_xx, or else declare it", name,
                           stem, stem);
    if (!strncmp(name, "Δ", strlen("Δ")) && scope_find(scope, name + strlen("Δ")))
        near = text_format(arena, "laplace(%s)", name + strlen("Δ"));
    if (near)
        return text_format(arena, "unknown %s `%s`; did you mean `%s`?", what, name, near);
    if (!called)
        return text_format(arena, "unknown name `%s`; declare it, for example under `constants`", name);
    Text text = {.arena = arena};
    text_add(&text, "unknown function `%s`; the functions are", name);
    for (int i = 0; i < LENGTH(FUNCTIONS); i++)
        text_add(&text, " %s", FUNCTIONS[i].name);
    return text.data;
}

const Expr *name_meaning(ExprPool *pool, const Scope *scope, const char *name, const char **fault) {
    Arena *arena = pool_arena(pool);
    *fault = nullptr;
    const Expr *meaning = scope_find(scope, name);
    if (!meaning && !strcmp(name, "pi"))
        meaning = expr_constant(pool, "pi", M_PI);
    meaning = meaning ? meaning : derivative_meaning(pool, scope, name, fault);
    if (meaning)
        return meaning;
    const Function *function = function_named(name);
    const char *near = nearest_name(arena, scope, name, false);
    if (function)
        *fault = text_format(arena, "`%s` is a function; write it as %s", name, function->usage);
    else if (!*fault)
        *fault = unknown_name_fault(pool, scope, name, false);
    else if (near && strchr(near, '_'))
        *fault = text_format(arena, "%s. Did you mean `%s`?", *fault, near);
    return nullptr;
}

const char *call_fault(ExprPool *pool, const Scope *scope, const char *name) {
    Arena *arena = pool_arena(pool);
    const char *ignored;
    const Expr *meaning = name_meaning(pool, scope, name, &ignored);
    if (meaning && meaning->kind == EXPR_TABLE)
        return text_format(
            arena,
            "the table `%s` is read at its own coordinate: write `%s` alone, or `%s*(...)` for a product",
            name, name, name);
    if (meaning && meaning->uses & USES_FIELD)
        return text_format(
            arena,
            "values at a point, `%s(...)`, are not supported yet: write `%s` alone, under the place where "
            "it is read (`x = 0.5`). For a product, write `%s*(...)`",
            name, name, name);
    if (meaning)
        return nullptr;
    for (int i = 0; i < LENGTH(AVERAGES); i++)
        if (!strcmp(name, AVERAGES[i]))
            return text_format(arena,
                               "`%s(...)` is not supported yet: a formula holds values at one point only. "
                               "A cost is already integrated over its place",
                               name);
    for (int i = 0; i < LENGTH(SYNONYMS); i++)
        if (!strcmp(name, SYNONYMS[i][0]))
            return text_format(arena, "unknown function `%s`; write %s", name, SYNONYMS[i][1]);
    return unknown_name_fault(pool, scope, name, true);
}

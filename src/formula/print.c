#include "formula/print.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "formula/names.h"

// A graph of n nodes can take 2^n words to write.
enum { LONGEST_TEXT = 20000, DEEPEST_TEXT = 4000 };

// How tightly a formula holds together.
typedef enum { LEVEL_SUM, LEVEL_PRODUCT, LEVEL_POWER, LEVEL_WORD } Level;

typedef struct {
    const Scope *scope;
    Text text;
    int depth;
    bool cut;
} Printer;

static void print(Printer *printer, const Expr *e, Level least, bool leads);

static void add(Printer *printer, const char *words) {
    if (!printer->cut)
        text_append(&printer->text, words, strlen(words));
}

static const char *bound_name(const Scope *scope, const Expr *e) {
    bool spelt_out = e->kind == EXPR_NUMBER || e->kind == EXPR_CONSTANT || e->kind == EXPR_FIELD;
    for (int i = 0; !spelt_out && i < scope->binding_count; i++)
        if (scope->bindings[i].meaning == e)
            return scope->bindings[i].name;
    return nullptr;
}

static Level level_of(const Expr *e) {
    switch (e->kind) {
    case EXPR_ADD:
    case EXPR_SUB: return LEVEL_SUM;
    case EXPR_MUL:
    case EXPR_DIV:
    case EXPR_NEG: return LEVEL_PRODUCT;
    case EXPR_DIFF: return e->value != 0 ? LEVEL_PRODUCT : LEVEL_WORD;
    case EXPR_POW: return LEVEL_POWER;
    default: return LEVEL_WORD;
    }
}

static bool starts_with_minus(const Scope *scope, const Expr *e) {
    while (!bound_name(scope, e) &&
           (e->kind == EXPR_MUL || e->kind == EXPR_DIV || e->kind == EXPR_ADD || e->kind == EXPR_SUB)) {
        if (level_of(e->args[0]) < level_of(e))
            return false;
        e = e->args[0];
    }
    return !bound_name(scope, e) && (e->kind == EXPR_NEG || (e->kind == EXPR_NUMBER && e->value < 0));
}

// 1e-6, not 1e-06.
static void print_number(Printer *printer, double value) {
    char digits[40];
    snprintf(digits, sizeof digits, "%.15g", value);
    char *exponent = strchr(digits, 'e');
    if (exponent)
        snprintf(exponent, 8, "e%d", (int)strtol(exponent + 1, nullptr, 10) % 1000);
    add(printer, digits);
}

static void print_field(Printer *printer, const Expr *e) {
    const Scope *scope = printer->scope;
    const char *name = nullptr;
    for (int i = 0; !name && i < scope->binding_count; i++) {
        const Expr *meaning = scope->bindings[i].meaning;
        if (meaning && meaning->kind == EXPR_FIELD && meaning->index == e->index &&
            !orders_total(meaning->orders))
            name = scope->bindings[i].name;
    }
    add(printer, name ? name : text_format(printer->text.arena, "field%d", e->index));
    add(printer, orders_total(e->orders) ? "_" : "");
    for (int c = 0; c < scope->coordinate_count; c++)
        for (int k = 0; k < e->orders.along[c]; k++)
            add(printer, scope->coordinate_names[c]);
}

static void print_call(Printer *printer, const char *name, const Expr *const *args, int count) {
    add(printer, name);
    for (int a = 0; a < count; a++) {
        add(printer, a ? ", " : "(");
        print(printer, args[a], LEVEL_SUM, true);
    }
    add(printer, ")");
}

// A table of slopes is named as its source, with a prime.
static void print_table(Printer *printer, const Expr *e) {
    const char *name = e->table->name ? e->table->name : "table";
    size_t length = strcspn(name, "'");
    if (!name[length] || e->args[0]->kind != EXPR_INPUT) {
        print_call(printer, name, e->args, 1);
        return;
    }
    add(printer, text_format(printer->text.arena, "diff(%.*s, ", (int)length, name));
    print(printer, e->args[0], LEVEL_SUM, true);
    add(printer, ")");
}

static void print_diff(Printer *printer, const Expr *e) {
    Arena *arena = printer->text.arena;
    const char *coordinate = printer->scope->coordinate_names[e->index];
    const char *weight = e->value > 1 ? text_format(arena, "%s^%d", coordinate, (int)e->value) : coordinate;
    bool radial = e->value != 0;
    add(printer, radial ? text_format(arena, "diff(%s*", weight) : "diff(");
    print(printer, e->args[0], radial ? LEVEL_PRODUCT : LEVEL_SUM, !radial);
    add(printer, text_format(arena, ", %s)%s%s", coordinate, radial ? "/" : "", radial ? weight : ""));
}

// Opens an `if`. A number reads best on the right.
static void print_test(Printer *printer, const Expr *test) {
    static const char *const SIGNS[2][2] = {{" < ", " <= "}, {" > ", " >= "}};
    add(printer, "if(");
    if (test->kind != EXPR_LESS && test->kind != EXPR_LESS_EQUAL) {
        print_call(printer, "abs", &test, 1);
        add(printer, " > 0");
        return;
    }
    bool flipped = !test->args[0]->uses && test->args[1]->uses;
    print(printer, test->args[flipped], LEVEL_SUM, true);
    add(printer, SIGNS[flipped][test->kind == EXPR_LESS_EQUAL]);
    print(printer, test->args[!flipped], LEVEL_SUM, true);
}

static void print_infix(Printer *printer, const Expr *e, const char *sign, Level left, Level right) {
    print(printer, e->args[0], left, e->kind != EXPR_POW);
    add(printer, sign);
    print(printer, e->args[1], right, false);
}

static void print_bare(Printer *printer, const Expr *e) {
    switch (e->kind) {
    case EXPR_NUMBER: print_number(printer, e->value); break;
    case EXPR_CONSTANT: add(printer, e->name); break;
    case EXPR_INPUT: add(printer, text_format(printer->text.arena, "input%d", e->index)); break;
    case EXPR_SCALAR: add(printer, text_format(printer->text.arena, "scalar%d", e->index)); break;
    case EXPR_FIELD: print_field(printer, e); break;
    case EXPR_ADD: print_infix(printer, e, " + ", LEVEL_SUM, LEVEL_SUM); break;
    case EXPR_SUB: print_infix(printer, e, " - ", LEVEL_SUM, LEVEL_PRODUCT); break;
    case EXPR_MUL: print_infix(printer, e, "*", LEVEL_PRODUCT, LEVEL_PRODUCT); break;
    case EXPR_DIV: print_infix(printer, e, "/", LEVEL_PRODUCT, LEVEL_POWER); break;
    case EXPR_POW: print_infix(printer, e, "^", LEVEL_WORD, LEVEL_WORD); break;
    case EXPR_TABLE: print_table(printer, e); break;
    case EXPR_DIFF: print_diff(printer, e); break;
    case EXPR_NEG:
        add(printer, "-");
        print(printer, e->args[0], LEVEL_PRODUCT, false);
        break;
    case EXPR_LESS:
    case EXPR_LESS_EQUAL:
        print_test(printer, e);
        add(printer, ", 1, 0)");
        break;
    case EXPR_IF:
        print_test(printer, e->args[0]);
        for (int a = 1; a < 3; a++) {
            add(printer, ", ");
            print(printer, e->args[a], LEVEL_SUM, true);
        }
        add(printer, ")");
        break;
    default: print_call(printer, function_name(e->kind), e->args, e->args[1] ? 2 : 1);
    }
}

// `leads` says that no operator comes just before, so that a minus sign may.
static void print(Printer *printer, const Expr *e, Level least, bool leads) {
    if (printer->text.length > LONGEST_TEXT || printer->depth > DEEPEST_TEXT) {
        add(printer, "...");
        printer->cut = true;
    }
    const char *name = printer->cut ? "" : bound_name(printer->scope, e);
    if (name) {
        add(printer, name);
        return;
    }
    bool bracketed = level_of(e) < least || (!leads && starts_with_minus(printer->scope, e));
    add(printer, bracketed ? "(" : "");
    printer->depth++;
    print_bare(printer, e);
    printer->depth--;
    add(printer, bracketed ? ")" : "");
}

const char *formula_print(Arena *arena, const Scope *scope, const Expr *e) {
    Printer printer = {.scope = scope, .text = {.arena = arena}};
    print(&printer, e, LEVEL_SUM, true);
    return text_string(&printer.text);
}

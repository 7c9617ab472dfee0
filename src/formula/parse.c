// relation = sum [compare sum]      sum = product {(+|-) product}      product = signed {(*|/) signed}
// signed = (+|-) signed | power     power = primary [superscript | ^ signed]
// primary = number | name | function ( arguments ) | ( sum )
#include "formula/parse.h"

#include <math.h>
#include <setjmp.h>
#include <string.h>

#include "base/text.h"
#include "formula/names.h"
#include "formula/token.h"
#include "formula/walk.h"

// The last three count the definitions that a formula uses.
enum { DEEPEST_NESTING = 100, DEEPEST_GRAPH = 2000, MOST_NODES = 20000, MOST_NESTED_DIFFS = 4 };

// Until `div` gives it each coordinate in turn, `grad` is a derivative along this one.
enum { ANY_COORDINATE = MAX_COORDINATES };

typedef struct {
    ExprPool *pool;
    Arena *arena;
    const Scope *scope;
    const char *text;
    Token token, previous;
    int nesting;
    Parsed result;
    jmp_buf exit;
} Parser;

typedef struct {
    const Expr *expr;
    bool vector;
    size_t start;
} Value;

[[noreturn]] static void stop(Parser *parser, size_t offset, const char *fault) {
    parser->result = (Parsed){.fault = fault, .fault_offset = offset};
    longjmp(parser->exit, 1);
}

#define REFUSE(parser, offset, ...) stop(parser, offset, text_format((parser)->arena, __VA_ARGS__))

static const char *spelling(const Parser *parser, Token token) {
    return text_format(parser->arena, "%.*s", (int)(token.end - token.start), parser->text + token.start);
}

static void advance(Parser *parser) {
    parser->previous = parser->token;
    Token token = parser->token = token_read(parser->text, parser->token.end);
    if (token.kind == TOKEN_STRAY)
        REFUSE(parser, token.start, "`%s` has no meaning in a formula%s%s", spelling(parser, token),
               token.advice ? "; " : "", token.advice ? token.advice : "");
}

static bool accept(Parser *parser, TokenKind kind) {
    if (parser->token.kind != kind)
        return false;
    advance(parser);
    return true;
}

static bool compares(TokenKind kind) {
    return kind >= TOKEN_EQUAL && kind <= TOKEN_AT_LEAST;
}

// Refuses what follows a whole operand, where it is no operator and does not fit.
[[noreturn]] static void refuse_follower(Parser *parser) {
    Token token = parser->token, previous = parser->previous;
    const char *word = spelling(parser, token);
    if (token.kind == TOKEN_CLOSE)
        stop(parser, token.start, "this `)` closes nothing; remove it, or add its `(`");
    if (token.kind == TOKEN_COMMA)
        stop(parser, token.start,
             "a comma only separates a function's arguments; write decimals with a point, as in 0.5");
    if (compares(token.kind))
        REFUSE(parser, token.start,
               "`%s` cannot stand here; to compare inside a formula, write if(a < b, then, else)", word);
    if (token.kind == TOKEN_SUPERSCRIPT)
        REFUSE(parser, token.start, "`%s` follows another power; add brackets", word);
    if (!strcmp(word, "and") || !strcmp(word, "or"))
        REFUSE(parser, token.start, "`%s` is not supported; for two tests, put one `if` inside another",
               word);
    if (token.kind == TOKEN_NUMBER && previous.kind == TOKEN_NUMBER)
        stop(parser, token.start,
             "two numbers with no operator between them; write a number without spaces, and with one point "
             "at most");
    const char *ignored;
    bool may_be_unit = previous.kind == TOKEN_NUMBER && token.kind == TOKEN_NAME && !function_named(word) &&
                       !name_meaning(parser->pool, parser->scope, word, &ignored);
    REFUSE(parser, token.start, "%sa `*` is missing; write `%.*s*%s`",
           may_be_unit ? "numbers are written without units. If this is a product, " : "", (int)previous.end,
           parser->text, parser->text + token.start);
}

static void close_bracket(Parser *parser, size_t opened) {
    if (parser->token.kind == TOKEN_END)
        stop(parser, opened, "this `(` is never closed; add its `)`");
    if (!accept(parser, TOKEN_CLOSE))
        refuse_follower(parser);
}

static const Expr *scalar(Parser *parser, Value value) {
    if (value.vector)
        stop(parser, value.start,
             "`grad` gives a vector, which may only be scaled, added to another and put in `div`, as in "
             "div(k*grad(y)); write one component as y_x");
    return value.expr;
}

static Value checked(Parser *parser, Value value) {
    if (value.expr->kind == EXPR_NUMBER && !isfinite(value.expr->value))
        REFUSE(parser, value.start, "`%.*s` is not a finite number",
               (int)(parser->previous.end - value.start), parser->text + value.start);
    if (value.expr->depth > DEEPEST_GRAPH)
        REFUSE(parser, value.start,
               "with its definitions, this formula chains more than %d operations; shorten it",
               DEEPEST_GRAPH);
    return value;
}

static const Expr *count_nested_diffs(void *pool, const Expr *node, const Expr *const *counts) {
    double most = 0;
    for (int a = 0; a < 3 && node->args[a]; a++)
        most = fmax(most, counts[a]->value);
    return expr_number(pool, most + (node->kind == EXPR_DIFF));
}

static const Expr *differentiate(ExprPool *pool, const Expr *e, int coordinate, int radial_power) {
    if (e->kind != EXPR_FIELD || radial_power || orders_total(e->orders) > MOST_NESTED_DIFFS)
        return expr_diff(pool, e, coordinate, radial_power);
    Orders orders = e->orders;
    orders.along[coordinate]++;
    return expr_field(pool, e->index, orders);
}

typedef struct {
    ExprPool *pool;
    int coordinate;
} Component;

static const Expr *pick_component(void *context, const Expr *node) {
    const Component *component = context;
    if (node->kind == EXPR_DIFF && node->index == ANY_COORDINATE)
        return differentiate(component->pool, node->args[0], component->coordinate, 0);
    return node->uses & USES_DIFF ? nullptr : node;
}

static const Expr *divergence(Parser *parser, const Expr *vector, size_t offset) {
    static const int RADIAL_POWERS[] = {[GEOMETRY_CYLINDRICAL] = 1, [GEOMETRY_SPHERICAL] = 2};
    const Scope *scope = parser->scope;
    ExprPool *pool = parser->pool;
    if (scope->coordinate_count <= (scope->time >= 0))
        stop(parser, offset, "`div` and `laplace` need a space coordinate, and there is none here");
    const Expr *sum = expr_number(pool, 0);
    for (int c = 0; c < scope->coordinate_count; c++) {
        if (c == scope->time)
            continue;
        const Expr *flux = expr_rewrite(pool, vector, pick_component, &(Component){pool, c});
        sum = expr_add(pool, sum,
                       differentiate(pool, flux, c, c == scope->radius ? RADIAL_POWERS[scope->geometry] : 0));
    }
    return sum;
}

static Value parse_sum(Parser *parser);

static Value parse_test(Parser *parser) {
    Value left = parse_sum(parser);
    Token sign = parser->token;
    if (!compares(sign.kind) || sign.kind == TOKEN_EQUAL) {
        if (sign.kind != TOKEN_COMMA && sign.kind != TOKEN_CLOSE && sign.kind != TOKEN_END &&
            sign.kind != TOKEN_EQUAL)
            refuse_follower(parser);
        stop(parser, sign.start,
             "`if` starts with a test that uses <, <=, > or >=, as in if(x < 0.5, then, else)");
    }
    advance(parser);
    const Expr *a = scalar(parser, left), *b = scalar(parser, parse_sum(parser));
    if (compares(parser->token.kind))
        stop(parser, parser->token.start,
             "a test compares two values; for a < x < b, write if(a < x, if(x < b, then, else), else)");
    bool flipped = sign.kind == TOKEN_GREATER || sign.kind == TOKEN_AT_LEAST;
    ExprKind kind = sign.kind == TOKEN_LESS || sign.kind == TOKEN_GREATER ? EXPR_LESS : EXPR_LESS_EQUAL;
    return (Value){expr_binary(parser->pool, kind, flipped ? b : a, flipped ? a : b), false, left.start};
}

static int coordinate_of(Parser *parser, Value value) {
    if (value.expr->kind != EXPR_INPUT || value.expr->index >= parser->scope->coordinate_count)
        stop(parser, value.start, "`diff` ends with a coordinate, as in diff(formula, x)");
    return value.expr->index;
}

static const Expr *apply_to_scalars(Parser *parser, const Function *function, const Value *arguments,
                                    int count, size_t start) {
    ExprPool *pool = parser->pool;
    const Expr *e = scalar(parser, arguments[0]);
    switch (function->form) {
    case FORM_EXTREME:
        for (int i = 1; i < count; i++)
            e = expr_binary(pool, function->kind, e, scalar(parser, arguments[i]));
        return e;
    case FORM_CLIP: {
        const Expr *low = scalar(parser, arguments[1]), *high = scalar(parser, arguments[2]);
        if (!low->uses && !high->uses &&
            expr_value(low, nullptr, nullptr) > expr_value(high, nullptr, nullptr))
            stop(parser, arguments[1].start, "the low end is above the high one; write clip(v, low, high)");
        return expr_binary(pool, EXPR_MIN, expr_binary(pool, EXPR_MAX, e, low), high);
    }
    case FORM_DIFF: return differentiate(pool, e, coordinate_of(parser, arguments[1]), 0);
    case FORM_GRAD: return expr_diff(pool, e, ANY_COORDINATE, 0);
    case FORM_LAPLACE: return divergence(parser, expr_diff(pool, e, ANY_COORDINATE, 0), start);
    default: return expr_unary(pool, function->kind, e);
    }
}

static Value apply(Parser *parser, const Function *function, const Value *arguments, int count,
                   size_t start) {
    if (function->form == FORM_DIV) {
        if (!arguments[0].vector)
            stop(
                parser, arguments[0].start,
                "`div` needs a gradient, as in div(k*grad(y)); along one coordinate, write diff(formula, x)");
        return (Value){divergence(parser, arguments[0].expr, start), false, start};
    }
    if (function->form != FORM_IF)
        return (Value){apply_to_scalars(parser, function, arguments, count, start),
                       function->form == FORM_GRAD, start};
    bool vector = arguments[1].vector && arguments[2].vector;
    const Expr *then = vector ? arguments[1].expr : scalar(parser, arguments[1]);
    const Expr *otherwise = vector ? arguments[2].expr : scalar(parser, arguments[2]);
    return (Value){expr_if(parser->pool, arguments[0].expr, then, otherwise), vector, start};
}

static Value parse_call(Parser *parser, const Function *function, size_t start) {
    size_t opened = parser->previous.start;
    Value *arguments = nullptr;
    int count = 0;
    if (parser->token.kind != TOKEN_CLOSE) {
        do
            PUSH(parser->arena, arguments, count,
                 function->form == FORM_IF && !count ? parse_test(parser) : parse_sum(parser));
        while (accept(parser, TOKEN_COMMA));
    }
    close_bracket(parser, opened);
    if (!count || count < function->arguments ||
        (count > function->arguments && function->form != FORM_EXTREME))
        REFUSE(parser, start, "`%s` takes %d argument%s%s, not %d: write %s", function->name,
               function->arguments, function->arguments > 1 ? "s" : "",
               function->form == FORM_EXTREME ? " or more" : "", count, function->usage);
    Value value = checked(parser, apply(parser, function, arguments, count, start));
    if (function->form >= FORM_DIFF &&
        expr_fold(parser->pool, value.expr, (Visitor){nullptr, count_nested_diffs, parser->pool})->value >
            MOST_NESTED_DIFFS)
        REFUSE(parser, start,
               "derivatives are nested more than %d deep here; at most second order is supported",
               MOST_NESTED_DIFFS);
    return value;
}

static Value parse_name(Parser *parser) {
    size_t start = parser->token.start;
    const char *name = parser->token.kind == TOKEN_PI ? "pi" : spelling(parser, parser->token),
               *fault = nullptr;
    advance(parser);
    const Function *function = scope_find(parser->scope, name) ? nullptr : function_named(name);
    if (function && accept(parser, TOKEN_OPEN))
        return parse_call(parser, function, start);
    if (parser->token.kind == TOKEN_OPEN)
        fault = call_fault(parser->pool, parser->scope, name);
    const Expr *meaning = fault ? nullptr : name_meaning(parser->pool, parser->scope, name, &fault);
    if (!meaning)
        stop(parser, start, fault);
    return (Value){meaning, false, start};
}

static Value parse_primary(Parser *parser) {
    Token token = parser->token;
    if (token.kind == TOKEN_NAME || token.kind == TOKEN_PI)
        return parse_name(parser);
    if (accept(parser, TOKEN_NUMBER))
        return checked(parser, (Value){expr_number(parser->pool, token.value), false, token.start});
    if (accept(parser, TOKEN_OPEN)) {
        Value value = parse_sum(parser);
        close_bracket(parser, token.start);
        value.start = token.start;
        return value;
    }
    if (token.kind != TOKEN_END)
        REFUSE(parser, token.start, "a number, a name or `(` must come before `%s`", spelling(parser, token));
    if (!parser->previous.end)
        stop(parser, 0, "the formula is empty");
    REFUSE(parser, parser->previous.start, "the formula ends after `%s`; a value must follow",
           spelling(parser, parser->previous));
}

static Value parse_signed(Parser *parser);

static Value parse_power(Parser *parser) {
    Value base = parse_primary(parser);
    const Expr *exponent;
    if (accept(parser, TOKEN_SUPERSCRIPT))
        exponent = expr_number(parser->pool, parser->previous.value);
    else if (accept(parser, TOKEN_POWER))
        exponent = scalar(parser, parse_signed(parser));
    else
        return base;
    base.expr = expr_binary(parser->pool, EXPR_POW, scalar(parser, base), exponent);
    if (parser->token.kind == TOKEN_POWER)
        stop(parser, parser->token.start, "this power follows another; add brackets");
    return checked(parser, base);
}

// Every recursion passes through here.
static Value parse_signed(Parser *parser) {
    size_t start = parser->token.start;
    if (++parser->nesting > DEEPEST_NESTING)
        REFUSE(parser, start, "the formula is nested more than %d deep; name its parts under `define`",
               DEEPEST_NESTING);
    bool negative = accept(parser, TOKEN_MINUS);
    Value value = negative || accept(parser, TOKEN_PLUS) ? parse_signed(parser) : parse_power(parser);
    parser->nesting--;
    return (Value){negative ? expr_neg(parser->pool, value.expr) : value.expr, value.vector, start};
}

static Value parse_product(Parser *parser) {
    Value value = parse_signed(parser);
    while (accept(parser, TOKEN_TIMES) || accept(parser, TOKEN_DIVIDE)) {
        ExprKind kind = parser->previous.kind == TOKEN_TIMES ? EXPR_MUL : EXPR_DIV;
        Value next = parse_signed(parser);
        const Expr *factor = value.vector || kind == EXPR_DIV ? scalar(parser, next) : next.expr;
        if (kind == EXPR_DIV && expr_is_zero(factor))
            stop(parser, next.start, "this divides by zero");
        value = checked(parser, (Value){expr_binary(parser->pool, kind, value.expr, factor),
                                        value.vector || next.vector, value.start});
    }
    return value;
}

static Value parse_sum(Parser *parser) {
    Value value = parse_product(parser);
    while (accept(parser, TOKEN_PLUS) || accept(parser, TOKEN_MINUS)) {
        ExprKind kind = parser->previous.kind == TOKEN_PLUS ? EXPR_ADD : EXPR_SUB;
        Value next = parse_product(parser);
        if (value.vector != next.vector)
            scalar(parser, value.vector ? value : next);
        value.expr = expr_binary(parser->pool, kind, value.expr, next.expr);
        value = checked(parser, value);
    }
    return value;
}

// For a limit, < and <= come to the same.
static Comparison comparison_of(TokenKind kind) {
    if (kind == TOKEN_EQUAL)
        return COMPARE_EQUAL;
    return kind == TOKEN_LESS || kind == TOKEN_AT_MOST ? COMPARE_AT_MOST : COMPARE_AT_LEAST;
}

static void parse_relation(Parser *parser) {
    Parsed *result = &parser->result;
    advance(parser);
    result->left = scalar(parser, parse_sum(parser));
    if (compares(parser->token.kind)) {
        result->comparison = comparison_of(parser->token.kind);
        result->comparison_offset = parser->token.start;
        advance(parser);
        result->right = scalar(parser, parse_sum(parser));
    }
    if (compares(parser->token.kind))
        stop(parser, parser->token.start,
             "a relation has one comparison; write two relations, each as an item of a list");
    if (parser->token.kind != TOKEN_END)
        refuse_follower(parser);
    Arena *scratch = arena_create(parser->arena);
    int node_count = expr_nodes(scratch, (const Expr *[]){result->left, result->right}, 2).count;
    arena_free(scratch);
    if (node_count > MOST_NODES)
        REFUSE(parser, 0, "with its definitions, this formula has more than %d parts; shorten it",
               MOST_NODES);
}

static void parse_until_fault(Parser *parser) {
    if (!setjmp(parser->exit))
        parse_relation(parser);
}

Parsed formula_parse(ExprPool *pool, const Scope *scope, const char *text) {
    Parser parser = {.pool = pool, .arena = pool_arena(pool), .scope = scope, .text = text};
    parse_until_fault(&parser);
    return parser.result;
}

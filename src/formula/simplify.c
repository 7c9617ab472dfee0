// Each node becomes a sum of products of powers. Brackets are multiplied out only where that is shorter.
#include <float.h>
#include <math.h>

#include "formula/calculus.h"
#include "formula/walk.h"

enum { MOST_TERMS = 96, MOST_FACTORS = 32, HIGHEST_EXPANDED_POWER = 4 };

typedef struct {
    const Expr *base;
    double power;
} Factor;

typedef struct {
    double coefficient;
    int count;
    const Factor *factors; // in the order of `precedes`
} Term;

typedef struct {
    int count;
    Term *terms;
} Sum;

// A factor that is itself a sum.
typedef struct {
    Sum sum;
    const Sum *expanded; // null if too long
    double size;
} Bracket;

typedef struct {
    ExprPool *pool;
    Arena *arena;
    ExprMap sums, brackets;
} Simplifier;

// Constants first, then what varies, and fields last.
static bool precedes(const Expr *a, const Expr *b) {
    if (a->uses != b->uses)
        return a->uses < b->uses;
    return a->id < b->id;
}

static Sum single(const Simplifier *job, Term term) {
    return (Sum){term.coefficient != 0, COPY(job->arena, Term, &term, 1)};
}

static Term power_term(const Simplifier *job, const Expr *base, double power) {
    Factor factor = {base, power};
    return (Term){1, 1, COPY(job->arena, Factor, &factor, 1)};
}

static Term multiply_terms(const Simplifier *job, Term a, Term b) {
    Factor *factors = NEW(job->arena, Factor, a.count + b.count);
    int count = 0;
    for (int i = 0, j = 0; i < a.count || j < b.count;) {
        Factor next;
        if (i < a.count && j < b.count && a.factors[i].base == b.factors[j].base) {
            next = a.factors[i++];
            next.power += b.factors[j++].power;
        } else if (i < a.count && (j >= b.count || precedes(a.factors[i].base, b.factors[j].base))) {
            next = a.factors[i++];
        } else {
            next = b.factors[j++];
        }
        if (next.power != 0)
            factors[count++] = next;
    }
    return (Term){a.coefficient * b.coefficient, count, factors};
}

// `power` is whole.
static Term raise_term(const Simplifier *job, Term term, double power) {
    Factor *factors = COPY(job->arena, Factor, term.factors, term.count);
    for (int i = 0; i < term.count; i++)
        factors[i].power *= power;
    return (Term){pow(term.coefficient, power), term.count, factors};
}

static bool alike(Term a, Term b) {
    if (a.count != b.count)
        return false;
    for (int i = 0; i < a.count; i++)
        if (a.factors[i].base != b.factors[i].base || a.factors[i].power != b.factors[i].power)
            return false;
    return true;
}

static void add_term(const Simplifier *job, Sum *sum, Term term) {
    for (int i = 0; i < sum->count; i++) {
        if (!alike(sum->terms[i], term))
            continue;
        sum->terms[i].coefficient += term.coefficient;
        if (fabs(sum->terms[i].coefficient) < 4 * DBL_EPSILON * fabs(term.coefficient)) {
            for (sum->count--; i < sum->count; i++)
                sum->terms[i] = sum->terms[i + 1];
        }
        return;
    }
    if (term.coefficient != 0)
        PUSH(job->arena, sum->terms, sum->count, term);
}

static void add_product(const Simplifier *job, Sum *sum, Term factor, Sum other) {
    for (int i = 0; i < other.count; i++)
        add_term(job, sum, multiply_terms(job, factor, other.terms[i]));
}

// Halves, thirds and so on are written as divisions.
static const Expr *build_term(ExprPool *pool, Term term) {
    double inverse = 1 / fabs(term.coefficient);
    bool divides = term.count && inverse > 1 && inverse < 10 && inverse == round(inverse) && inverse != 5;
    const Expr *above = expr_number(pool, divides ? copysign(1, term.coefficient) : term.coefficient);
    const Expr *below = expr_number(pool, divides ? inverse : 1);
    for (int i = 0; i < term.count; i++) {
        const Expr **side = term.factors[i].power > 0 ? &above : &below;
        *side = expr_mul(pool, *side, expr_pow(pool, term.factors[i].base, fabs(term.factors[i].power)));
    }
    return expr_div(pool, above, below);
}

// It opens with a positive term if it has one.
static const Expr *build_sum(ExprPool *pool, Sum sum) {
    int first = 0;
    for (int i = sum.count - 1; i >= 0; i--)
        if (sum.terms[i].coefficient > 0)
            first = i;
    const Expr *e = sum.count ? build_term(pool, sum.terms[first]) : expr_number(pool, 0);
    for (int i = 0; i < sum.count; i++) {
        Term term = sum.terms[i];
        ExprKind kind = term.coefficient < 0 ? EXPR_SUB : EXPR_ADD;
        term.coefficient = fabs(term.coefficient);
        if (i != first)
            e = expr_binary(pool, kind, e, build_term(pool, term));
    }
    return e;
}

// About how many names and numbers it takes to write.
static double size_of(const Simplifier *job, Sum sum) {
    double size = 0;
    for (int i = 0; i < sum.count; i++) {
        Term term = sum.terms[i];
        size += !term.count || fabs(term.coefficient) != 1;
        for (int f = 0; f < term.count; f++) {
            const Bracket *bracket = expr_map_get(&job->brackets, term.factors[f].base);
            size += bracket ? bracket->size : 1;
        }
    }
    return size;
}

// Multiplies `product` by a factor, opening it if it is a bracket. False if that gets too long.
static bool multiply_out(const Simplifier *job, Sum *product, Factor factor) {
    const Bracket *bracket = expr_map_get(&job->brackets, factor.base);
    bool opens = bracket && bracket->expanded && factor.power > 0 && factor.power <= HIGHEST_EXPANDED_POWER &&
                 factor.power == round(factor.power);
    Sum by = opens ? *bracket->expanded : single(job, power_term(job, factor.base, factor.power));
    for (int times = opens ? (int)factor.power : 1; times > 0; times--) {
        if (product->count * by.count > MOST_TERMS)
            return false;
        Sum next = {0};
        for (int i = 0; i < product->count; i++)
            add_product(job, &next, product->terms[i], by);
        *product = next;
    }
    return true;
}

static bool has_bracket(const Simplifier *job, Term term) {
    for (int f = 0; f < term.count; f++)
        if (expr_map_get(&job->brackets, term.factors[f].base))
            return true;
    return false;
}

// Null if too long.
static const Sum *expand(const Simplifier *job, Sum sum) {
    Sum *total = NEW(job->arena, Sum, 1);
    for (int i = 0; i < sum.count; i++) {
        Term term = sum.terms[i];
        if (!has_bracket(job, term)) {
            add_term(job, total, term);
            continue;
        }
        Sum product = single(job, (Term){.coefficient = term.coefficient});
        for (int f = 0; f < term.count; f++)
            if (!multiply_out(job, &product, term.factors[f]))
                return nullptr;
        add_product(job, total, (Term){.coefficient = 1}, product);
        if (total->count > MOST_TERMS)
            return nullptr;
    }
    return total;
}

// A sum as one term. A bracket whose terms are all negative gives up its sign.
static Term as_term(Simplifier *job, Sum sum) {
    if (sum.count < 2)
        return sum.count ? sum.terms[0] : (Term){0};
    double sign = -1;
    for (int i = 0; i < sum.count; i++)
        if (sum.terms[i].coefficient > 0)
            sign = 1;
    Sum inside = {0};
    add_product(job, &inside, (Term){.coefficient = sign}, sum);
    Term term = power_term(job, build_sum(job->pool, inside), 1);
    term.coefficient = sign;
    if (!expr_map_get(&job->brackets, term.factors[0].base)) {
        Bracket bracket = {inside, expand(job, inside), size_of(job, inside)};
        expr_map_put(&job->brackets, term.factors[0].base, COPY(job->arena, Bracket, &bracket, 1));
    }
    return term;
}

static Sum as_atom(const Simplifier *job, const Expr *e) {
    return single(job, e->kind == EXPR_NUMBER ? (Term){.coefficient = e->value} : power_term(job, e, 1));
}

static Sum sum_of(const Simplifier *job, const Expr *node) {
    return *(const Sum *)expr_map_get(&job->sums, node);
}

// A function of simplified arguments.
static Sum collect_function(const Simplifier *job, const Expr *e) {
    const Expr *args[3] = {0};
    for (int a = 0; a < 3 && e->args[a]; a++)
        args[a] = build_sum(job->pool, sum_of(job, e->args[a]));
    return as_atom(job, expr_rebuild(job->pool, e, args));
}

// A term with a lone bracket and a coefficient of ±1 is that bracket's sum.
static Sum from_term(const Simplifier *job, Term term) {
    if (term.count > MOST_FACTORS)
        return as_atom(job, build_term(job->pool, term));
    bool lone = term.count == 1 && term.factors[0].power == 1 && fabs(term.coefficient) == 1;
    const Bracket *bracket = lone ? expr_map_get(&job->brackets, term.factors[0].base) : nullptr;
    if (!bracket)
        return single(job, term);
    Sum sum = {0};
    add_product(job, &sum, (Term){.coefficient = term.coefficient}, bracket->sum);
    return sum;
}

static Sum collect_power(Simplifier *job, const Expr *e) {
    Sum base = sum_of(job, e->args[0]);
    const Expr *exponent = build_sum(job->pool, sum_of(job, e->args[1]));
    if (exponent->kind != EXPR_NUMBER || exponent->value == 0 || !base.count)
        return collect_function(job, e);
    if (exponent->value != round(exponent->value)) // (x^2)^0.5 is not x
        return single(job, power_term(job, build_sum(job->pool, base), exponent->value));
    return from_term(job, raise_term(job, as_term(job, base), exponent->value));
}

static Sum collect(Simplifier *job, const Expr *e) {
    Sum sum = {0};
    switch (e->kind) {
    case EXPR_NEG: add_product(job, &sum, (Term){.coefficient = -1}, sum_of(job, e->args[0])); return sum;
    case EXPR_ADD:
    case EXPR_SUB:
        add_product(job, &sum, (Term){.coefficient = 1}, sum_of(job, e->args[0]));
        add_product(job, &sum, (Term){.coefficient = e->kind == EXPR_ADD ? 1 : -1}, sum_of(job, e->args[1]));
        return sum.count > MOST_TERMS ? as_atom(job, build_sum(job->pool, sum)) : sum;
    case EXPR_MUL:
    case EXPR_DIV: {
        Term a = as_term(job, sum_of(job, e->args[0])), b = as_term(job, sum_of(job, e->args[1]));
        Term product = multiply_terms(job, a, e->kind == EXPR_MUL ? b : raise_term(job, b, -1));
        if (e->kind == EXPR_DIV)
            product.coefficient = a.coefficient / b.coefficient; // one rounding, so that 49/49 is 1
        return from_term(job, product);
    }
    case EXPR_POW: return collect_power(job, e);
    default: return collect_function(job, e);
    }
}

static void remember(Simplifier *job, const Expr *e, Sum sum) {
    expr_map_put(&job->sums, e, COPY(job->arena, Sum, &sum, 1));
}

static const Expr *simplify_node(void *context, const Expr *e, const Expr *const *) {
    Simplifier *job = context;
    Sum sum = collect(job, e);
    const Sum *expanded = expand(job, sum);
    remember(job, e, expanded && size_of(job, *expanded) < size_of(job, sum) ? *expanded : sum);
    return e;
}

const Expr *expr_simplify_keeping(ExprPool *pool, const Expr *e, ExprList kept) {
    Arena *scratch = arena_create(pool_arena(pool));
    Simplifier job = {pool, scratch, {.arena = scratch}, {.arena = scratch}};
    ExprMap done = {.arena = scratch};
    for (int i = 0; i < kept.count; i++) {
        remember(&job, kept.items[i], as_atom(&job, kept.items[i]));
        expr_map_put(&done, kept.items[i], kept.items[i]);
    }
    expr_visit(&done, e, (Visitor){nullptr, simplify_node, &job});
    const Expr *simple = build_sum(pool, sum_of(&job, e));
    arena_free(scratch);
    return simple;
}

const Expr *expr_simplify(ExprPool *pool, const Expr *e) {
    return expr_simplify_keeping(pool, e, (ExprList){0});
}

#include "formula/calculus.h"

#include <math.h>

#include "formula/walk.h"

// slope * change, or change / slope. Where the change is zero on one branch of an `if`, so is the result,
// whatever the slope is there: sqrt(max(x, 0)) has a derivative of 0, not 0/0, for negative x.
static const Expr *chain(ExprPool *pool, ExprKind kind, const Expr *slope, const Expr *change) {
    if (change->kind == EXPR_IF && (expr_is_zero(change->args[1]) || expr_is_zero(change->args[2])))
        return expr_if(pool, change->args[0], chain(pool, kind, slope, change->args[1]),
                       chain(pool, kind, slope, change->args[2]));
    return kind == EXPR_MUL ? expr_mul(pool, slope, change) : expr_div(pool, change, slope);
}

// A slope that is infinite where `base` is zero is taken as zero there, which is what y*abs(y)^0.25 needs.
static const Expr *off_zero(ExprPool *pool, const Expr *base, const Expr *slope) {
    return expr_if(pool, base, slope, expr_number(pool, 0));
}

static const Expr *function_slope(ExprPool *pool, const Expr *e) {
    const Expr *a = e->args[0], *one = expr_number(pool, 1);
    switch (e->kind) {
    case EXPR_NEG: return expr_number(pool, -1);
    case EXPR_SIN: return expr_unary(pool, EXPR_COS, a);
    case EXPR_COS: return expr_neg(pool, expr_unary(pool, EXPR_SIN, a));
    case EXPR_TAN: return expr_add(pool, one, expr_pow(pool, e, 2));
    case EXPR_ASIN:
    case EXPR_ACOS:
        return expr_div(pool, expr_number(pool, e->kind == EXPR_ASIN ? 1 : -1),
                        expr_unary(pool, EXPR_SQRT, expr_sub(pool, one, expr_pow(pool, a, 2))));
    case EXPR_ATAN: return expr_div(pool, one, expr_add(pool, one, expr_pow(pool, a, 2)));
    case EXPR_SINH: return expr_unary(pool, EXPR_COSH, a);
    case EXPR_COSH: return expr_unary(pool, EXPR_SINH, a);
    case EXPR_TANH: return expr_sub(pool, one, expr_pow(pool, e, 2));
    case EXPR_EXP: return e;
    case EXPR_LOG: return expr_div(pool, one, a);
    case EXPR_SQRT: return off_zero(pool, a, expr_div(pool, expr_number(pool, 0.5), e));
    case EXPR_ABS: return expr_unary(pool, EXPR_SIGN, a);
    case EXPR_ERF:
    case EXPR_ERFC:
        return expr_scale(pool, e->kind == EXPR_ERF ? M_2_SQRTPI : -M_2_SQRTPI,
                          expr_unary(pool, EXPR_EXP, expr_neg(pool, expr_pow(pool, a, 2))));
    case EXPR_TABLE:
        return e->table->hold ? expr_number(pool, 0) : expr_table(pool, table_slopes(pool, e->table), a);
    default: return expr_number(pool, 0);
    }
}

// d(a^b) = b a^(b - 1) da + a^b log(a) db
static const Expr *power_change(ExprPool *pool, const Expr *e, const Expr *da, const Expr *db) {
    const Expr *a = e->args[0], *b = e->args[1], *change = expr_number(pool, 0);
    double power = b->uses ? NAN : expr_value(b, nullptr, nullptr);
    if (!expr_is_zero(da) && power != 0) {
        const Expr *slope =
            expr_mul(pool, b, expr_binary(pool, EXPR_POW, a, expr_sub(pool, b, expr_number(pool, 1))));
        change = chain(pool, EXPR_MUL, power >= 1 || power < 0 ? slope : off_zero(pool, a, slope), da);
    }
    if (expr_is_zero(db))
        return change;
    const Expr *growth = off_zero(pool, a, expr_mul(pool, e, expr_unary(pool, EXPR_LOG, a)));
    return expr_add(pool, change, chain(pool, EXPR_MUL, growth, db));
}

// At a tie, an argument that does not change wins.
static const Expr *extreme_change(ExprPool *pool, const Expr *e, const Expr *const *changes) {
    int moving = expr_is_zero(changes[0]) ? 1 : 0;
    const Expr *mover = e->args[moving], *other = e->args[1 - moving];
    const Expr *wins = e->kind == EXPR_MIN ? expr_binary(pool, EXPR_LESS, mover, other)
                                           : expr_binary(pool, EXPR_LESS, other, mover);
    return expr_if(pool, wins, changes[moving], changes[1 - moving]);
}

typedef struct {
    ExprPool *pool;
    const Expr *zero;
    const Expr *node; // of a partial derivative
    int coordinate;   // of a total one
    const uint32_t *coordinates_of;
} Differentiation;

// The change of `e`, from those of its arguments.
static const Expr *apply_rule(void *context, const Expr *e, const Expr *const *changes) {
    const Differentiation *job = context;
    ExprPool *pool = job->pool;
    const Expr *a = e->args[0], *b = e->args[1], *da = changes[0], *db = changes[1];
    if (e->kind == EXPR_IF)
        return expr_if(pool, a, changes[1], changes[2]);
    if (da == job->zero && (!b || db == job->zero))
        return job->zero;
    if (!b)
        return chain(pool, EXPR_MUL, function_slope(pool, e), da);
    switch (e->kind) {
    case EXPR_ADD:
    case EXPR_SUB: return expr_binary(pool, e->kind, da, db);
    case EXPR_MUL: return expr_add(pool, chain(pool, EXPR_MUL, b, da), chain(pool, EXPR_MUL, a, db));
    case EXPR_DIV: return chain(pool, EXPR_DIV, b, expr_sub(pool, da, chain(pool, EXPR_MUL, e, db)));
    case EXPR_POW: return power_change(pool, e, da, db);
    case EXPR_MIN:
    case EXPR_MAX: return extreme_change(pool, e, changes);
    default: return job->zero;
    }
}

static const Expr *partial_of_leaf(void *context, const Expr *e) {
    const Differentiation *job = context;
    if (e == job->node)
        return expr_number(job->pool, 1);
    bool lacks_node = e->id < job->node->id || (job->node->leaves & ~e->leaves);
    return lacks_node || !e->args[0] || e->kind == EXPR_DIFF ? job->zero : nullptr;
}

const Expr *expr_partial(ExprPool *pool, const Expr *e, const Expr *node) {
    Differentiation job = {.pool = pool, .zero = expr_number(pool, 0), .node = node};
    const Expr *known = partial_of_leaf(&job, e);
    return known ? known : expr_fold(pool, e, (Visitor){partial_of_leaf, apply_rule, &job});
}

static const Expr *derivative_of_leaf(void *context, const Expr *e) {
    const Differentiation *job = context;
    if (!(e->uses & (USES_INPUT | USES_FIELD)))
        return job->zero;
    if (e->kind == EXPR_INPUT)
        return expr_number(job->pool, e->index == job->coordinate);
    if (e->kind != EXPR_FIELD)
        return nullptr;
    // Along a parameter, which no order can count, fields are held.
    if (job->coordinate >= MAX_COORDINATES ||
        (job->coordinates_of && !(job->coordinates_of[e->index] >> job->coordinate & 1)))
        return job->zero;
    Orders orders = e->orders;
    orders.along[job->coordinate]++;
    return expr_field(job->pool, e->index, orders);
}

const Expr *expr_derivative(ExprPool *pool, const Expr *e, int coordinate, const uint32_t *coordinates_of) {
    Differentiation job = {pool, expr_number(pool, 0), nullptr, coordinate, coordinates_of};
    return expr_fold(pool, expr_expand_diffs(pool, e, coordinates_of),
                     (Visitor){derivative_of_leaf, apply_rule, &job});
}

typedef struct {
    ExprPool *pool;
    const uint32_t *coordinates_of;
    const Expr *const *formulas;
    ExprMap answers;
} Substitution;

static const Expr *keep_without_diff(void *, const Expr *e) {
    return e->uses & USES_DIFF ? nullptr : e;
}

// r^-m d(r^m f)/dr = df/dr + m f/r
static const Expr *expand_diff(void *context, const Expr *e, const Expr *const *args) {
    const Substitution *job = context;
    ExprPool *pool = job->pool;
    if (e->kind != EXPR_DIFF)
        return expr_rebuild(pool, e, args);
    const Expr *spreading = expr_div(pool, expr_scale(pool, e->value, args[0]), expr_input(pool, e->index));
    return expr_add(pool, expr_derivative(pool, args[0], e->index, job->coordinates_of), spreading);
}

const Expr *expr_expand_diffs(ExprPool *pool, const Expr *e, const uint32_t *coordinates_of) {
    Substitution job = {.pool = pool, .coordinates_of = coordinates_of};
    return e->uses & USES_DIFF ? expr_fold(pool, e, (Visitor){keep_without_diff, expand_diff, &job}) : e;
}

// Each derivative is taken from the one below it, which is remembered.
static const Expr *substitute_field(Substitution *job, const Expr *field) {
    const Expr *answer = expr_map_get(&job->answers, field);
    if (answer)
        return answer;
    int last = MAX_COORDINATES - 1;
    while (last >= 0 && !field->orders.along[last])
        last--;
    if (last < 0)
        return job->formulas[field->index];
    Orders lower = field->orders;
    lower.along[last]--;
    answer = substitute_field(job, expr_field(job->pool, field->index, lower));
    answer = expr_derivative(job->pool, answer, last, job->coordinates_of);
    expr_map_put(&job->answers, field, answer);
    return answer;
}

static const Expr *substitute_leaf(void *context, const Expr *e) {
    Substitution *job = context;
    return e->kind == EXPR_FIELD && job->formulas[e->index] ? substitute_field(job, e) : nullptr;
}

const Expr *expr_substitute_fields(ExprPool *pool, const Expr *e, const Expr *const *formulas,
                                   const uint32_t *coordinates_of) {
    Substitution job = {pool, coordinates_of, formulas, {.arena = arena_create(pool_arena(pool))}};
    const Expr *result = expr_rewrite(pool, e, substitute_leaf, &job);
    arena_free(job.answers.arena);
    return result;
}

#include "formula/value.h"

#include <math.h>
#include <stdlib.h>

#include "formula/table.h"

double operation_value(ExprKind kind, double a, double b) {
    switch (kind) {
    case EXPR_ADD: return a + b;
    case EXPR_SUB: return a - b;
    case EXPR_MUL: return a * b;
    case EXPR_DIV: return a / b;
    case EXPR_POW: return b == 2 ? a * a : pow(a, b);
    case EXPR_MIN: return a < b || isnan(a) ? a : b; // fmin would hide a NaN
    case EXPR_MAX: return a > b || isnan(a) ? a : b;
    case EXPR_LESS: return a < b;
    case EXPR_LESS_EQUAL: return a <= b;
    case EXPR_NEG: return -a;
    case EXPR_SIN: return sin(a);
    case EXPR_COS: return cos(a);
    case EXPR_TAN: return tan(a);
    case EXPR_ASIN: return asin(a);
    case EXPR_ACOS: return acos(a);
    case EXPR_ATAN: return atan(a);
    case EXPR_SINH: return sinh(a);
    case EXPR_COSH: return cosh(a);
    case EXPR_TANH: return tanh(a);
    case EXPR_EXP: return exp(a);
    case EXPR_LOG: return log(a);
    case EXPR_SQRT: return sqrt(a);
    case EXPR_ABS: return fabs(a);
    case EXPR_SIGN: return (a > 0) - (a < 0);
    case EXPR_ERF: return erf(a);
    case EXPR_ERFC: return erfc(a);
    default: return NAN;
    }
}

double table_value(const Table *table, double at) {
    return table_look_up(table, at);
}

// Shared nodes are worked out once. Both arrays are indexed by id.
typedef struct {
    double (*leaf)(void *context, const Expr *node);
    void *context;
    double *values;
    uint64_t *known; // a bit each
} Evaluation;

static double evaluate(Evaluation *evaluation, const Expr *e);

static double evaluate_operation(Evaluation *evaluation, const Expr *e) {
    double a = evaluate(evaluation, e->args[0]);
    if (e->kind == EXPR_IF)
        return evaluate(evaluation, e->args[a != 0 ? 1 : 2]);
    if (e->kind == EXPR_TABLE)
        return table_value(e->table, a);
    return operation_value(e->kind, a, e->args[1] ? evaluate(evaluation, e->args[1]) : 0);
}

static double evaluate(Evaluation *evaluation, const Expr *e) {
    if (e->kind == EXPR_NUMBER || e->kind == EXPR_CONSTANT)
        return e->value;
    if (!e->args[0])
        return evaluation->leaf ? evaluation->leaf(evaluation->context, e) : NAN;
    uint64_t bit = UINT64_C(1) << (e->id % 64);
    if (!(evaluation->known[e->id / 64] & bit)) {
        evaluation->values[e->id] = evaluate_operation(evaluation, e);
        evaluation->known[e->id / 64] |= bit;
    }
    return evaluation->values[e->id];
}

// Threads call this, so it cannot use an arena, nor fail.
double expr_value(const Expr *e, double (*leaf)(void *context, const Expr *node), void *context) {
    enum { IDS_ON_STACK = 4096 };
    double values[IDS_ON_STACK];
    uint64_t known[IDS_ON_STACK / 64] = {0};
    if (e->id < IDS_ON_STACK || !e->args[0])
        return evaluate(&(Evaluation){leaf, context, values, known}, e);
    size_t count = (size_t)e->id + 1;
    Evaluation large = {leaf, context, malloc(count * sizeof(double)),
                        calloc(count / 64 + 1, sizeof(uint64_t))};
    double value = large.values && large.known ? evaluate(&large, e) : NAN;
    free(large.values);
    free(large.known);
    return value;
}

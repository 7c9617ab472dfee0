// One step of a Program.
#pragma once

#include "formula/expr.h"

// Each ExprKind with arguments is an operation on the registers a, b and c. These are the others.
enum {
    OPERATION_FILL = EXPR_IF + 1, // shift
    OPERATION_AFFINE,             // factor*a + shift
    OPERATION_SCALE_ADD,          // factor*a + b
    OPERATION_MULTIPLY_ADD,       // a*b + c
};

typedef struct Instruction {
    int operation;
    int target;
    int operand_count, operands[3];
    double factor, shift;
    const Table *table;
} Instruction;

// Each operation of the Instruction `step`, on the operands a, b and c. The CPU and the GPU each supply their
// lanes.h, MATH, POWER and look_up. min and max pass a NaN on, so that none hides.
#define OPERATIONS(DEFINE)                                                                                   \
    DEFINE(OPERATION_FILL, splat(step.shift))                                                                \
    DEFINE(OPERATION_AFFINE, step.factor *a + step.shift)                                                    \
    DEFINE(OPERATION_SCALE_ADD, step.factor *a + b)                                                          \
    DEFINE(OPERATION_MULTIPLY_ADD, a *b + c)                                                                 \
    DEFINE(EXPR_MUL, a *b)                                                                                   \
    DEFINE(EXPR_DIV, a / b)                                                                                  \
    DEFINE(EXPR_POW, POWER(a, b))                                                                            \
    DEFINE(EXPR_MIN, choose(a < b, a, choose(b <= a, b, a + b)))                                             \
    DEFINE(EXPR_MAX, choose(a > b, a, choose(b >= a, b, a + b)))                                             \
    DEFINE(EXPR_LESS, choose(a < b, splat(1), splat(0)))                                                     \
    DEFINE(EXPR_LESS_EQUAL, choose(a <= b, splat(1), splat(0)))                                              \
    DEFINE(EXPR_NEG, -a)                                                                                     \
    DEFINE(EXPR_SIN, MATH(sin, u35, a))                                                                      \
    DEFINE(EXPR_COS, MATH(cos, u35, a))                                                                      \
    DEFINE(EXPR_TAN, MATH(tan, u35, a))                                                                      \
    DEFINE(EXPR_ASIN, MATH(asin, u10, a))                                                                    \
    DEFINE(EXPR_ACOS, MATH(acos, u10, a))                                                                    \
    DEFINE(EXPR_ATAN, MATH(atan, u35, a))                                                                    \
    DEFINE(EXPR_SINH, MATH(sinh, u35, a))                                                                    \
    DEFINE(EXPR_COSH, MATH(cosh, u35, a))                                                                    \
    DEFINE(EXPR_TANH, hyperbolic_tangent(a))                                                                 \
    DEFINE(EXPR_EXP, MATH(exp, u10, a))                                                                      \
    DEFINE(EXPR_LOG, MATH(log, u10, a))                                                                      \
    DEFINE(EXPR_SQRT, square_root(a))                                                                        \
    DEFINE(EXPR_ABS, magnitude(a))                                                                           \
    DEFINE(EXPR_SIGN, choose(magnitude(a) > 0, with_sign_of(splat(1), a), splat(0)))                         \
    DEFINE(EXPR_ERF, MATH(erf, u10, a))                                                                      \
    DEFINE(EXPR_ERFC, MATH(erfc, u15, a))                                                                    \
    DEFINE(EXPR_TABLE, look_up(step.table, a))                                                               \
    DEFINE(EXPR_IF, choose(a != 0, b, c))

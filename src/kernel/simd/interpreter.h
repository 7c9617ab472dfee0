// Runs a Program: one instruction at a time, over every lane of the tile.
#pragma once

#include "kernel/instruction.h"
#include "kernel/program.h"
#include "kernel/simd/lanes.h"

#ifdef SLEEF
#include <sleef.h>
#define MATH(name, accuracy, x) SLEEF(name, accuracy)(x)
#define POWER(x, y) SLEEF(pow, u10)(x, y)
#else
INLINE Lanes lane_by_lane(double (*function)(double), Lanes x) {
    for (int i = 0; i < LANES; i++)
        x[i] = function(x[i]);
    return x;
}

INLINE Lanes power_lane_by_lane(Lanes x, Lanes y) {
    for (int i = 0; i < LANES; i++)
        x[i] = pow(x[i], y[i]);
    return x;
}
#define MATH(name, accuracy, x) lane_by_lane(name, x)
#define POWER(x, y) power_lane_by_lane(x, y)
#endif

INLINE Lanes look_up(const Table *table, Lanes at) {
    for (int i = 0; i < LANES; i++)
        at[i] = table_value(table, at[i]);
    return at;
}

// Each operation, on the operands a, b and c. min and max pass a NaN on, so that none hides.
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

// NOLINTNEXTLINE(readability-function-cognitive-complexity): one flat case for each operation
static void run_program(const Program *program, double *registers, int count) {
    for (int i = 0; i < program->instruction_count; i++) {
        Instruction step = program->instructions[i];
        double *target = program_register(registers, step.target);
        const double *first = program_register(registers, step.operands[0]);
        const double *second = program_register(registers, step.operands[1]);
        const double *third = program_register(registers, step.operands[2]);
#define RUN(operation, result)                                                                               \
    case operation:                                                                                          \
        _Pragma("GCC unroll 2") for (int p = 0; p < count; p += LANES) {                                     \
            __attribute__((unused)) Lanes a = load(first + p), b = load(second + p), c = load(third + p);    \
            store(target + p, result);                                                                       \
        }                                                                                                    \
        break;
        switch (step.operation) {
            OPERATIONS(RUN)
        default: break;
        }
    }
}

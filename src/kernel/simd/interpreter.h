// Runs a Program: one instruction at a time, over every lane of the tile.
#pragma once

#include "formula/table.h"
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
        at[i] = table_look_up(table, at[i]);
    return at;
}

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

// Formula programs, one point to a thread. They run in double precision whatever the network's.
#pragma once

#define MATH(name, accuracy, x) name(x)
#define POWER pow
#define look_up table_look_up

// In place of lanes.h's, which may be in single precision.
#define splat(value) ((double)(value))
#define choose(condition, then, otherwise) ((condition) ? (then) : (otherwise))

// Register k is registers[k*stride].
INLINE double operate(Instruction step, const double *registers, size_t stride) {
    double a = step.operand_count > 0 ? registers[step.operands[0] * stride] : 0;
    double b = step.operand_count > 1 ? registers[step.operands[1] * stride] : 0;
    double c = step.operand_count > 2 ? registers[step.operands[2] * stride] : 0;
#define RETURN(operation, result)                                                                            \
    case operation: return result;
    switch (step.operation) {
        OPERATIONS(RETURN)
    default: return NAN;
    }
}

#undef choose
#undef splat

// After the leaves have been filled.
static __device__ __noinline__ void run_instructions(const Instruction *code, int count, double *registers,
                                                     size_t stride) {
    for (int i = 0; i < count; i++)
        registers[code[i].target * stride] = operate(code[i], registers, stride);
}

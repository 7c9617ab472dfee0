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

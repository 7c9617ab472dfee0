// Every table of kernels that this machine can run. The last has AVX-512's width and block sizes on baseline
// instructions, so that those are tested everywhere; it has the precision that REAL_BYTES names.
#pragma once

#define KERNELS kernels_wide
#define VECTOR_BYTES 64
#include "kernel/simd/source.h"

enum { MOST_KERNELS = INSTRUCTION_SETS + 1 };

static inline int every_kernel(Precision precision, const Kernels **tables) {
    int count = 0;
    for (int set = 0; set < INSTRUCTION_SETS; set++)
        if (kernels_for((InstructionSet)set, precision))
            tables[count++] = kernels_for((InstructionSet)set, precision);
    if (kernels_wide.real_size == kernels_best(precision)->real_size)
        tables[count++] = &kernels_wide;
    return count;
}

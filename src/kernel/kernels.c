#include "kernel/kernels.h"

extern const Kernels kernels_portable_single, kernels_portable_double;
extern const Kernels kernels_avx2_single, kernels_avx2_double;
extern const Kernels kernels_avx512_single, kernels_avx512_double;

static const Kernels *portable_kernels(Precision precision) {
    return precision == PRECISION_SINGLE ? &kernels_portable_single : &kernels_portable_double;
}

const Kernels *kernels_for(InstructionSet set, Precision precision) {
#ifdef __x86_64__
    bool single = precision == PRECISION_SINGLE;
    if (set == INSTRUCTIONS_AVX512 && __builtin_cpu_supports("avx512vl") &&
        __builtin_cpu_supports("avx512dq"))
        return single ? &kernels_avx512_single : &kernels_avx512_double;
    if (set == INSTRUCTIONS_AVX2 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return single ? &kernels_avx2_single : &kernels_avx2_double;
#endif
    return set == INSTRUCTIONS_PORTABLE ? portable_kernels(precision) : nullptr;
}

const Kernels *kernels_best(Precision precision) {
    for (int set = INSTRUCTION_SETS - 1; set > INSTRUCTIONS_PORTABLE; set--) {
        const Kernels *kernels = kernels_for((InstructionSet)set, precision);
        if (kernels)
            return kernels;
    }
    return portable_kernels(precision);
}

void vector_tanh(const double *in, double *out, size_t count) {
    kernels_best(PRECISION_DOUBLE)->tanh(in, out, count);
}

void transposed_product(const TransposedProduct *product) {
    kernels_best(PRECISION_DOUBLE)->transposed_product(product);
}

void program_run(const Program *program, double *registers, int count) {
    kernels_best(PRECISION_DOUBLE)->run_program(program, registers, count);
}

// The inner loops, for one instruction set and one precision. `void *` arrays hold reals of that precision.
#pragma once

#include "kernel/adam_step.h"
#include "kernel/pass.h"
#include "kernel/program.h"
#include "kernel/vector.h"

typedef enum {
    INSTRUCTIONS_PORTABLE,
    INSTRUCTIONS_AVX2,
    INSTRUCTIONS_AVX512,
    INSTRUCTION_SETS
} InstructionSet;
typedef enum { PRECISION_DOUBLE, PRECISION_SINGLE } Precision;

// A reverse pass adds the derivative of  Σ cotangent × unit  with respect to each weight to one of these.
typedef struct {
    void *gradient;   // [weight], summed over the points
    double *jacobian; // [weight][jacobian_stride], point by point, if there is no `gradient`
    size_t jacobian_stride;
} Sensitivity;

typedef struct {
    const char *name;
    size_t real_size;
    int lanes;

    // Fills the units of every layer in the pass from the features. `points` is a multiple of `lanes`.
    void (*forward)(const Pass *pass, const void *weights, void *units, int points);
    // Goes back through `layers`. `cotangents` has the shape of `units`; its output layers hold the seeds.
    void (*backward)(const Pass *pass, const bool *layers, const void *weights, const void *units,
                     void *cotangents, int points, const Sensitivity *sensitivity);

    void (*from_double)(const double *from, void *to, size_t count);
    void (*to_double)(const void *from, double *to, size_t count);
    void (*add_to_double)(const void *from, double *to, size_t count);
    void (*adam)(const AdamStep *step, const void *gradient, void *means, void *squares, void *weights,
                 size_t count);

    // In double precision only.
    void (*run_program)(const Program *program, double *registers, int count);
    void (*transposed_product)(const TransposedProduct *product);
    void (*tanh)(const double *in, double *out, size_t count);
} Kernels;

// Null if this machine lacks the instructions.
const Kernels *kernels_for(InstructionSet set, Precision precision);
const Kernels *kernels_best(Precision precision) __attribute__((returns_nonnull));

static inline int kernels_pad(const Kernels *kernels, int points) {
    return (points + kernels->lanes - 1) & -kernels->lanes;
}

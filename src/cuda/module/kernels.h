// The one source of the GPU's kernels. A .cu file sets REAL_BYTES and names the table KERNELS. It is C as
// well as CUDA, so that the tests can run it on a CPU. What each kernel does is in cuda/kernel_arguments.h.
#pragma once

#include "cuda/module/lanes.h"

#include "cuda/kernel_arguments.h"
#include "kernel/activation.h"

// Defines a GpuKernel whose body has `thread` and `given`.
#define KERNEL(name, Arguments, member)                                                                      \
    INLINE void name##_thread(size_t thread, const Arguments *given);                                        \
    static __global__ void name(size_t thread_count, KernelArguments arguments) {                            \
        size_t thread = (size_t)blockIdx.x * blockDim.x + threadIdx.x;                                       \
        if (thread < thread_count)                                                                           \
            name##_thread(thread, &arguments.member);                                                        \
    }                                                                                                        \
    INLINE void name##_thread(size_t thread, const Arguments *given)

INLINE size_t unit_start(size_t thread, const Activate *layer) {
    return thread / layer->point_count * layer->pass.stride + thread % layer->point_count;
}

KERNEL(layer_forward, Activate, activate) {
    Real *unit = (Real *)given->units + unit_start(thread, given);
    Real bias = ((const Real *)given->biases)[thread / given->point_count];
    *unit = activation_value(given->activation, *unit + bias);
    if (given->activation != ACTIVATION_LINEAR)
        activate_derivatives(given->activation, &given->pass, unit, given->point_count);
}

KERNEL(layer_backward, Activate, activate) {
    size_t start = unit_start(thread, given);
    activate_backward(given->activation, &given->pass, (const Real *)given->units + start,
                      (Real *)given->cotangents + start, given->point_count);
}

KERNEL(add_jacobian, AddJacobian, add_jacobian) {
    size_t site = thread % given->site_count, pair = thread / given->site_count;
    size_t i = pair / given->right_count, j = pair % given->right_count;
    size_t points = given->site_count * given->group_size;
    const Real *left = (const Real *)given->left + i * given->stride;
    const Real *right = (const Real *)given->right + j * given->stride;
    double total = 0;
    for (size_t p = site * given->group_size; p < (site + 1) * given->group_size; p++) {
        Real sum = 0;
        for (size_t column = p; column < given->channel_count * points; column += points)
            sum += left[column] * right[column];
        total += sum;
    }
    given->jacobian[(i * given->fan_in + j) * given->site_count + site] += total;
}

#if REAL_BYTES == 8
#include "cuda/module/formula_kernels.h"
#endif

// In the order of KernelName.
#ifdef __cplusplus
extern "C"
#endif
    const GpuKernel KERNELS[] = {
        layer_forward, layer_backward, add_jacobian,
#if REAL_BYTES == 8
        run_program,   add_rows,       add_seeds,    add_strided,
#endif
};

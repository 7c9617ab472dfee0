// The one source of the GPU's kernels. A .cu file sets REAL_BYTES and names the table KERNELS. It is C as
// well as CUDA, so that the tests can run it on a CPU.
#pragma once

#include "cuda/module/lanes.h"

#include "cuda/kernel_arguments.h"
#include "cuda/module/programs.h"
#include "cuda/module/team.h"
#include "kernel/adam_rule.h"

// Defines a GpuKernel whose body has `thread` and `given`.
#define KERNEL(name, Arguments, member)                                                                      \
    INLINE void name##_thread(size_t thread, const Arguments *given);                                        \
    static __global__ void name(size_t thread_count, KernelArguments arguments) {                            \
        size_t thread = (size_t)blockIdx.x * blockDim.x + threadIdx.x;                                       \
        if (thread < thread_count)                                                                           \
            name##_thread(thread, &arguments.member);                                                        \
    }                                                                                                        \
    INLINE void name##_thread(size_t thread, const Arguments *given)

// The same with `team`, `team_count` and `given`.
#define TEAM_KERNEL(name, Arguments, member)                                                                 \
    INLINE void name##_team(size_t team, size_t team_count, const Arguments *given);                         \
    static __global__ TEAM_BOUNDS void name(size_t team_count, KernelArguments arguments) {                  \
        name##_team(blockIdx.x, team_count, &arguments.member);                                              \
    }                                                                                                        \
    INLINE void name##_team(size_t team, [[maybe_unused]] size_t team_count, const Arguments *given)

#include "cuda/module/network_kernels.h"

KERNEL(move_by_adam, MoveByAdam, move_by_adam) {
    if (*given->fault != 0)
        return;
    Real *weight = (Real *)given->weights + thread;
    adam_move(given->step, (Real)given->gradient[thread], (Real *)given->means + thread,
              (Real *)given->squares + thread, weight);
    if (given->single)
        ((float *)given->copy)[thread] = (float)*weight;
    else
        ((double *)given->copy)[thread] = *weight;
}

#if REAL_BYTES == 8
#include "cuda/module/separable_kernels.h"

KERNEL(add_strided, AddStrided, add_strided) {
    given->to[thread * given->to_step] += given->from[thread * given->from_step];
}
#endif

// In the order of KernelName.
#ifdef __cplusplus
extern "C"
#endif
    const GpuKernel KERNELS[] = {
        forward,           backward,           sum_gradients,    add_jacobian,
        move_by_adam,
#if REAL_BYTES == 8
        sum_rows,          add_strided,        separable_points, separable_rows,
        separable_moments, separable_jacobian, moments_jacobian,
#endif
};

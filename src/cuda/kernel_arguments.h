// What the GPU's kernels are given. Every pointer in these headers is to the GPU's memory.
#pragma once

#include "cuda/network_arguments.h"
#include "cuda/separable_arguments.h"
#include "kernel/adam_step.h"

// to[i*to_step] += from[i*from_step]. A thread for each i.
typedef struct {
    const double *from;
    double *to;
    size_t from_step, to_step;
} AddStrided;

// Does nothing once `fault` is set. A thread for each weight.
typedef struct {
    AdamStep step;
    const double *gradient, *fault;
    void *means, *squares, *weights; // in the kernel's precision
    bool single;                     // the precision of the network's copy
    void *copy;
} MoveByAdam;

typedef union {
    RunTasks run_tasks;
    SumRows sum_rows;
    SumGradients sum_gradients;
    AddJacobian add_jacobian;
    MoveByAdam move_by_adam;
    AddStrided add_strided;
    SeparablePass separable;
} KernelArguments;

typedef enum {
    // Each item of these has a team of threads, with memory that they share.
    KERNEL_FORWARD,
    KERNEL_BACKWARD,
    TEAM_KERNELS,
    // Each item of these has one thread, which reads nothing that another writes.
    KERNEL_SUM_GRADIENTS = TEAM_KERNELS,
    KERNEL_ADD_JACOBIAN,
    KERNEL_MOVE_BY_ADAM,
    // In double precision only.
    KERNEL_SUM_ROWS,
    KERNEL_ADD_STRIDED,
    KERNEL_SEPARABLE_POINTS,
    KERNEL_SEPARABLE_ROWS,
    KERNEL_SEPARABLE_MOMENTS,
    KERNEL_SEPARABLE_JACOBIAN,
    KERNEL_MOMENTS_JACOBIAN
} KernelName;

enum { TEAM_THREADS = 512 };

typedef void (*GpuKernel)(size_t item_count, KernelArguments arguments);

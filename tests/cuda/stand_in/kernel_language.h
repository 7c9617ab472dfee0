// What CUDA adds to C. These files are built with -fsanitize=thread, but without its library: the calls that
// the compiler puts before each load and store go to runtime.c.
#pragma once

#include "cuda_runtime_api.h"

typedef struct {
    dim3 block, block_size, thread;
} ThreadPlace;

ThreadPlace thread_place();

#define __global__
#define __device__
#define __forceinline__ inline
#define blockIdx thread_place().block
#define blockDim thread_place().block_size
#define threadIdx thread_place().thread

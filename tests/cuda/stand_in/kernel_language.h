// What CUDA adds to C. These files are built with -fsanitize=thread, but without its library: the calls that
// the compiler puts before each load and store go to runtime.c.
#pragma once

#include "cuda_runtime_api.h"

typedef struct {
    dim3 block, block_size, thread;
} ThreadPlace;

ThreadPlace thread_place();

// A team runs as one thread, and each item of a loop counts as a thread of its own. See cuda/module/team.h.
bool takes_item(bool remains);
void fetch_for_team(void *to, const void *from, size_t bytes);
void meet();
void *team_memory();
void raise_flag(double *flag);

#define EACH(item, count) for (int item = 0, item##_end = (count); takes_item(item < item##_end); item++)
#define EACH_ENTRY(row, rows, column, columns)                                                               \
    for (int row = 0; row < (rows); row++)                                                                   \
    EACH(column, columns)
#define FETCH fetch_for_team
#define UNROLLED
#define TEAM_BOUNDS

#define __global__
#define __device__
#define __forceinline__ inline
#define __noinline__
#define blockIdx thread_place().block
#define blockDim thread_place().block_size
#define threadIdx thread_place().thread

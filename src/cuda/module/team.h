// How the threads of a team work together. Between two meetings each takes items of its own, and reads
// nothing that another writes. The tests put their own words in place of these.
#pragma once

#ifdef __CUDACC__
#include <cuda_pipeline_primitives.h>

#define EACH(item, count) for (int item = threadIdx.x; item < (count); item += TEAM_THREADS)
// The same over a matrix, with a warp to a row.
#define EACH_ENTRY(row, rows, column, columns)                                                               \
    for (int row = threadIdx.x / 32; row < (rows); row += TEAM_THREADS / 32)                                 \
        for (int column = threadIdx.x % 32; column < (columns); column += 32)

// A copy into the team's memory, which has arrived by the next meeting.
#define FETCH(to, from, bytes) __pipeline_memcpy_async(to, from, bytes)

INLINE void meet() {
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
}

INLINE void *team_memory() {
    extern __shared__ __align__(16) char bytes[];
    return bytes;
}

// Any number of threads may raise one flag.
INLINE void raise_flag(double *flag) {
    *flag = 1;
}

#define UNROLLED _Pragma("unroll")
#define TEAM_BOUNDS __launch_bounds__(TEAM_THREADS, 1)
#endif

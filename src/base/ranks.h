// The MPI processes that train one network together. Before `ranks_join`, on other threads, and in a build
// without MPI, there is one rank.
#pragma once

#include <stddef.h>

void ranks_join();
// Ranks that wait in `ranks_sum`, now or later, fail with `reason`. Does nothing the second time.
void ranks_leave(const char *reason);

int ranks_own();
int ranks_count();

typedef struct {
    int first, count;
} Share;

static inline Share share_part(Share whole, int part, int parts) {
    int first = (int)((long)whole.count * part / parts), end = (int)((long)whole.count * (part + 1) / parts);
    return (Share){whole.first + first, end - first};
}

// This rank's part of `count` things.
Share ranks_share(int count);

// Adds `values` up over the ranks, and gives each the same bytes. Fails, and does not hang, if another rank
// has left or brings a different count.
void ranks_sum(double *values, size_t count);

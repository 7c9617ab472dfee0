#include "base/ranks.h"

#include <stdio.h>

#include "base/error.h"

static thread_local int own, others;

int ranks_own() {
    return own;
}

int ranks_count() {
    return others + 1;
}

Share ranks_share(int count) {
    return share_part((Share){0, count}, own, ranks_count());
}

#ifdef PINNACE_MPI
#include <mpi.h>

static thread_local bool joined;
static thread_local char parting[sizeof((Error *)0)->message]; // why the ranks no longer work together

void ranks_join() {
    int support, count;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &support);
    MPI_Comm_rank(MPI_COMM_WORLD, &own);
    MPI_Comm_size(MPI_COMM_WORLD, &count);
    others = count - 1;
    joined = true;
}

// Every exchange opens with this one, so whatever the ranks have come to, their calls match. A rank brings
// either the count that it wants summed or its reason to leave. All learn of a parting at the same call.
static void call_roll(size_t count, const char *reason) {
    if (*parting)
        return;
    long most[] = {reason ? own : -1, (long)count, -(long)count};
    MPI_Allreduce(MPI_IN_PLACE, most, 3, MPI_LONG, MPI_MAX, MPI_COMM_WORLD);
    if (most[0] >= 0) {
        snprintf(parting, sizeof parting, "rank %d: %s", own, reason ? reason : "");
        MPI_Bcast(parting, sizeof parting, MPI_CHAR, (int)most[0], MPI_COMM_WORLD);
    } else if (most[1] != -most[2]) {
        snprintf(parting, sizeof parting,
                 "the ranks have gone different ways: give all the same files, options, --threads and kind "
                 "of processor");
    }
}

void ranks_leave(const char *reason) {
    if (!joined)
        return;
    call_roll(0, reason);
    MPI_Finalize();
    joined = false;
    own = others = 0;
}

// MPI_Allreduce need not round alike on all ranks, which must take the same decisions from the sums.
void ranks_sum(double *values, size_t count) {
    if (!others)
        return;
    call_roll(count, nullptr);
    if (*parting)
        fail(ERROR_MACHINE, "%s", parting);
    MPI_Reduce(own ? values : MPI_IN_PLACE, own ? nullptr : values, (int)count, MPI_DOUBLE, MPI_SUM, 0,
               MPI_COMM_WORLD);
    MPI_Bcast(values, (int)count, MPI_DOUBLE, 0, MPI_COMM_WORLD);
}
#else
void ranks_join() {}

void ranks_leave(const char *) {}

void ranks_sum(double *, size_t) {}
#endif

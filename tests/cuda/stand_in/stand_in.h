// A GPU for tests. The module's own calls and kernels are compiled for the CPU, against this folder in place
// of CUDA. It aborts on what would be a fault on a real one:
//   - a kernel or a library call that touches anything but live memory of the device, or reads it before it
//   is set;
//   - two threads of a kernel that touch the same word, when one of them writes and no meeting of their team
//   lies between;
//   - the CPU reading or writing the device's memory.
// It serves one thread.
#pragma once

#include <stddef.h>

// What a test may set, and what it may read. The module exports it as `stand_in`.
typedef struct {
    bool lacks_driver, lacks_device;
    size_t capacity;   // bytes; 0 for no limit
    long failing_call; // by `call_count`; 0 for none
    double skew;       // the relative error of each JᵀJ
    int team_count;
    size_t team_bytes; // for either, 0 is an H100's

    long call_count, factor_count, refused_allocations;
    size_t bytes_in_use;
    int open_handles;
} StandIn;

extern StandIn stand_in;

// Counts a call, and tells whether it is the one to fail.
bool call_fails();

void require(bool condition, const char *fault);

// A library call's use of device memory.
void device_reads(const void *address, size_t bytes);
void device_writes(const void *address, size_t bytes);

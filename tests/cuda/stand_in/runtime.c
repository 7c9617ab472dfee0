// The device's memory, with a record of each word's use, and kernels run one thread at a time.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "cuda/kernel_arguments.h"
#include "kernel_language.h"
#include "stand_in.h"

__attribute__((visibility("default"))) StandIn stand_in;

enum { WORD = 4, ALIGNMENT = 256, MOST_BLOCK_THREADS = 1024 };
constexpr size_t ADDRESS_SPACE = (size_t)1 << 30;

// Threads are numbered on from these, over all launches.
enum { UNALLOCATED, UNSET, SET_BY_A_CALL };

typedef struct {
    uint32_t writer, reader; // the last to write, and the first to read that may still be running
} WordUse;

static struct {
    char *start;
    size_t used; // no address is given out twice while any is live
    WordUse *uses;
    bool unlocked;
} memory;

static struct {
    uint32_t first_thread, first_of_team, first_since_meeting, thread;
    bool whole_team_runs; // between a team's loops
    char *team_memory;
    size_t most_team_bytes;
    ThreadPlace place;
    const char *stack_top;
} launch = {.thread = SET_BY_A_CALL};

void require(bool condition, const char *fault) {
    if (condition)
        return;
    fprintf(stderr, "the stand-in GPU found %s\n", fault);
    abort();
}

bool call_fails() {
    return ++stand_in.call_count == stand_in.failing_call;
}

// The memory is locked whenever the CPU has waited for the device, and unlocked by the device's next work.
static void set_unlocked(bool unlocked) {
    if (memory.unlocked != unlocked)
        require(!mprotect(memory.start, ADDRESS_SPACE, unlocked ? PROT_READ | PROT_WRITE : PROT_NONE),
                "that it cannot guard its memory");
    memory.unlocked = unlocked;
}

static bool is_on_device(const void *address, size_t bytes) {
    uintptr_t offset = (uintptr_t)address - (uintptr_t)memory.start;
    return offset < memory.used && offset + bytes <= memory.used;
}

static bool has_finished(uint32_t thread, uint32_t user) {
    return user == SET_BY_A_CALL || thread < launch.first_thread ||
           (thread >= launch.first_of_team && thread < launch.first_since_meeting);
}

static void record(const void *address, size_t bytes, bool writes, uint32_t user) {
    require(is_on_device(address, bytes), "an address that is not the device's");
    size_t offset = (const char *)address - memory.start;
    for (WordUse *use = memory.uses + offset / WORD; use <= memory.uses + (offset + bytes - 1) / WORD;
         use++) {
        require(use->writer != UNALLOCATED, "an access out of bounds");
        require(writes || use->writer != UNSET, "a read of memory that was never set");
        require(has_finished(use->writer, user) || use->writer == user, "a race with another thread's write");
        require(!writes || has_finished(use->reader, user) || use->reader == user,
                "a race with another thread's read");
        if (writes)
            use->writer = user;
        else if (has_finished(use->reader, user))
            use->reader = user;
    }
}

void device_reads(const void *address, size_t bytes) {
    set_unlocked(true);
    record(address, bytes, false, SET_BY_A_CALL);
}

void device_writes(const void *address, size_t bytes) {
    set_unlocked(true);
    record(address, bytes, true, SET_BY_A_CALL);
}

static void thread_touches(const void *address, size_t bytes, bool writes) {
    uintptr_t at = (uintptr_t)address;
    if (at > (uintptr_t)__builtin_frame_address(0) && at < (uintptr_t)launch.stack_top)
        return;
    require(bytes > 8 || at % bytes == 0, "a misaligned access");
    require(!writes || !launch.whole_team_runs, "a write by a whole team");
    record(address, bytes, writes, launch.thread);
}

#define HOOKS(bytes)                                                                                         \
    void __tsan_read##bytes(void *address) {                                                                 \
        thread_touches(address, bytes, false);                                                               \
    }                                                                                                        \
    void __tsan_write##bytes(void *address) {                                                                \
        thread_touches(address, bytes, true);                                                                \
    }
HOOKS(1)
HOOKS(2)
HOOKS(4)
HOOKS(8)
HOOKS(16)

void __tsan_read_range(void *address, long bytes) {
    thread_touches(address, bytes, false);
}

void __tsan_write_range(void *address, long bytes) {
    thread_touches(address, bytes, true);
}

void __tsan_init() {}
void __tsan_func_entry([[maybe_unused]] void *caller) {}
void __tsan_func_exit() {}

ThreadPlace thread_place() {
    return launch.place;
}

bool takes_item(bool remains) {
    require(++launch.thread, "more threads than it can number");
    launch.whole_team_runs = !remains;
    return remains;
}

// As by another thread, so that its own cannot use the copy early.
void fetch_for_team(void *to, const void *from, size_t bytes) {
    require(((uintptr_t)to | (uintptr_t)from) % bytes == 0, "a misaligned fetch");
    require((char *)to >= launch.team_memory && (const char *)from < launch.team_memory,
            "a fetch of the wrong kind");
    record(from, bytes, false, ++launch.thread);
    record(to, bytes, true, launch.thread++);
    memcpy(to, from, bytes);
}

void meet() {
    require(launch.whole_team_runs, "a meeting that some threads miss");
    launch.first_since_meeting = ++launch.thread;
}

void *team_memory() {
    return launch.team_memory;
}

void raise_flag(double *flag) {
    device_writes(flag, sizeof *flag);
    *flag = 1;
}

static size_t whole_words(size_t bytes) {
    return (bytes + WORD - 1) / WORD;
}

static void mark(const char *start, size_t bytes, uint32_t writer) {
    for (size_t i = 0; i < whole_words(bytes); i++)
        memory.uses[(start - memory.start) / WORD + i] = (WordUse){writer, 0};
}

cudaError_t cudaFuncSetAttribute(const void *kernel, enum cudaFuncAttribute attribute, int value) {
    launch.most_team_bytes = value;
    return !kernel || attribute != cudaFuncAttributeMaxDynamicSharedMemorySize || call_fails()
               ? cudaErrorUnknown
               : cudaSuccess;
}

cudaError_t cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **parameters,
                             size_t shared_bytes, cudaStream_t stream) {
    require(grid.x && block.x && block.x <= MOST_BLOCK_THREADS && shared_bytes <= launch.most_team_bytes,
            "a launch of a size that CUDA refuses");
    require(grid.y * grid.z * block.y * block.z == 1 && !stream, "a launch that it cannot run");
    if (call_fails())
        return cudaErrorUnknown;
    set_unlocked(true);
    bool in_teams = block.x == TEAM_THREADS;
    launch.first_thread = launch.thread + 1;
    launch.stack_top = __builtin_frame_address(0);
    launch.team_memory = memory.start + memory.used;
    memory.used += shared_bytes;
    for (unsigned b = 0; b < grid.x; b++) {
        mark(launch.team_memory, shared_bytes, UNSET);
        launch.first_of_team = launch.first_since_meeting = launch.thread + 1;
        for (unsigned t = 0; t < (in_teams ? 1 : block.x); t++) {
            takes_item(!in_teams);
            launch.place = (ThreadPlace){{b, 0, 0}, block, {t, 0, 0}};
            ((GpuKernel)kernel)(*(size_t *)parameters[0], *(KernelArguments *)parameters[1]);
        }
    }
    mark(launch.team_memory, shared_bytes, UNALLOCATED);
    memory.used -= shared_bytes;
    return cudaSuccess;
}

static void *reserve(size_t bytes, int protection) {
    void *start = mmap(nullptr, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    require(start != MAP_FAILED, "no address space");
    return start;
}

cudaError_t cudaMalloc(void **given, size_t bytes) {
    if (call_fails())
        return cudaErrorUnknown;
    if (!memory.start) {
        memory.start = reserve(ADDRESS_SPACE, PROT_NONE);
        memory.uses = reserve(ADDRESS_SPACE / WORD * sizeof(WordUse), PROT_READ | PROT_WRITE);
    }
    size_t words = whole_words(bytes), taken = (bytes / ALIGNMENT + 2) * ALIGNMENT;
    if (stand_in.capacity && stand_in.bytes_in_use + words * WORD > stand_in.capacity) {
        stand_in.refused_allocations++;
        return cudaErrorMemoryAllocation;
    }
    require(memory.used + taken <= ADDRESS_SPACE, "no address space");
    mark(memory.start + memory.used, bytes, UNSET);
    *given = memory.start + memory.used;
    memory.used += taken;
    stand_in.bytes_in_use += words * WORD;
    set_unlocked(false);
    return cudaSuccess;
}

cudaError_t cudaFree(void *given) {
    require(is_on_device(given, 1), "a free of an address that is not the device's");
    WordUse *use = memory.uses + ((char *)given - memory.start) / WORD;
    require(use->writer != UNALLOCATED, "a second free");
    for (; use->writer != UNALLOCATED; use++, stand_in.bytes_in_use -= WORD)
        use->writer = UNALLOCATED;
    if (!stand_in.bytes_in_use)
        memory.used = 0;
    return cudaSuccess;
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind) {
    if (call_fails())
        return cudaErrorUnknown;
    bool from_device = kind != cudaMemcpyHostToDevice, to_device = kind != cudaMemcpyDeviceToHost;
    require(is_on_device(from, 1) == from_device && is_on_device(to, 1) == to_device,
            "a copy of the wrong kind");
    if (from_device)
        device_reads(from, bytes);
    if (to_device)
        device_writes(to, bytes);
    memcpy(to, from, bytes);
    set_unlocked(false);
    return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void *to, int value, size_t bytes, cudaStream_t stream) {
    require(!stream, "a stream other than the default");
    if (call_fails())
        return cudaErrorUnknown;
    device_writes(to, bytes);
    memset(to, value, bytes);
    return cudaSuccess;
}

const char *cudaGetErrorString(cudaError_t error) {
    return error == cudaErrorNoDevice ? "no CUDA-capable device is detected" : "unknown error";
}

cudaError_t cudaGetLastError() {
    return cudaSuccess;
}

cudaError_t cudaDriverGetVersion(int *version) {
    *version = stand_in.lacks_driver ? 0 : 13000;
    return call_fails() ? cudaErrorUnknown : cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count) {
    if (stand_in.lacks_driver || stand_in.lacks_device)
        return stand_in.lacks_driver ? cudaErrorInsufficientDriver : cudaErrorNoDevice;
    *count = 1;
    return call_fails() ? cudaErrorUnknown : cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
    return device || call_fails() ? cudaErrorUnknown : cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *properties, int device) {
    *properties = (struct cudaDeviceProp){"the stand-in GPU", stand_in.team_count ? stand_in.team_count : 132,
                                          stand_in.team_bytes ? stand_in.team_bytes : 232448};
    return device || call_fails() ? cudaErrorUnknown : cudaSuccess;
}

// An NVIDIA GPU. Only the module in module/ is linked with CUDA, and it is loaded when asked for, so the
// library starts on any machine.
#pragma once

#include "base/error.h"
#include "cuda/kernel_arguments.h"

typedef struct Gpu Gpu;

// A matrix by rows, or the transpose of one.
typedef struct {
    const double *values;
    size_t stride;
    bool transposed;
} GpuMatrix;

// out[rows][columns] += left[rows][depth] right[depth][columns]
typedef struct {
    size_t rows, columns, depth;
    GpuMatrix left, right;
    double *out;
    size_t out_stride;
} GpuProduct;

// The upper triangle, by rows, of a symmetric matrix, and what factoring it needs.
typedef struct {
    int size, stride, work_size;
    double *matrix, *work;
    int *info;
} GpuCholesky;

typedef enum { COPY_TO_GPU, COPY_FROM_GPU, COPY_WITHIN_GPU } CopyDirection;

// The module's calls. They take effect in order, and each fails with ERROR_MACHINE if CUDA reports an error.
typedef struct {
    void (*open)(Gpu *gpu);
    void (*close)(void *gpu);
    void *(*allocate)(const Gpu *gpu, size_t bytes); // null if there is no room
    void (*release)(void *memory);
    void (*copy)(const Gpu *gpu, CopyDirection direction, void *to, const void *from, size_t bytes);
    void (*clear)(const Gpu *gpu, void *memory, size_t bytes);
    void (*launch)(const Gpu *gpu, KernelName name, bool single, size_t items, size_t team_bytes,
                   KernelArguments arguments);
    void (*multiply)(const Gpu *gpu, const GpuProduct *product);
    // The upper triangle of gram[count][count] += factor[count][depth] times its transpose.
    void (*add_gram)(const Gpu *gpu, GpuMatrix factor, size_t count, size_t depth, double *gram,
                     size_t stride);
    int (*cholesky_work_size)(const Gpu *gpu, const GpuCholesky *cholesky);
    bool (*cholesky_factor)(const Gpu *gpu, const GpuCholesky *cholesky); // false: not positive definite
    void (*cholesky_solve)(const Gpu *gpu, const GpuCholesky *cholesky, double *vector);
} GpuCalls;

struct Gpu {
    const GpuCalls *calls;
    typeof(fail) *fail; // the library's, for the module
    char name[256];
    size_t team_count, team_bytes; // its multiprocessors, and the shared memory that a team may have
    void *blas, *solver;
};

// The first GPU that CUDA shows, through the module in the file `module`. Closed with the arena.
const Gpu *gpu_open(Arena *arena, const char *module);

// Memory on the GPU, freed with the arena. It is not cleared.
void *gpu_alloc(Arena *arena, const Gpu *gpu, size_t count, size_t size);
// Null instead of a failure if there is no room.
void *gpu_try_alloc(Arena *arena, const Gpu *gpu, size_t bytes);
[[noreturn]] void gpu_fail_for_memory(const Gpu *gpu, size_t bytes);

// Many small arrays on their way to the GPU, where they last as long as the arena. They go in few copies.
typedef struct {
    Arena *arena, *scratch; // the latter is the packer's to use, until the parcel is closed
    const Gpu *gpu;
    char *on_gpu, *staged;
    size_t used, room;
} GpuParcel;

GpuParcel gpu_parcel_open(Arena *arena, const Gpu *gpu);
// One that starts in the caller's memory.
GpuParcel gpu_parcel_in(Arena *arena, const Gpu *gpu, void *memory, size_t bytes);
// Where the copy will be once the parcel is closed, or null for no bytes.
void *gpu_pack(GpuParcel *parcel, const void *from, size_t bytes);
#define PACK(parcel, array, count) gpu_pack(parcel, array, (size_t)(count) * sizeof *(array))
void gpu_parcel_close(GpuParcel *parcel);

static inline size_t gpu_aligned(size_t bytes) {
    return (bytes + 127) / 128 * 128;
}

// For rows of `count` doubles: cuBLAS's fastest kernels want each aligned.
static inline size_t gpu_stride(size_t count) {
    return gpu_aligned((count ? count : 1) * sizeof(double)) / sizeof(double);
}

// A kernel with no teams.
static inline void gpu_launch(const Gpu *gpu, KernelName name, bool single, size_t threads,
                              KernelArguments arguments) {
    gpu->calls->launch(gpu, name, single, threads, 0, arguments);
}

static inline void gpu_upload(const Gpu *gpu, void *to, const void *from, size_t bytes) {
    gpu->calls->copy(gpu, COPY_TO_GPU, to, from, bytes);
}

static inline void gpu_download(const Gpu *gpu, void *to, const void *from, size_t bytes) {
    gpu->calls->copy(gpu, COPY_FROM_GPU, to, from, bytes);
}

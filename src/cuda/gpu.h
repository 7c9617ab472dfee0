// An NVIDIA GPU. Only the module in module/ is linked with CUDA, and it is loaded when asked for, so the
// library starts on any machine.
#pragma once

#include "base/error.h"
#include "cuda/kernel_arguments.h"

typedef struct Gpu Gpu;

// A matrix by rows, or the transpose of one.
typedef struct {
    const void *values;
    size_t stride;
    bool transposed;
} GpuMatrix;

// out[rows][columns] += left[rows][depth] right[depth][columns]
typedef struct {
    bool single;
    size_t rows, columns, depth;
    GpuMatrix left, right;
    void *out;
    size_t out_stride;
    bool overwrites; // = for +=
} GpuProduct;

// The upper triangle, by rows, of a symmetric matrix, and what factoring it needs.
typedef struct {
    int size, work_size;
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
    void (*launch)(const Gpu *gpu, KernelName name, bool single, size_t threads, KernelArguments arguments);
    void (*multiply)(const Gpu *gpu, const GpuProduct *product);
    // The upper triangle of gram[count][count] += factor[count][depth] times its transpose.
    void (*add_gram)(const Gpu *gpu, const double *factor, int count, int depth, double *gram, int stride);
    int (*cholesky_work_size)(const Gpu *gpu, const GpuCholesky *cholesky);
    bool (*cholesky_factor)(const Gpu *gpu, const GpuCholesky *cholesky); // false: not positive definite
    void (*cholesky_solve)(const Gpu *gpu, const GpuCholesky *cholesky, double *vector);
} GpuCalls;

struct Gpu {
    const GpuCalls *calls;
    typeof(fail) *fail; // the library's, for the module
    char name[256];
    void *blas, *solver;
};

// The first GPU that CUDA shows, through the module in the file `module`. Closed with the arena.
const Gpu *gpu_open(Arena *arena, const char *module);

// Memory on the GPU, freed with the arena. It is not cleared.
void *gpu_alloc(Arena *arena, const Gpu *gpu, size_t count, size_t size);
// Null instead of a failure if there is no room.
void *gpu_try_alloc(Arena *arena, const Gpu *gpu, size_t bytes);
[[noreturn]] void gpu_fail_for_memory(const Gpu *gpu, size_t bytes);
// The same, filled from the CPU's memory.
void *gpu_copy_of(Arena *arena, const Gpu *gpu, const void *from, size_t count, size_t size);

static inline void gpu_upload(const Gpu *gpu, void *to, const void *from, size_t bytes) {
    gpu->calls->copy(gpu, COPY_TO_GPU, to, from, bytes);
}

static inline void gpu_download(const Gpu *gpu, void *to, const void *from, size_t bytes) {
    gpu->calls->copy(gpu, COPY_FROM_GPU, to, from, bytes);
}

// Every call to CUDA, cuBLAS and cuSOLVER. All work is on the default stream. These libraries hold matrices
// by columns, so they see the transposes of ours.
#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <cusolverDn.h>
#include <stdio.h>

#include "cuda/gpu.h"

enum { BLOCK_THREADS = 256 };

extern const GpuKernel gpu_kernels_single[], gpu_kernels_double[];

static void check(const Gpu *gpu, const char *call, cudaError_t status) {
    if (status != cudaSuccess)
        gpu->fail(ERROR_MACHINE, "--device cuda: %s failed: %s", call, cudaGetErrorString(status));
}

static void check_blas(const Gpu *gpu, const char *call, cublasStatus_t status) {
    if (status != CUBLAS_STATUS_SUCCESS)
        gpu->fail(ERROR_MACHINE, "--device cuda: %s failed: %s", call, cublasGetStatusString(status));
}

static void check_solver(const Gpu *gpu, const char *call, cusolverStatus_t status) {
    if (status != CUSOLVER_STATUS_SUCCESS)
        gpu->fail(ERROR_MACHINE, "--device cuda: %s failed with status %d%s", call, (int)status,
                  status == CUSOLVER_STATUS_ALLOC_FAILED ? ": out of memory" : "");
}

#define CUDA(call, ...) check(gpu, #call, call(__VA_ARGS__))
#define BLAS(call, ...) check_blas(gpu, #call, call(__VA_ARGS__))
#define SOLVER(call, ...) check_solver(gpu, #call, call(__VA_ARGS__))

static void open_gpu(Gpu *gpu) {
    int driver = 0, count = 0;
    CUDA(cudaDriverGetVersion, &driver);
    cudaError_t status = cudaGetDeviceCount(&count);
    if (status != cudaSuccess || !count)
        gpu->fail(ERROR_MACHINE, "--device cuda: there is no usable GPU: %s. Use --device cpu",
                  driver ? cudaGetErrorString(status == cudaSuccess ? cudaErrorNoDevice : status)
                         : "no NVIDIA driver is installed");
    struct cudaDeviceProp properties;
    CUDA(cudaSetDevice, 0);
    CUDA(cudaGetDeviceProperties, &properties, 0);
    snprintf(gpu->name, sizeof gpu->name, "%s", properties.name);
    gpu->team_count = properties.multiProcessorCount;
    gpu->team_bytes = properties.sharedMemPerBlockOptin;
    for (int kernel = 0; kernel < 2 * TEAM_KERNELS; kernel++)
        CUDA(cudaFuncSetAttribute,
             (const void *)(kernel % 2 ? gpu_kernels_single : gpu_kernels_double)[kernel / 2],
             cudaFuncAttributeMaxDynamicSharedMemorySize, (int)gpu->team_bytes);
    cublasHandle_t blas;
    BLAS(cublasCreate, &blas);
    gpu->blas = blas;
    cusolverDnHandle_t solver;
    SOLVER(cusolverDnCreate, &solver);
    gpu->solver = solver;
}

// Clean-ups run while an arena is freed, often after a failure, so they cannot report one of their own.
static void close_gpu(void *opened) {
    const Gpu *gpu = opened;
    if (gpu->solver)
        (void)cusolverDnDestroy(gpu->solver);
    if (gpu->blas)
        (void)cublasDestroy(gpu->blas);
}

static void release(void *memory) {
    (void)cudaFree(memory);
}

static void *allocate(const Gpu *gpu, size_t bytes) {
    void *memory = nullptr;
    cudaError_t status = cudaMalloc(&memory, bytes);
    if (status == cudaErrorMemoryAllocation) {
        (void)cudaGetLastError(); // or a later call would report it again
        return nullptr;
    }
    check(gpu, "cudaMalloc", status);
    return memory;
}

// A kernel's fault shows here, at the next copy.
static void copy(const Gpu *gpu, CopyDirection direction, void *to, const void *from, size_t bytes) {
    static const enum cudaMemcpyKind kinds[] = {[COPY_TO_GPU] = cudaMemcpyHostToDevice,
                                                [COPY_FROM_GPU] = cudaMemcpyDeviceToHost,
                                                [COPY_WITHIN_GPU] = cudaMemcpyDeviceToDevice};
    if (bytes)
        CUDA(cudaMemcpy, to, from, bytes, kinds[direction]);
}

static void clear(const Gpu *gpu, void *memory, size_t bytes) {
    if (bytes)
        CUDA(cudaMemsetAsync, memory, 0, bytes, nullptr);
}

static void launch(const Gpu *gpu, KernelName name, bool single, size_t items, size_t team_bytes,
                   KernelArguments arguments) {
    GpuKernel kernel = (single ? gpu_kernels_single : gpu_kernels_double)[name];
    bool in_teams = name < TEAM_KERNELS;
    dim3 grid = {(unsigned)(in_teams ? items : (items + BLOCK_THREADS - 1) / BLOCK_THREADS), 1, 1},
         block = {in_teams ? TEAM_THREADS : BLOCK_THREADS, 1, 1};
    void *parameters[] = {&items, &arguments};
    if (items)
        CUDA(cudaLaunchKernel, (const void *)kernel, grid, block, parameters, team_bytes, nullptr);
}

static cublasOperation_t operation(bool transposed) {
    return transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
}

// outᵀ += rightᵀ leftᵀ
static void multiply(const Gpu *gpu, const GpuProduct *product) {
    GpuMatrix a = product->right, b = product->left;
    const double one = 1;
    if (product->depth && product->columns)
        BLAS(cublasDgemm, gpu->blas, operation(a.transposed), operation(b.transposed), (int)product->columns,
             (int)product->rows, (int)product->depth, &one, a.values, (int)a.stride, b.values, (int)b.stride,
             &one, product->out, (int)product->out_stride);
}

static void add_gram(const Gpu *gpu, GpuMatrix factor, size_t count, size_t depth, double *gram,
                     size_t stride) {
    const double one = 1;
    if (depth && count)
        BLAS(cublasDsyrk, gpu->blas, CUBLAS_FILL_MODE_LOWER, operation(!factor.transposed), (int)count,
             (int)depth, &one, factor.values, (int)factor.stride, &one, gram, (int)stride);
}

static int cholesky_work_size(const Gpu *gpu, const GpuCholesky *cholesky) {
    int size = 0;
    SOLVER(cusolverDnDpotrf_bufferSize, gpu->solver, CUBLAS_FILL_MODE_LOWER, cholesky->size, cholesky->matrix,
           cholesky->stride, &size);
    return size;
}

static bool cholesky_factor(const Gpu *gpu, const GpuCholesky *cholesky) {
    SOLVER(cusolverDnDpotrf, gpu->solver, CUBLAS_FILL_MODE_LOWER, cholesky->size, cholesky->matrix,
           cholesky->stride, cholesky->work, cholesky->work_size, cholesky->info);
    int info = 0; // positive: the first leading minor that is not positive definite
    copy(gpu, COPY_FROM_GPU, &info, cholesky->info, sizeof info);
    if (info < 0)
        gpu->fail(ERROR_MACHINE, "--device cuda: cuSOLVER refused argument %d", -info);
    return info == 0;
}

static void cholesky_solve(const Gpu *gpu, const GpuCholesky *cholesky, double *vector) {
    for (int back = 0; back < 2; back++)
        BLAS(cublasDtrsv, gpu->blas, CUBLAS_FILL_MODE_LOWER, operation(back), CUBLAS_DIAG_NON_UNIT,
             cholesky->size, cholesky->matrix, cholesky->stride, vector, 1);
}

__attribute__((visibility("default"))) const GpuCalls pinnace_gpu_calls = {
    .open = open_gpu,
    .close = close_gpu,
    .allocate = allocate,
    .release = release,
    .copy = copy,
    .clear = clear,
    .launch = launch,
    .multiply = multiply,
    .add_gram = add_gram,
    .cholesky_work_size = cholesky_work_size,
    .cholesky_factor = cholesky_factor,
    .cholesky_solve = cholesky_solve,
};

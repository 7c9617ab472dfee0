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

static void launch(const Gpu *gpu, KernelName name, bool single, size_t threads, KernelArguments arguments) {
    GpuKernel kernel = (single ? gpu_kernels_single : gpu_kernels_double)[name];
    dim3 grid = {(unsigned)((threads + BLOCK_THREADS - 1) / BLOCK_THREADS), 1, 1},
         block = {BLOCK_THREADS, 1, 1};
    void *parameters[] = {&threads, &arguments};
    if (threads)
        CUDA(cudaLaunchKernel, (const void *)kernel, grid, block, parameters, 0, nullptr);
}

// cuBLAS wants at least 1, even of an empty matrix.
static int leading(size_t stride) {
    return stride ? (int)stride : 1;
}

// outᵀ += rightᵀ leftᵀ. cuBLAS's default mode keeps full single precision: no TF32.
static void multiply(const Gpu *gpu, const GpuProduct *product) {
    GpuMatrix a = product->right, b = product->left;
    cublasOperation_t of_a = a.transposed ? CUBLAS_OP_T : CUBLAS_OP_N,
                      of_b = b.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
    int m = (int)product->columns, n = (int)product->rows, k = (int)product->depth;
    int lda = leading(a.stride), ldb = leading(b.stride), ldc = leading(product->out_stride);
    if (product->single)
        BLAS(cublasSgemm, gpu->blas, of_a, of_b, m, n, k, &(float){1}, a.values, lda, b.values, ldb,
             &(float){!product->overwrites}, product->out, ldc);
    else
        BLAS(cublasDgemm, gpu->blas, of_a, of_b, m, n, k, &(double){1}, a.values, lda, b.values, ldb,
             &(double){!product->overwrites}, product->out, ldc);
}

static void add_gram(const Gpu *gpu, const double *factor, int count, int depth, double *gram, int stride) {
    const double one = 1;
    BLAS(cublasDsyrk, gpu->blas, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_T, count, depth, &one, factor, depth, &one,
         gram, stride);
}

static int cholesky_work_size(const Gpu *gpu, const GpuCholesky *cholesky) {
    int size = 0;
    SOLVER(cusolverDnDpotrf_bufferSize, gpu->solver, CUBLAS_FILL_MODE_LOWER, cholesky->size, cholesky->matrix,
           leading(cholesky->size), &size);
    return size;
}

// Positive: the first leading minor that is not positive definite.
static int cholesky_info(const Gpu *gpu, const GpuCholesky *cholesky) {
    int info = 0;
    copy(gpu, COPY_FROM_GPU, &info, cholesky->info, sizeof info);
    if (info < 0)
        gpu->fail(ERROR_MACHINE, "--device cuda: cuSOLVER refused argument %d", -info);
    return info;
}

static bool cholesky_factor(const Gpu *gpu, const GpuCholesky *cholesky) {
    SOLVER(cusolverDnDpotrf, gpu->solver, CUBLAS_FILL_MODE_LOWER, cholesky->size, cholesky->matrix,
           leading(cholesky->size), cholesky->work, cholesky->work_size, cholesky->info);
    return cholesky_info(gpu, cholesky) == 0;
}

static void cholesky_solve(const Gpu *gpu, const GpuCholesky *cholesky, double *vector) {
    SOLVER(cusolverDnDpotrs, gpu->solver, CUBLAS_FILL_MODE_LOWER, cholesky->size, 1, cholesky->matrix,
           leading(cholesky->size), vector, leading(cholesky->size), cholesky->info);
    cholesky_info(gpu, cholesky);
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

#include "cuda/gpu_loss.h"

typedef struct {
    const Gpu *gpu;
    LeastSquares problem;
    size_t vector_bytes, matrix_bytes;
    double *gram, *vector; // on the GPU
    GpuCholesky cholesky;
} Matrices;

static void add_strided(const Matrices *matrices, AddStrided arguments) {
    gpu_launch(matrices->gpu, KERNEL_ADD_STRIDED, false, matrices->cholesky.size,
               (KernelArguments){.add_strided = arguments});
}

static void linearize(void *self, const double *weights, double *rows, double *gram_diagonal) {
    const Matrices *matrices = self;
    const Gpu *gpu = matrices->gpu;
    matrices->problem.linearize(matrices->problem.self, weights, rows, matrices->gram);
    gpu->calls->clear(gpu, matrices->vector, matrices->vector_bytes);
    add_strided(matrices, (AddStrided){matrices->gram, matrices->vector, matrices->cholesky.stride + 1, 1});
    gpu_download(gpu, gram_diagonal, matrices->vector, matrices->vector_bytes);
}

static bool factor(void *self, const double *damping) {
    const Matrices *matrices = self;
    const Gpu *gpu = matrices->gpu;
    const GpuCholesky *cholesky = &matrices->cholesky;
    gpu_upload(gpu, matrices->vector, damping, matrices->vector_bytes);
    gpu->calls->copy(gpu, COPY_WITHIN_GPU, cholesky->matrix, matrices->gram, matrices->matrix_bytes);
    add_strided(matrices, (AddStrided){matrices->vector, cholesky->matrix, 1, cholesky->stride + 1});
    return gpu->calls->cholesky_factor(gpu, cholesky);
}

static void solve(void *self, double *vector) {
    const Matrices *matrices = self;
    const Gpu *gpu = matrices->gpu;
    gpu_upload(gpu, matrices->vector, vector, matrices->vector_bytes);
    gpu->calls->cholesky_solve(gpu, &matrices->cholesky, matrices->vector);
    gpu_download(gpu, vector, matrices->vector, matrices->vector_bytes);
}

NormalEquations gpu_normal_equations(Arena *arena, const Gpu *gpu, LeastSquares problem) {
    size_t count = problem.weight_count, entries = count * gpu_stride(count);
    Matrices *matrices = NEW(arena, Matrices, 1);
    *matrices = (Matrices){.gpu = gpu,
                           .problem = problem,
                           .vector_bytes = count * sizeof(double),
                           .matrix_bytes = entries * sizeof(double),
                           .gram = gpu_alloc(arena, gpu, entries, sizeof(double)),
                           .vector = gpu_alloc(arena, gpu, count, sizeof(double)),
                           .cholesky = {.size = problem.weight_count,
                                        .stride = (int)gpu_stride(count),
                                        .matrix = gpu_alloc(arena, gpu, entries, sizeof(double)),
                                        .info = gpu_alloc(arena, gpu, 1, sizeof(int))}};
    GpuCholesky *cholesky = &matrices->cholesky;
    cholesky->work_size = gpu->calls->cholesky_work_size(gpu, cholesky);
    cholesky->work = gpu_alloc(arena, gpu, cholesky->work_size, sizeof(double));
    return (NormalEquations){matrices, linearize, factor, solve};
}

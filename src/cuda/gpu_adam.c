// Adam with its weights and moments on the GPU. A step sends only the points, and brings back only the rows.
#include <string.h>

#include "cuda/gpu_loss.h"
#include "cuda/gpu_loss_parts.h"

typedef struct {
    GpuLoss *loss;
    Adam *adam;
    double *weights;
    void *staged; // the weights, in Adam's precision
    size_t bytes;
    MoveByAdam move;
} Descent;

static bool step(void *self, double *rows) {
    Descent *descent = self;
    GpuLoss *loss = descent->loss;
    const Gpu *gpu = loss->gpu;
    gpu_loss_sweep(loss, (Sweep){descent->move.copy, .fills_rows = true, .pulls_back = true});
    descent->move.step = adam_next_step(descent->adam);
    gpu_launch(gpu, KERNEL_MOVE_BY_ADAM, descent->adam->kernels->real_size == sizeof(float),
               loss->weight_count, (KernelArguments){.move_by_adam = descent->move});
    gpu_download(gpu, loss->staged_rows, loss->rows, (loss->row_count + 1) * sizeof(double));
    memcpy(rows, loss->staged_rows, loss->row_count * sizeof(double));
    bool moved = loss->staged_rows[loss->row_count] == 0;
    descent->adam->step_count += moved;
    if (!moved)
        gpu->calls->clear(gpu, loss->rows + loss->row_count, sizeof(double));
    return moved;
}

static void fetch(void *self) {
    const Descent *descent = self;
    const Gpu *gpu = descent->loss->gpu;
    gpu_download(gpu, descent->adam->means, descent->move.means, descent->bytes);
    gpu_download(gpu, descent->adam->squares, descent->move.squares, descent->bytes);
    gpu_download(gpu, descent->staged, descent->move.weights, descent->bytes);
    descent->adam->kernels->to_double(descent->staged, descent->weights, descent->adam->weight_count);
}

AdamDescent gpu_adam_descent(Arena *arena, Adam *adam, LeastSquares problem, double *weights) {
    GpuLoss *loss = problem.self;
    const Gpu *gpu = loss->gpu;
    size_t count = loss->weight_count, bytes = count * adam->kernels->real_size;
    void *staged = arena_alloc(arena, bytes, 1);
    adam->kernels->from_double(weights, staged, count);
    loss->kernels->from_double(weights, loss->staged_weights, count);
    gpu->calls->clear(gpu, loss->rows + loss->row_count, sizeof(double));
    GpuParcel parcel = gpu_parcel_open(arena, gpu);
    Descent descent = {loss,
                       adam,
                       weights,
                       staged,
                       bytes,
                       {.gradient = loss->gradient,
                        .fault = loss->rows + loss->row_count,
                        .means = gpu_pack(&parcel, adam->means, bytes),
                        .squares = gpu_pack(&parcel, adam->squares, bytes),
                        .weights = gpu_pack(&parcel, staged, bytes),
                        .single = loss->single,
                        .copy = gpu_pack(&parcel, loss->staged_weights, count * loss->kernels->real_size)}};
    gpu_parcel_close(&parcel);
    return (AdamDescent){COPY(arena, Descent, &descent, 1), step, fetch};
}

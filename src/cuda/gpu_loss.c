#include "cuda/gpu_loss.h"

#include <string.h>

#include "cuda/gpu_loss_parts.h"

// The caller may have refilled them since the last call.
static void upload_points(const GpuLoss *loss) {
    for (const GpuBlock *block = loss->blocks; block < loss->blocks + loss->block_count; block++)
        for (int p = 0; block->block->site_count && p < block->block->part_count; p++) {
            const Part *part = &block->block->parts[p];
            size_t count = (size_t)block->block->site_count * part->group_size,
                   columns = block->block->column_count;
            double *to = loss->staged_numbers + block->points_at[p];
            memcpy(to, part->points, count * columns * sizeof(double));
            if (part->weights)
                memcpy(to + count * columns, part->weights, count * sizeof(double));
        }
    gpu_upload(loss->gpu, loss->numbers, loss->staged_numbers, loss->number_count * sizeof(double));
}

static void sweep_wave(const GpuLoss *loss, const Wave *wave, Sweep sweep) {
    const Gpu *gpu = loss->gpu;
    KernelArguments arguments = {.run_tasks = wave->tasks};
    arguments.run_tasks.weights = sweep.weights;
    arguments.run_tasks.gradients = loss->gradients;
    gpu->calls->launch(gpu, KERNEL_FORWARD, loss->single, wave->tasks.task_count, loss->team_bytes,
                       arguments);
    if (sweep.fills_rows)
        gpu_launch(gpu, KERNEL_SUM_ROWS, false, wave->row_count,
                   (KernelArguments){.sum_rows = {wave->tasks.batches}});
    if (sweep.pulls_back)
        gpu->calls->launch(gpu, KERNEL_BACKWARD, loss->single, loss->team_count, loss->team_bytes, arguments);
    if (sweep.gram)
        gpu_loss_add_gram(loss, wave, sweep.weights, sweep.gram);
}

void gpu_loss_sweep(GpuLoss *loss, Sweep sweep) {
    const Gpu *gpu = loss->gpu;
    gpu_loss_plan_waves(loss, sweep.gram);
    upload_points(loss);
    if (sweep.pulls_back && !loss->waves->tasks.overwrites)
        gpu->calls->clear(gpu, loss->gradients,
                          loss->team_count * loss->weight_count * loss->kernels->real_size);
    if (sweep.gram)
        gpu->calls->clear(gpu, sweep.gram,
                          loss->weight_count * gpu_stride(loss->weight_count) * sizeof(double));
    for (const Wave *wave = loss->waves; wave < loss->waves + loss->wave_count; wave++)
        sweep_wave(loss, wave, sweep);
    SumGradients sums = {loss->gradients, loss->team_count, loss->weight_count, loss->gradient,
                         loss->rows + loss->row_count};
    if (sweep.pulls_back)
        gpu_launch(gpu, KERNEL_SUM_GRADIENTS, loss->single, loss->weight_count,
                   (KernelArguments){.sum_gradients = sums});
}

// Runs a sweep that fills the rows, with `weights` put in `kept`.
static void fill_rows(GpuLoss *loss, const double *weights, void *kept, Sweep sweep, double *rows) {
    loss->kernels->from_double(weights, loss->staged_weights, loss->weight_count);
    gpu_upload(loss->gpu, kept, loss->staged_weights, loss->weight_count * loss->kernels->real_size);
    sweep.weights = kept;
    sweep.fills_rows = true;
    gpu_loss_sweep(loss, sweep);
    gpu_download(loss->gpu, rows, loss->rows, loss->row_count * sizeof(double));
}

static void residuals(void *self, const double *weights, double *rows) {
    GpuLoss *loss = self;
    fill_rows(loss, weights, loss->weights, (Sweep){}, rows);
}

static void gradient(void *self, const double *weights, double *rows, double *product) {
    GpuLoss *loss = self;
    fill_rows(loss, weights, loss->weights, (Sweep){.pulls_back = true}, rows);
    gpu_download(loss->gpu, product, loss->gradient, loss->weight_count * sizeof(double));
}

static void pull_back(void *self, const double *rows, double *product) {
    GpuLoss *loss = self;
    gpu_upload(loss->gpu, loss->rows, rows, loss->row_count * sizeof(double));
    gpu_loss_sweep(loss, (Sweep){.weights = loss->linearized_weights, .pulls_back = true});
    gpu_download(loss->gpu, product, loss->gradient, loss->weight_count * sizeof(double));
}

static void linearize(void *self, const double *weights, double *rows, double *gram) {
    GpuLoss *loss = self;
    fill_rows(loss, weights, loss->linearized_weights, (Sweep){.gram = gram}, rows);
}

static GpuBlock pack_block(GpuLoss *loss, GpuParcel *parcel, const Block *block, const Support *supports) {
    GpuBlock packed = {block, supports, NEW(loss->arena, UploadedPlan, block->part_count),
                       NEW(loss->arena, size_t, block->part_count)};
    for (int p = 0; p < block->part_count; p++) {
        const Part *part = &block->parts[p];
        packed.plans[p] = gpu_plan_pack(loss->arena, parcel, part->plan, block->formula_count);
        packed.points_at[p] = loss->number_count;
        loss->number_count +=
            (size_t)block->site_count * part->group_size * (block->column_count + (part->weights != nullptr));
        if (packed.plans[p].team_bytes > loss->team_bytes)
            loss->team_bytes = packed.plans[p].team_bytes;
    }
    return packed;
}

LeastSquares gpu_loss_create(Arena *arena, const Gpu *gpu, const Model *model, const LossBlock *blocks,
                             int block_count, Precision precision) {
    const Kernels *kernels = kernels_best(precision);
    LossLayout layout = loss_lay_out(arena, model, blocks, block_count, kernels);
    size_t count = model->weight_count;
    GpuLoss *loss = NEW(arena, GpuLoss, 1);
    *loss = (GpuLoss){.arena = arena,
                      .gpu = gpu,
                      .kernels = kernels,
                      .single = precision == PRECISION_SINGLE,
                      .weight_count = count,
                      .row_count = layout.row_count,
                      .block_count = block_count,
                      .blocks = NEW(arena, GpuBlock, block_count),
                      .staged_rows = NEW(arena, double, layout.row_count + 1),
                      .staged_weights = arena_alloc(arena, count, kernels->real_size),
                      .weights = gpu_alloc(arena, gpu, count, kernels->real_size),
                      .linearized_weights = gpu_alloc(arena, gpu, count, kernels->real_size),
                      .gradient = gpu_alloc(arena, gpu, count, sizeof(double)),
                      .rows = gpu_alloc(arena, gpu, layout.row_count + 1, sizeof(double))};
    GpuParcel parcel = gpu_parcel_open(arena, gpu);
    for (int b = 0, first_support = 0; b < block_count; first_support += blocks[b++].formula_count)
        loss->blocks[b] = pack_block(loss, &parcel, &layout.blocks[b], layout.supports + first_support);
    gpu_parcel_close(&parcel);
    loss->staged_numbers = NEW(arena, double, loss->number_count);
    loss->numbers = gpu_alloc(arena, gpu, loss->number_count, sizeof(double));
    return (LeastSquares){loss,      model->weight_count, layout.row_count, residuals,
                          linearize, pull_back,           gradient};
}

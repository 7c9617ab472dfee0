#include "cuda/gpu_loss.h"

#include "cuda/gpu_plan.h"
#include "model/loss_layout.h"

// A tile has this many points if they fit, and half as many until they do. A site's group is never split.
enum { MOST_TILE_POINTS = 16384, FEWEST_TILE_POINTS = 32, ALIGNMENT = 256 };

typedef struct {
    GpuPlan plan;
    double *points, *weights; // of all its sites
    GpuTile tile;
} GpuPart;

typedef struct {
    const Block *block;
    const Support *supports; // [formula]
    GpuPart *parts;
    size_t largest_group;
} GpuBlock;

typedef struct {
    Arena *arena, *tile_arena;
    const Gpu *gpu;
    const Kernels *kernels;
    size_t weight_count, row_count;
    int block_count;
    GpuBlock *blocks;
    void *staged; // [weight] in the kernels' precision. The arrays below are on the GPU
    void *weights, *linearized_weights, *gradient, *ones;
    double *rows;
    size_t tile_points;
    char *tile_memory;
    size_t jacobian_bytes; // a site; 0 until the first `linearize`
} GpuLoss;

static size_t tile_sites(const GpuLoss *loss, const GpuBlock *block) {
    size_t fitting = loss->tile_points > block->largest_group ? loss->tile_points / block->largest_group : 1;
    return fitting < (size_t)block->block->site_count ? fitting : (size_t)block->block->site_count;
}

static size_t aligned(size_t bytes) {
    return (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

// A tile's memory holds J, and then each part's registers, units and cotangents.
typedef struct {
    size_t registers, lines;
} PartBytes;

static PartBytes part_bytes(const GpuLoss *loss, const GpuBlock *block, int p, size_t sites) {
    const GpuPlan *plan = &block->parts[p].plan;
    size_t points = sites * block->block->parts[p].group_size;
    return (PartBytes){aligned(points * plan->register_count * sizeof(double)),
                       aligned(points * plan->line_count * loss->kernels->real_size)};
}

static size_t tile_bytes(const GpuLoss *loss) {
    size_t most = 0;
    for (const GpuBlock *block = loss->blocks; block < loss->blocks + loss->block_count; block++) {
        size_t sites = tile_sites(loss, block), bytes = aligned(sites * loss->jacobian_bytes);
        for (int p = 0; p < block->block->part_count; p++) {
            PartBytes part = part_bytes(loss, block, p, sites);
            bytes += part.registers + 2 * part.lines;
        }
        most = bytes > most ? bytes : most;
    }
    return most;
}

// The next sweep takes it anew, from what is then free.
static void drop_tile_memory(GpuLoss *loss) {
    arena_free(loss->tile_arena);
    loss->tile_arena = arena_create(loss->arena);
    loss->tile_memory = nullptr;
}

static void take_tile_memory(GpuLoss *loss) {
    loss->tile_points = MOST_TILE_POINTS;
    while (!(loss->tile_memory = gpu_try_alloc(loss->tile_arena, loss->gpu, tile_bytes(loss)))) {
        if (loss->tile_points <= FEWEST_TILE_POINTS)
            gpu_fail_for_memory(loss->gpu, tile_bytes(loss));
        loss->tile_points /= 2;
    }
}

// One pass over all the points, and what it is to compute.
typedef struct {
    const void *weights;
    bool fills_rows, pulls_back;
    double *gram; // or null
} Sweep;

// Some of a block's sites.
typedef struct {
    const GpuBlock *block;
    size_t first, count;
} Task;

static double *task_rows(const GpuLoss *loss, Task task) {
    return loss->rows + task.block->block->first_row + task.first;
}

static void run_forward(const GpuLoss *loss, Task task, const Sweep *sweep) {
    const Block *block = task.block->block;
    char *memory = loss->tile_memory + aligned(task.count * loss->jacobian_bytes);
    for (int p = 0; p < block->part_count; p++) {
        GpuPart *part = &task.block->parts[p];
        PartBytes bytes = part_bytes(loss, task.block, p, task.count);
        size_t group = block->parts[p].group_size, first_point = task.first * group;
        part->tile = (GpuTile){.single = loss->kernels->real_size == sizeof(float),
                               .site_count = task.count,
                               .group_size = group,
                               .point_count = task.count * group,
                               .column_count = block->column_count,
                               .weights = sweep->weights,
                               .points = part->points + first_point * block->column_count,
                               .point_weights = part->weights ? part->weights + first_point : nullptr,
                               .registers = (double *)memory,
                               .units = memory + bytes.registers,
                               .cotangents = memory + bytes.registers + bytes.lines};
        memory += bytes.registers + 2 * bytes.lines;
        gpu_plan_forward(&part->plan, &part->tile);
        AddRows rows = {part->tile, part->plan.program.results, task_rows(loss, task), block->site_count};
        if (sweep->fills_rows)
            loss->gpu->calls->launch(loss->gpu, KERNEL_ADD_ROWS, false, task.count * block->formula_count,
                                     (KernelArguments){.add_rows = rows});
    }
}

static void run_backward(Task task, const GpuReverse *reverse) {
    for (int p = 0; p < task.block->block->part_count; p++)
        gpu_plan_backward(&task.block->parts[p].plan, &task.block->parts[p].tile, reverse);
}

// JᵀJ of one formula's rows, over the weights that they depend on.
static void add_to_gram(const GpuLoss *loss, Task task, const Support *support, double *gram) {
    const Gpu *gpu = loss->gpu;
    double *jacobian = (double *)loss->tile_memory;
    size_t n = loss->weight_count, sites = task.count;
    gpu->calls->clear(gpu, jacobian, sites * loss->jacobian_bytes);
    run_backward(task, &(GpuReverse){.formula = support->formula, .jacobian = jacobian, .ones = loss->ones});
    for (const Span *span = support->spans; span < support->spans + support->span_count; span++) {
        GpuMatrix left = {jacobian + span->first * sites, sites, false};
        double *gram_rows = gram + span->first * n;
        gpu->calls->add_gram(gpu, left.values, span->count, (int)sites, gram_rows + span->first, (int)n);
        for (const Span *other = span + 1; other < support->spans + support->span_count; other++)
            gpu->calls->multiply(gpu, &(GpuProduct){false, span->count, other->count, sites, left,
                                                    (GpuMatrix){jacobian + other->first * sites, sites, true},
                                                    gram_rows + other->first, n, false});
    }
}

// The caller may have refilled them since the last call.
static void upload_points(const GpuLoss *loss, const GpuBlock *block) {
    for (int p = 0; p < block->block->part_count; p++) {
        const Part *part = &block->block->parts[p];
        size_t bytes = (size_t)block->block->site_count * part->group_size * sizeof(double);
        gpu_upload(loss->gpu, block->parts[p].points, part->points, bytes * block->block->column_count);
        if (part->weights)
            gpu_upload(loss->gpu, block->parts[p].weights, part->weights, bytes);
    }
}

static void sweep_block(const GpuLoss *loss, const GpuBlock *block, const Sweep *sweep) {
    size_t site_count = block->block->site_count, most = tile_sites(loss, block);
    for (size_t first = 0; first < site_count; first += most) {
        Task task = {block, first, site_count - first < most ? site_count - first : most};
        run_forward(loss, task, sweep);
        if (sweep->pulls_back)
            run_backward(task, &(GpuReverse){EVERY_FORMULA, task_rows(loss, task), site_count, loss->gradient,
                                             nullptr, loss->ones});
        for (int j = 0; sweep->gram && j < block->block->formula_count; j++)
            add_to_gram(loss, task, &block->supports[j], sweep->gram);
    }
}

static void run_sweep(GpuLoss *loss, Sweep sweep) {
    const Gpu *gpu = loss->gpu;
    if (!loss->tile_memory)
        take_tile_memory(loss);
    for (int b = 0; b < loss->block_count; b++) // a copy waits for the GPU, so all of them come first
        upload_points(loss, &loss->blocks[b]);
    if (sweep.fills_rows)
        gpu->calls->clear(gpu, loss->rows, loss->row_count * sizeof(double));
    if (sweep.pulls_back)
        gpu->calls->clear(gpu, loss->gradient, loss->weight_count * loss->kernels->real_size);
    if (sweep.gram)
        gpu->calls->clear(gpu, sweep.gram, loss->weight_count * loss->weight_count * sizeof(double));
    for (int b = 0; b < loss->block_count; b++)
        sweep_block(loss, &loss->blocks[b], &sweep);
}

// Runs a sweep that fills the rows, with `weights` put in `kept`.
static void fill_rows(GpuLoss *loss, const double *weights, void *kept, Sweep sweep, double *rows) {
    loss->kernels->from_double(weights, loss->staged, loss->weight_count);
    gpu_upload(loss->gpu, kept, loss->staged, loss->weight_count * loss->kernels->real_size);
    sweep.weights = kept;
    sweep.fills_rows = true;
    run_sweep(loss, sweep);
    gpu_download(loss->gpu, rows, loss->rows, loss->row_count * sizeof(double));
}

static void download_gradient(const GpuLoss *loss, double *product) {
    gpu_download(loss->gpu, loss->staged, loss->gradient, loss->weight_count * loss->kernels->real_size);
    loss->kernels->to_double(loss->staged, product, loss->weight_count);
}

static void residuals(void *self, const double *weights, double *rows) {
    GpuLoss *loss = self;
    fill_rows(loss, weights, loss->weights, (Sweep){0}, rows);
}

static void gradient(void *self, const double *weights, double *rows, double *product) {
    GpuLoss *loss = self;
    fill_rows(loss, weights, loss->weights, (Sweep){.pulls_back = true}, rows);
    download_gradient(loss, product);
}

static void pull_back(void *self, const double *rows, double *product) {
    GpuLoss *loss = self;
    gpu_upload(loss->gpu, loss->rows, rows, loss->row_count * sizeof(double));
    run_sweep(loss, (Sweep){.weights = loss->linearized_weights, .pulls_back = true});
    download_gradient(loss, product);
}

void gpu_loss_linearize(void *self, const double *weights, double *rows, double *gram) {
    GpuLoss *loss = self;
    if (!loss->jacobian_bytes) {
        loss->jacobian_bytes = loss->weight_count * sizeof(double);
        drop_tile_memory(loss);
    }
    fill_rows(loss, weights, loss->linearized_weights, (Sweep){.gram = gram}, rows);
}

static void linearize(void *self, const double *weights, double *rows, double *gram) {
    GpuLoss *loss = self;
    drop_tile_memory(loss);
    size_t bytes = loss->weight_count * loss->weight_count * sizeof(double);
    Arena *scratch = arena_create(loss->arena);
    double *on_gpu = gpu_alloc(scratch, loss->gpu, bytes, 1);
    gpu_loss_linearize(self, weights, rows, on_gpu);
    gpu_download(loss->gpu, gram, on_gpu, bytes);
    arena_free(scratch);
}

bool is_gpu_loss(LeastSquares problem) {
    return problem.linearize == linearize;
}

static GpuBlock upload_block(Arena *arena, const Gpu *gpu, const Block *block, const Support *supports) {
    GpuBlock uploaded = {block, supports, NEW(arena, GpuPart, block->part_count), 1};
    for (int p = 0; p < block->part_count; p++) {
        const Part *part = &block->parts[p];
        size_t group = part->group_size, points = block->site_count * group;
        uploaded.parts[p] =
            (GpuPart){.plan = gpu_plan_create(arena, gpu, part->plan),
                      .points = gpu_alloc(arena, gpu, points * block->column_count, sizeof(double)),
                      .weights = part->weights ? gpu_alloc(arena, gpu, points, sizeof(double)) : nullptr};
        uploaded.largest_group = group > uploaded.largest_group ? group : uploaded.largest_group;
    }
    return uploaded;
}

// One for each point of the largest tile.
static void *upload_ones(const GpuLoss *loss) {
    size_t count = MOST_TILE_POINTS, real_size = loss->kernels->real_size;
    for (int b = 0; b < loss->block_count; b++)
        count = loss->blocks[b].largest_group > count ? loss->blocks[b].largest_group : count;
    char *ones = arena_alloc(loss->arena, count, real_size);
    for (size_t i = 0; i < count; i++)
        loss->kernels->from_double(&(double){1}, ones + i * real_size, 1);
    return gpu_copy_of(loss->arena, loss->gpu, ones, count, real_size);
}

LeastSquares gpu_loss_create(Arena *arena, const Gpu *gpu, const Model *model, const LossBlock *blocks,
                             int block_count, Precision precision) {
    const Kernels *kernels = kernels_best(precision);
    LossLayout layout = loss_lay_out(arena, model, blocks, block_count, kernels);
    size_t count = model->weight_count;
    GpuLoss *loss = NEW(arena, GpuLoss, 1);
    *loss = (GpuLoss){.arena = arena,
                      .tile_arena = arena_create(arena),
                      .gpu = gpu,
                      .kernels = kernels,
                      .weight_count = count,
                      .row_count = layout.row_count,
                      .block_count = block_count,
                      .blocks = NEW(arena, GpuBlock, block_count),
                      .staged = arena_alloc(arena, count, kernels->real_size),
                      .weights = gpu_alloc(arena, gpu, count, kernels->real_size),
                      .linearized_weights = gpu_alloc(arena, gpu, count, kernels->real_size),
                      .gradient = gpu_alloc(arena, gpu, count, kernels->real_size),
                      .rows = gpu_alloc(arena, gpu, layout.row_count, sizeof(double))};
    for (int b = 0, first_support = 0; b < block_count; first_support += blocks[b++].formula_count)
        loss->blocks[b] = upload_block(arena, gpu, &layout.blocks[b], layout.supports + first_support);
    loss->ones = upload_ones(loss);
    return (LeastSquares){loss,      model->weight_count, layout.row_count, residuals,
                          linearize, pull_back,           gradient};
}

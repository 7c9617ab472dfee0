#include "base/ranks.h"
#include "cuda/gpu_loss_parts.h"

// A block has this many points in a wave if they fit, and half as many until they do. A site's group is never
// split.
enum { MOST_WAVE_POINTS = 32768, FEWEST_WAVE_POINTS = 32 };

static int waves_for(const GpuLoss *loss, size_t points) {
    size_t count = 1;
    for (int b = 0; b < loss->block_count; b++) {
        const Block *block = loss->blocks[b].block;
        for (const Part *part = block->parts; part < block->parts + block->part_count; part++) {
            size_t sites = points > (size_t)part->group_size ? points / part->group_size : 1;
            size_t needed = (block->site_count + sites - 1) / sites;
            count = needed > count ? needed : count;
        }
    }
    return (int)count;
}

static size_t most_sites(const Block *block, int wave_count) {
    return ((size_t)block->site_count + wave_count - 1) / wave_count;
}

static size_t task_count(const UploadedPlan *plan, size_t points) {
    return (points + plan->on_gpu.lanes - 1) / plan->on_gpu.lanes;
}

// Every wave uses the same memory, which `take` shares out. With no memory as yet it only counts.
typedef struct {
    char *memory;
    size_t bytes;
} Store;

static void *take(Store *store, size_t bytes) {
    void *start = store->memory ? store->memory + store->bytes : nullptr;
    store->bytes += gpu_aligned(bytes);
    return start;
}

static GpuBatch take_batch(const GpuLoss *loss, const GpuBlock *block, int p, int wave_count, Store *store) {
    const UploadedPlan *plan = &block->plans[p];
    size_t group = block->block->parts[p].group_size, points = most_sites(block->block, wave_count) * group;
    size_t line_bytes =
        task_count(plan, points) * plan->on_gpu.lanes * plan->on_gpu.line_count * loss->kernels->real_size;
    GpuBatch batch = {plan->on_gpu,
                      .group_size = group,
                      .column_count = block->block->column_count,
                      .part_count = block->block->part_count,
                      .formula_count = block->block->formula_count,
                      .row_stride = block->block->site_count};
    batch.units = take(store, line_bytes);
    batch.cotangents = take(store, line_bytes);
    batch.results = take(store, points * plan->on_gpu.program.result_count * sizeof(double));
    return batch;
}

// A batch for each part of each block, as yet without sites.
static GpuBatch *share_out(Arena *arena, GpuLoss *loss, int wave_count, Store *store) {
    GpuBatch *batches = nullptr;
    int count = 0;
    size_t tasks = 0, sites = 0;
    for (const GpuBlock *block = loss->blocks; block < loss->blocks + loss->block_count; block++) {
        size_t own = most_sites(block->block, wave_count);
        sites = own > sites ? own : sites;
        for (int p = 0; p < block->block->part_count; p++) {
            PUSH(arena, batches, count, take_batch(loss, block, p, wave_count, store));
            tasks += task_count(&block->plans[p], own * block->block->parts[p].group_size);
        }
    }
    loss->team_count = tasks < loss->gpu->team_count ? tasks : loss->gpu->team_count;
    loss->gradients = take(store, loss->team_count * loss->weight_count * loss->kernels->real_size);
    loss->jacobian =
        take(store, loss->holds_jacobian * gpu_stride(sites) * loss->weight_count * sizeof(double));
    return batches;
}

static Wave plan_wave(const GpuLoss *loss, GpuParcel *parcel, const GpuBatch *shapes, int index) {
    Wave wave = {.blocks = NEW(loss->wave_arena, WaveBlock, loss->block_count)};
    GpuBatch *batches = nullptr;
    GpuTask *tasks = nullptr;
    int batch_count = 0, count = 0;
    for (int b = 0; b < loss->block_count; b++) {
        const GpuBlock *own = &loss->blocks[b];
        const Block *block = own->block;
        Share sites = share_part((Share){0, block->site_count}, index, loss->wave_count);
        wave.blocks[b] = (WaveBlock){sites.count, batch_count, count, 0};
        wave.row_count += (size_t)sites.count * block->formula_count;
        for (int p = 0; p < block->part_count; p++) {
            GpuBatch batch = shapes[batch_count];
            const double *points = loss->numbers + own->points_at[p];
            batch.site_count = sites.count;
            batch.point_count = sites.count * batch.group_size;
            batch.points = points + sites.first * batch.group_size * batch.column_count;
            if (block->parts[p].weights)
                batch.point_weights =
                    points + (block->site_count * batch.column_count + sites.first) * batch.group_size;
            batch.rows = loss->rows + block->first_row + sites.first;
            for (size_t task = 0; task < task_count(&own->plans[p], batch.point_count); task++)
                PUSH(parcel->scratch, tasks, count, (GpuTask){batch_count, (int)task});
            PUSH(parcel->scratch, batches, batch_count, batch);
        }
        wave.blocks[b].task_count = count - wave.blocks[b].first_task;
    }
    wave.tasks = (RunTasks){PACK(parcel, batches, batch_count),
                            PACK(parcel, tasks, count),
                            count,
                            .formula = EVERY_FORMULA,
                            .weight_count = loss->weight_count,
                            .overwrites = loss->wave_count == 1 && (size_t)count <= loss->team_count};
    return wave;
}

// Of their descriptions, at most.
static size_t wave_bytes(const GpuLoss *loss, int wave_count) {
    size_t batches = 0, tasks = 0;
    for (const GpuBlock *block = loss->blocks; block < loss->blocks + loss->block_count; block++)
        for (int p = 0; p < block->block->part_count; p++, batches++)
            tasks += task_count(&block->plans[p],
                                most_sites(block->block, wave_count) * block->block->parts[p].group_size);
    return wave_count * (gpu_aligned(batches * sizeof(GpuBatch)) + gpu_aligned(tasks * sizeof(GpuTask)));
}

void gpu_loss_plan_waves(GpuLoss *loss, bool with_jacobian) {
    if (loss->wave_count && (loss->holds_jacobian || !with_jacobian))
        return;
    loss->holds_jacobian |= with_jacobian;
    loss->wave_count = 0;
    arena_free(loss->wave_arena);
    Arena *arena = loss->wave_arena = arena_create(loss->arena);
    Store store = {};
    int wave_count = 0;
    for (size_t points = MOST_WAVE_POINTS; !store.memory; points /= 2) {
        Store needed = {};
        wave_count = waves_for(loss, points);
        share_out(arena, loss, wave_count, &needed);
        needed.bytes += wave_bytes(loss, wave_count);
        store.memory = gpu_try_alloc(arena, loss->gpu, needed.bytes);
        if (!store.memory && points <= FEWEST_WAVE_POINTS)
            gpu_fail_for_memory(loss->gpu, needed.bytes);
    }
    const GpuBatch *shapes = share_out(arena, loss, wave_count, &store);
    loss->gpu->calls->clear(loss->gpu, loss->gradients,
                            loss->team_count * loss->weight_count * loss->kernels->real_size);
    loss->waves = NEW(arena, Wave, wave_count);
    loss->wave_count = wave_count;
    GpuParcel parcel =
        gpu_parcel_in(arena, loss->gpu, store.memory + store.bytes, wave_bytes(loss, wave_count));
    for (int index = 0; index < wave_count; index++)
        loss->waves[index] = plan_wave(loss, &parcel, shapes, index);
    gpu_parcel_close(&parcel);
}

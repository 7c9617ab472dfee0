// JᵀJ of a wave: for each formula a reverse pass, its rows of J, and their products.
#include "cuda/gpu_loss_parts.h"

typedef struct {
    const GpuLoss *loss;
    size_t site_count;
    AddJacobian common;
} Filler;

static void add_weights(const Filler *filler, GpuRows cotangents, GpuRows units, size_t offset,
                        size_t fan_in) {
    const GpuLoss *loss = filler->loss;
    AddJacobian arguments = filler->common;
    arguments.cotangents = cotangents;
    arguments.units = units;
    arguments.fan_in = fan_in;
    arguments.jacobian = loss->jacobian + offset * arguments.stride;
    size_t squares =
        (size_t)whole_quads(cotangents.count) * whole_quads(units.count ? units.count : 1) / QUAD / QUAD;
    gpu_launch(loss->gpu, KERNEL_ADD_JACOBIAN, loss->single, squares * filler->site_count,
               (KernelArguments){.add_jacobian = arguments});
}

// A bias is the weight of a unit whose value is 1, and so is a scalar.
static void add_part(Filler filler, const UploadedPlan *plan, int formula) {
    for (int n = 0; n < plan->plan->network_count; n++) {
        const NetworkPlan *step = &plan->plan->networks[n];
        const bool *layers = plan_layers_of(step, formula);
        filler.common.channel_count = pass_channel_count(&step->pass);
        for (int l = 0; layers && l < step->pass.network->layer_count; l++) {
            const Layer *layer = &step->pass.network->layers[l];
            if (!layers[l])
                continue;
            GpuRows own = uploaded_rows(plan, n, l);
            add_weights(&filler, own, (GpuRows){}, layer_bias_offset(layer), 1);
            for (int s = 0, offset = layer->offset; s < layer->source_count; s++) {
                GpuRows source = uploaded_rows(plan, n, layer->sources[s]);
                add_weights(&filler, own, source, offset, layer->fan_in);
                offset += source.count;
            }
        }
    }
    for (int k = 0, count = plan->on_gpu.scalar_count; k < count; k++)
        add_weights(&filler, (GpuRows){plan->on_gpu.line_count - count + k, 1}, (GpuRows){},
                    plan->scalar_weights[k], 1);
}

// Over the weights that the formula depends on.
static void add_products(const GpuLoss *loss, const Support *support, size_t sites, double *gram) {
    const Gpu *gpu = loss->gpu;
    size_t stride = gpu_stride(sites), gram_stride = gpu_stride(loss->weight_count);
    for (const Span *span = support->spans; span < support->spans + support->span_count; span++) {
        GpuMatrix left = {loss->jacobian + span->first * stride, stride, false};
        double *gram_rows = gram + span->first * gram_stride;
        gpu->calls->add_gram(gpu, left, span->count, sites, gram_rows + span->first, gram_stride);
        for (const Span *other = span + 1; other < support->spans + support->span_count; other++)
            gpu->calls->multiply(gpu, &(GpuProduct){span->count,
                                                    other->count,
                                                    sites,
                                                    left,
                                                    {loss->jacobian + other->first * stride, stride, true},
                                                    gram_rows + other->first,
                                                    gram_stride});
    }
}

void gpu_loss_add_gram(const GpuLoss *loss, const Wave *wave, const void *weights, double *gram) {
    const Gpu *gpu = loss->gpu;
    for (int b = 0; b < loss->block_count; b++) {
        const GpuBlock *block = &loss->blocks[b];
        WaveBlock share = wave->blocks[b];
        RunTasks tasks = {wave->tasks.batches, wave->tasks.tasks + share.first_task, share.task_count,
                          .weights = weights};
        Filler filler = {
            loss,
            share.site_count,
            {.stride = gpu_stride(share.site_count), .overwrites = block->block->part_count == 1}};
        for (; share.site_count && tasks.formula < block->block->formula_count; tasks.formula++) {
            gpu->calls->launch(gpu, KERNEL_BACKWARD, loss->single, tasks.task_count, loss->team_bytes,
                               (KernelArguments){.run_tasks = tasks});
            if (!filler.common.overwrites)
                gpu->calls->clear(gpu, loss->jacobian,
                                  filler.common.stride * loss->weight_count * sizeof(double));
            for (int p = 0; p < block->block->part_count; p++) {
                filler.common.batch = tasks.batches + share.first_batch + p;
                add_part(filler, &block->plans[p], tasks.formula);
            }
            add_products(loss, &block->supports[tasks.formula], share.site_count, gram);
        }
    }
}

// A tile through a plan and back. The equations are those of kernel/simd/layers.h.
#include "cuda/gpu_plan.h"

static void *real_at(const GpuTile *tile, const void *reals, size_t index) {
    return (char *)reals + index * (tile->single ? sizeof(float) : sizeof(double));
}

// The rows of a layer, or of the features, in a tile's units or cotangents.
typedef struct {
    void *values;
    size_t count, channel_count, stride;
} Lines;

static Lines lines_of(const GpuNetwork *network, const GpuTile *tile, void *lines, int layer) {
    const Pass *pass = &network->step->pass;
    size_t channels = pass_channel_count(pass);
    size_t first = network->features.first_line + pass->first_rows[layer] * channels;
    return (Lines){real_at(tile, lines, first * tile->point_count),
                   network_source_width(pass->network, layer), channels, channels * tile->point_count};
}

static void activate(const Gpu *gpu, KernelName kernel, const GpuNetwork *network, const GpuTile *tile,
                     int l) {
    const Pass *pass = &network->step->pass;
    const Layer *layer = &pass->network->layers[l];
    Lines units = lines_of(network, tile, tile->units, l);
    Activate arguments = {layer->activation,
                          {.first_count = pass->first_count,
                           .second_count = pass->second_count,
                           .seconds = network->seconds,
                           .stride = units.stride},
                          tile->point_count,
                          real_at(tile, tile->weights, layer_bias_offset(layer)),
                          units.values,
                          lines_of(network, tile, tile->cotangents, l).values};
    gpu->calls->launch(gpu, kernel, tile->single, units.count * tile->point_count,
                       (KernelArguments){.activate = arguments});
}

static void layer_forward(const Gpu *gpu, const GpuNetwork *network, const GpuTile *tile, int l) {
    const Layer *layer = &network->step->pass.network->layers[l];
    Lines out = lines_of(network, tile, tile->units, l);
    size_t offset = layer->offset;
    for (int s = 0; s < layer->source_count; s++) {
        Lines in = lines_of(network, tile, tile->units, layer->sources[s]);
        GpuMatrix weights = {real_at(tile, tile->weights, offset), layer->fan_in, false};
        gpu->calls->multiply(gpu, &(GpuProduct){tile->single, out.count, out.stride, in.count, weights,
                                                (GpuMatrix){in.values, in.stride, false}, out.values,
                                                out.stride, s == 0});
        offset += in.count;
    }
    activate(gpu, KERNEL_ACTIVATE, network, tile, l);
}

static void run_program(const Gpu *gpu, const GpuProgram *program, const GpuTile *tile) {
    gpu->calls->launch(gpu, KERNEL_RUN_PROGRAM, false, tile->point_count,
                       (KernelArguments){.run_program = {*tile, *program}});
}

void gpu_plan_forward(const GpuPlan *plan, const GpuTile *tile) {
    for (int n = 0; n < plan->plan->network_count; n++) {
        const GpuNetwork *network = &plan->networks[n];
        const Pass *pass = &network->step->pass;
        run_program(plan->gpu, &network->features, tile);
        for (int l = 0; l < pass->network->layer_count; l++)
            if (pass->layers[l])
                layer_forward(plan->gpu, network, tile, l);
    }
    run_program(plan->gpu, &plan->program, tile);
}

typedef struct {
    const Gpu *gpu;
    const GpuTile *tile;
    const GpuReverse *reverse;
} Reversal;

// W̄ += Z̄ Xᵀ over the channels of X, for the weights [i*fan_in + j] from `offset` on.
static void add_sensitivity(const Reversal *reversal, Lines own, Lines in, size_t offset, size_t fan_in) {
    const Gpu *gpu = reversal->gpu;
    const GpuTile *tile = reversal->tile;
    if (reversal->reverse->gradient) {
        gpu->calls->multiply(gpu, &(GpuProduct){tile->single, own.count, in.count, in.stride,
                                                (GpuMatrix){own.values, own.stride, false},
                                                (GpuMatrix){in.values, in.stride, true},
                                                real_at(tile, reversal->reverse->gradient, offset), fan_in,
                                                false});
        return;
    }
    AddJacobian arguments = {.left = own.values,
                             .right = in.values,
                             .right_count = in.count,
                             .stride = own.stride,
                             .channel_count = in.channel_count,
                             .site_count = tile->site_count,
                             .group_size = tile->group_size,
                             .fan_in = fan_in,
                             .jacobian = reversal->reverse->jacobian + offset * tile->site_count};
    gpu->calls->launch(gpu, KERNEL_ADD_JACOBIAN, tile->single, own.count * in.count * tile->site_count,
                       (KernelArguments){.add_jacobian = arguments});
}

// A bias is the weight of a unit whose value is 1, and so is a scalar.
static void add_bias_sensitivity(const Reversal *reversal, Lines own, size_t offset) {
    Lines ones = {(void *)reversal->reverse->ones, 1, 1, reversal->tile->point_count};
    add_sensitivity(reversal, own, ones, offset, 1);
}

static void layer_backward(const Reversal *reversal, const GpuNetwork *network, int l) {
    const Gpu *gpu = reversal->gpu;
    const GpuTile *tile = reversal->tile;
    const Layer *layer = &network->step->pass.network->layers[l];
    Lines own = lines_of(network, tile, tile->cotangents, l);
    if (layer->activation != ACTIVATION_LINEAR)
        activate(gpu, KERNEL_ACTIVATE_BACKWARD, network, tile, l);
    add_bias_sensitivity(reversal, own, layer_bias_offset(layer));
    size_t offset = layer->offset;
    for (int s = 0; s < layer->source_count; s++) {
        int source = layer->sources[s];
        add_sensitivity(reversal, own, lines_of(network, tile, tile->units, source), offset, layer->fan_in);
        Lines back = lines_of(network, tile, tile->cotangents, source);
        GpuMatrix weights = {real_at(tile, tile->weights, offset), layer->fan_in, true};
        if (source != LAYER_FEATURES)
            gpu->calls->multiply(gpu, &(GpuProduct){tile->single, back.count, own.stride, own.count, weights,
                                                    (GpuMatrix){own.values, own.stride, false}, back.values,
                                                    back.stride, false});
        offset += back.count;
    }
}

void gpu_plan_backward(const GpuPlan *plan, const GpuTile *tile, const GpuReverse *reverse) {
    const Gpu *gpu = plan->gpu;
    Reversal reversal = {gpu, tile, reverse};
    size_t points = tile->point_count;
    gpu->calls->clear(gpu, tile->cotangents, plan->line_count * points * plan->plan->kernels->real_size);
    AddSeeds seeds = {*tile,         plan->seeds,        plan->seed_count, reverse->formula,
                      reverse->rows, reverse->row_stride};
    gpu->calls->launch(gpu, KERNEL_ADD_SEEDS, false, points, (KernelArguments){.add_seeds = seeds});
    for (int k = 0; k < plan->scalar_count; k++) {
        size_t line = plan->line_count - plan->scalar_count + k;
        add_bias_sensitivity(&reversal, (Lines){real_at(tile, tile->cotangents, line * points), 1, 1, points},
                             plan->scalar_weights[k]);
    }
    for (int n = 0; n < plan->plan->network_count; n++) {
        const NetworkPlan *step = plan->networks[n].step;
        const bool *layers = plan_layers_of(step, reverse->formula);
        for (int l = step->pass.network->layer_count - 1; layers && l >= 0; l--)
            if (layers[l])
                layer_backward(&reversal, &plan->networks[n], l);
    }
}

#include "kernel/batch.h"

#include <string.h>

#include "kernel/kernels.h"

struct Batch {
    const Kernels *kernels;
    Pass pass;
    float *units, *cotangents;
    size_t *field_starts; // [field]: where its row starts in a tile
    const float *weights;
    int count;
};

Batch *batch_create(Arena *arena, const Network *network, int most_points) {
    Batch *batch = NEW(arena, Batch, 1);
    batch->kernels = kernels_best(PRECISION_SINGLE);
    batch->pass = (Pass){.network = network, .layers = network_layers_for(arena, network, nullptr)};
    size_t tile_bytes = pass_lay_out(arena, &batch->pass, most_points, sizeof(float));
    batch->units = arena_alloc(arena, tile_bytes, 1);
    batch->cotangents = arena_alloc(arena, tile_bytes, 1);
    batch->field_starts = NEW(arena, size_t, network->field_count);
    for (int f = 0; f < network->field_count; f++)
        batch->field_starts[f] = pass_field_row(&batch->pass, network->first_field + f) * batch->pass.stride;
    return batch;
}

void batch_forward(Batch *batch, const float *weights, const float *features, int count, float *fields) {
    const Network *network = batch->pass.network;
    int points = kernels_pad(batch->kernels, count);
    batch->weights = weights;
    batch->count = count;
    for (int f = 0; f < network->feature_count; f++)
        for (int p = 0; p < points; p++)
            batch->units[f * batch->pass.stride + p] =
                p < count ? features[p * network->feature_count + f] : 0;
    batch->kernels->forward(&batch->pass, weights, batch->units, points);
    for (int p = 0; p < count; p++)
        for (int f = 0; f < network->field_count; f++)
            *fields++ = batch->units[batch->field_starts[f] + p];
}

void batch_backward(Batch *batch, const float *cotangents, float *gradient) {
    const Network *network = batch->pass.network;
    pass_clear_seeds(&batch->pass, batch->cotangents, sizeof(float));
    for (int p = 0; p < batch->count; p++)
        for (int f = 0; f < network->field_count; f++)
            batch->cotangents[batch->field_starts[f] + p] = *cotangents++;
    for (int l = 0; l < network->layer_count; l++)
        memset(gradient + network->layers[l].offset, 0,
               layer_weight_count(&network->layers[l]) * sizeof(float));
    batch->kernels->backward(&batch->pass, batch->pass.layers, batch->weights, batch->units,
                             batch->cotangents, kernels_pad(batch->kernels, batch->count),
                             &(Sensitivity){.gradient = gradient});
}

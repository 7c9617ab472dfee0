// The plan for taking a tile of points through one network.
//
// Derivatives travel forward beside the values, as further columns of the same matrix product. A tile is a
// matrix with a row for each feature and each unit; a row holds channel after channel, each `points` long.
// Channel 0 is the value, then come the first derivatives, then the second.
#pragma once

#include "kernel/network.h"

// Σ ∂²/∂a∂b over its terms, with a and b named by their first-derivative channels. A Laplacian has several.
typedef struct {
    int term_count;
    int a[MAX_COORDINATES], b[MAX_COORDINATES];
} SecondChannel;

typedef struct {
    const Network *network;
    int first_count, second_count;
    const SecondChannel *seconds;
    const bool *layers; // [layer]: whether it is computed
    int *first_rows;    // [layer], from LAYER_FEATURES on
    int row_count;
    size_t stride; // reals from one row to the next
} Pass;

// Fills in the rows and the stride, for tiles of at most `most_points`, and returns the size of one in bytes.
size_t pass_lay_out(Arena *arena, Pass *pass, int most_points, size_t real_size);

// The layers that the wanted fields depend on. `wanted` is indexed from the network's first field; null: all.
bool *network_layers_for(Arena *arena, const Network *network, const bool *wanted);

// Zeroes the output layers of a tile of cotangents, ready for seeds.
void pass_clear_seeds(const Pass *pass, void *cotangents, size_t real_size);

// Whether, in a reverse pass through `layers`, source s of layer l has a cotangent already: seeds, or a share
// from a layer that read it later.
bool source_has_cotangent(const Network *network, const bool *layers, int l, int s);

// The row of one of the model's fields.
int pass_field_row(const Pass *pass, int field);

static inline int pass_channel_count(const Pass *pass) {
    return 1 + pass->first_count + pass->second_count;
}

static inline int network_source_width(const Network *network, int source) {
    return source == LAYER_FEATURES ? network->feature_count : network->layers[source].width;
}

static inline int layer_weight_count(const Layer *layer) {
    return layer->width * (layer->fan_in + 1);
}

static inline size_t layer_bias_offset(const Layer *layer) {
    return layer->offset + (size_t)layer->width * layer->fan_in;
}

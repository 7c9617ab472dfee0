#include "kernel/pass.h"

#include <string.h>

size_t pass_lay_out(Arena *arena, Pass *pass, int most_points, size_t real_size) {
    const Network *network = pass->network;
    pass->first_rows = NEW(arena, int, network->layer_count + 1) - LAYER_FEATURES;
    pass->row_count = network->feature_count;
    for (int l = 0; l < network->layer_count; l++) {
        pass->first_rows[l] = pass->row_count;
        if (pass->layers[l])
            pass->row_count += network->layers[l].width;
    }
    // An odd number of cache lines, so that the rows of a column do not crowd into a few cache sets.
    enum { CACHE_LINE = 64 };
    size_t line = CACHE_LINE / real_size;
    size_t lines_a_channel = ((size_t)most_points + line - 1) / line;
    pass->stride = ((pass_channel_count(pass) * lines_a_channel) | 1) * line;
    return pass->row_count * pass->stride * real_size;
}

bool *network_layers_for(Arena *arena, const Network *network, const bool *wanted) {
    bool *layers = NEW(arena, bool, network->layer_count);
    int field = network->field_count;
    for (int l = network->layer_count - 1; l >= 0; l--) {
        const Layer *layer = &network->layers[l];
        for (int unit = 0; layer->is_output && unit < layer->width; unit++) {
            field--;
            layers[l] = layers[l] || !wanted || wanted[field];
        }
        for (int s = 0; layers[l] && s < layer->source_count; s++)
            if (layer->sources[s] != LAYER_FEATURES)
                layers[layer->sources[s]] = true;
    }
    return layers;
}

void pass_clear_seeds(const Pass *pass, void *cotangents, size_t real_size) {
    size_t row_bytes = pass->stride * real_size;
    for (int l = 0; l < pass->network->layer_count; l++)
        if (pass->layers[l] && pass->network->layers[l].is_output)
            memset((char *)cotangents + pass->first_rows[l] * row_bytes, 0,
                   pass->network->layers[l].width * row_bytes);
}

int pass_field_row(const Pass *pass, int field) {
    const Layer *layers = pass->network->layers;
    int unit = field - pass->network->first_field, l = 0;
    for (; !layers[l].is_output || unit >= layers[l].width; l++)
        if (layers[l].is_output)
            unit -= layers[l].width;
    return pass->first_rows[l] + unit;
}

bool source_has_cotangent(const Network *network, const bool *layers, int l, int s) {
    int source = network->layers[l].sources[s];
    for (int later = l; later < network->layer_count; later++)
        for (int k = 0; layers[later] && k < (later == l ? s : network->layers[later].source_count); k++)
            if (network->layers[later].sources[k] == source)
                return true;
    return network->layers[source].is_output;
}

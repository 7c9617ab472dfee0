#include "surrogate/layers.h"

#include <string.h>

#include "kernel/kernels.h"

void add_scaled_network(Model *model, int first_input, const double *centres, const double *gains,
                        int count) {
    ExprPool *pool = model->pool;
    const Expr **features = NEW(model->arena, const Expr *, count);
    for (int i = 0; i < count; i++)
        features[i] = expr_scale(
            pool, gains[i], expr_sub(pool, expr_input(pool, first_input + i), expr_number(pool, centres[i])));
    model_add_network(model, features, count);
}

static double every_input(void *value, const Expr *) {
    return *(double *)value;
}

void feature_scaling(const Expr *feature, double *centre, double *gain) {
    double far = 1e30, at_zero = expr_value(feature, every_input, &(double){0});
    *gain = (expr_value(feature, every_input, &far) - at_zero) / far;
    *centre = *gain != 0 ? -at_zero / *gain : 0;
}

static const Layer *last_layer(const Model *model) {
    const Network *network = &model->networks[model->network_count - 1];
    return &network->layers[network->layer_count - 1];
}

int add_map_layer(Model *model, Layer layer, Rows map) {
    layer.width = map.count;
    int number = model_add_layer(model, layer), fan_in = map.width - 1;
    double *weights = model->weights + last_layer(model)->offset;
    for (int u = 0; u < map.count; u++) {
        memcpy(weights + (size_t)u * fan_in, rows_at(map, u), fan_in * sizeof(double));
        weights[(size_t)map.count * fan_in + u] = rows_at(map, u)[fan_in];
    }
    return number;
}

// A sigmoid is (1 + tanh(z/2))/2. So that it starts as lively as tanh, its weights are four times as large,
// and the next layer's biases take off its mean.
void add_random_layer(Model *model, Layer layer, Random *random) {
    model_add_layer(model, layer);
    const Layer *added = last_layer(model);
    int source = added->sources[0];
    bool follows_sigmoid =
        source != LAYER_FEATURES &&
        model->networks[model->network_count - 1].layers[source].activation == ACTIVATION_SIGMOID;
    double bound =
        sqrt(6.0 / (added->fan_in + added->width)) * (layer.activation == ACTIVATION_SIGMOID ? 4 : 1);
    double *weights = model->weights + added->offset, *biases = weights + added->width * added->fan_in;
    for (int w = 0; w < added->width * added->fan_in; w++) {
        weights[w] = bound * (2 * random_uniform(random) - 1);
        biases[w / added->fan_in] -= follows_sigmoid ? weights[w] / 2 : 0;
    }
}

float *weights_narrowed(Arena *arena, const Model *model) {
    float *weights = NEW(arena, float, model->weight_count);
    kernels_best(PRECISION_SINGLE)->from_double(model->weights, weights, model->weight_count);
    return weights;
}

void weights_widen(Model *model, const float *weights) {
    kernels_best(PRECISION_SINGLE)->to_double(weights, model->weights, model->weight_count);
}

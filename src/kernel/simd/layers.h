// A tile through a network and back. A layer is Z = W X + b, A = σ(Z), and b reaches only the value channel.
#pragma once

#include "kernel/simd/lanes.h"

#include "kernel/activation.h"
#include "kernel/kernels.h"
#include "kernel/simd/product.h"

// Calls function(activation, ...) with a constant, so that each loop is compiled for one activation.
#define FOR_ACTIVATION(activation, function, ...)                                                            \
    switch (activation) {                                                                                    \
    case ACTIVATION_LINEAR: function(ACTIVATION_LINEAR, __VA_ARGS__); break;                                 \
    case ACTIVATION_TANH: function(ACTIVATION_TANH, __VA_ARGS__); break;                                     \
    case ACTIVATION_ELU: function(ACTIVATION_ELU, __VA_ARGS__); break;                                       \
    case ACTIVATION_RELU: function(ACTIVATION_RELU, __VA_ARGS__); break;                                     \
    case ACTIVATION_SIGMOID: function(ACTIVATION_SIGMOID, __VA_ARGS__); break;                               \
    }

INLINE size_t layer_start(const Pass *pass, int layer) {
    return pass->first_rows[layer] * pass->stride;
}

INLINE void activate_layer(Activation activation, Pass pass, int width, const Real *biases, Real *unit,
                           size_t points) {
    for (int i = 0; i < width; i++, unit += pass.stride) {
        Real bias = biases[i];
        for (size_t p = 0; p < points; p += LANES)
            store(unit + p, activation_value(activation, load(unit + p) + bias));
        if (activation != ACTIVATION_LINEAR && pass.first_count)
            for (size_t p = 0; p < points; p += LANES)
                activate_derivatives(activation, &pass, unit + p, points);
    }
}

INLINE void activate_layer_backward(Activation activation, Pass pass, int width, const Real *unit,
                                    Real *cotangent, size_t points) {
    for (int i = 0; activation != ACTIVATION_LINEAR && i < width; i++)
        for (size_t p = 0; p < points; p += LANES)
            activate_backward(activation, &pass, unit + i * pass.stride + p, cotangent + i * pass.stride + p,
                              points);
}

static void layer_forward(const Pass *pass, int l, const Real *weights, Real *units, size_t points) {
    const Layer *layer = &pass->network->layers[l];
    Product product = {.weights = weights + layer->offset,
                       .row_step = layer->fan_in,
                       .depth_step = 1,
                       .row_count = layer->width,
                       .out = units + layer_start(pass, l),
                       .stride = pass->stride,
                       .out_stride = pass->stride};
    for (int s = 0; s < layer->source_count; s++) {
        product.depth = network_source_width(pass->network, layer->sources[s]);
        product.in = units + layer_start(pass, layer->sources[s]);
        product.overwrites = s == 0;
        multiply(&product, pass_channel_count(pass) * points);
        product.weights += product.depth;
    }
    FOR_ACTIVATION(layer->activation, activate_layer, *pass, layer->width, weights + layer_bias_offset(layer),
                   product.out, points)
}

static void forward(const Pass *pass, const void *weights, void *units, int points) {
    for (int l = 0; l < pass->network->layer_count; l++)
        if (pass->layers[l])
            layer_forward(pass, l, weights, units, points);
}

INLINE void add_widened(double *to, Lanes value) {
    for (int i = 0; i < LANES; i++)
        to[i] += value[i];
}

// W̄ = Z̄ Xᵀ for the columns of W that start at `offset`, summed over the channels but not over the points.
static void add_point_products(const Dots *dots, size_t offset, size_t points,
                               const Sensitivity *sensitivity) {
    for (int i = 0; i < dots->left_count; i++)
        for (int j = 0; j < dots->right_count; j++) {
            const Real *left = dots->left + i * dots->stride, *right = dots->right + j * dots->stride;
            size_t weight = offset + i * dots->out_stride + j;
            for (size_t p = 0; p < points; p += LANES) {
                Lanes sum = splat(0);
                for (size_t column = p; column < dots->length; column += points)
                    sum += load(left + column) * load(right + column);
                add_widened(sensitivity->jacobian + weight * sensitivity->jacobian_stride + p, sum);
            }
        }
}

// b̄ is the value channel of Z̄.
static void add_bias_sensitivity(const Real *cotangent, size_t bias, size_t points,
                                 const Sensitivity *sensitivity) {
    Real *gradient = sensitivity->gradient;
    Lanes sum = splat(0);
    for (size_t p = 0; p < points; p += LANES)
        if (gradient)
            sum += load(cotangent + p);
        else
            add_widened(sensitivity->jacobian + bias * sensitivity->jacobian_stride + p, load(cotangent + p));
    if (gradient)
        gradient[bias] += sum_of_lanes(sum);
}

// Ā becomes Z̄; then W̄ = Z̄ Xᵀ and X̄ += Wᵀ Z̄.
static void layer_backward(const Pass *pass, const bool *layers, int l, const Real *weights,
                           const Real *units, Real *cotangents, size_t points,
                           const Sensitivity *sensitivity) {
    const Layer *layer = &pass->network->layers[l];
    Real *own = cotangents + layer_start(pass, l), *gradient = sensitivity->gradient;
    size_t columns = pass_channel_count(pass) * points, offset = layer->offset;
    FOR_ACTIVATION(layer->activation, activate_layer_backward, *pass, layer->width,
                   units + layer_start(pass, l), own, points)
    for (int i = 0; i < layer->width; i++)
        add_bias_sensitivity(own + i * pass->stride, layer_bias_offset(layer) + i, points, sensitivity);
    for (int s = 0; s < layer->source_count; s++) {
        int source = layer->sources[s], width = network_source_width(pass->network, source);
        Dots dots = {.left = own,
                     .right = units + layer_start(pass, source),
                     .left_count = layer->width,
                     .right_count = width,
                     .stride = pass->stride,
                     .length = columns,
                     .out = gradient ? gradient + offset : nullptr,
                     .out_stride = layer->fan_in};
        if (gradient)
            add_dots(&dots);
        else
            add_point_products(&dots, offset, points, sensitivity);
        if (source != LAYER_FEATURES)
            multiply(&(Product){.weights = weights + offset,
                                .row_step = 1,
                                .depth_step = layer->fan_in,
                                .row_count = width,
                                .depth = layer->width,
                                .in = own,
                                .out = cotangents + layer_start(pass, source),
                                .stride = pass->stride,
                                .out_stride = pass->stride,
                                .overwrites = !source_has_cotangent(pass->network, layers, l, s)},
                     columns);
        offset += width;
    }
}

static void backward(const Pass *pass, const bool *layers, const void *weights, const void *units,
                     void *cotangents, int points, const Sensitivity *sensitivity) {
    for (int l = pass->network->layer_count - 1; l >= 0; l--)
        if (layers[l])
            layer_backward(pass, layers, l, weights, units, cotangents, points, sensitivity);
}

// The shape of one network. Its weights lie in a flat vector that someone else owns.
#pragma once

#include "formula/expr.h"

typedef enum {
    ACTIVATION_LINEAR,
    ACTIVATION_TANH,
    ACTIVATION_ELU,
    ACTIVATION_RELU,
    ACTIVATION_SIGMOID
} Activation;

enum { MAX_LAYER_SOURCES = 3, LAYER_FEATURES = -1 };

// units = activation(W [sources, joined in order] + b). W is [width][fan_in] at `offset`; b follows it.
typedef struct {
    int width, fan_in;
    Activation activation;
    int source_count;
    int sources[MAX_LAYER_SOURCES]; // earlier layers, or LAYER_FEATURES
    bool is_output;                 // its units are fields, numbered on from those of earlier layers
    int offset;
} Layer;

typedef struct {
    int feature_count;
    const Expr **features; // formulas of the inputs
    int layer_count;
    Layer *layers;
    int first_field, field_count;
} Network;

static inline bool network_has_field(const Network *network, int field) {
    return field >= network->first_field && field < network->first_field + network->field_count;
}

// Models with random weights, and a plain evaluation of them to hold the kernels to.
#pragma once

#include "base/random.h"
#include "formula/calculus.h"
#include "kernel/program.h"
#include "model/model.h"

enum { INPUTS = 3 };

static inline void randomize(Model *model, uint64_t seed) {
    Random random = {seed};
    for (int w = 0; w < model->weight_count; w++)
        model->weights[w] = 0.4 * random_normal(&random);
}

// Fields 0 to 3 come from a cascade of all inputs, and two more from a network of each input. Scalar 0 lies
// between them.
static inline Model *random_model(Arena *arena, Activation activation) {
    ExprPool *pool = pool_create(arena);
    Model *model = model_create(arena, pool, INPUTS);
    const Expr *t = expr_input(pool, 0), *x = expr_input(pool, 1), *y = expr_input(pool, 2);
    const Expr *features[] = {t, expr_unary(pool, EXPR_SIN, x), expr_mul(pool, x, expr_mul(pool, y, y))};
    model_add_network(model, features, LENGTH(features));
    int hidden = model_add_layer(model, (Layer){.width = 13, .activation = activation});
    int first = model_add_layer(model, (Layer){.width = 1, .is_output = true});
    model_add_layer(model, (Layer){.width = 6,
                                   .activation = activation,
                                   .source_count = 3,
                                   .sources = {first, hidden, LAYER_FEATURES}});
    model_add_layer(model, (Layer){.width = 3, .activation = ACTIVATION_TANH, .is_output = true});
    model_add_scalar(model, 0);
    for (int i = 0; i < INPUTS; i++) {
        const Expr *feature = expr_scale(pool, 2, expr_input(pool, i));
        model_add_network(model, &feature, 1);
        model_add_layer(model, (Layer){.width = 4, .activation = ACTIVATION_TANH});
        model_add_layer(model, (Layer){.width = 2, .is_output = true});
    }
    randomize(model, 3);
    return model;
}

// Differentiated along a and b, where those are not -1.
static inline const Expr *field_along(const Model *model, int field, int a, int b) {
    Orders orders = {0};
    for (int c = 0; c < INPUTS; c++)
        orders.along[c] = (c == a) + (c == b);
    return expr_field(model->pool, field, orders);
}

static inline const Expr *plain_activation(ExprPool *pool, Activation activation, const Expr *z) {
    const Expr *zero = expr_number(pool, 0), *one = expr_number(pool, 1);
    switch (activation) {
    case ACTIVATION_TANH: return expr_unary(pool, EXPR_TANH, z);
    case ACTIVATION_ELU:
        return expr_if(pool, expr_binary(pool, EXPR_LESS, zero, z), z,
                       expr_sub(pool, expr_unary(pool, EXPR_EXP, z), one));
    case ACTIVATION_RELU: return expr_binary(pool, EXPR_MAX, z, zero);
    case ACTIVATION_SIGMOID:
        return expr_div(pool, one, expr_add(pool, one, expr_unary(pool, EXPR_EXP, expr_neg(pool, z))));
    default: return z;
    }
}

static inline void write_out_network(Arena *arena, const Model *model, const Network *network,
                                     const Expr **fields) {
    const Expr ***units = NEW(arena, const Expr **, network->layer_count + 1) + 1;
    units[LAYER_FEATURES] = network->features;
    for (int l = 0; l < network->layer_count; l++) {
        const Layer *layer = &network->layers[l];
        const double *weight = model->weights + layer->offset,
                     *biases = weight + layer->width * layer->fan_in;
        units[l] = NEW(arena, const Expr *, layer->width);
        for (int i = 0; i < layer->width; i++) {
            const Expr *z = expr_number(model->pool, biases[i]);
            for (int s = 0; s < layer->source_count; s++) {
                int source = layer->sources[s];
                for (int k = 0; k < (source < 0 ? network->feature_count : network->layers[source].width);
                     k++)
                    z = expr_add(model->pool, z, expr_scale(model->pool, *weight++, units[source][k]));
            }
            units[l][i] = plain_activation(model->pool, layer->activation, z);
            if (layer->is_output)
                *fields++ = units[l][i];
        }
    }
}

static inline const Expr *scalar_as_number(void *context, const Expr *node) {
    const Model *model = context;
    return node->kind == EXPR_SCALAR
               ? expr_number(model->pool, model->weights[model->scalar_offsets[node->index]])
               : nullptr;
}

// values[formula][point], with each network written out as one formula and differentiated symbolically.
static inline double *plain_values(Arena *arena, Model *model, const Expr *const *formulas, int count,
                                   const double *points, int columns, size_t point_count) {
    const Expr **fields = NEW(arena, const Expr *, model->field_count),
               **plain = NEW(arena, const Expr *, count);
    for (int n = 0; n < model->network_count; n++)
        write_out_network(arena, model, &model->networks[n], fields + model->networks[n].first_field);
    for (int j = 0; j < count; j++)
        plain[j] =
            expr_rewrite(model->pool, expr_substitute_fields(model->pool, formulas[j], fields, nullptr),
                         scalar_as_number, model);
    double *values = NEW(arena, double, count *point_count);
    formulas_at_points(arena, plain, count, points, columns, point_count, values);
    return values;
}

static inline double *random_numbers(Arena *arena, size_t count, uint64_t seed) {
    Random random = {seed};
    double *numbers = NEW(arena, double, count);
    for (size_t i = 0; i < count; i++)
        numbers[i] = random_uniform(&random);
    return numbers;
}

#include "model/model.h"

#include <limits.h>
#include <string.h>

#include "base/error.h"
#include "kernel/pass.h"

Model *model_create(Arena *arena, ExprPool *pool, int input_count) {
    Model *model = NEW(arena, Model, 1);
    *model = (Model){.arena = arena, .pool = pool, .input_count = input_count};
    return model;
}

// Returns the offset of the first.
static int add_weights(Model *model, long count) {
    int offset = model->weight_count;
    if (count > INT_MAX / 2 - offset)
        fail(ERROR_INPUT, "a model cannot have %ld weights", offset + count);
    model->weight_count += (int)count;
    if (model->weight_count > model->weight_capacity) {
        model->weight_capacity = model->weight_count + offset;
        double *weights = NEW(model->arena, double, model->weight_capacity);
        model->weights = offset ? memcpy(weights, model->weights, offset * sizeof(double)) : weights;
    }
    return offset;
}

int model_add_network(Model *model, const Expr *const *features, int feature_count) {
    Network network = {.feature_count = feature_count,
                       .features = COPY(model->arena, const Expr *, features, feature_count),
                       .first_field = model->field_count};
    PUSH(model->arena, model->networks, model->network_count, network);
    return model->network_count - 1;
}

int model_add_layer(Model *model, Layer layer) {
    Network *network = &model->networks[model->network_count - 1];
    if (!layer.source_count)
        layer.sources[layer.source_count++] = network->layer_count - 1; // the features come before layer 0
    layer.fan_in = 0;
    for (int s = 0; s < layer.source_count; s++)
        layer.fan_in += network_source_width(network, layer.sources[s]);
    layer.offset = add_weights(model, layer.width * (layer.fan_in + 1L));
    if (layer.is_output) {
        if (!network->field_count)
            network->first_field = model->field_count;
        network->field_count += layer.width;
        model->field_count += layer.width;
    }
    PUSH(model->arena, network->layers, network->layer_count, layer);
    return network->layer_count - 1;
}

int model_add_scalar(Model *model, double value) {
    int offset = add_weights(model, 1);
    model->weights[offset] = value;
    PUSH(model->arena, model->scalar_offsets, model->scalar_count, offset);
    return model->scalar_count - 1;
}

int model_add_lattice(Model *model, Lattice lattice) {
    lattice.field = model->field_count++;
    PUSH(model->arena, model->lattices, model->lattice_count, lattice);
    return lattice.field;
}

void model_add_output(Model *model, const char *name, const Expr *formula) {
    int name_count = model->output_count;
    PUSH(model->arena, model->output_names, name_count, COPY(model->arena, char, name, strlen(name) + 1));
    PUSH(model->arena, model->outputs, model->output_count, formula);
}

static uint32_t coordinate_bit(int input) {
    return input < MAX_COORDINATES ? 1U << input : 0;
}

uint32_t *model_coordinates_of(Arena *arena, const Model *model) {
    uint32_t *coordinates_of = NEW(arena, uint32_t, model->field_count);
    Arena *scratch = arena_create(arena);
    for (int n = 0; n < model->network_count; n++) {
        const Network *network = &model->networks[n];
        ExprList inputs = expr_find(scratch, network->features, network->feature_count, EXPR_INPUT);
        for (int f = 0; f < network->field_count; f++)
            for (int i = 0; i < inputs.count; i++)
                coordinates_of[network->first_field + f] |= coordinate_bit(inputs.items[i]->index);
    }
    for (int l = 0; l < model->lattice_count; l++)
        for (int axis = 0; axis < model->lattices[l].axis_count; axis++)
            coordinates_of[model->lattices[l].field] |= coordinate_bit(model->lattices[l].inputs[axis]);
    arena_free(scratch);
    return coordinates_of;
}

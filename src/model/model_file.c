#include "model/model_file.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#include "kernel/pass.h"
#include "model/stored_formulas.h"

enum { MOST_FIELDS = 1 << 16, MOST_WIDTH = 1 << 14 };

static const char *const activation_names[] = {
    [ACTIVATION_LINEAR] = "linear", [ACTIVATION_TANH] = "tanh",       [ACTIVATION_ELU] = "elu",
    [ACTIVATION_RELU] = "relu",     [ACTIVATION_SIGMOID] = "sigmoid",
};

static void put_json(Safetensors *file, const char *key, const json_t *value) {
    Text text = json_write(file->arena, value, JSON_COMPACT);
    safetensors_put_bytes(file, key, text.data, text.length);
}

static json_t *get_json(const Safetensors *file, const char *key) {
    size_t size;
    const char *text = safetensors_get_bytes(file, key, &size);
    json_t *value = json_read(file->arena, text, size);
    safetensors_require(file, value, key);
    return value;
}

static int integer_at(const Safetensors *file, const json_t *object, const char *key, int low, int high) {
    return safetensors_integer(file, json_object_get(object, key), low, high, key);
}

static const Expr *formula_at(const Safetensors *file, ExprList formulas, const json_t *place) {
    return formulas.items[safetensors_integer(file, place, 0, formulas.count - 1, "a formula")];
}

// The problem

static void put_source(Safetensors *file, const ProblemSource *source) {
    json_t *names = json_owned(file->arena, json_array()), *overrides = json_owned(file->arena, json_array());
    safetensors_put_bytes(file, "problem", source->text, source->size);
    for (int i = 0; i < source->override_count; i++)
        json_array_append_new(overrides, json_text(source->overrides[i]));
    for (int i = 0; i < source->attachment_count; i++) {
        const Attachment *attachment = &source->attachments[i];
        json_array_append_new(names, json_text(attachment->name));
        safetensors_put_bytes(file, text_format(file->arena, "attachment.%d", i), attachment->bytes,
                              attachment->size);
    }
    put_json(file, "overrides", overrides);
    put_json(file, "attachments", names);
}

static const char **get_strings(const Safetensors *file, const char *key, int *count) {
    const json_t *list = get_json(file, key);
    const char **strings = nullptr;
    for (size_t i = 0; i < json_array_size(list); i++) {
        safetensors_require(file, json_is_string(json_array_get(list, i)), key);
        PUSH(file->arena, strings, *count, json_string_value(json_array_get(list, i)));
    }
    return strings;
}

static ProblemSource get_source(const Safetensors *file) {
    ProblemSource source = {.name = text_format(file->arena, "%s (its problem)", file->name)};
    source.text = safetensors_get_bytes(file, "problem", &source.size);
    source.overrides = get_strings(file, "overrides", &source.override_count);
    int count = 0;
    const char **names = get_strings(file, "attachments", &count);
    for (int i = 0; i < count; i++) {
        size_t size;
        const char *bytes = safetensors_get_bytes(file, text_format(file->arena, "attachment.%d", i), &size);
        PUSH(file->arena, source.attachments, source.attachment_count, (Attachment){names[i], bytes, size});
    }
    return source;
}

// The history, as rows of a step and its values

static void put_history(Safetensors *file, const History *history) {
    json_t *names = json_owned(file->arena, json_array());
    size_t width = 1 + history->name_count;
    double *rows = NEW(file->arena, double, width * history->row_count);
    for (int i = 0; i < history->name_count; i++)
        json_array_append_new(names, json_text(history->names[i]));
    for (int r = 0; r < history->row_count; r++) {
        rows[r * width] = (double)history->rows[r].step;
        memcpy(&rows[r * width + 1], history->rows[r].values, (width - 1) * sizeof(double));
    }
    put_json(file, "history names", names);
    safetensors_put_numbers(file, "history", rows, history->row_count, width);
}

static const History *get_history(const Safetensors *file) {
    if (!json_object_get(file->header, "history"))
        return nullptr;
    History *history = NEW(file->arena, History, 1);
    history->arena = file->arena;
    history->names = get_strings(file, "history names", &history->name_count);
    size_t count, width = 1 + history->name_count;
    const double *rows = safetensors_get_numbers(file, "history", &count);
    for (size_t at = 0; at + width <= count; at += width) {
        safetensors_require(file, fabs(rows[at]) < 1e15, "history");
        history_add(history, (long)rows[at], 0, &rows[at + 1]);
    }
    return history;
}

// Networks

static json_t *store_network(const Network *network, const int *places) {
    json_t *features = json_array(), *layers = json_array();
    for (int f = 0; f < network->feature_count; f++)
        json_array_append_new(features, json_integer(places[network->features[f]->id]));
    for (int l = 0; l < network->layer_count; l++) {
        const Layer *layer = &network->layers[l];
        json_t *sources = json_array();
        for (int s = 0; s < layer->source_count; s++)
            json_array_append_new(sources, json_integer(layer->sources[s]));
        json_array_append_new(layers, json_pack("{si ss so sb si}", "width", layer->width, "activation",
                                                activation_names[layer->activation], "sources", sources,
                                                "output", layer->is_output, "offset", layer->offset));
    }
    return json_pack("{so so si}", "features", features, "layers", layers, "first field",
                     network->first_field);
}

static Layer restore_layer(const Safetensors *file, const json_t *entry, const Model *model,
                           const Network *network) {
    const json_t *sources = json_object_get(entry, "sources");
    Layer layer = {.width = integer_at(file, entry, "width", 1, MOST_WIDTH),
                   .source_count = (int)json_array_size(sources),
                   .is_output = json_is_true(json_object_get(entry, "output")),
                   .offset = integer_at(file, entry, "offset", 0, model->weight_count)};
    while (strcmp(activation_names[layer.activation], json_text_at(entry, "activation")) != 0)
        safetensors_require(file, (int)++layer.activation < LENGTH(activation_names), "activation");
    safetensors_require(file, layer.source_count >= 1 && layer.source_count <= MAX_LAYER_SOURCES, "sources");
    for (int s = 0; s < layer.source_count; s++) {
        int source = layer.sources[s] = safetensors_integer(file, json_array_get(sources, s), LAYER_FEATURES,
                                                            network->layer_count - 1, "sources");
        layer.fan_in += network_source_width(network, source);
    }
    safetensors_require(file, layer.width * (layer.fan_in + 1L) <= model->weight_count - layer.offset,
                        "offset");
    return layer;
}

static Network restore_network(const Safetensors *file, const json_t *entry, const Model *model,
                               ExprList formulas) {
    const json_t *features = json_object_get(entry, "features"), *layers = json_object_get(entry, "layers");
    Network network = {.first_field = integer_at(file, entry, "first field", 0, model->field_count)};
    safetensors_require(file, json_array_size(features) <= MOST_WIDTH && json_array_size(layers),
                        "a network");
    for (size_t f = 0; f < json_array_size(features); f++) {
        const Expr *feature = formula_at(file, formulas, json_array_get(features, f));
        safetensors_require(file, !(feature->uses & ~USES_INPUT), "features");
        PUSH(file->arena, network.features, network.feature_count, feature);
    }
    network.layers = NEW(file->arena, Layer, json_array_size(layers));
    for (size_t l = 0; l < json_array_size(layers); l++, network.layer_count++) {
        Layer layer = network.layers[l] = restore_layer(file, json_array_get(layers, l), model, &network);
        network.field_count += layer.is_output ? layer.width : 0;
        safetensors_require(file, network.field_count <= model->field_count - network.first_field, "fields");
    }
    return network;
}

// Lattices

static const char *nodes_key(const Safetensors *file, int lattice, int axis) {
    return text_format(file->arena, "lattice.%d.nodes.%d", lattice, axis);
}

static const char *values_key(const Safetensors *file, int lattice) {
    return text_format(file->arena, "lattice.%d.values", lattice);
}

static json_t *store_lattice(Safetensors *file, const Lattice *lattice, int number) {
    json_t *axes = json_array();
    size_t count = 1;
    for (int a = 0; a < lattice->axis_count; a++) {
        json_array_append_new(
            axes, json_pack("{si si}", "input", lattice->inputs[a], "degree", lattice->degrees[a]));
        safetensors_put_numbers(file, nodes_key(file, number, a), lattice->nodes[a], lattice->node_counts[a],
                                0);
        count *= lattice->node_counts[a];
    }
    safetensors_put_numbers(file, values_key(file, number), lattice->values, count, 0);
    return json_pack("{so si}", "axes", axes, "field", lattice->field);
}

static Lattice restore_lattice(const Safetensors *file, const json_t *entry, const Model *model) {
    const json_t *axes = json_object_get(entry, "axes");
    safetensors_require(file, json_array_size(axes) <= MAX_COORDINATES, "axes");
    Lattice lattice = {.axis_count = (int)json_array_size(axes),
                       .field = integer_at(file, entry, "field", 0, model->field_count - 1)};
    size_t left;
    lattice.values = safetensors_get_numbers(file, values_key(file, model->lattice_count), &left);
    for (int a = 0; a < lattice.axis_count; a++) {
        size_t count;
        const double *nodes = safetensors_get_numbers(file, nodes_key(file, model->lattice_count, a), &count);
        safetensors_require(file, count && count <= INT_MAX && left % count == 0, "a lattice's size");
        for (size_t i = 0; i < count; i++)
            safetensors_require(file, isfinite(nodes[i]) && (!i || nodes[i - 1] <= nodes[i]), "nodes");
        left /= count;
        lattice.nodes[a] = nodes;
        lattice.node_counts[a] = (int)count;
        lattice.inputs[a] = integer_at(file, json_array_get(axes, a), "input", 0, model->input_count - 1);
        lattice.degrees[a] = integer_at(file, json_array_get(axes, a), "degree", 0, 3);
    }
    safetensors_require(file, left == 1, "a lattice's size");
    return lattice;
}

// The graph

static const int *store_all_formulas(Safetensors *file, json_t *graph, const Model *model) {
    const Expr **roots = nullptr;
    int count = 0;
    for (int n = 0; n < model->network_count; n++)
        for (int f = 0; f < model->networks[n].feature_count; f++)
            PUSH(file->arena, roots, count, model->networks[n].features[f]);
    for (int o = 0; o < model->output_count; o++)
        PUSH(file->arena, roots, count, model->outputs[o]);
    return formulas_store(file, graph, roots, count);
}

static void put_model(Safetensors *file, const Model *model) {
    json_t *networks = json_array(), *lattices = json_array(), *scalars = json_array(),
           *outputs = json_array();
    json_t *graph =
        json_owned(file->arena, json_pack("{si si so so so so}", "inputs", model->input_count, "fields",
                                          model->field_count, "networks", networks, "lattices", lattices,
                                          "scalars", scalars, "outputs", outputs));
    safetensors_put_numbers(file, "weights", model->weights, model->weight_count, 0);
    const int *places = store_all_formulas(file, graph, model);
    for (int n = 0; n < model->network_count; n++)
        json_array_append_new(networks, store_network(&model->networks[n], places));
    for (int l = 0; l < model->lattice_count; l++)
        json_array_append_new(lattices, store_lattice(file, &model->lattices[l], l));
    for (int s = 0; s < model->scalar_count; s++)
        json_array_append_new(scalars, json_integer(model->scalar_offsets[s]));
    for (int o = 0; o < model->output_count; o++)
        json_array_append_new(outputs, json_pack("{so si}", "name", json_text(model->output_names[o]),
                                                 "formula", places[model->outputs[o]->id]));
    put_json(file, "graph", graph);
}

static void require_one_source_per_field(const Safetensors *file, const Model *model) {
    int *sources = NEW(file->arena, int, model->field_count);
    for (int n = 0; n < model->network_count; n++)
        for (int f = 0; f < model->networks[n].field_count; f++)
            sources[model->networks[n].first_field + f]++;
    for (int l = 0; l < model->lattice_count; l++)
        sources[model->lattices[l].field]++;
    for (int f = 0; f < model->field_count; f++)
        safetensors_require(file, sources[f] == 1, "fields");
}

static const Model *get_model(const Safetensors *file, ExprPool *pool) {
    json_t *graph = get_json(file, "graph"), *entry;
    size_t i, weight_count;
    Model *model = model_create(file->arena, pool, integer_at(file, graph, "inputs", 0, MAX_INPUTS));
    model->field_count = integer_at(file, graph, "fields", 0, MOST_FIELDS);
    model->weights = safetensors_get_numbers(file, "weights", &weight_count);
    safetensors_require(file, weight_count <= INT_MAX, "weights");
    model->weight_count = (int)weight_count;
    json_array_foreach(json_object_get(graph, "scalars"), i, entry)
        PUSH(file->arena, model->scalar_offsets, model->scalar_count,
             safetensors_integer(file, entry, 0, model->weight_count - 1, "scalars"));
    ExprList formulas =
        formulas_restore(file, graph, pool, model->input_count, model->scalar_count, model->field_count);
    json_array_foreach(json_object_get(graph, "networks"), i, entry) PUSH(
        file->arena, model->networks, model->network_count, restore_network(file, entry, model, formulas));
    json_array_foreach(json_object_get(graph, "lattices"), i, entry)
        PUSH(file->arena, model->lattices, model->lattice_count, restore_lattice(file, entry, model));
    require_one_source_per_field(file, model);
    json_array_foreach(json_object_get(graph, "outputs"), i, entry) model_add_output(
        model, json_text_at(entry, "name"), formula_at(file, formulas, json_object_get(entry, "formula")));
    return model;
}

Text model_file_write(Arena *arena, const ModelFile *contents) {
    Arena *scratch = arena_create(arena);
    Safetensors file = safetensors_create(scratch);
    safetensors_put_bytes(&file, "kind", contents->kind, strlen(contents->kind));
    put_model(&file, contents->model);
    if (contents->history)
        put_history(&file, contents->history);
    put_source(&file, &contents->source);
    put_json(&file, "details", contents->details ? contents->details : json_owned(scratch, json_object()));
    Text bytes = safetensors_write(arena, &file);
    arena_free(scratch);
    return bytes;
}

ModelFile model_file_read(Arena *arena, ExprPool *pool, const char *name, const char *bytes, size_t size) {
    Safetensors file = safetensors_read(arena, name, bytes, size);
    ModelFile contents = {.kind = safetensors_get_bytes(&file, "kind", nullptr)};
    contents.source = get_source(&file);
    contents.model = get_model(&file, pool);
    contents.history = get_history(&file);
    contents.details = get_json(&file, "details");
    return contents;
}

#include "output/c_writer.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/embedded.h"
#include "base/number.h"
#include "formula/calculus.h"
#include "formula/walk.h"
#include "kernel/pass.h"
#include "model/stored_formulas.h"

enum { LITERAL_ROOM = NUMBER_ROOM + 4, NUMBERS_A_LINE = 4 };

CWriter c_writer_create(Arena *arena, const char *opening, const char *name, bool single) {
    CWriter writer = {{.arena = arena}, .single = single};
    text_add(
        &writer.text,
        "%s#include \"%s.h\"\n\n#include <math.h>\n\ntypedef %s real;\n#define MATH(function) function%s\n\n",
        opening, name, single ? "float" : "double", single ? "##f" : "");
    return writer;
}

static void write_literal(bool single, double value, char literal[LITERAL_ROOM]) {
    char digits[NUMBER_ROOM];
    single ? number_write_single(digits, (float)value) : number_write(digits, value);
    if (isfinite(single ? (float)value : value))
        snprintf(literal, LITERAL_ROOM, "%s%s%s", digits, strpbrk(digits, ".e") ? "" : ".0",
                 single ? "f" : "");
    else
        snprintf(literal, LITERAL_ROOM, "%s", isnan(value) ? "NAN" : value < 0 ? "-INFINITY" : "INFINITY");
}

const char *c_literal(const CWriter *writer, double value) {
    char literal[LITERAL_ROOM];
    write_literal(writer->single, value, literal);
    return text_format(writer->text.arena, value < 0 ? "(%s)" : "%s", literal);
}

void c_write_array(CWriter *writer, const char *name, const double *values, size_t count) {
    text_add(&writer->text, "static const real %s[] = {", name);
    for (size_t i = 0; i < count; i++) {
        char literal[LITERAL_ROOM];
        write_literal(writer->single, values[i], literal);
        text_add(&writer->text, "%s%s,", i % NUMBERS_A_LINE ? " " : "\n    ", literal);
    }
    text_add(&writer->text, "%s\n};\n\n", count ? "" : "0");
}

const char *c_comment(Arena *arena, const char *text) {
    Text safe = {.arena = arena};
    for (const char *at = text; *at; at++) {
        bool joins = (at[0] == '*' && at[1] == '/') || (at[0] == '/' && at[1] == '*') ||
                     (at[0] == '?' && at[1] == '?');
        text_add(&safe, joins ? "%c " : "%c", (unsigned char)*at < ' ' || *at == '\\' ? ' ' : *at);
    }
    return text_string(&safe);
}

// One function in the making. Its tables go straight into the file, ahead of it.
typedef struct {
    CWriter *writer;
    Arena *arena;
    const char *name;
    const Model *model;
    Text body;
    ExprMap spellings; // of the nodes that have a value so far
    int variable_count, table_count;
    bool *has_lattice;
} Function;

static void require_routines(CWriter *writer, bool *written, const char *asset) {
    if (!*written)
        text_add(&writer->text, "%s\n", embedded_find(embedded_assets, asset)->text);
    *written = true;
}

static const char *spelling(const Function *function, const Expr *node) {
    return expr_map_get(&function->spellings, node);
}

static const char *spell_table(Function *function, const Table *table, const char *at) {
    CWriter *writer = function->writer;
    const char *name = text_format(function->arena, "%s_table%d", function->name, function->table_count++);
    require_routines(writer, &writer->has_interpolation, "interpolation.inc");
    c_write_array(writer, text_format(function->arena, "%s_nodes", name), table->at, table->count);
    c_write_array(writer, name, table->values, table->count);
    return text_format(function->arena, "interpolate(%s, &(struct axis){%s_nodes, %d, %d, 0, %s}, 1)", name,
                       name, table->count, !table->hold, at);
}

static const char *spell_lattice(Function *function, const Expr *node) {
    int number = 0, orders_left = orders_total(node->orders);
    while (function->model->lattices[number].field != node->index)
        number++;
    const Lattice *lattice = &function->model->lattices[number];
    if (!lattice->axis_count)
        return c_literal(function->writer, orders_left ? 0 : lattice->values[0]);
    const char *name = text_format(function->arena, "%s_grid%d", function->name, number);
    Text axes = {.arena = function->arena};
    size_t count = 1;
    for (int a = 0; a < lattice->axis_count; a++) {
        int input = lattice->inputs[a], order = input < MAX_COORDINATES ? node->orders.along[input] : 0;
        text_add(&axes, "{%s_nodes%d, %d, %d, %d, inputs[%d]}, ", name, a, lattice->node_counts[a],
                 lattice->degrees[a], order, input);
        count *= lattice->node_counts[a];
        orders_left -= order;
    }
    if (orders_left) // along a coordinate that is no axis
        return "0";
    if (!function->has_lattice[number]) {
        require_routines(function->writer, &function->writer->has_interpolation, "interpolation.inc");
        for (int a = 0; a < lattice->axis_count; a++)
            c_write_array(function->writer, text_format(function->arena, "%s_nodes%d", name, a),
                          lattice->nodes[a], lattice->node_counts[a]);
        c_write_array(function->writer, name, lattice->values, count);
        function->has_lattice[number] = true;
    }
    return text_format(function->arena, "interpolate(%s, (struct axis[]){%s}, %d)", name, axes.data,
                       lattice->axis_count);
}

// The fields of networks have been spelt already.
static const char *spell_operation(Function *function, const Expr *node) {
    Arena *arena = function->arena;
    const char *a = node->args[0] ? spelling(function, node->args[0]) : "";
    const char *b = node->args[1] ? spelling(function, node->args[1]) : "";
    const char *name = expr_kind_name(node->kind);
    switch (node->kind) {
    case EXPR_FIELD: return spell_lattice(function, node);
    case EXPR_TABLE: return spell_table(function, node->table, a);
    case EXPR_NEG: return text_format(arena, "-%s", a);
    case EXPR_SIGN: return text_format(arena, "(%s > 0) - (%s < 0)", a, a);
    case EXPR_IF: return text_format(arena, "%s != 0 ? %s : %s", a, b, spelling(function, node->args[2]));
    case EXPR_POW:
    case EXPR_MIN:
    case EXPR_MAX: return text_format(arena, "MATH(%s)(%s, %s)", name, a, b);
    default:
        return *b ? text_format(arena, "%s %s %s", a, name, b) : text_format(arena, "MATH(%s)(%s)", name, a);
    }
}

static const char *spell(Function *function, const Expr *node) {
    const Model *model = function->model;
    if (node->kind == EXPR_NUMBER || node->kind == EXPR_CONSTANT)
        return c_literal(function->writer, node->value);
    if (node->kind == EXPR_SCALAR)
        return c_literal(function->writer, model->weights[model->scalar_offsets[node->index]]);
    if (node->kind == EXPR_INPUT)
        return text_format(function->arena, "inputs[%d]", node->index);
    const char *variable = text_format(function->arena, "v%d", function->variable_count++);
    text_add(&function->body, "    const real %s = %s;\n", variable, spell_operation(function, node));
    return variable;
}

// array[i] = formulas[i]
static void write_formulas(Function *function, const char *array, const Expr *const *formulas, int count) {
    ExprList nodes = expr_nodes(function->arena, formulas, count);
    for (int i = 0; i < nodes.count; i++)
        if (!spelling(function, nodes.items[i]))
            expr_map_put(&function->spellings, nodes.items[i], spell(function, nodes.items[i]));
    for (int i = 0; i < count; i++)
        text_add(&function->body, "    %s[%d] = %s;\n", array, i, spelling(function, formulas[i]));
}

// The derivatives that a network carries: the value, the first ones, then the second ones.
typedef struct {
    int count, first_count;
    Orders *orders;
} Channels;

static int channel_of(Arena *arena, Channels *channels, Orders orders) {
    for (int c = 0; c < channels->count; c++)
        if (!memcmp(&channels->orders[c], &orders, sizeof orders))
            return c;
    PUSH(arena, channels->orders, channels->count, orders);
    return channels->count - 1;
}

static Channels channels_for(Arena *arena, ExprList fields) {
    Channels channels = {0};
    channel_of(arena, &channels, (Orders){0});
    for (int i = 0; i < fields.count; i++)
        for (int c = 0; c < MAX_COORDINATES; c++)
            if (fields.items[i]->orders.along[c])
                channel_of(arena, &channels, orders_along(c, 1));
    channels.first_count = channels.count - 1;
    for (int i = 0; i < fields.count; i++)
        channel_of(arena, &channels, fields.items[i]->orders);
    return channels;
}

// The arguments of `activate` that describe the channels.
static const char *spell_channels(Arena *arena, Channels *channels) {
    Text pairs = {.arena = arena};
    for (int s = 1 + channels->first_count; s < channels->count; s++)
        for (int c = 0; c < MAX_COORDINATES; c++)
            for (int k = 0; k < channels->orders[s].along[c]; k++)
                text_add(&pairs, "%d, ", channel_of(arena, channels, orders_along(c, 1)));
    return text_format(arena, "%d, %d, %s", channels->first_count,
                       channels->count - 1 - channels->first_count,
                       pairs.data ? text_format(arena, "(const int[]){%s}", pairs.data) : "0");
}

static const char *layer_name(Arena *arena, int network, int layer) {
    return layer == LAYER_FEATURES ? text_format(arena, "net%d_features", network)
                                   : text_format(arena, "net%d_layer%d", network, layer);
}

static void write_features(Function *function, int number, const Channels *channels) {
    const Network *network = &function->model->networks[number];
    const char *name = layer_name(function->arena, number, LAYER_FEATURES);
    int count = network->feature_count * channels->count;
    const Expr **formulas = NEW(function->arena, const Expr *, count);
    for (int i = 0; i < count; i++) {
        formulas[i] = network->features[i / channels->count];
        for (int c = 0; c < MAX_COORDINATES; c++)
            for (int k = 0; k < channels->orders[i % channels->count].along[c]; k++)
                formulas[i] = expr_derivative(function->model->pool, formulas[i], c, nullptr);
    }
    text_add(&function->body, "    real %s[%d] = {0};\n", name, count ? count : 1);
    write_formulas(function, name, formulas, count);
}

static void write_layer(Function *function, int number, int l, Channels *channels) {
    static const char *const activations[] = {[ACTIVATION_LINEAR] = "LINEAR",
                                              [ACTIVATION_TANH] = "TANH",
                                              [ACTIVATION_ELU] = "ELU",
                                              [ACTIVATION_RELU] = "RELU",
                                              [ACTIVATION_SIGMOID] = "SIGMOID"};
    Arena *arena = function->arena;
    const Network *network = &function->model->networks[number];
    const Layer *layer = &network->layers[l];
    const char *name = layer_name(arena, number, l),
               *weights = text_format(arena, "%s_%s", function->name, name);
    c_write_array(function->writer, weights, function->model->weights + layer->offset,
                  layer_weight_count(layer));
    text_add(&function->body, "    real %s[%d];\n    start_layer(%s, %d, %d, %s + %d);\n", name,
             layer->width * channels->count, name, layer->width, channels->count, weights,
             layer->width * layer->fan_in);
    for (int s = 0, column = 0; s < layer->source_count; s++) {
        int width = network_source_width(network, layer->sources[s]);
        text_add(&function->body, "    add_source(%s, %d, %d, %s + %d, %d, %s, %d);\n", name, layer->width,
                 channels->count, weights, column, layer->fan_in,
                 layer_name(arena, number, layer->sources[s]), width);
        column += width;
    }
    text_add(&function->body, "    activate(%s, %d, %s, %s);\n", name, layer->width,
             spell_channels(arena, channels), activations[layer->activation]);
}

static const char *spell_unit(Function *function, int number, const Expr *field, Channels *channels) {
    const Network *network = &function->model->networks[number];
    int unit = field->index - network->first_field, l = 0;
    for (; !network->layers[l].is_output || unit >= network->layers[l].width; l++)
        unit -= network->layers[l].is_output ? network->layers[l].width : 0;
    return text_format(function->arena, "%s[%d]", layer_name(function->arena, number, l),
                       unit * channels->count + channel_of(function->arena, channels, field->orders));
}

static void write_network(Function *function, int number, ExprList all_fields) {
    const Network *network = &function->model->networks[number];
    ExprList fields = {0};
    bool *wanted = NEW(function->arena, bool, network->field_count);
    for (int i = 0; i < all_fields.count; i++) {
        int own = all_fields.items[i]->index - network->first_field;
        if (own >= 0 && own < network->field_count) {
            PUSH(function->arena, fields.items, fields.count, all_fields.items[i]);
            wanted[own] = true;
        }
    }
    if (!fields.count)
        return;
    require_routines(function->writer, &function->writer->has_layers, "layers.inc");
    Channels channels = channels_for(function->arena, fields);
    const bool *needed = network_layers_for(function->arena, network, wanted);
    write_features(function, number, &channels);
    for (int l = 0; l < network->layer_count; l++)
        if (needed[l])
            write_layer(function, number, l, &channels);
    for (int i = 0; i < fields.count; i++)
        expr_map_put(&function->spellings, fields.items[i],
                     spell_unit(function, number, fields.items[i], &channels));
    text_add(&function->body, "\n");
}

void c_write_model(CWriter *writer, const char *name, const Model *model, const Expr *const *formulas,
                   int count) {
    Arena *arena = arena_create(writer->text.arena);
    Function function = {writer,
                         arena,
                         name,
                         model,
                         {.arena = arena},
                         {.arena = arena},
                         .has_lattice = NEW(arena, bool, model->lattice_count)};
    ExprList fields = expr_find(arena, formulas, count, EXPR_FIELD);
    for (int n = 0; n < model->network_count; n++)
        write_network(&function, n, fields);
    write_formulas(&function, "outputs", formulas, count);
    text_add(&writer->text, "static void %s(const real *inputs, real *outputs) {\n    (void)inputs;\n%s}\n\n",
             name, text_string(&function.body));
    arena_free(arena);
}

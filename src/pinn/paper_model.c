#include "pinn/paper_model.h"

#include "base/random.h"

enum { WIDTH = 100, STATE_LAYERS = 5, CONTROL_LAYERS = 3, ADJOINT_LAYERS = 2 };

typedef struct {
    int hidden, output; // its last hidden layer, and the layer after that
    int first_field;
} Branch;

// `first` names the sources of the first hidden layer.
static Branch add_branch(Model *model, Layer first, int hidden_count, int field_count) {
    Branch branch = {.first_field = model->field_count};
    for (int l = 0; l < hidden_count; l++) {
        Layer layer = l ? (Layer){0} : first;
        layer.width = WIDTH;
        layer.activation = ACTIVATION_ELU;
        branch.hidden = model_add_layer(model, layer);
    }
    branch.output = model_add_layer(model, (Layer){.width = field_count, .is_output = true});
    return branch;
}

// Starts a network of these coordinates and every parameter, each mapped to [0, 1] as in the paper's
// problems. False, and no network, if there are none.
static bool start_network(Model *model, const Problem *problem, uint32_t coordinates) {
    const Expr *features[MAX_INPUTS];
    int count = 0;
    for (int i = 0; i < problem->input_count; i++) {
        const Input *input = &problem->inputs[i];
        const Expr *shifted =
            expr_sub(model->pool, expr_input(model->pool, i), expr_number(model->pool, input->low));
        if (i >= problem->coordinate_count || coordinates >> i & 1)
            features[count++] = expr_scale(model->pool, 1 / (input->high - input->low), shifted);
    }
    if (count)
        model_add_network(model, features, count);
    return count > 0;
}

static const Expr *plain_field(const Model *model, int field) {
    return expr_field(model->pool, field, (Orders){0});
}

// The inputs go to y; [y, h] to u; and [y, u, h] to λ, where h is the last hidden layer before.
static void add_cascade(Model *model, const Problem *problem, const Expr **fields) {
    uint32_t everywhere = (1U << problem->coordinate_count) - 1;
    start_network(model, problem, everywhere);
    Branch states = add_branch(model, (Layer){0}, STATE_LAYERS, problem->state_count);
    for (int s = 0; s < problem->state_count; s++)
        fields[s] = plain_field(model, states.first_field + s);
    if (!problem->control_count)
        return;

    Layer next = {.source_count = 2, .sources = {states.output, states.hidden}};
    int distributed_count = 0;
    for (int c = 0; c < problem->control_count; c++)
        if (problem->controls[c].of == everywhere)
            fields[problem_control_field(problem, c)] =
                plain_field(model, model->field_count + distributed_count++);
    if (distributed_count) {
        Branch controls = add_branch(model, next, CONTROL_LAYERS, distributed_count);
        next = (Layer){.source_count = 3, .sources = {states.output, controls.output, controls.hidden}};
    }
    Branch adjoints = add_branch(model, next, ADJOINT_LAYERS, problem->state_count);
    for (int s = 0; s < problem->state_count; s++)
        fields[problem_adjoint_field(problem, s)] = plain_field(model, adjoints.first_field + s);
}

// The cascade depends on every coordinate, so a control of fewer has its branch to itself.
static const Expr *add_separate_control(Model *model, const Problem *problem, const Control *control) {
    if (!start_network(model, problem, control->of))
        return expr_scalar(model->pool, model_add_scalar(model, 0));
    return plain_field(model, add_branch(model, (Layer){0}, CONTROL_LAYERS, 1).first_field);
}

// Glorot's normal weights, and zero biases.
static void draw_weights(Model *model, uint64_t seed) {
    Random random = {seed};
    for (const Network *network = model->networks; network < model->networks + model->network_count;
         network++)
        for (const Layer *layer = network->layers; layer < network->layers + network->layer_count; layer++) {
            double deviation = sqrt(2.0 / (layer->fan_in + layer->width));
            for (int w = 0; w < layer->width * layer->fan_in; w++)
                model->weights[layer->offset + w] = deviation * random_normal(&random);
        }
}

Model *paper_model(Arena *arena, const Problem *problem, uint64_t seed, const Expr **excesses) {
    ExprPool *pool = pool_create(arena);
    Model *model = model_create(arena, pool, problem->input_count);
    const Expr **fields = NEW(arena, const Expr *, problem->field_count);
    add_cascade(model, problem, fields);
    for (int c = 0; c < problem->control_count; c++) {
        const Control *control = &problem->controls[c];
        const Expr **field = &fields[problem_control_field(problem, c)];
        const Expr *unclipped = *field ? *field : add_separate_control(model, problem, control);
        if (control->guess)
            unclipped = expr_add(pool, unclipped, expr_rewrite(pool, control->guess, nullptr, nullptr));
        *field = expr_clip(pool, unclipped, control->min, control->max);
        excesses[c] = expr_sub(pool, unclipped, *field);
    }
    for (int f = 0; f < problem->field_count; f++)
        model_add_output(model, problem->field_names[f], fields[f]);
    draw_weights(model, seed);
    return model;
}

#include "surrogate/surrogate.h"

#include <cblas.h>
#include <string.h>

#include "base/error.h"
#include "formula/calculus.h"
#include "kernel/batch.h"
#include "surrogate/layers.h"

enum { MOST_PIECES = 64 };

typedef struct ViewWork {
    int coordinate_count;
    // Folded
    Batch *batch;
    float *weights, *fields;
    double centres[MAX_INPUTS], gains[MAX_INPUTS];
    // Otherwise
    Evaluator *evaluator; // of each distinct derivative
    ExprList formulas;
    int *formula_of; // [spot]
    Rows points, values;
} Work;

json_t *surrogate_details(Arena *arena, const Surrogate *surrogate) {
    if (!surrogate->trunk)
        return json_owned(arena, json_pack("{sb}", "paper", true));
    TrunkSize size = surrogate->trunk->size;
    return json_owned(arena, json_pack("{si si si}", "order", size.order, "splits", size.splits,
                                       "time pieces", size.time_pieces));
}

static void require_sound(bool is_sound) {
    if (!is_sound)
        fail(ERROR_INPUT, "the surrogate is damaged: its networks do not fit its problem");
}

static int size_at(const json_t *details, const char *key, int least, int most) {
    json_int_t size = json_integer_value(json_object_get(details, key));
    require_sound(size >= least && size <= most);
    return (int)size;
}

Surrogate surrogate_open(Arena *arena, const Problem *problem, const Model *model, const json_t *details) {
    Surrogate surrogate = {problem, model, .drift = NAN, .is_resolved = true};
    require_sound(problem->feedback && !surrogate_obstacle(arena, problem) &&
                  model->input_count == problem->coordinate_count + situation_size(problem));
    if (json_is_true(json_object_get(details, "paper"))) {
        require_sound(model->output_count == problem->state_count);
        return surrogate;
    }
    TrunkSize size = {size_at(details, "order", 3, MOST_TRUNK_ORDER),
                      size_at(details, "splits", 1, MOST_PIECES),
                      size_at(details, "time pieces", 1, MOST_PIECES)};
    require_sound(model->network_count == problem->coordinate_count + 1);
    surrogate.trunk = trunk_open(arena, problem, model, size);
    const Network *branch = &model->networks[problem->coordinate_count];
    const Layer *output = &branch->layers[branch->layer_count - 1];
    require_sound(branch->feature_count == situation_size(problem) && branch->layer_count <= 2 &&
                  output->is_output && output->width == surrogate.trunk->coefficient_count &&
                  branch->field_count == output->width);
    return surrogate;
}

// A layer's weights as map[unit][source, then 1].
static Rows layer_map(Arena *arena, const Model *model, const Layer *layer) {
    Rows map = rows_create(arena, layer->width, layer->fan_in + 1);
    const double *weights = model->weights + layer->offset;
    for (int u = 0; u < layer->width; u++) {
        memcpy(rows_at(map, u), weights + (size_t)u * layer->fan_in, layer->fan_in * sizeof(double));
        rows_at(map, u)[layer->fan_in] = weights[(size_t)layer->width * layer->fan_in + u];
    }
    return map;
}

// Each spot is a fixed sum of coefficients, and so a sum of rows of the branch's output layer.
static const Model *fold(Arena *arena, const Surrogate *surrogate, const Spot *spots, int spot_count) {
    const Model *whole = surrogate->model;
    const Network *branch = &whole->networks[whole->network_count - 1];
    const Layer *output = &branch->layers[branch->layer_count - 1];
    Model *model = model_create(arena, whole->pool, whole->input_count);
    Arena *scratch = arena_create(arena);
    model_add_network(model, branch->features, branch->feature_count);
    if (branch->layer_count > 1)
        add_map_layer(model, branch->layers[0], layer_map(scratch, whole, &branch->layers[0]));
    Rows all = layer_map(scratch, whole, output), folded = rows_create(scratch, spot_count, all.width);
    for (int s = 0; s < spot_count; s++) {
        Arena *own = arena_create(scratch);
        TrunkSum sum = trunk_sum(own, surrogate->trunk, &spots[s], nullptr);
        for (int e = 0; e < sum.count; e++)
            cblas_daxpy(all.width, sum.weights[e], rows_at(all, sum.entries[e]), 1, rows_at(folded, s), 1);
        arena_free(own);
    }
    add_map_layer(model, *output, folded);
    arena_free(scratch);
    return model;
}

static void prepare_folded(Arena *arena, const View *view) {
    Work *work = view->work;
    const Network *network = &view->model->networks[0];
    work->batch = batch_create(arena, network, 1);
    work->weights = weights_narrowed(arena, view->model);
    work->fields = NEW(arena, float, view->spot_count);
    for (int f = 0; f < network->feature_count; f++)
        feature_scaling(network->features[f], &work->centres[f], &work->gains[f]);
}

static void prepare_pointwise(Arena *arena, const View *view) {
    Work *work = view->work;
    const Model *model = view->model;
    work->formula_of = NEW(arena, int, view->spot_count);
    work->points = rows_create(arena, view->spot_count, model->input_count);
    for (int s = 0; s < view->spot_count; s++) {
        const Spot *spot = &view->spots[s];
        const Expr *formula = expr_substitute_fields(
            model->pool, expr_field(model->pool, spot->state, spot->orders), model->outputs, nullptr);
        int *found = &work->formula_of[s];
        while (*found < work->formulas.count && work->formulas.items[*found] != formula)
            ++*found;
        if (*found == work->formulas.count)
            PUSH(arena, work->formulas.items, work->formulas.count, formula);
        memcpy(rows_at(work->points, s), spot->at, work->coordinate_count * sizeof(double));
    }
    work->values = rows_create(arena, view->spot_count, work->formulas.count);
    work->evaluator = evaluator_create(arena, model, work->formulas.items, work->formulas.count, 1);
}

const View *view_create(Arena *arena, const Surrogate *surrogate, const Spot *spots, int spot_count) {
    View *view = NEW(arena, View, 1);
    *view = (View){surrogate->trunk ? fold(arena, surrogate, spots, spot_count) : surrogate->model,
                   spot_count, spots, surrogate->trunk != nullptr, NEW(arena, Work, 1)};
    view->work->coordinate_count = surrogate->problem->coordinate_count;
    view->is_folded ? prepare_folded(arena, view) : prepare_pointwise(arena, view);
    return view;
}

void view_read(const View *view, const double *situation, double *values) {
    Work *work = view->work;
    int size = view->model->input_count - work->coordinate_count;
    if (view->is_folded) {
        float features[MAX_INPUTS];
        for (int f = 0; f < size; f++)
            features[f] = (float)((situation[f] - work->centres[f]) * work->gains[f]);
        batch_forward(work->batch, work->weights, features, 1, work->fields);
        for (int s = 0; s < view->spot_count; s++)
            values[s] = work->fields[s];
        return;
    }
    for (int s = 0; s < view->spot_count; s++)
        memcpy(rows_at(work->points, s) + work->coordinate_count, situation, size * sizeof(double));
    evaluator_run(work->evaluator, work->points.values, view->spot_count, work->values.values);
    for (int s = 0; s < view->spot_count; s++)
        values[s] = rows_at(work->values, s)[work->formula_of[s]];
}

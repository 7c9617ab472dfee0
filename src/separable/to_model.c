// A separable network as a model's graph: one network for each factor, and formulas that multiply them.
#include "separable/network.h"

// Each segment's ramp, then the steps.
static int list_features(ExprPool *pool, const Factor *factor, const Axis *axis, const Expr **features) {
    const Expr *input = expr_input(pool, factor->axis);
    int count = 0, last = axis->segment_count - 1;
    for (int k = 0; k <= last; k++) {
        double low = axis_input(axis, axis->cuts[k]);
        double half = (axis->cuts[k + 1] - axis->cuts[k]) * (axis->high - axis->low) / 2;
        const Expr *ramp = expr_scale(pool, 1 / half, expr_sub(pool, input, expr_number(pool, low + half)));
        features[count++] = expr_clip(pool, ramp, k > 0 ? -1 : -INFINITY, k < last ? 1 : INFINITY);
    }
    for (int k = 1; factor->may_jump && k <= last; k++) {
        const Expr *cut = expr_number(pool, axis_input(axis, axis->cuts[k]));
        features[count++] = expr_binary(pool, EXPR_LESS_EQUAL, cut, input);
    }
    return count;
}

// One unit of the output layer, whose inputs are the tanh units and then the features. The line that pinning
// takes off is a sum of the ramps: x = Σ_k length_k (ramp_k + 1)/2.
static void write_output(const Factor *factor, const Axis *axis, const double *mix, const double *ends,
                         double *weights, double *bias) {
    int skipped = factor->pinned[0] + factor->pinned[1], bypass = factor_bypass_count(factor, axis);
    double at_start = 0, rise = 0;
    for (int m = 0; m < factor->unit_count + bypass; m++) {
        int input = m < factor->unit_count ? m : m + skipped - 1;
        *(m == factor->unit_count && !skipped ? bias : &weights[input]) = mix[m];
        at_start += mix[m] * ends[m];
        rise += mix[m] * (ends[3 * factor->basis_count + m] - ends[m]);
    }
    *bias -= at_start + rise / 2;
    for (int k = 0; k < axis->segment_count; k++)
        weights[factor->unit_count + k] -= rise * (axis->cuts[k + 1] - axis->cuts[k]) / 2;
}

// Returns the model's field for the factor's first value.
static int add_factor(Model *model, const Factor *factor, const Axis *axis, int rank) {
    const Expr **features = NEW(model->arena, const Expr *, 2 * axis->segment_count);
    int feature_count = list_features(model->pool, factor, axis, features);
    int n = model_add_network(model, features, feature_count);
    model_add_layer(model, (Layer){.width = factor->unit_count, .activation = ACTIVATION_TANH});
    model_add_layer(
        model, (Layer){.width = rank, .source_count = 2, .sources = {0, LAYER_FEATURES}, .is_output = true});
    const Layer *hidden = &model->networks[n].layers[0], *output = hidden + 1;

    double *weights = model->weights + hidden->offset;
    for (int m = 0; m < factor->unit_count; m++) {
        weights[m * feature_count + factor->units[m].segment] = factor->units[m].slope;
        weights[factor->unit_count * feature_count + m] = factor->units[m].shift;
    }
    size_t count = factor->basis_count, fan_in = output->fan_in;
    double *ends = NEW(model->arena, double, (2 + ORDER_COUNT) * 3 * count);
    factor_ends(factor, axis, nullptr, ends, ends + 6 * count);
    weights = model->weights + output->offset;
    for (int r = 0; r < rank; r++)
        write_output(factor, axis, factor->mix + r * count, ends, weights + r * fan_in,
                     weights + rank * fan_in + r);
    return model->networks[n].first_field;
}

static const Expr *add_field(const Separable *network, const SeparableField *field, Model *model) {
    ExprPool *pool = model->pool;
    if (field->factors[0].constant)
        return expr_scalar(pool, model_add_scalar(model, field->factors[0].mix[0]));
    int firsts[MAX_AXES];
    for (int k = 0; k < field->factor_count; k++)
        firsts[k] =
            add_factor(model, &field->factors[k], &network->axes[field->factors[k].axis], field->rank);
    const Expr *sum = expr_number(pool, 0);
    for (int r = 0; r < field->rank; r++) {
        const Expr *product = expr_number(pool, 1);
        for (int k = 0; k < field->factor_count; k++)
            product = expr_mul(pool, product, expr_field(pool, firsts[k] + r, (Orders){0}));
        sum = expr_add(pool, sum, product);
    }
    return sum;
}

const Expr **separable_add_to_model(const Separable *network, Model *model) {
    const Expr **formulas = NEW(model->arena, const Expr *, network->field_count);
    for (int f = 0; f < network->field_count; f++)
        formulas[f] = network->fields[f].rank ? add_field(network, &network->fields[f], model) : nullptr;
    return formulas;
}

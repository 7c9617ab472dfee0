#include "model/plan.h"

#include <string.h>

#include "model/lattice.h"

static void *memory_at(void *memory, size_t offset) {
    return (char *)memory + offset;
}

static void *channel_at(const Plan *plan, const Pass *pass, void *tile, int row, int channel, int count) {
    size_t start = row * pass->stride + (size_t)channel * kernels_pad(plan->kernels, count);
    return memory_at(tile, start * plan->kernels->real_size);
}

static void read_input(TilePoints points, int input, double *lanes) {
    if (input < points.input_count)
        tile_gather(points.values + input * points.input_stride, points.point_stride, points.count, lanes);
}

static void load_features(const Plan *plan, const NetworkPlan *step, TilePoints points, void *memory) {
    const Program *program = step->features;
    double *registers = memory_at(memory, plan->features_at);
    for (int k = 0; k < program->leaf_count; k++)
        read_input(points, program->leaves[k]->index, program_register(registers, k));
    program_run(program, registers, points.count);
    int channel_count = pass_channel_count(&step->pass), padded = kernels_pad(plan->kernels, points.count);
    for (int j = 0; j < program->result_count; j++) {
        double *lanes = program_register(registers, program->results[j]);
        for (int p = points.count; p < padded; p++) // these lanes have no cotangent, but 0 × NaN would spread
            lanes[p] = 0;
        void *channel = channel_at(plan, &step->pass, memory_at(memory, step->units_at), j / channel_count,
                                   j % channel_count, points.count);
        plan->kernels->from_double(lanes, channel, padded);
    }
}

static void run_network(const Plan *plan, const NetworkPlan *step, const void *weights, TilePoints points,
                        void *memory) {
    void *units = memory_at(memory, step->units_at);
    int padded = kernels_pad(plan->kernels, points.count);
    load_features(plan, step, points, memory);
    plan->kernels->forward(&step->pass, weights, units, padded);
    for (int i = 0; i < step->leaf_count; i++) {
        const PlanLeaf *leaf = &plan->leaves[step->leaves[i]];
        plan->kernels->to_double(channel_at(plan, &step->pass, units, leaf->row, leaf->channel, points.count),
                                 program_register(memory, step->leaves[i]), padded);
    }
}

static size_t scalar_start(const Plan *plan, const Expr *scalar) {
    return plan->model->scalar_offsets[scalar->index] * plan->kernels->real_size;
}

void plan_forward(const Plan *plan, const void *weights, TilePoints points, void *memory) {
    for (int k = 0; k < plan->program->leaf_count; k++) {
        const Expr *leaf = plan->program->leaves[k];
        double *lanes = program_register(memory, k), value;
        if (leaf->kind == EXPR_INPUT)
            read_input(points, leaf->index, lanes);
        if (leaf->kind == EXPR_SCALAR) {
            plan->kernels->to_double((const char *)weights + scalar_start(plan, leaf), &value, 1);
            tile_gather(&value, 0, points.count, lanes);
        }
        for (int p = 0; plan->leaves[k].lattice && p < points.count; p++)
            lanes[p] = lattice_value(plan->leaves[k].lattice, leaf->orders,
                                     points.values + p * points.point_stride, points.input_stride);
    }
    for (int n = 0; n < plan->network_count; n++)
        run_network(plan, &plan->networks[n], weights, points, memory);
    program_run(plan->program, memory, points.count);
}

typedef struct {
    const Plan *plan;
    void *memory;
    int count, formula;
    const double *seeds;
    const Sensitivity *sensitivity;
} Reversal;

// Σ seed × d formula / d leaf. False if no formula has a slope for the leaf.
static bool leaf_cotangent(const Reversal *reversal, const PlanLeaf *leaf, double *cotangent) {
    bool any = false;
    for (int s = 0; s < leaf->slope_count; s++) {
        Slope slope = leaf->slopes[s];
        if (reversal->formula != EVERY_FORMULA && slope.formula != reversal->formula)
            continue;
        const double *seeds = reversal->seeds + (size_t)slope.formula * TILE;
        const double *slopes = plan_result(reversal->plan, reversal->memory, slope.result);
        if (!any)
            memset(cotangent, 0, TILE * sizeof(double));
        any = true;
        for (int p = 0; p < reversal->count; p++)
            cotangent[p] += seeds[p] * slopes[p];
    }
    return any;
}

static void reverse_scalar(const Reversal *reversal, int k) {
    const Plan *plan = reversal->plan;
    const Sensitivity *sensitivity = reversal->sensitivity;
    const Expr *scalar = plan->program->leaves[k];
    double cotangent[TILE], total;
    if (!leaf_cotangent(reversal, &plan->leaves[k], cotangent))
        return;
    if (!sensitivity->gradient) {
        size_t start = plan->model->scalar_offsets[scalar->index] * sensitivity->jacobian_stride;
        for (int p = 0; p < reversal->count; p++)
            sensitivity->jacobian[start + p] += cotangent[p];
        return;
    }
    void *entry = memory_at(sensitivity->gradient, scalar_start(plan, scalar));
    plan->kernels->to_double(entry, &total, 1);
    for (int p = 0; p < reversal->count; p++)
        total += cotangent[p];
    plan->kernels->from_double(&total, entry, 1);
}

static void reverse_network(const Reversal *reversal, const NetworkPlan *step, const void *weights) {
    const Plan *plan = reversal->plan;
    const bool *layers = plan_layers_of(step, reversal->formula);
    if (!layers)
        return;
    void *cotangents = memory_at(reversal->memory, plan->cotangents_at);
    pass_clear_seeds(&step->pass, cotangents, plan->kernels->real_size);
    for (int i = 0; i < step->leaf_count; i++) {
        const PlanLeaf *leaf = &plan->leaves[step->leaves[i]];
        double cotangent[TILE];
        if (leaf_cotangent(reversal, leaf, cotangent))
            plan->kernels->from_double(
                cotangent,
                channel_at(plan, &step->pass, cotangents, leaf->row, leaf->channel, reversal->count),
                reversal->count);
    }
    plan->kernels->backward(&step->pass, layers, weights, memory_at(reversal->memory, step->units_at),
                            cotangents, kernels_pad(plan->kernels, reversal->count), reversal->sensitivity);
}

void plan_backward(const Plan *plan, const void *weights, int count, void *memory, int formula,
                   const double *seeds, const Sensitivity *sensitivity) {
    Reversal reversal = {plan, memory, count, formula, seeds, sensitivity};
    for (int k = 0; k < plan->program->leaf_count; k++)
        if (plan->program->leaves[k]->kind == EXPR_SCALAR)
            reverse_scalar(&reversal, k);
    for (int n = plan->network_count - 1; n >= 0; n--)
        reverse_network(&reversal, &plan->networks[n], weights);
}

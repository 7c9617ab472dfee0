#include "model/plan.h"

#include "base/error.h"
#include "formula/calculus.h"
#include "kernel/channels.h"
#include "model/lattice.h"

typedef struct {
    const Expr *leaf;
    Slope slope;
} LeafSlope;

typedef struct {
    Arena *arena, *scratch;
    ExprPool *pool; // the plan's own, so that the model's stays as it is
    Plan *plan;
    int formula_count, result_count, slope_count;
    const Expr **results; // the formulas, then their slopes
    LeafSlope *slopes;
} Planner;

static void take_formulas(Planner *planner, const Expr *const *formulas) {
    for (int j = 0; j < planner->formula_count; j++)
        PUSH(planner->scratch, planner->results, planner->result_count,
             expr_rewrite(planner->pool, formulas[j], nullptr, nullptr));
    ExprList nodes = expr_nodes(planner->scratch, planner->results, planner->result_count);
    for (int i = 0; i < nodes.count; i++) {
        const Expr *node = nodes.items[i];
        if (node->kind == EXPR_DIFF || (node->kind == EXPR_FIELD && orders_total(node->orders) > 2))
            fail(ERROR_INPUT, "a model gives only expanded derivatives, up to second order");
    }
}

static void add_slopes(Planner *planner, int formula) {
    const Expr *root = planner->results[formula];
    ExprList nodes = expr_nodes(planner->scratch, &root, 1);
    for (int i = 0; i < nodes.count; i++) {
        const Expr *leaf = nodes.items[i];
        if (leaf->kind != EXPR_FIELD && leaf->kind != EXPR_SCALAR)
            continue;
        const Expr *slope = expr_partial(planner->pool, root, leaf);
        if (expr_is_zero(slope))
            continue;
        PUSH(planner->scratch, planner->slopes, planner->slope_count,
             (LeafSlope){leaf, {formula, planner->result_count}});
        PUSH(planner->scratch, planner->results, planner->result_count, slope);
    }
}

static void describe_leaves(const Planner *planner) {
    Plan *plan = planner->plan;
    const Program *program = plan->program;
    plan->leaves = NEW(planner->arena, PlanLeaf, program->leaf_count);
    PlanLeaf **by_id = NEW(planner->scratch, PlanLeaf *, pool_size(planner->pool));
    for (int k = 0; k < program->leaf_count; k++) {
        const Expr *leaf = program->leaves[k];
        by_id[leaf->id] = &plan->leaves[k];
        plan->leaves[k].lattice = lattice_of(plan->model, leaf);
    }
    for (int s = 0; s < planner->slope_count; s++) {
        PlanLeaf *leaf = by_id[planner->slopes[s].leaf->id];
        PUSH(planner->arena, leaf->slopes, leaf->slope_count, planner->slopes[s].slope);
    }
}

// The layers behind the fields that one formula has a slope for, or behind all fields used. Null if none.
static const bool *layers_behind(const Planner *planner, const NetworkPlan *step, int formula) {
    const Network *network = step->pass.network;
    bool *wanted = NEW(planner->scratch, bool, network->field_count), any = false;
    for (int i = 0; i < step->leaf_count; i++) {
        const PlanLeaf *leaf = &planner->plan->leaves[step->leaves[i]];
        bool counts = formula == EVERY_FORMULA;
        for (int s = 0; s < leaf->slope_count; s++)
            counts = counts || leaf->slopes[s].formula == formula;
        if (counts)
            any = wanted[planner->plan->program->leaves[step->leaves[i]]->index - network->first_field] =
                true;
    }
    return any ? network_layers_for(planner->arena, network, wanted) : nullptr;
}

static const Program *compile_features(const Planner *planner, const Pass *pass, const Channels *channels) {
    const Expr **formulas = nullptr;
    int count = 0;
    for (int f = 0; f < pass->network->feature_count; f++) {
        const Expr *feature = expr_rewrite(planner->pool, pass->network->features[f], nullptr, nullptr);
        for (int c = 0; c < pass_channel_count(pass); c++)
            PUSH(planner->scratch, formulas, count, channels_apply(planner->pool, channels, c, feature));
    }
    return program_compile(planner->arena, formulas, count, ~0U);
}

static void plan_network(const Planner *planner, const Network *network, const Channels *channels) {
    Plan *plan = planner->plan;
    const Expr **leaves = plan->program->leaves;
    NetworkPlan step = {.pass = {.network = network,
                                 .first_count = channels->first_count,
                                 .second_count = channels->second_count,
                                 .seconds = channels->seconds}};
    for (int k = 0; k < plan->program->leaf_count; k++)
        if (leaves[k]->kind == EXPR_FIELD && network_has_field(network, leaves[k]->index))
            PUSH(planner->arena, step.leaves, step.leaf_count, k);
    if (!step.leaf_count)
        return;
    step.pass.layers = layers_behind(planner, &step, EVERY_FORMULA);
    step.unit_bytes = pass_lay_out(planner->arena, &step.pass, TILE, plan->kernels->real_size);
    step.features = compile_features(planner, &step.pass, channels);
    for (int i = 0; i < step.leaf_count; i++) {
        int k = step.leaves[i];
        plan->leaves[k].row = pass_field_row(&step.pass, leaves[k]->index);
        plan->leaves[k].channel = channels_find(channels, leaves[k]->orders);
    }
    step.layers_of = NEW(planner->arena, const bool *, planner->formula_count);
    for (int j = 0; planner->slope_count && j < planner->formula_count; j++)
        step.layers_of[j] = layers_behind(planner, &step, j);
    PUSH(planner->arena, plan->networks, plan->network_count, step);
}

static size_t register_bytes(const Program *program) {
    return (size_t)program->register_count * TILE * sizeof(double);
}

// Networks take turns, so they share what need not last. A plan that runs only forward keeps no units.
static void lay_out_memory(Plan *plan, bool reversible) {
    size_t most_features = 0, most_units = 0;
    for (int n = 0; n < plan->network_count; n++) {
        const NetworkPlan *step = &plan->networks[n];
        if (register_bytes(step->features) > most_features)
            most_features = register_bytes(step->features);
        if (step->unit_bytes > most_units)
            most_units = step->unit_bytes;
    }
    plan->features_at = register_bytes(plan->program);
    plan->cotangents_at = plan->features_at + most_features;
    plan->bytes = plan->cotangents_at + most_units;
    for (int n = 0; n < plan->network_count; n++) {
        plan->networks[n].units_at = reversible ? plan->bytes : plan->cotangents_at;
        plan->bytes += reversible ? plan->networks[n].unit_bytes : 0;
    }
}

const Plan *plan_create(Arena *arena, const Model *model, const Expr *const *formulas, int count,
                        const Kernels *kernels, bool reversible) {
    Plan *plan = NEW(arena, Plan, 1);
    *plan = (Plan){.model = model, .kernels = kernels};
    Planner planner = {.arena = arena,
                       .scratch = arena_create(arena),
                       .pool = pool_create(arena),
                       .plan = plan,
                       .formula_count = count};
    take_formulas(&planner, formulas);
    Channels *channels = NEW(planner.scratch, Channels, model->network_count);
    for (int n = 0; n < model->network_count; n++)
        channels[n] = channels_choose(arena, planner.pool, &model->networks[n], planner.results, count);
    for (int j = 0; reversible && j < count; j++)
        add_slopes(&planner, j);
    plan->program = program_compile(arena, planner.results, planner.result_count, ~0U);
    describe_leaves(&planner);
    for (int n = 0; n < model->network_count; n++)
        plan_network(&planner, &model->networks[n], &channels[n]);
    lay_out_memory(plan, reversible);
    arena_free(planner.scratch);
    return plan;
}

void plan_mark_weights(const Plan *plan, int formula, bool *touched) {
    for (int n = 0; n < plan->network_count; n++) {
        const Network *network = plan->networks[n].pass.network;
        const bool *layers = plan->networks[n].layers_of[formula];
        for (int l = 0; layers && l < network->layer_count; l++)
            for (int w = 0; layers[l] && w < layer_weight_count(&network->layers[l]); w++)
                touched[network->layers[l].offset + w] = true;
    }
    for (int k = 0; k < plan->program->leaf_count; k++) {
        const Expr *leaf = plan->program->leaves[k];
        for (int s = 0; leaf->kind == EXPR_SCALAR && s < plan->leaves[k].slope_count; s++)
            if (plan->leaves[k].slopes[s].formula == formula)
                touched[plan->model->scalar_offsets[leaf->index]] = true;
    }
}

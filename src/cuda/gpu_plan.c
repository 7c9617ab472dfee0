#include "cuda/gpu_plan.h"

// A task has about this many columns, a point's channels side by side. The paper's step then has a task for
// each multiprocessor of a large card.
enum { TASK_COLUMNS = 64 };

static const Table *pack_table(GpuParcel *parcel, const Table *table) {
    Table copy = {.count = table->count,
                  .at = PACK(parcel, table->at, table->count),
                  .values = PACK(parcel, table->values, table->count),
                  .hold = table->hold};
    return PACK(parcel, &copy, 1);
}

GpuProgram gpu_program_pack(GpuParcel *parcel, const Program *program, const GpuLeaf *leaves) {
    Instruction *code = COPY(parcel->scratch, Instruction, program->instructions, program->instruction_count);
    for (int i = 0; i < program->instruction_count; i++)
        if (code[i].table)
            code[i].table = pack_table(parcel, code[i].table);
    return (GpuProgram){program->leaf_count,
                        program->instruction_count,
                        program->result_count,
                        PACK(parcel, leaves, program->leaf_count),
                        PACK(parcel, code, program->instruction_count),
                        PACK(parcel, program->results, program->result_count)};
}

GpuRows uploaded_rows(const UploadedPlan *plan, int network, int layer) {
    const Pass *pass = &plan->plan->networks[network].pass;
    return (GpuRows){plan->first_lines[network] + pass->first_rows[layer] * pass_channel_count(pass),
                     network_source_width(pass->network, layer)};
}

typedef struct {
    GpuParcel *parcel;
    UploadedPlan *plan;
    int formula_count;
    GpuLeaf *leaves; // of the plan's formulas
    GpuSeed *seeds;
} Packer;

// Right for the inputs. The caller sets the others.
static GpuLeaf *leaves_as_columns(Arena *arena, const Program *program) {
    GpuLeaf *leaves = NEW(arena, GpuLeaf, program->leaf_count);
    for (int k = 0; k < program->leaf_count; k++)
        leaves[k] = (GpuLeaf){LEAF_COLUMN, program->leaves[k]->index};
    return leaves;
}

// Two leaves may read one line, as second derivatives that share a channel do.
static void add_seeds(Packer *packer, const PlanLeaf *leaf, int line) {
    int *count = &packer->plan->on_gpu.seed_count;
    for (int s = 0; s < leaf->slope_count; s++) {
        GpuSeed seed = {leaf->slopes[s].formula, leaf->slopes[s].result, line};
        PUSH(packer->parcel->scratch, packer->seeds, *count, seed);
        int place = *count - 1;
        for (; place && packer->seeds[place - 1].line > line; place--)
            packer->seeds[place] = packer->seeds[place - 1];
        packer->seeds[place] = seed;
    }
}

static GpuLayer describe_layer(const UploadedPlan *plan, int n, int l) {
    const Layer *layer = &plan->plan->networks[n].pass.network->layers[l];
    GpuLayer described = {layer->activation,
                          layer->width,
                          layer->fan_in,
                          layer->offset,
                          uploaded_rows(plan, n, l).first_line,
                          .is_output = layer->is_output};
    for (int s = 0; s < layer->source_count; s++) {
        GpuRows rows = uploaded_rows(plan, n, layer->sources[s]);
        described.source_lines[s] = rows.first_line;
        described.source_widths[s] = rows.count;
    }
    return described;
}

static Visit visit_of(const Network *network, const bool *layers, int l, int s) {
    if (!layers || !layers[l])
        return LAYER_SKIPPED;
    if (s >= network->layers[l].source_count || network->layers[l].sources[s] == LAYER_FEATURES)
        return SOURCE_SKIPPED;
    return source_has_cotangent(network, layers, l, s) ? SOURCE_ADDED : SOURCE_STARTED;
}

static GpuNetwork pack_network(Packer *packer, int n) {
    GpuParcel *parcel = packer->parcel;
    UploadedPlan *plan = packer->plan;
    const NetworkPlan *step = &plan->plan->networks[n];
    const Pass *pass = &step->pass;
    int first_line = plan->first_lines[n] = plan->on_gpu.line_count, layer_count = 0, visit_count = 0;
    GpuLayer *layers = nullptr;
    Visit *visits = nullptr;
    for (int l = 0; l < pass->network->layer_count; l++)
        if (pass->layers[l])
            PUSH(parcel->scratch, layers, layer_count, describe_layer(plan, n, l));
    for (int formula = EVERY_FORMULA; formula < packer->formula_count; formula++)
        for (int l = 0; l < pass->network->layer_count; l++)
            for (int s = 0; pass->layers[l] && s < MAX_LAYER_SOURCES; s++)
                PUSH(parcel->scratch, visits, visit_count,
                     visit_of(pass->network, plan_layers_of(step, formula), l, s));
    for (int i = 0; i < step->leaf_count; i++) {
        const PlanLeaf *leaf = &plan->plan->leaves[step->leaves[i]];
        int line = first_line + leaf->row * pass_channel_count(pass) + leaf->channel;
        packer->leaves[step->leaves[i]] = (GpuLeaf){LEAF_LINE, line};
        add_seeds(packer, leaf, line);
    }
    plan->on_gpu.line_count += pass->row_count * pass_channel_count(pass);
    return (GpuNetwork){
        layer_count,
        first_line,
        PACK(parcel, layers, layer_count),
        PACK(parcel, visits, visit_count),
        pass->first_count,
        pass->second_count,
        PACK(parcel, pass->seconds, pass->second_count),
        gpu_program_pack(parcel, step->features, leaves_as_columns(parcel->scratch, step->features))};
}

// As module/layers.h lays a team's memory out, or as a program's registers lie in it.
static size_t team_bytes(const Plan *plan, int lanes, int rows_at_once) {
    double most = (double)plan->program->register_count * lanes * sizeof(double);
    for (const NetworkPlan *step = plan->networks; step < plan->networks + plan->network_count; step++) {
        most = fmax(most, (double)step->features->register_count * lanes * sizeof(double));
        double stride = staged_stride(pass_channel_count(&step->pass) * lanes);
        for (int l = 0; l < step->pass.network->layer_count; l++) {
            const Layer *layer = &step->pass.network->layers[l];
            int depth = whole_quads(layer->fan_in + 1);
            double reals = depth * stride + fmin(whole_quads(layer->width), rows_at_once) *
                                                (staged_stride(depth) + 2 * stride);
            most = fmax(most, step->pass.layers[l] ? reals * (double)plan->kernels->real_size : 0);
        }
    }
    return (size_t)most;
}

// Fewer rows of a layer at once cost less than fewer points in a task.
static void fit_team(const Gpu *gpu, UploadedPlan *uploaded) {
    enum { MOST_ROWS = 256, FEW_ROWS = 32 };
    const Plan *plan = uploaded->plan;
    int lanes = TASK_COLUMNS, rows = MOST_ROWS;
    for (int n = 0; n < plan->network_count; n++)
        while (lanes > QUAD && lanes * pass_channel_count(&plan->networks[n].pass) > TASK_COLUMNS)
            lanes /= 2;
    while (lanes > QUAD && team_bytes(plan, lanes, FEW_ROWS) > gpu->team_bytes)
        lanes /= 2;
    while (rows > QUAD && team_bytes(plan, lanes, rows) > gpu->team_bytes)
        rows -= QUAD;
    uploaded->team_bytes = team_bytes(plan, lanes, rows);
    if (uploaded->team_bytes > gpu->team_bytes)
        fail(ERROR_MACHINE,
             "--device cuda: a layer or a formula needs %zu kB of shared memory, and %s has %zu. Use "
             "--device cpu",
             uploaded->team_bytes / 1000, gpu->name, gpu->team_bytes / 1000);
    uploaded->on_gpu.lanes = lanes;
    uploaded->on_gpu.rows_at_once = rows;
}

UploadedPlan gpu_plan_pack(Arena *arena, GpuParcel *parcel, const Plan *plan, int formula_count) {
    const Program *program = plan->program;
    UploadedPlan uploaded = {.plan = plan, .first_lines = NEW(arena, int, plan->network_count)};
    GpuPlan *on_gpu = &uploaded.on_gpu;
    Packer packer = {parcel, &uploaded, formula_count, leaves_as_columns(parcel->scratch, program), nullptr};
    GpuNetwork *networks = NEW(parcel->scratch, GpuNetwork, plan->network_count);
    for (int n = 0; n < plan->network_count; n++)
        networks[on_gpu->network_count++] = pack_network(&packer, n);
    for (int k = 0; k < program->leaf_count; k++) {
        if (plan->leaves[k].lattice)
            fail(ERROR_INPUT, "--device cuda cannot train a model that holds a grid's solution");
        if (program->leaves[k]->kind != EXPR_SCALAR)
            continue;
        int weight = plan->model->scalar_offsets[program->leaves[k]->index];
        packer.leaves[k] = (GpuLeaf){LEAF_WEIGHT, weight};
        add_seeds(&packer, &plan->leaves[k], on_gpu->line_count++);
        PUSH(arena, uploaded.scalar_weights, on_gpu->scalar_count, weight);
    }
    on_gpu->networks = PACK(parcel, networks, plan->network_count);
    on_gpu->seeds = PACK(parcel, packer.seeds, on_gpu->seed_count);
    on_gpu->scalar_weights = PACK(parcel, uploaded.scalar_weights, on_gpu->scalar_count);
    on_gpu->program = gpu_program_pack(parcel, program, packer.leaves);
    fit_team(parcel->gpu, &uploaded);
    return uploaded;
}

#include "cuda/gpu_plan.h"

typedef struct {
    Arena *arena, *scratch;
    GpuPlan *plan;
    GpuLeaf *leaves; // of the plan's formulas
    GpuSeed *seeds;
} Uploader;

static const Table *upload_table(Arena *arena, const Gpu *gpu, const Table *table) {
    Table copy = {.count = table->count,
                  .at = gpu_copy_of(arena, gpu, table->at, table->count, sizeof(double)),
                  .values = gpu_copy_of(arena, gpu, table->values, table->count, sizeof(double)),
                  .hold = table->hold};
    return gpu_copy_of(arena, gpu, &copy, 1, sizeof copy);
}

static GpuProgram upload_program(const Uploader *uploader, const Program *program, const GpuLeaf *leaves) {
    Arena *arena = uploader->arena;
    const Gpu *gpu = uploader->plan->gpu;
    Instruction *code =
        COPY(uploader->scratch, Instruction, program->instructions, program->instruction_count);
    for (int i = 0; i < program->instruction_count; i++)
        if (code[i].table)
            code[i].table = upload_table(arena, gpu, code[i].table);
    if (program->register_count > uploader->plan->register_count)
        uploader->plan->register_count = program->register_count;
    return (GpuProgram){
        .leaf_count = program->leaf_count,
        .instruction_count = program->instruction_count,
        .leaves = gpu_copy_of(arena, gpu, leaves, program->leaf_count, sizeof *leaves),
        .instructions = gpu_copy_of(arena, gpu, code, program->instruction_count, sizeof *code),
        .results = gpu_copy_of(arena, gpu, program->results, program->result_count, sizeof(int))};
}

// Right for the inputs. The caller sets the others.
static GpuLeaf *leaves_as_columns(Arena *arena, const Program *program) {
    GpuLeaf *leaves = NEW(arena, GpuLeaf, program->leaf_count);
    for (int k = 0; k < program->leaf_count; k++)
        leaves[k] = (GpuLeaf){LEAF_COLUMN, program->leaves[k]->index};
    return leaves;
}

static void add_seeds(Uploader *uploader, const PlanLeaf *leaf, int line) {
    const int *results = uploader->plan->plan->program->results;
    for (int s = 0; s < leaf->slope_count; s++)
        PUSH(uploader->scratch, uploader->seeds, uploader->plan->seed_count,
             (GpuSeed){leaf->slopes[s].formula, results[leaf->slopes[s].result], line});
}

static GpuNetwork upload_network(Uploader *uploader, const NetworkPlan *step) {
    GpuPlan *plan = uploader->plan;
    const Pass *pass = &step->pass;
    GpuNetwork network = {
        step, upload_program(uploader, step->features, leaves_as_columns(uploader->scratch, step->features)),
        gpu_copy_of(uploader->arena, plan->gpu, pass->seconds, pass->second_count, sizeof *pass->seconds)};
    network.features.first_line = plan->line_count;
    network.features.line_count = step->features->result_count;
    for (int i = 0; i < step->leaf_count; i++) {
        const PlanLeaf *leaf = &plan->plan->leaves[step->leaves[i]];
        int line = plan->line_count + leaf->row * pass_channel_count(pass) + leaf->channel;
        uploader->leaves[step->leaves[i]] = (GpuLeaf){LEAF_LINE, line};
        add_seeds(uploader, leaf, line);
    }
    plan->line_count += pass->row_count * pass_channel_count(pass);
    return network;
}

GpuPlan gpu_plan_create(Arena *arena, const Gpu *gpu, const Plan *given) {
    const Program *program = given->program;
    GpuPlan plan = {.gpu = gpu, .plan = given, .networks = NEW(arena, GpuNetwork, given->network_count)};
    Arena *scratch = arena_create(arena);
    Uploader uploader = {arena, scratch, &plan, leaves_as_columns(scratch, program), nullptr};
    for (int n = 0; n < given->network_count; n++)
        plan.networks[n] = upload_network(&uploader, &given->networks[n]);
    for (int k = 0; k < program->leaf_count; k++) {
        if (given->leaves[k].lattice)
            fail(ERROR_INPUT, "--device cuda cannot train a model that holds a grid's solution");
        if (program->leaves[k]->kind != EXPR_SCALAR)
            continue;
        int weight = given->model->scalar_offsets[program->leaves[k]->index];
        uploader.leaves[k] = (GpuLeaf){LEAF_WEIGHT, weight};
        add_seeds(&uploader, &given->leaves[k], plan.line_count++);
        PUSH(arena, plan.scalar_weights, plan.scalar_count, weight);
    }
    plan.program = upload_program(&uploader, program, uploader.leaves);
    plan.seeds = gpu_copy_of(arena, gpu, uploader.seeds, plan.seed_count, sizeof(GpuSeed));
    arena_free(scratch);
    return plan;
}

#include "model/loss_layout.h"

static Block plan_block(Arena *arena, const Model *model, const LossBlock *given, const Kernels *kernels) {
    Block block = {.site_count = given->site_count,
                   .formula_count = given->formula_count,
                   .column_count = model->input_count + given->extra_columns,
                   .part_count = given->part_count,
                   .parts = NEW(arena, Part, given->part_count)};
    const Expr **formulas = NEW(arena, const Expr *, given->formula_count);
    for (int p = 0; p < given->part_count; p++) {
        const LossPart *part = &given->parts[p];
        for (int j = 0; j < given->formula_count; j++)
            formulas[j] = part->formulas[j] ? part->formulas[j] : expr_number(model->pool, 0);
        const Plan *plan = plan_create(arena, model, formulas, given->formula_count, kernels, true);
        block.parts[p] =
            (Part){plan, part->points, part->weights, part->group_size ? part->group_size : 1, block.bytes};
        block.bytes += plan->bytes;
    }
    return block;
}

static Support find_support(Arena *arena, const Block *block, int formula, int weight_count) {
    Support support = {.block = block, .formula = formula};
    Arena *scratch = arena_create(arena);
    bool *touched = NEW(scratch, bool, weight_count);
    for (int p = 0; p < block->part_count; p++)
        plan_mark_weights(block->parts[p].plan, formula, touched);
    for (int w = 0; w < weight_count; w++) {
        if (touched[w] && (!w || !touched[w - 1]))
            PUSH(arena, support.spans, support.span_count, (Span){w, 0});
        if (touched[w])
            support.spans[support.span_count - 1].count++;
    }
    arena_free(scratch);
    return support;
}

LossLayout loss_lay_out(Arena *arena, const Model *model, const LossBlock *blocks, int block_count,
                        const Kernels *kernels) {
    LossLayout layout = {.block_count = block_count, .blocks = NEW(arena, Block, block_count)};
    for (int b = 0; b < block_count; b++) {
        Block *block = &layout.blocks[b];
        *block = plan_block(arena, model, &blocks[b], kernels);
        block->first_row = layout.row_count;
        layout.row_count += (size_t)block->site_count * block->formula_count;
        for (int j = 0; j < block->formula_count; j++)
            PUSH(arena, layout.supports, layout.support_count,
                 find_support(arena, block, j, model->weight_count));
    }
    return layout;
}

// A loss's blocks, planned: what the CPU and the GPU both run.
#pragma once

#include "model/loss.h"
#include "model/plan.h"

typedef struct {
    const Plan *plan;
    const double *points, *weights;
    int group_size;
    size_t memory_at; // of its plan, within the block's bytes
} Part;

typedef struct {
    int site_count, formula_count, column_count, part_count;
    Part *parts;
    size_t first_row, bytes;
} Block;

typedef struct {
    int first, count;
} Span;

// The weights that the rows of one formula of a block depend on.
typedef struct {
    const Block *block;
    int formula, span_count;
    Span *spans;
} Support;

typedef struct {
    int block_count, support_count;
    Block *blocks;
    Support *supports; // block by block, and formula by formula
    size_t row_count;
} LossLayout;

LossLayout loss_lay_out(Arena *arena, const Model *model, const LossBlock *blocks, int block_count,
                        const Kernels *kernels);

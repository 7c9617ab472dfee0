// The part of kernels.h that is in double precision whatever the network's.
#pragma once

#include "formula/table.h"

#define MATH(name, accuracy, x) name(x)
#define POWER pow
#define look_up table_look_up

INLINE double read_real(const GpuTile *tile, const void *reals, size_t index) {
    return tile->single ? ((const float *)reals)[index] : ((const double *)reals)[index];
}

INLINE void write_real(const GpuTile *tile, void *reals, size_t index, double value) {
    if (tile->single)
        ((float *)reals)[index] = (float)value;
    else
        ((double *)reals)[index] = value;
}

INLINE double *register_at(const GpuTile *tile, int index, size_t point) {
    return tile->registers + index * tile->point_count + point;
}

INLINE double point_weight(const GpuTile *tile, size_t point) {
    return tile->point_weights ? tile->point_weights[point] : 1;
}

INLINE double leaf_value(const GpuTile *tile, GpuLeaf leaf, size_t point) {
    switch (leaf.source) {
    case LEAF_COLUMN: return tile->points[point * tile->column_count + leaf.index];
    case LEAF_WEIGHT: return read_real(tile, tile->weights, leaf.index);
    default: return read_real(tile, tile->units, leaf.index * tile->point_count + point);
    }
}

INLINE double operate(const GpuTile *tile, Instruction step, size_t point) {
    double a = step.operand_count > 0 ? *register_at(tile, step.operands[0], point) : 0;
    double b = step.operand_count > 1 ? *register_at(tile, step.operands[1], point) : 0;
    double c = step.operand_count > 2 ? *register_at(tile, step.operands[2], point) : 0;
#define RETURN(operation, result)                                                                            \
    case operation: return result;
    switch (step.operation) {
        OPERATIONS(RETURN)
    default: return NAN;
    }
}

KERNEL(run_program, RunProgram, run_program) {
    const GpuTile *tile = &given->tile;
    const GpuProgram *program = &given->program;
    for (int k = 0; k < program->leaf_count; k++)
        *register_at(tile, k, thread) = leaf_value(tile, program->leaves[k], thread);
    for (int i = 0; i < program->instruction_count; i++)
        *register_at(tile, program->instructions[i].target, thread) =
            operate(tile, program->instructions[i], thread);
    for (int j = 0; j < program->line_count; j++)
        write_real(tile, tile->units, (program->first_line + j) * tile->point_count + thread,
                   *register_at(tile, program->results[j], thread));
}

KERNEL(add_rows, AddRows, add_rows) {
    const GpuTile *tile = &given->tile;
    size_t formula = thread / tile->site_count, site = thread % tile->site_count;
    double sum = 0;
    for (size_t p = site * tile->group_size; p < (site + 1) * tile->group_size; p++)
        sum += point_weight(tile, p) * *register_at(tile, given->results[formula], p);
    given->rows[formula * given->row_stride + site] += sum;
}

KERNEL(add_seeds, AddSeeds, add_seeds) {
    const GpuTile *tile = &given->tile;
    for (int s = 0; s < given->seed_count; s++) {
        GpuSeed seed = given->seeds[s];
        if (!given->rows && seed.formula != given->formula)
            continue;
        double row =
            given->rows ? given->rows[seed.formula * given->row_stride + thread / tile->group_size] : 1;
        double share = row * point_weight(tile, thread) * *register_at(tile, seed.slope, thread);
        size_t index = seed.line * tile->point_count + thread;
        write_real(tile, tile->cotangents, index, read_real(tile, tile->cotangents, index) + share);
    }
}

KERNEL(add_strided, AddStrided, add_strided) {
    given->to[thread * given->to_step] += given->from[thread * given->from_step];
}

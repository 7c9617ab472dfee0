// What the GPU's kernels are given. Every pointer here is to the GPU's memory.
//
// A tile's units are lines of `point_count` reals: network after network, row after row as in a Pass, and a
// line for each channel. Its cotangents have the same lines, and then one for each scalar.
#pragma once

#include "kernel/instruction.h"
#include "kernel/pass.h"

// Some sites of one part of a block. Point p belongs to site p / group_size.
typedef struct {
    bool single; // the precision of `weights`, `units` and `cotangents`
    size_t site_count, group_size, point_count, column_count;
    const void *weights;
    const double *points;        // [point][column]
    const double *point_weights; // or null for 1
    double *registers;           // [register][point]
    void *units, *cotangents;    // [line][point]
} GpuTile;

typedef enum { LEAF_COLUMN, LEAF_WEIGHT, LEAF_LINE } LeafSource;

typedef struct {
    LeafSource source;
    int index;
} GpuLeaf;

typedef struct {
    int leaf_count, instruction_count;
    const GpuLeaf *leaves;
    const Instruction *instructions;
    const int *results;
    int first_line, line_count; // the first results are copied to these units
} GpuProgram;

// A register that holds the slope of a formula with respect to a line.
typedef struct {
    int formula, slope, line;
} GpuSeed;

// A thread for each point.
typedef struct {
    GpuTile tile;
    GpuProgram program;
} RunProgram;

// rows[formula][site] += Σ over the group, weight × result. A thread for each row.
typedef struct {
    GpuTile tile;
    const int *results;
    double *rows;
    size_t row_stride;
} AddRows;

// cotangent += row × weight × slope, or without `rows`, weight × slope of one formula. A thread for each
// point.
typedef struct {
    GpuTile tile;
    const GpuSeed *seeds;
    int seed_count, formula;
    const double *rows;
    size_t row_stride;
} AddSeeds;

// One layer, forward or back. A thread for each unit and point.
typedef struct {
    Activation activation;
    Pass pass; // only its channels and stride
    size_t point_count;
    const void *biases;
    void *units, *cotangents;
} Activate;

// jacobian[i*fan_in + j][site] += Σ over the group and the channels, left[i] × right[j]. A thread for each.
typedef struct {
    const void *left, *right;
    size_t right_count, stride, channel_count, site_count, group_size, fan_in;
    double *jacobian;
} AddJacobian;

// to[i*to_step] += from[i*from_step]. A thread for each i.
typedef struct {
    const double *from;
    double *to;
    size_t from_step, to_step;
} AddStrided;

typedef union {
    Activate activate;
    AddJacobian add_jacobian;
    RunProgram run_program;
    AddRows add_rows;
    AddSeeds add_seeds;
    AddStrided add_strided;
} KernelArguments;

typedef enum {
    KERNEL_ACTIVATE,
    KERNEL_ACTIVATE_BACKWARD,
    KERNEL_ADD_JACOBIAN,
    // In double precision only.
    KERNEL_RUN_PROGRAM,
    KERNEL_ADD_ROWS,
    KERNEL_ADD_SEEDS,
    KERNEL_ADD_STRIDED
} KernelName;

// The threads of a kernel never meet: none reads what another writes.
typedef void (*GpuKernel)(size_t thread_count, KernelArguments arguments);

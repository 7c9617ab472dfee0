// A SeparableLoss, as the kernels read it. See separable/loss_parts.h.
#pragma once

#include "cuda/network_arguments.h"

constexpr int GPU_ORDERS = 3;

// Its tables start at these places among all the factors'.
typedef struct {
    int axis, field, rank, padded_rank, basis_count, offset;
    size_t values, basis, mix;
} GpuFactor;

typedef struct {
    int factor, order;
} GpuFactorOrder;

// A derivative of a field, and the register in which a formula's slope by it ends.
typedef struct {
    int factor_count, slope;
    const GpuFactorOrder *factors;
} GpuChannel;

typedef struct {
    GpuProgram program;
    int channel_count, group, given_count, value; // the last is the formula's register
    const GpuChannel *channels;
    size_t first_point, point_count, first_register;
    const int *nodes;      // [point][axis]
    const double *weights; // [point]
    const double *given;   // [tile][given leaf][TILE]
} GpuPiece;

typedef struct {
    size_t first_row, row_count;
    int first_piece, piece_count;
    const double *targets; // or null
} GpuTerm;

typedef struct {
    int count;
    size_t first_row;
    const int *rows;
    const double *weights;
} GpuMoment;

// A thread for each point, each row of the terms, or each moment; for J, also for each weight.
typedef struct {
    int axis_count, tile;
    size_t weight_count, row_count; // the latter without the moments
    const GpuFactor *factors;
    const GpuPiece *pieces;
    const GpuTerm *terms;
    const GpuMoment *moments;
    const double *tables;
    double *registers; // [piece][register][point]
    double *rows;
    // J of the rows from `first_row` on, as [row][stride], and the sums so far of that of the moments.
    size_t first_row, rows_held, stride;
    double *jacobian, *moments_jacobian;
} SeparablePass;

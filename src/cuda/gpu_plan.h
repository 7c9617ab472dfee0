// A Plan on the GPU. A tile there has thousands of points, so each layer is a few large matrix products.
#pragma once

#include "cuda/gpu.h"
#include "model/plan.h"

typedef struct {
    const NetworkPlan *step;
    GpuProgram features; // its first line is the network's
    const SecondChannel *seconds;
} GpuNetwork;

typedef struct {
    const Gpu *gpu;
    const Plan *plan;
    GpuProgram program;
    GpuNetwork *networks;
    const GpuSeed *seeds;
    int seed_count, scalar_count;
    int *scalar_weights;            // [scalar], whose lines are the last
    int register_count, line_count; // that a tile needs
} GpuPlan;

// `given` must be reversible.
GpuPlan gpu_plan_create(Arena *arena, const Gpu *gpu, const Plan *given);

// Leaves the formulas in the tile's registers.
void gpu_plan_forward(const GpuPlan *plan, const GpuTile *tile);

// Either gradient += Jᵀ rows, with EVERY_FORMULA, or jacobian += the J of one formula.
typedef struct {
    int formula;
    const double *rows; // [formula][row_stride]
    size_t row_stride;
    void *gradient;   // [weight], in the tile's precision
    double *jacobian; // [weight][site]
    const void *ones; // [point], in the tile's precision: what a bias multiplies
} GpuReverse;

// After gpu_plan_forward on the same tile.
void gpu_plan_backward(const GpuPlan *plan, const GpuTile *tile, const GpuReverse *reverse);

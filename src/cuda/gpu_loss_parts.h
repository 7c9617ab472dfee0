// The inside of a GPU's loss. Its points go through in waves, each with a share of every block's sites.
#pragma once

#include "cuda/gpu_plan.h"
#include "model/loss_layout.h"

typedef struct {
    const Block *block;
    const Support *supports; // [formula]
    UploadedPlan *plans;     // [part]
    size_t *points_at;       // [part]: among all points' numbers. Its weights follow its points
} GpuBlock;

// A block's share of a wave.
typedef struct {
    size_t site_count;
    int first_batch, first_task, task_count;
} WaveBlock;

typedef struct {
    WaveBlock *blocks;
    size_t row_count;
    RunTasks tasks;
} Wave;

typedef struct {
    Arena *arena, *wave_arena;
    const Gpu *gpu;
    const Kernels *kernels;
    bool single;
    size_t weight_count, row_count, team_bytes;
    int block_count;
    GpuBlock *blocks;
    size_t number_count;
    double *staged_numbers; // the points and their weights
    double *staged_rows;
    void *staged_weights; // in the kernels' precision

    // These are on the GPU.
    void *weights, *linearized_weights;
    double *numbers, *gradient;
    double *rows; // and after them a flag, which a gradient that is not finite raises

    bool holds_jacobian;
    int wave_count; // 0 until they are planned
    Wave *waves;
    size_t team_count;
    void *gradients;  // [team][weight]
    double *jacobian; // [weight][site of one block in one wave]
} GpuLoss;

// Takes the memory for as few waves as fit. Does nothing the second time, unless J is now wanted too.
void gpu_loss_plan_waves(GpuLoss *loss, bool with_jacobian);

// One pass over all the points, and what it is to compute. All results stay on the GPU.
typedef struct {
    const void *weights;
    bool fills_rows, pulls_back;
    double *gram; // or null
} Sweep;

void gpu_loss_sweep(GpuLoss *loss, Sweep sweep);

// Adds the JᵀJ of a wave that has just gone forward.
void gpu_loss_add_gram(const GpuLoss *loss, const Wave *wave, const void *weights, double *gram);

// A Plan, copied to the GPU.
#pragma once

#include "cuda/gpu.h"
#include "model/plan.h"

typedef struct {
    GpuPlan on_gpu;
    const Plan *plan;
    size_t team_bytes;   // of shared memory
    int *first_lines;    // [network]
    int *scalar_weights; // [scalar]
} UploadedPlan;

// `plan` must be reversible. The copy is there once `parcel` is closed.
UploadedPlan gpu_plan_pack(Arena *arena, GpuParcel *parcel, const Plan *plan, int formula_count);

GpuProgram gpu_program_pack(GpuParcel *parcel, const Program *program, const GpuLeaf *leaves);

// A layer's rows, or the features', among a task's lines.
GpuRows uploaded_rows(const UploadedPlan *plan, int network, int layer);

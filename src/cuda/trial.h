// Whether a GPU computes what the CPU does.
#pragma once

#include "cuda/gpu.h"

// Takes one small batch through every kernel, in both precisions, and through a factor and a solve. Fails if
// the CPU's results differ.
void gpu_require_agreement(Arena *arena, const Gpu *gpu);

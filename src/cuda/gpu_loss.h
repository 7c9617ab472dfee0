// The loss of model/loss.h, and the normal equations of any loss, on a GPU.
#pragma once

#include "cuda/gpu.h"
#include "model/loss.h"
#include "optim/normal_equations.h"

// As loss_create. The first call takes the memory for a tile, and the first `linearize` takes more.
LeastSquares gpu_loss_create(Arena *arena, const Gpu *gpu, const Model *model, const LossBlock *blocks,
                             int block_count, Precision precision);

bool is_gpu_loss(LeastSquares problem);

// Its `linearize`, with `gram` in the GPU's memory.
void gpu_loss_linearize(void *self, const double *weights, double *rows, double *gram);

// A GPU's loss builds JᵀJ in place. Any other builds it on the CPU, and it is copied over.
NormalEquations gpu_normal_equations(Arena *arena, const Gpu *gpu, LeastSquares problem);

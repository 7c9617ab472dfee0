// Losses and their optimizers' state on a GPU. The `linearize` of these losses fills a matrix in the GPU's
// memory, whose rows lie gpu_stride(weight_count) apart.
#pragma once

#include "cuda/gpu.h"
#include "model/loss.h"
#include "optim/adam.h"
#include "optim/normal_equations.h"
#include "separable/loss.h"

// As loss_create. The first call takes the memory for a wave of points, and the first `linearize` takes more.
LeastSquares gpu_loss_create(Arena *arena, const Gpu *gpu, const Model *model, const LossBlock *blocks,
                             int block_count, Precision precision);

// As adam_descent_create, for such a loss.
AdamDescent gpu_adam_descent(Arena *arena, Adam *adam, LeastSquares problem, double *weights);

// As separable_loss_least_squares.
LeastSquares gpu_separable_loss(Arena *arena, const Gpu *gpu, SeparableLoss *loss);

// As normal_equations_create, for either.
NormalEquations gpu_normal_equations(Arena *arena, const Gpu *gpu, LeastSquares problem);

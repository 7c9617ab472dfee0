// Where a run trains. Trainers ask here for a loss and an optimizer, and need not know which device has them.
#pragma once

#include "base/run.h"
#include "model/loss.h"
#include "optim/adam.h"
#include "optim/gauss_newton.h"
#include "separable/loss.h"

// Gives the run a GPU that agrees with the CPU, for as long as the arena lasts, or fails and says why.
void device_use_gpu(Arena *arena, Run *run);

// As loss_create. `threads` are for the CPU.
LeastSquares device_loss(Arena *arena, const Run *run, const Model *model, const LossBlock *blocks,
                         int block_count, Precision precision, int threads);

// As separable_loss_least_squares.
LeastSquares device_separable_loss(Arena *arena, const Run *run, SeparableLoss *loss);

// As gauss_newton_create, for a loss from either of those.
GaussNewton *device_gauss_newton(Arena *arena, const Run *run, LeastSquares problem);

// As adam_descent_create, for one from device_loss.
AdamDescent device_adam(Arena *arena, const Run *run, Adam *adam, LeastSquares loss, double *weights);

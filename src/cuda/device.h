// Where a run trains. Trainers ask here for a loss and an optimizer, and need not know which device has them.
#pragma once

#include "base/run.h"
#include "model/loss.h"
#include "optim/gauss_newton.h"

// Gives the run a GPU that agrees with the CPU, for as long as the arena lasts, or fails and says why.
void device_use_gpu(Arena *arena, Run *run);

// As loss_create. `threads` are for the CPU.
LeastSquares device_loss(Arena *arena, const Run *run, const Model *model, const LossBlock *blocks,
                         int block_count, Precision precision, int threads);

// As gauss_newton_create, for a loss from anywhere.
GaussNewton *device_gauss_newton(Arena *arena, const Run *run, LeastSquares problem);

#include "cuda/device.h"

#include "cuda/gpu_loss.h"
#include "cuda/trial.h"

void device_use_gpu(Arena *arena, Run *run) {
    const Gpu *gpu = gpu_open(arena, "libpinnace-cuda-" PINNACE_VERSION ".so");
    gpu_require_agreement(arena, gpu);
    run->gpu = gpu;
    run_note(run, "Training on %s.", gpu->name);
}

LeastSquares device_loss(Arena *arena, const Run *run, const Model *model, const LossBlock *blocks,
                         int block_count, Precision precision, int threads) {
    return run->gpu ? gpu_loss_create(arena, run->gpu, model, blocks, block_count, precision)
                    : loss_create(arena, model, blocks, block_count, kernels_best(precision), threads);
}

GaussNewton *device_gauss_newton(Arena *arena, const Run *run, LeastSquares problem) {
    return gauss_newton_create(arena, problem,
                               run->gpu ? gpu_normal_equations(arena, run->gpu, problem)
                                        : normal_equations_create(arena, problem));
}

LeastSquares device_separable_loss(Arena *arena, const Run *run, SeparableLoss *loss) {
    return run->gpu ? gpu_separable_loss(arena, run->gpu, loss) : separable_loss_least_squares(arena, loss);
}

AdamDescent device_adam(Arena *arena, const Run *run, Adam *adam, LeastSquares loss, double *weights) {
    return (run->gpu ? gpu_adam_descent : adam_descent_create)(arena, adam, loss, weights);
}

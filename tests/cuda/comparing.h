// One loss on both devices.
#pragma once

#include "testing.h"

#include "cuda/gpu_loss.h"
#include "model/varied_blocks.h"
#include "separable/bench.h"

typedef struct {
    const Gpu *gpu;
    LeastSquares on_cpu, on_gpu;
    double within; // of the largest entry
} Losses;

static inline Losses both_losses(Arena *arena, const Gpu *gpu, const Model *model, const LossBlock *blocks,
                                 int block_count, Precision precision) {
    return (Losses){gpu, loss_create(arena, model, blocks, block_count, kernels_best(precision), 1),
                    gpu_loss_create(arena, gpu, model, blocks, block_count, precision),
                    precision == PRECISION_SINGLE ? 1e-5 : 1e-12};
}

// Twice, since nothing may be left over from the first time. `gpu` is null for the CPU's loss.
static inline double *gram_of(Arena *arena, const Gpu *gpu, LeastSquares loss, const double *weights,
                              double *rows) {
    size_t n = loss.weight_count, stride = gpu_stride(n);
    double *gram = NEW(arena, double, n *n),
           *filled = gpu ? gpu_alloc(arena, gpu, n * stride, sizeof(double)) : gram;
    for (int repeat = 0; repeat < 2; repeat++)
        loss.linearize(loss.self, weights, rows, filled);
    for (size_t i = 0; gpu && i < n; i++)
        gpu_download(gpu, gram + i * n, filled + i * stride, n * sizeof(double));
    for (size_t i = 0; i < n; i++)
        memset(gram + i * n, 0, i * sizeof(double));
    return gram;
}

static inline void assert_losses_agree(Arena *arena, const double *weights, Losses losses) {
    size_t n = losses.on_cpu.weight_count, m = losses.on_cpu.row_count;
    assert_int_equal(losses.on_gpu.row_count, m);
    const double *other_weights = random_numbers(arena, n, 8), *other_rows = random_numbers(arena, m, 9);
    struct {
        double *rows[3], *gradient, *gram, *pulled;
    } sides[2];
    for (int side = 0; side < 2; side++) {
        LeastSquares loss = side ? losses.on_gpu : losses.on_cpu;
        sides[side].rows[0] = NEW(arena, double, m);
        sides[side].gradient = NEW(arena, double, n);
        if (losses.on_gpu.gradient)
            loss.gradient(loss.self, weights, sides[side].rows[0], sides[side].gradient);
        sides[side].rows[1] = NEW(arena, double, m);
        sides[side].gram = gram_of(arena, side ? losses.gpu : nullptr, loss, weights, sides[side].rows[1]);
        sides[side].rows[2] = rows_of(arena, loss, other_weights);
        loss.pull_back(loss.self, other_rows, sides[side].pulled = NEW(arena, double, n));
    }
    for (int i = !losses.on_gpu.gradient; i < 3; i++)
        assert_all_near("row", sides[1].rows[i], sides[0].rows[i], m, losses.within);
    if (losses.on_gpu.gradient)
        assert_all_near("gradient", sides[1].gradient, sides[0].gradient, n, losses.within);
    assert_all_near("gram", sides[1].gram, sides[0].gram, n * n, losses.within);
    assert_all_near("pull-back", sides[1].pulled, sides[0].pulled, n, losses.within);
}

// Terms of every kind, with moments.
static inline Losses both_separable_losses(Arena *arena, const Gpu *gpu, double **weights) {
    Bench bench = bench_create(arena);
    const Collocation *collocation = collocate(&bench, bench.network);
    SeparableLoss *losses[2];
    for (int side = 0; side < 2; side++)
        losses[side] = separable_loss_create(arena, bench.network, collocation, nullptr);
    *weights = separable_loss_weights(arena, losses[0]);
    return (Losses){gpu, separable_loss_least_squares(arena, losses[0]),
                    gpu_separable_loss(arena, gpu, losses[1]), 1e-12};
}

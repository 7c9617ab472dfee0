// One loss on both devices.
#pragma once

#include "testing.h"

#include "cuda/gpu_loss.h"
#include "model/varied_blocks.h"

typedef struct {
    LeastSquares on_cpu, on_gpu;
    double within; // of the largest entry
} Losses;

static inline Losses both_losses(Arena *arena, const Gpu *gpu, const Model *model, const LossBlock *blocks,
                                 int block_count, Precision precision) {
    return (Losses){loss_create(arena, model, blocks, block_count, kernels_best(precision), 1),
                    gpu_loss_create(arena, gpu, model, blocks, block_count, precision),
                    precision == PRECISION_SINGLE ? 1e-5 : 1e-12};
}

static inline void assert_losses_agree(Arena *arena, const Model *model, Losses losses) {
    size_t n = model->weight_count, m = losses.on_cpu.row_count;
    assert_int_equal(losses.on_gpu.row_count, m);
    const double *other_weights = random_numbers(arena, n, 8), *other_rows = random_numbers(arena, m, 9);
    struct {
        double *rows[3], *gradient, *gram, *pulled;
    } sides[2];
    for (int side = 0; side < 2; side++) {
        LeastSquares loss = side ? losses.on_gpu : losses.on_cpu;
        loss.gradient(loss.self, model->weights, sides[side].rows[0] = NEW(arena, double, m),
                      sides[side].gradient = NEW(arena, double, n));
        sides[side].rows[1] = NEW(arena, double, m);
        sides[side].gram = NEW(arena, double, n *n);
        for (int repeat = 0; repeat < 2; repeat++)
            loss.linearize(loss.self, model->weights, sides[side].rows[1], sides[side].gram);
        sides[side].rows[2] = rows_of(arena, loss, other_weights);
        loss.pull_back(loss.self, other_rows, sides[side].pulled = NEW(arena, double, n));
    }
    for (int i = 0; i < 3; i++)
        assert_all_near("row", sides[1].rows[i], sides[0].rows[i], m, losses.within);
    assert_all_near("gradient", sides[1].gradient, sides[0].gradient, n, losses.within);
    assert_all_near("gram", sides[1].gram, sides[0].gram, n * n, losses.within);
    assert_all_near("pull-back", sides[1].pulled, sides[0].pulled, n, losses.within);
}

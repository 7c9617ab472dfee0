#include "optim/adam.h"

#include <math.h>

constexpr double MEAN_DECAY = 0.9;
constexpr double SQUARE_DECAY = 0.999;
constexpr double EPSILON = 1e-8;

Adam *adam_create(Arena *arena, int weight_count, Precision precision, double rate) {
    Adam *adam = NEW(arena, Adam, 1);
    *adam = (Adam){.rate = rate, .weight_count = weight_count, .kernels = kernels_best(precision)};
    adam->means = arena_alloc(arena, weight_count, adam->kernels->real_size);
    adam->squares = arena_alloc(arena, weight_count, adam->kernels->real_size);
    return adam;
}

// w -= rate m̂ / (√v̂ + ε), with m̂ = m / (1 - β1^t) and v̂ = v / (1 - β2^t)
void adam_step(Adam *adam, void *weights, const void *gradient) {
    double t = (double)++adam->step_count, root_correction = sqrt(1 - pow(SQUARE_DECAY, t));
    AdamStep step = {.rate = adam->rate * root_correction / (1 - pow(MEAN_DECAY, t)),
                     .mean_decay = MEAN_DECAY,
                     .square_decay = SQUARE_DECAY,
                     .epsilon = EPSILON * root_correction};
    adam->kernels->adam(&step, gradient, adam->means, adam->squares, weights, adam->weight_count);
}

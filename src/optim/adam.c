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
AdamStep adam_next_step(const Adam *adam) {
    double t = (double)adam->step_count + 1, root_correction = sqrt(1 - pow(SQUARE_DECAY, t));
    return (AdamStep){.rate = adam->rate * root_correction / (1 - pow(MEAN_DECAY, t)),
                      .mean_decay = MEAN_DECAY,
                      .square_decay = SQUARE_DECAY,
                      .epsilon = EPSILON * root_correction};
}

void adam_step(Adam *adam, void *weights, const void *gradient) {
    AdamStep step = adam_next_step(adam);
    adam->kernels->adam(&step, gradient, adam->means, adam->squares, weights, adam->weight_count);
    adam->step_count++;
}

typedef struct {
    Adam *adam;
    LeastSquares loss;
    double *weights, *gradient;
    void *own_weights, *own_gradient; // in Adam's precision
} Descent;

static bool is_all_finite(const double *values, size_t count) {
    double zero = 0;
#pragma omp simd reduction(+ : zero)
    for (size_t i = 0; i < count; i++)
        zero += 0 * values[i];
    return zero == 0;
}

// Adam ignores the gradient's scale, so Jᵀr serves for 2 Jᵀr.
static bool descend(void *self, double *rows) {
    const Descent *descent = self;
    Adam *adam = descent->adam;
    descent->loss.gradient(descent->loss.self, descent->weights, rows, descent->gradient);
    if (!is_all_finite(descent->gradient, adam->weight_count))
        return false;
    adam->kernels->from_double(descent->gradient, descent->own_gradient, adam->weight_count);
    adam_step(adam, descent->own_weights, descent->own_gradient);
    adam->kernels->to_double(descent->own_weights, descent->weights, adam->weight_count);
    return true;
}

static void fetch(void *self) {
    const Descent *descent = self;
    descent->adam->kernels->to_double(descent->own_weights, descent->weights, descent->adam->weight_count);
}

AdamDescent adam_descent_create(Arena *arena, Adam *adam, LeastSquares loss, double *weights) {
    size_t count = adam->weight_count, size = adam->kernels->real_size;
    Descent descent = {adam,
                       loss,
                       weights,
                       NEW(arena, double, count),
                       arena_alloc(arena, count, size),
                       arena_alloc(arena, count, size)};
    adam->kernels->from_double(weights, descent.own_weights, count);
    return (AdamDescent){COPY(arena, Descent, &descent, 1), descend, fetch};
}

// Adam (Kingma and Ba, "Adam: A Method for Stochastic Optimization") on a flat vector of weights.
#pragma once

#include "kernel/kernels.h"

typedef struct {
    double rate; // may be set between steps
    long step_count;
    size_t weight_count;
    void *means, *squares; // the moments, in the optimizer's precision
    const Kernels *kernels;
} Adam;

Adam *adam_create(Arena *arena, int weight_count, Precision precision, double rate);

// Both arrays hold floats or doubles, as `precision` said.
void adam_step(Adam *adam, void *weights, const void *gradient);

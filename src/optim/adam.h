// Adam (Kingma and Ba, "Adam: A Method for Stochastic Optimization") on a flat vector of weights.
#pragma once

#include "kernel/kernels.h"
#include "optim/least_squares.h"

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

// What that does next. The caller counts the step.
AdamStep adam_next_step(const Adam *adam);

// Adam on a loss. Its weights and moments may be on another device.
typedef struct {
    void *self;
    // Fills the rows, and moves on from there. False, with nothing moved, if the gradient is not finite.
    bool (*step)(void *self, double *rows);
    // Brings `weights` and Adam's moments up to date.
    void (*fetch)(void *self);
} AdamDescent;

// On the CPU, from `weights` and the moments that `adam` has now.
AdamDescent adam_descent_create(Arena *arena, Adam *adam, LeastSquares loss, double *weights);

// The system (JᵀJ + D) x = b of a least-squares problem, with D diagonal. Its matrices stay with the device
// that factors them; only vectors pass through here.
#pragma once

#include "base/arena.h"
#include "optim/least_squares.h"

typedef struct {
    void *self;
    // Calls for the problem's `linearize`, keeps JᵀJ, and gives its diagonal.
    void (*linearize)(void *self, const double *weights, double *rows, double *gram_diagonal);
    // False if JᵀJ + D is not positive definite. JᵀJ is kept for another try.
    bool (*factor)(void *self, const double *damping);
    // b becomes x, by the last factor.
    void (*solve)(void *self, double *vector);
} NormalEquations;

// On the CPU.
NormalEquations normal_equations_create(Arena *arena, LeastSquares problem);

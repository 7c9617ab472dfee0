// What an optimizer needs of a loss |r(w)|^2. J is dr/dw.
#pragma once

#include <stddef.h>

typedef struct {
    void *self;
    int weight_count;
    size_t row_count;
    void (*residuals)(void *self, const double *weights, double *rows);
    // Fixes the weights at which J is taken, and fills rows and gram = JᵀJ: entry (i, j), for i <= j only, is
    // gram[i*weight_count + j].
    void (*linearize)(void *self, const double *weights, double *rows, double *gram);
    // product = Jᵀ rows, with the J of the last `linearize`, whatever `residuals` has been given since.
    void (*pull_back)(void *self, const double *rows, double *product);
    // Fills rows and gradient = Jᵀ rows in one pass, for first-order methods. May be null.
    void (*gradient)(void *self, const double *weights, double *rows, double *gradient);
} LeastSquares;

// Levenberg-Marquardt with geodesic acceleration.
#pragma once

#include "base/arena.h"
#include "optim/normal_equations.h"

typedef struct {
    LeastSquares problem;
    double damping;         // added to the diagonal of JᵀJ; may be set between steps
    const double *firmness; // [weight]: what each takes of the damping, or null for 1
    double loss;            // |rows|^2
    double *rows;           // at the weights that the last step left
    struct GaussNewtonWork *work;
} GaussNewton;

// `equations` must be those of `problem`.
GaussNewton *gauss_newton_create(Arena *arena, LeastSquares problem, NormalEquations equations);

// Moves `weights` downhill. False, with the weights as they were, if no damping lowers the loss.
bool gauss_newton_step(GaussNewton *optimizer, double *weights);

// After a step that moved: takes out what is left of its curvature. That is little of the loss, but it lies
// along the smoothest changes of the residual, which do the most harm.
void gauss_newton_polish(GaussNewton *optimizer, double *weights);

// Takes J at `weights` and factors JᵀJ + damping, with no step.
void gauss_newton_linearize(GaussNewton *optimizer, const double *weights);

// change = -(JᵀJ + damping)⁻¹ Jᵀ rows, with that J: how the best weights move when `rows` is added to
// the residuals.
void gauss_newton_respond(GaussNewton *optimizer, const double *rows, double *change);

#include "optim/normal_equations.h"

#include <cblas.h>

#include "optim/cholesky.h"

typedef struct {
    LeastSquares problem;
    double *gram;
    Cholesky *cholesky;
} Matrices;

static void linearize(void *self, const double *weights, double *rows, double *gram_diagonal) {
    const Matrices *matrices = self;
    int count = matrices->problem.weight_count;
    matrices->problem.linearize(matrices->problem.self, weights, rows, matrices->gram);
    cblas_dcopy(count, matrices->gram, count + 1, gram_diagonal, 1);
}

static bool factor(void *self, const double *damping) {
    const Matrices *matrices = self;
    return cholesky_factor(matrices->cholesky, matrices->gram, damping);
}

static void solve(void *self, double *vector) {
    cholesky_solve(((const Matrices *)self)->cholesky, vector);
}

NormalEquations normal_equations_create(Arena *arena, LeastSquares problem) {
    size_t entries = (size_t)problem.weight_count * problem.weight_count;
    Matrices *matrices = NEW(arena, Matrices, 1);
    *matrices =
        (Matrices){problem, NEW(arena, double, entries), cholesky_create(arena, problem.weight_count)};
    return (NormalEquations){matrices, linearize, factor, solve};
}

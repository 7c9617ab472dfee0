#include "optim/normal_equations.h"

#include <cblas.h>
#include <lapacke.h>
#include <string.h>

#include "base/blas_threads.h"

// The upper triangle by rows is LAPACK's lower triangle by columns.
typedef struct {
    LeastSquares problem;
    double *gram, *factor;
} Matrices;

static void linearize(void *self, const double *weights, double *rows, double *gram_diagonal) {
    const Matrices *matrices = self;
    int count = matrices->problem.weight_count;
    matrices->problem.linearize(matrices->problem.self, weights, rows, matrices->gram);
    cblas_dcopy(count, matrices->gram, count + 1, gram_diagonal, 1);
}

static bool factor(void *self, const double *damping) {
    const Matrices *matrices = self;
    int count = matrices->problem.weight_count;
    for (int i = 0; i < count; i++) {
        size_t at = (size_t)i * count + i;
        memcpy(matrices->factor + at, matrices->gram + at, (size_t)(count - i) * sizeof(double));
        matrices->factor[at] += damping[i];
    }
    int threads = blas_threads_fit((double)count * count * count / 3);
    bool is_definite = LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', count, matrices->factor, count) == 0;
    omp_set_num_threads(threads);
    return is_definite;
}

static void solve(void *self, double *vector) {
    const Matrices *matrices = self;
    int count = matrices->problem.weight_count;
    const double *lower = matrices->factor;
    cblas_dtrsv(CblasColMajor, CblasLower, CblasNoTrans, CblasNonUnit, count, lower, count, vector, 1);
    cblas_dtrsv(CblasColMajor, CblasLower, CblasTrans, CblasNonUnit, count, lower, count, vector, 1);
}

NormalEquations normal_equations_create(Arena *arena, LeastSquares problem) {
    size_t entries = (size_t)problem.weight_count * problem.weight_count;
    Matrices *matrices = NEW(arena, Matrices, 1);
    *matrices = (Matrices){problem, NEW(arena, double, entries), NEW(arena, double, entries)};
    return (NormalEquations){matrices, linearize, factor, solve};
}

// U is kept in columns of square tiles, each column contiguous, and found a column at a time:
//     U_ppᵀ U_pq = A_pq - Σ_{k<p} U_kpᵀ U_kq.
// Until a tile is solved it holds the negative of that right side, so that products only ever add.
#include "optim/cholesky.h"

#include <cblas.h>
#include <math.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>

#include "base/vectorized.h"
#include "kernel/vector.h"

enum { SIDE = 48, GROUP = WIDEST_VECTOR, DEPTH_IN_CACHE = 192, TILES_FOR_THREADS = 4 };

struct Cholesky {
    int size, padded_size, tiles; // the padding is an identity
    double *factor;
    double *vector; // [padded_size]
};

static double *tile_at(const Cholesky *cholesky, int p, int q) {
    return cholesky->factor + ((size_t)q * (q + 1) / 2 + p) * SIDE * SIDE;
}

static int tile_side(const Cholesky *cholesky, int p) {
    int left = cholesky->padded_size - p * SIDE;
    return left < SIDE ? left : SIDE;
}

Cholesky *cholesky_create(Arena *arena, int size) {
    int padded_size = whole_widest_vectors(size), tiles = (padded_size + SIDE - 1) / SIDE;
    Cholesky *cholesky = NEW(arena, Cholesky, 1);
    *cholesky =
        (Cholesky){size, padded_size, tiles, NEW(arena, double, (size_t)tiles *(tiles + 1) / 2 * SIDE * SIDE),
                   NEW(arena, double, padded_size)};
    return cholesky;
}

// out += leftᵀ right, for rows that are SIDE apart.
static void add_product(int rows, int columns, int depth, const double *left, const double *right,
                        double *out) {
    for (size_t k = 0; k < (size_t)depth; k += DEPTH_IN_CACHE)
        transposed_product(&(TransposedProduct){rows, columns, (int)fmin(DEPTH_IN_CACHE, depth - k),
                                                left + k * SIDE, right + k * SIDE, out, SIDE, SIDE, SIDE,
                                                false});
}

VECTORIZED static void start_tile(const Cholesky *cholesky, const double *matrix, int p, int q) {
    double *tile = tile_at(cholesky, p, q);
    int size = cholesky->size, count = size - q * SIDE < SIDE ? size - q * SIDE : SIDE;
    if (p == q || count < SIDE)
        memset(tile, 0, sizeof(double[SIDE][SIDE]));
    for (int i = 0; i < SIDE && p * SIDE + i < size; i++) {
        const double *row = matrix + (size_t)(p * SIDE + i) * size + (size_t)q * SIDE;
        for (int j = p == q ? i : 0; j < count; j++)
            tile[i * SIDE + j] = -row[j];
    }
    add_product(tile_side(cholesky, p), tile_side(cholesky, q), p * SIDE, tile_at(cholesky, 0, p),
                tile_at(cholesky, 0, q), tile);
}

// The rows of one group become x, where cornerᵀ x = -rows.
VECTORIZED static void substitute(const double *restrict corner, double *restrict rows, int columns) {
    double inverses[GROUP];
    for (size_t i = 0; i < GROUP; i++)
        inverses[i] = -1 / corner[i * SIDE + i];
    for (int j = 0; j < columns; j++) {
#pragma GCC unroll 8
        for (int i = 0; i < GROUP; i++) {
            double sum = rows[i * SIDE + j];
#pragma GCC unroll 8
            for (int k = 0; k < i; k++)
                sum += corner[k * SIDE + i] * rows[k * SIDE + j];
            rows[i * SIDE + j] = sum * inverses[i];
        }
    }
}

static bool factor_corner(double *corner) {
    for (int i = 0; i < GROUP; i++)
        for (int j = i; j < GROUP; j++) {
            double rest = -corner[i * SIDE + j];
            for (int k = 0; k < i; k++)
                rest -= corner[k * SIDE + i] * corner[k * SIDE + j];
            if (j == i && !(rest > 0))
                return false;
            corner[i * SIDE + j] = j == i ? sqrt(rest) : rest / corner[i * SIDE + i];
        }
    return true;
}

static bool factor_diagonal_tile(const Cholesky *cholesky, const double *matrix, const double *diagonal,
                                 int p) {
    start_tile(cholesky, matrix, p, p);
    double *tile = tile_at(cholesky, p, p);
    int side = tile_side(cholesky, p);
    for (int i = 0; i < side; i++)
        tile[i * SIDE + i] -= p * SIDE + i < cholesky->size ? diagonal[p * SIDE + i] : 1;
    for (int first = 0; first < side; first += GROUP) {
        double *corner = tile + (size_t)first * (SIDE + 1);
        add_product(GROUP, side - first, first, tile + first, tile + first, corner);
        if (!factor_corner(corner))
            return false;
        substitute(corner, corner + GROUP, side - first - GROUP);
    }
    return true;
}

static void solve_tile(const Cholesky *cholesky, const double *matrix, int p, int q) {
    start_tile(cholesky, matrix, p, q);
    const double *pivots = tile_at(cholesky, p, p);
    double *tile = tile_at(cholesky, p, q);
    for (size_t first = 0; first < SIDE; first += GROUP) {
        add_product(GROUP, tile_side(cholesky, q), (int)first, pivots + first, tile, tile + first * SIDE);
        substitute(pivots + first * (SIDE + 1), tile + first * SIDE, tile_side(cholesky, q));
    }
}

// Threads take columns in order. A tile needs only its own column and a finished one, so they seldom wait.
bool cholesky_factor(Cholesky *cholesky, const double *matrix, const double *diagonal) {
    atomic_int taken = 0, finished = 0;
    atomic_bool definite = true;
#pragma omp parallel if (cholesky->tiles >= TILES_FOR_THREADS)
    for (int q = taken++; q < cholesky->tiles; q = taken++) {
        for (int p = 0; p < q; p++) {
            while (finished <= p)
                sched_yield();
            if (definite)
                solve_tile(cholesky, matrix, p, q);
        }
        definite = definite && factor_diagonal_tile(cholesky, matrix, diagonal, q);
        finished = q + 1;
    }
    return definite;
}

void cholesky_solve(const Cholesky *cholesky, double *vector) {
    double *x = cholesky->vector;
    memset(x, 0, cholesky->padded_size * sizeof(double));
    memcpy(x, vector, cholesky->size * sizeof(double));
    for (int q = 0; q < cholesky->tiles; q++) {
        int side = tile_side(cholesky, q), above = q * SIDE;
        cblas_dgemv(CblasRowMajor, CblasTrans, above, side, -1, tile_at(cholesky, 0, q), SIDE, x, 1, 1,
                    x + above, 1);
        cblas_dtrsv(CblasRowMajor, CblasUpper, CblasTrans, CblasNonUnit, side, tile_at(cholesky, q, q), SIDE,
                    x + above, 1);
    }
    for (int q = cholesky->tiles - 1; q >= 0; q--) {
        int side = tile_side(cholesky, q), above = q * SIDE;
        cblas_dtrsv(CblasRowMajor, CblasUpper, CblasNoTrans, CblasNonUnit, side, tile_at(cholesky, q, q),
                    SIDE, x + above, 1);
        cblas_dgemv(CblasRowMajor, CblasNoTrans, above, side, -1, tile_at(cholesky, 0, q), SIDE, x + above, 1,
                    1, x, 1);
    }
    memcpy(vector, x, cholesky->size * sizeof(double));
}

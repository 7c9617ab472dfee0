#include "grid/stepper.h"

#include <math.h>
#include <suitesparse/klu.h>

#include "base/random.h"
#include "grid/separable.h"
#include "grid/vector.h"

enum { MOST_KRYLOV = 60 };
constexpr double KRYLOV_TOLERANCE = 1e-11;
constexpr int SLOW_KRYLOV = 12;           // then factors that last are cheaper, in two dimensions
constexpr double MOST_FACTOR_WORK = 3e10; // operations

// Sparse LU factors, or in two and three dimensions GMRES for as long as that converges.
typedef struct StepSolver {
    Arena *arena;
    int step_count;
    klu_common common;
    klu_symbolic *patterns[2]; // of step 0, and of the later ones
    Sparse matrices[2];
    klu_numeric **factors; // [step]
    int *versions, *positions;

    Separable *separable; // or null
    int fitted_step, fitted_version;
    bool exact; // so that it needs no GMRES
    double *basis, *directions, *solution;
} StepSolver;

static void release(void *resource) {
    StepSolver *solver = resource;
    for (int step = 0; step < solver->step_count; step++)
        klu_free_numeric(&solver->factors[step], &solver->common);
    for (int later = 0; later < 2; later++)
        klu_free_symbolic(&solver->patterns[later], &solver->common);
}

static Sparse matrix_room(Arena *arena, const Jacobian *jacobian, bool later) {
    const Sparse *blocks = jacobian->blocks[later];
    int stages = later ? jacobian->grid->order.stages : 1, size = jacobian->grid->size;
    size_t row_room =
        size + sparse_size(&blocks[BLOCK_STATES]) + (size_t)stages * sparse_size(&blocks[BLOCK_RATES]);
    return sparse_create(arena, stages * size, stages * size, stages * row_room);
}

Stepper *stepper_create(Arena *arena, Grid *grid) {
    size_t count = (size_t)grid->order.stages * grid->size;
    Stepper *stepper = NEW(arena, Stepper, 1);
    *stepper = (Stepper){grid,
                         jacobian_create(arena, grid),
                         false,
                         NEW(arena, StepSolver, 1),
                         NEW(arena, double, count),
                         NEW(arena, double, count),
                         NEW(arena, double, count),
                         {NEW(arena, double, count), NEW(arena, double, count)}};
    StepSolver *solver = stepper->solver;
    *solver =
        (StepSolver){arena, grid->step_count, .factors = NEW(arena, klu_numeric *, grid->step_count),
                     .versions = NEW(arena, int, grid->step_count), .positions = NEW(arena, int, count)};
    klu_defaults(&solver->common);
    arena_defer(arena, release, solver);
    for (int later = 0; later < 2; later++)
        solver->matrices[later] = matrix_room(arena, stepper->jacobian, later);
    if (grid->form->dimension >= 2) {
        solver->separable = separable_create(arena, stepper->jacobian);
        solver->solution = NEW(arena, double, count);
        solver->basis = NEW(arena, double, (MOST_KRYLOV + 1) * count);
        solver->directions = NEW(arena, double, MOST_KRYLOV *count);
    }
    return stepper;
}

// Adds factor × row i of a block to the matrix's open row, from column `offset` on.
static void merge_row(Sparse *matrix, int *positions, const Sparse *block, int i, int offset, double factor) {
    for (int entry = block->starts[i]; entry < block->starts[i + 1]; entry++) {
        int column = offset + block->columns[entry];
        if (positions[column] < matrix->starts[matrix->row_count]) {
            positions[column] = matrix->starts[matrix->row_count + 1];
            sparse_add(matrix, column, 0);
        }
        matrix->values[positions[column]] += factor * block->values[entry];
    }
}

// Such steps are solved in the stages' modes, where their matrix has far fewer entries.
static bool uses_modes(const Jacobian *jacobian, int step) {
    return step > 0 && jacobian->grid->form->frozen && jacobian->grid->form->dimension > 0;
}

static double stage_weight(const Jacobian *jacobian, int step, int j, int k) {
    if (!uses_modes(jacobian, step))
        return jacobian_rate_weight(jacobian, step, j, k);
    double turn = jacobian->modes.imaginary[j];
    return (k == j                            ? jacobian->modes.real[j]
            : k == (turn > 0 ? j + 1 : j - 1) ? turn
                                              : 0) /
           grid_step_length(jacobian->grid, step);
}

static void mix_stages(Stepper *stepper, int step, bool to_modes, bool transposed, double *vectors,
                       int count) {
    size_t size = (size_t)stepper->grid->order.stages * stepper->grid->size;
    for (int i = 0; i < count && uses_modes(stepper->jacobian, step); i++) {
        jacobian_mix_stages(stepper->jacobian, step, to_modes, transposed, vectors + i * size, stepper->work);
        vector_copy(size, stepper->work, vectors + i * size);
    }
}

static void fill_matrix(const Jacobian *jacobian, int step, int *positions, Sparse *matrix) {
    Span rows = grid_step_rows(jacobian->grid, step);
    int size = jacobian->grid->size;
    memset(positions, -1, (size_t)rows.count * size * sizeof *positions);
    sparse_clear(matrix);
    for (int j = 0; j < rows.count; j++) {
        Sparse states = jacobian_block(jacobian, BLOCK_STATES, rows.first + j);
        Sparse rates = jacobian_block(jacobian, BLOCK_RATES, rows.first + j);
        double weights[MOST_NODES];
        for (int k = 0; k < rows.count; k++)
            weights[k] = stage_weight(jacobian, step, j, k);
        for (int i = 0; i < size; i++) {
            merge_row(matrix, positions, &states, i, j * size, 1);
            for (int k = 0; k < rows.count; k++)
                if (weights[k] != 0)
                    merge_row(matrix, positions, &rates, i, k * size, weights[k]);
            if (matrix->starts[matrix->row_count + 1] == sparse_size(matrix)) // a slope, at the start
                sparse_add(matrix, matrix->row_count, 1);
            sparse_end_row(matrix);
        }
    }
}

// KLU reads matrices by columns, so these are the factors of the transpose.
static bool solve_directly(Stepper *stepper, int step, bool transposed, double *vectors, int count) {
    StepSolver *solver = stepper->solver;
    Sparse *matrix = &solver->matrices[step > 0];
    klu_symbolic **pattern = &solver->patterns[step > 0];
    klu_numeric **factors = &solver->factors[step];
    if (solver->versions[step] != stepper->jacobian->versions[step]) {
        solver->versions[step] = stepper->jacobian->versions[step];
        fill_matrix(stepper->jacobian, step, solver->positions, matrix);
        if (!*pattern)
            *pattern = klu_analyze(matrix->row_count, matrix->starts, matrix->columns, &solver->common);
        klu_free_numeric(factors, &solver->common);
        if (*pattern && (*pattern)->est_flops < MOST_FACTOR_WORK)
            *factors = klu_factor(matrix->starts, matrix->columns, matrix->values, *pattern, &solver->common);
    }
    if (!*factors)
        return false;
    mix_stages(stepper, step, true, transposed, vectors, count);
    (transposed ? klu_solve : klu_tsolve)(*pattern, *factors, matrix->row_count, count, vectors,
                                          &solver->common);
    mix_stages(stepper, step, false, transposed, vectors, count);
    return true;
}

// One cycle of GMRES, preconditioned on the right, on the residual at the head of the basis. It adds to
// `solution`, and returns the norm of what is left.
static double gmres_cycle(Stepper *stepper, int step, bool transposed, double wanted, int most,
                          double *solution) {
    StepSolver *solver = stepper->solver;
    size_t count = (size_t)grid_step_rows(stepper->grid, step).count * stepper->grid->size;
    double triangle[MOST_KRYLOV][MOST_KRYLOV + 1], cosines[MOST_KRYLOV], sines[MOST_KRYLOV];
    double rest[MOST_KRYLOV + 1] = {sqrt(vector_dot(count, solver->basis, solver->basis))};
    vector_scale(count, 1 / rest[0], solver->basis);
    int k = 0;
    for (; k < most && fabs(rest[k]) > wanted; k++) {
        double *next = solver->basis + (k + 1) * count, *column = triangle[k];
        separable_solve(solver->separable, step, transposed, next - count, solver->directions + k * count);
        jacobian_apply(stepper->jacobian, step, transposed, solver->directions + k * count, stepper->work,
                       next);
        for (int i = 0; i <= k; i++) {
            column[i] = vector_dot(count, next, solver->basis + i * count);
            vector_add(count, -column[i], solver->basis + i * count, next);
        }
        double length = sqrt(vector_dot(count, next, next));
        vector_scale(count, 1 / length, next);
        for (int i = 0; i < k; i++) {
            double upper = cosines[i] * column[i] + sines[i] * column[i + 1];
            column[i + 1] = cosines[i] * column[i + 1] - sines[i] * column[i];
            column[i] = upper;
        }
        double diagonal = hypot(column[k], length);
        cosines[k] = column[k] / diagonal;
        sines[k] = length / diagonal;
        column[k] = diagonal;
        rest[k + 1] = -sines[k] * rest[k];
        rest[k] *= cosines[k];
    }
    double left = fabs(rest[k]);
    while (k--) {
        double amount = rest[k] / triangle[k][k];
        vector_add(k, -amount, triangle[k], rest);
        vector_add(count, amount, solver->directions + k * count, solution);
    }
    return left;
}

// It leaves `vector` alone if it fails. In three dimensions factors cost so much that it restarts while that
// helps.
static bool solve_iteratively(Stepper *stepper, int step, bool transposed, double *vector) {
    StepSolver *solver = stepper->solver;
    const Form *form = stepper->grid->form;
    size_t count = (size_t)grid_step_rows(stepper->grid, step).count * stepper->grid->size;
    vector_copy(count, vector, solver->basis);
    if (solver->exact) {
        separable_solve(solver->separable, step, transposed, solver->basis, vector);
        return true;
    }
    double norm = sqrt(vector_dot(count, vector, vector)), left = norm;
    int most = form->frozen && form->dimension == 2 ? SLOW_KRYLOV : MOST_KRYLOV;
    if (norm == 0 || !isfinite(norm))
        return true;
    vector_zero(count, solver->solution);
    for (;;) {
        double before = left;
        left = gmres_cycle(stepper, step, transposed, KRYLOV_TOLERANCE * norm, most, solver->solution);
        if (left <= 100 * KRYLOV_TOLERANCE * norm)
            break;
        if (form->dimension < 3 || !(left < before / 2))
            return false;
        jacobian_apply(stepper->jacobian, step, transposed, solver->solution, stepper->work, solver->basis);
        vector_add(count, -1, vector, solver->basis);
        vector_scale(count, -1, solver->basis);
    }
    vector_copy(count, solver->solution, vector);
    return true;
}

// Whether it inverts the matrix, and its transpose, on a random vector.
static bool is_exact(Stepper *stepper, int step) {
    StepSolver *solver = stepper->solver;
    size_t count = (size_t)grid_step_rows(stepper->grid, step).count * stepper->grid->size;
    double *wanted = solver->basis, *loads = wanted + count, *found = solver->directions;
    Random random = {0};
    for (int transposed = 0; transposed < 2; transposed++) {
        for (size_t i = 0; i < count; i++)
            wanted[i] = random_uniform(&random);
        jacobian_apply(stepper->jacobian, step, transposed, wanted, stepper->work, loads);
        separable_solve(solver->separable, step, transposed, loads, found);
        vector_add(count, -1, wanted, found);
        if (!(sqrt(vector_dot(count, found, found) / (double)count) < 100 * KRYLOV_TOLERANCE))
            return false;
    }
    return true;
}

static bool separable_serves(Stepper *stepper, int step) {
    StepSolver *solver = stepper->solver;
    int fitted = stepper->grid->form->frozen ? step > 0 : step, version = stepper->jacobian->versions[fitted];
    if (!solver->separable || (step == 0 && stepper->grid->step_count > 1))
        return false;
    if (solver->fitted_step != fitted || solver->fitted_version != version) {
        if (!separable_fit(solver->separable, fitted))
            solver->separable = nullptr;
        solver->exact = solver->separable && stepper->grid->form->frozen && is_exact(stepper, fitted);
    }
    solver->fitted_step = fitted;
    solver->fitted_version = version;
    return solver->separable;
}

void step_solve(Stepper *stepper, int step, bool transposed, double *vectors, int count) {
    size_t size = (size_t)grid_step_rows(stepper->grid, step).count * stepper->grid->size;
    step = stepper->jacobian->twins[step];
    int threads = blas_use_one_thread();
    while (count && separable_serves(stepper, step))
        if (solve_iteratively(stepper, step, transposed, vectors)) {
            vectors += size;
            count--;
        } else {
            stepper->solver->separable = nullptr;
        }
    blas_restore_threads(threads);
    if (count && !solve_directly(stepper, step, transposed, vectors, count)) {
        stepper->failed = true;
        vector_scale(count * size, NAN, vectors);
    }
}

void step_advance(Stepper *stepper, const Window *change, const double *residuals) {
    const Grid *grid = stepper->grid;
    Span rows = grid_step_rows(grid, change->step);
    size_t lanes = change->lanes, count = (size_t)rows.count * grid->size, size = grid->size * lanes,
           width = grid->width * lanes;
    double *loads = lanes == 1 ? stepper->residuals : change->work,
           *spare = lanes == 1 ? stepper->work : loads + count * lanes;
    if (residuals)
        vector_copy(count, residuals, loads);
    else
        vector_zero(count * lanes, loads);
    for (int j = 0; j < rows.count; j++) {
        Sparse controls = jacobian_block(stepper->jacobian, BLOCK_CONTROLS, rows.first + j);
        Sparse rates = jacobian_block(stepper->jacobian, BLOCK_RATES, rows.first + j);
        sparse_apply(&controls, change->rows + j * width, change->lanes, loads + j * size);
        if (change->step == 0)
            break;
        if (j == 0 || !grid->form->frozen) {
            vector_zero(size, spare);
            sparse_apply(&rates, change->rows - width, change->lanes, spare);
        }
        vector_add(size, jacobian_rate_weight(stepper->jacobian, change->step, j, -1), spare,
                   loads + j * size);
    }
    double *vectors = lanes == 1 ? loads : spare;
    for (size_t lane = 0; lane < lanes && lanes > 1; lane++)
        tile_gather(loads + lane, lanes, (int)count, vectors + lane * count);
    step_solve(stepper, change->step, false, vectors, change->lanes);
    for (size_t lane = 0; lane < lanes; lane++)
        for (size_t j = 0; j < (size_t)rows.count; j++)
            for (size_t i = 0; i < (size_t)grid->size; i++)
                change->rows[j * width + i * lanes + lane] = -vectors[lane * count + j * grid->size + i];
}

void step_retreat(Stepper *stepper, int step, double *gradient, double *multipliers) {
    const Grid *grid = stepper->grid;
    Span rows = grid_step_rows(grid, step);
    size_t size = grid->size, width = grid->width;
    double *found = multipliers ? multipliers + rows.first * size : stepper->residuals;
    gradient += rows.first * width;
    for (int j = 0; j < rows.count; j++)
        vector_copy(size, gradient + j * width, found + j * size);
    vector_scale(rows.count * size, -1, found);
    step_solve(stepper, step, true, found, 1);
    for (int j = 0; j < rows.count; j++) {
        Sparse controls = jacobian_block(stepper->jacobian, BLOCK_CONTROLS, rows.first + j);
        Sparse rates = jacobian_block(stepper->jacobian, BLOCK_RATES, rows.first + j);
        sparse_apply_transposed(&controls, found + j * size, 1, gradient + j * width);
        if (step == 0)
            break;
        vector_copy(size, found + j * size, stepper->work);
        vector_scale(size, jacobian_rate_weight(stepper->jacobian, step, j, -1), stepper->work);
        sparse_apply_transposed(&rates, stepper->work, 1, gradient - width);
    }
}

void sweep_forward(Stepper *stepper, double *change, const double *residuals) {
    const Grid *grid = stepper->grid;
    for (int step = 0; step < grid->step_count; step++) {
        Window window = grid_window(grid, change, step);
        step_advance(stepper, &window,
                     residuals ? residuals + (size_t)grid_step_rows(grid, step).first * grid->size : nullptr);
    }
}

void sweep_backward(Stepper *stepper, double *gradient, double *multipliers) {
    for (int step = stepper->grid->step_count; step--;)
        step_retreat(stepper, step, gradient, multipliers);
}

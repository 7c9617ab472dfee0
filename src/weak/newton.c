#include "weak/newton.h"

#include <cblas.h>
#include <lapacke.h>
#include <omp.h>
#include <string.h>

#include "kernel/vector.h"
#include "optim/cholesky.h"
#include "weak/bilinear.h"

enum { NARROW_PANEL = 16, WIDE_PANEL = 32, CONTROLS_FOR_WIDE = 256, DEPTH_IN_CACHE = 128 };
constexpr double WORK_A_PRODUCT = 2e-11;
constexpr double LEAST_SHIFT = 1e-14;
constexpr double SHIFT_FACTOR = 10;
constexpr double MOST_SHIFT = 1e6;

// One thread's memory for a panel of columns.
typedef struct {
    double *columns, *products; // [primal][width]
    double *reduced;            // [controls][width]
    double *work;
} Panel;

struct Newton {
    Arena *arena;
    int states, controls, primal; // numbers of weights
    int width, thread_count;
    bool is_linear, is_factored; // of the equations
    Bilinear *jacobian, *hessian;
    double *factors; // [states][states]: A's, by columns
    int *pivots;
    double *response;           // [states][controls]: -A⁻¹B
    double *reduced, *diagonal; // ZᵀHZ and its shift
    double shift;
    Cholesky *cholesky;
    Panel *panels;
    double *restoring,
        *restoring_push; // [primal]: the step of the states alone that meets the equations; H times it
    double *vector;
};

static void sort_bends(Newton *newton, const Integrand *integrands, int integrand_count) {
    Product *of_jacobian = nullptr, *of_hessian = nullptr;
    int jacobian_count = 0, hessian_count = 0;
    for (const Integrand *integrand = integrands; integrand < integrands + integrand_count; integrand++)
        for (const Bend *bend = integrand->bends; bend < integrand->bends + integrand->bend_count; bend++)
            for (int turn = 0; turn <= (bend->channels[0] != bend->channels[1]); turn++) {
                Product product = {integrand->channels[bend->channels[turn]],
                                   integrand->channels[bend->channels[1 - turn]], bend->weighted};
                if (product.row.first >= newton->primal) {
                    PUSH(newton->arena, of_jacobian, jacobian_count, product);
                    newton->is_linear &= !integrand->is_curved;
                } else if (product.column.first < newton->primal) {
                    PUSH(newton->arena, of_hessian, hessian_count, product);
                }
            }
    newton->jacobian = bilinear_create(newton->arena, of_jacobian, jacobian_count);
    newton->hessian = bilinear_create(newton->arena, of_hessian, hessian_count);
}

Newton *newton_create(Arena *arena, const Space *space, const Integrand *integrands, int integrand_count) {
    size_t states = space->starts[ROLE_CONTROL], primal = space->starts[ROLE_MULTIPLIER],
           controls = primal - states;
    size_t width = controls < CONTROLS_FOR_WIDE ? NARROW_PANEL : WIDE_PANEL;
    Newton *newton = NEW(arena, Newton, 1);
    *newton = (Newton){arena,
                       (int)states,
                       (int)controls,
                       (int)primal,
                       (int)width,
                       omp_get_max_threads(),
                       .is_linear = true,
                       .factors = NEW(arena, double, states *states),
                       .pivots = NEW(arena, int, states),
                       .response = NEW(arena, double, states *controls),
                       .reduced = NEW(arena, double, controls *controls),
                       .diagonal = NEW(arena, double, controls),
                       .cholesky = controls ? cholesky_create(arena, (int)controls) : nullptr,
                       .restoring = NEW(arena, double, primal),
                       .restoring_push = NEW(arena, double, primal),
                       .vector = NEW(arena, double, primal)};
    sort_bends(newton, integrands, integrand_count);
    newton->panels = NEW(arena, Panel, newton->thread_count);
    for (int thread = 0; thread < newton->thread_count; thread++)
        newton->panels[thread] = (Panel){NEW(arena, double, primal *width), NEW(arena, double, primal *width),
                                         NEW(arena, double, controls *width),
                                         NEW(arena, double, bilinear_work(newton->hessian, (int)width))};
    return newton;
}

static bool factor_jacobian(Newton *newton) {
    int states = newton->states, controls = newton->controls;
    Arena *scratch = arena_create(newton->arena);
    double *by_controls = NEW(scratch, double, (size_t)states *controls);
    memset(newton->factors, 0, (size_t)states * states * sizeof(double));
    bilinear_update(newton->jacobian);
    bilinear_write(scratch, newton->jacobian, (Block){newton->primal, 0, states, states}, newton->factors);
    bilinear_write(scratch, newton->jacobian, (Block){newton->primal, states, states, controls}, by_controls);
    bool is_regular =
        LAPACKE_dgetrf_work(LAPACK_COL_MAJOR, states, states, newton->factors, states, newton->pivots) == 0;
    if (is_regular && controls) {
        LAPACKE_dgetrs_work(LAPACK_COL_MAJOR, 'N', states, controls, newton->factors, states, newton->pivots,
                            by_controls, states);
        cblas_domatcopy(CblasRowMajor, CblasTrans, controls, states, -1, by_controls, states,
                        newton->response, controls);
    }
    arena_free(scratch);
    return is_regular;
}

// Columns [first, first + count) of ZᵀHZ, down to the diagonal.
static void reduce_panel(const Newton *newton, const Panel *panel, size_t first, size_t count) {
    size_t width = newton->width, states = newton->states, controls = newton->controls, rows = first + count;
    memset(panel->columns, 0, newton->primal * width * sizeof(double));
    memset(panel->products, 0, newton->primal * width * sizeof(double));
    for (size_t i = 0; i < states; i++)
        memcpy(panel->columns + i * width, newton->response + i * controls + first, count * sizeof(double));
    for (size_t k = 0; k < count; k++)
        panel->columns[(states + first + k) * width + k] = 1;
    bilinear_apply(newton->hessian, (int)width, panel->columns, panel->products, panel->work);
    memcpy(panel->reduced, panel->products + states * width, rows * width * sizeof(double));
    for (size_t i = 0; i < states; i += DEPTH_IN_CACHE)
        transposed_product(&(TransposedProduct){(int)rows, (int)width,
                                                (int)fmin(DEPTH_IN_CACHE, (double)(states - i)),
                                                newton->response + i * controls, panel->products + i * width,
                                                panel->reduced, controls, width, width, false});
    for (size_t i = 0; i < rows; i++)
        memcpy(newton->reduced + i * controls + first, panel->reduced + i * width, count * sizeof(double));
}

static bool factor_shifted(Newton *newton, double shift) {
    for (int k = 0; k < newton->controls; k++)
        newton->diagonal[k] = shift;
    return cholesky_factor(newton->cholesky, newton->reduced, newton->diagonal);
}

// A shift that only just does would give a huge step, so it is doubled.
bool newton_factor(Newton *newton) {
    newton->shift = fmax(LEAST_SHIFT, newton->shift / SHIFT_FACTOR);
    if (!newton->controls || factor_shifted(newton, newton->shift))
        return true;
    do
        newton->shift *= SHIFT_FACTOR;
    while (newton->shift < MOST_SHIFT && !factor_shifted(newton, newton->shift));
    return factor_shifted(newton, newton->shift *= 2);
}

static void apply_hessian(const Newton *newton, const double *in, double *out) {
    const Panel *panel = newton->panels;
    memset(panel->columns, 0, (size_t)newton->primal * WIDEST_VECTOR * sizeof(double));
    memset(panel->products, 0, (size_t)newton->primal * WIDEST_VECTOR * sizeof(double));
    cblas_dcopy(newton->primal, in, 1, panel->columns, WIDEST_VECTOR);
    bilinear_apply(newton->hessian, WIDEST_VECTOR, panel->columns, panel->products, panel->work);
    cblas_dcopy(newton->primal, panel->products, WIDEST_VECTOR, out, 1);
}

// to = -A⁻¹ from, or the same with Aᵀ.
static void solve_states(const Newton *newton, char transposed, const double *from, double *to) {
    for (int i = 0; i < newton->states; i++)
        to[i] = -from[i];
    LAPACKE_dgetrs_work(LAPACK_COL_MAJOR, transposed, newton->states, 1, newton->factors, newton->states,
                        newton->pivots, to, newton->states);
}

static bool keeps_jacobian(const Newton *newton, bool renews) {
    return newton->is_factored && (newton->is_linear || !renews);
}

double *newton_reduce(Newton *newton, const double *gradient, bool renews) {
    newton->is_factored = keeps_jacobian(newton, renews) || factor_jacobian(newton);
    if (!newton->is_factored)
        return nullptr;
    bilinear_update(newton->hessian);
    solve_states(newton, 'N', gradient + newton->primal, newton->restoring);
    apply_hessian(newton, newton->restoring, newton->restoring_push);
    int controls = newton->controls;
#pragma omp parallel for schedule(static, 1) num_threads(newton->thread_count) if (controls > newton->width)
    for (int first = 0; first < controls; first += newton->width)
        reduce_panel(newton, &newton->panels[omp_get_thread_num()], first,
                     (size_t)fmin(newton->width, controls - first));
    return newton->reduced;
}

void newton_solve(Newton *newton, const double *gradient, double *step) {
    int states = newton->states, controls = newton->controls;
    memcpy(step, newton->restoring, states * sizeof(double));
    if (!controls)
        return;
    for (int i = 0; i < newton->primal; i++)
        newton->vector[i] = -gradient[i] - newton->restoring_push[i];
    memcpy(step + states, newton->vector + states, controls * sizeof(double));
    cblas_dgemv(CblasRowMajor, CblasTrans, states, controls, 1, newton->response, controls, newton->vector, 1,
                1, step + states, 1);
    cholesky_solve(newton->cholesky, step + states);
    cblas_dgemv(CblasRowMajor, CblasNoTrans, states, controls, 1, newton->response, controls, step + states,
                1, 1, step, 1);
}

void newton_complete(Newton *newton, const double *gradient, double *step) {
    apply_hessian(newton, step, newton->vector);
    cblas_daxpy(newton->states, 1, gradient, 1, newton->vector, 1);
    solve_states(newton, 'T', newton->vector, step + newton->primal);
}

double newton_bytes(const Space *space) {
    double states = space->starts[ROLE_CONTROL], controls = space->starts[ROLE_MULTIPLIER] - states;
    return (states * (states + 2 * controls) + 2.5 * controls * controls) * sizeof(double);
}

double newton_work(const Newton *newton, bool renews) {
    double states = newton->states, controls = newton->controls;
    double of_jacobian =
        keeps_jacobian(newton, renews) ? 0 : states * states * (states + 3 * controls + 1500);
    return WORK_A_PRODUCT * (of_jacobian + 1.5 * controls * controls * newton->primal +
                             bilinear_size(newton->hessian) * (controls + 50));
}

#include "cuda/trial.h"

#include <math.h>

#include "base/random.h"
#include "cuda/gpu_loss.h"

enum { INPUTS = 2, SITES = 45, GROUP = 2, FORMULAS = 2 };
constexpr double SINGLE_TOLERANCE = 2e-4;
constexpr double DOUBLE_TOLERANCE = 1e-10;

static Model *trial_model(Arena *arena, Random *random) {
    ExprPool *pool = pool_create(arena);
    Model *model = model_create(arena, pool, INPUTS);
    const Expr *features[] = {expr_input(pool, 0), expr_unary(pool, EXPR_SIN, expr_input(pool, 1))};
    model_add_network(model, features, LENGTH(features));
    int hidden = model_add_layer(model, (Layer){.width = 7, .activation = ACTIVATION_ELU});
    int state = model_add_layer(model, (Layer){.width = 1, .is_output = true});
    model_add_layer(
        model,
        (Layer){.width = 5, .activation = ACTIVATION_TANH, .source_count = 2, .sources = {state, hidden}});
    model_add_layer(model, (Layer){.width = 1, .is_output = true});
    model_add_scalar(model, 0);
    for (int w = 0; w < model->weight_count; w++)
        model->weights[w] = 0.5 * random_normal(random);
    return model;
}

// The rows y_t - k y_xx and e^y u_xx, summed over weighted pairs of points.
static LossBlock trial_block(Arena *arena, ExprPool *pool, Random *random) {
    const Orders none = {0}, in_time = {{1, 0}}, twice_in_space = {{0, 2}};
    const Expr **formulas = NEW(arena, const Expr *, FORMULAS);
    formulas[0] = expr_sub(pool, expr_field(pool, 0, in_time),
                           expr_mul(pool, expr_scalar(pool, 0), expr_field(pool, 0, twice_in_space)));
    formulas[1] = expr_mul(pool, expr_unary(pool, EXPR_EXP, expr_field(pool, 0, none)),
                           expr_field(pool, 1, twice_in_space));
    int count = SITES * GROUP * (1 + INPUTS);
    double *numbers = NEW(arena, double, count);
    for (int i = 0; i < count; i++)
        numbers[i] = random_uniform(random);
    LossPart part = {formulas, GROUP, numbers + SITES * GROUP, numbers};
    return (LossBlock){SITES, FORMULAS, 0, 1, COPY(arena, LossPart, &part, 1)};
}

enum { ROWS, GRADIENT, STEP, QUANTITIES };

typedef struct {
    double *values[QUANTITIES];
} Results;

// The step is (JᵀJ + D)⁻¹ Jᵀr, with a D that keeps it well conditioned. It is left at 0 if the factor fails.
static Results compute(Arena *arena, const Model *model, LeastSquares loss, NormalEquations equations) {
    double *rows = NEW(arena, double, loss.row_count), *gradient = NEW(arena, double, loss.weight_count);
    double *step = NEW(arena, double, loss.weight_count), *damping = NEW(arena, double, loss.weight_count);
    equations.linearize(equations.self, model->weights, rows, damping);
    for (int w = 0; w < loss.weight_count; w++)
        damping[w] += 1;
    if (equations.factor(equations.self, damping)) {
        loss.pull_back(loss.self, rows, step);
        equations.solve(equations.self, step);
    }
    loss.gradient(loss.self, model->weights, rows, gradient);
    return (Results){{rows, gradient, step}};
}

static double relative_difference(const double *got, const double *want, size_t count) {
    double difference = 0, size = 0;
    for (size_t i = 0; i < count; i++) {
        difference += (got[i] - want[i]) * (got[i] - want[i]);
        size += want[i] * want[i];
    }
    return sqrt(difference / size);
}

static void compare(Arena *arena, const Gpu *gpu, const Model *model, const LossBlock *block,
                    Precision precision) {
    static const char *const names[QUANTITIES] = {"residuals", "gradient", "Gauss-Newton step"};
    LeastSquares on_cpu = loss_create(arena, model, block, 1, kernels_best(precision), 1);
    LeastSquares on_gpu = gpu_loss_create(arena, gpu, model, block, 1, precision);
    Results want = compute(arena, model, on_cpu, normal_equations_create(arena, on_cpu));
    Results got = compute(arena, model, on_gpu, gpu_normal_equations(arena, gpu, on_gpu));
    bool single = precision == PRECISION_SINGLE;
    for (int q = 0; q < QUANTITIES; q++) {
        size_t count = q == ROWS ? on_cpu.row_count : (size_t)model->weight_count;
        double difference = relative_difference(got.values[q], want.values[q], count);
        if (!(difference <= (single ? SINGLE_TOLERANCE : DOUBLE_TOLERANCE)))
            fail(
                ERROR_MACHINE,
                "--device cuda: %s and the CPU disagree on a trial batch, by a relative %.1e in the %s in %s "
                "precision. Use --device cpu",
                gpu->name, difference, names[q], single ? "single" : "double");
    }
}

void gpu_require_agreement(Arena *arena, const Gpu *gpu) {
    Arena *scratch = arena_create(arena);
    Random random = {1};
    const Model *model = trial_model(scratch, &random);
    LossBlock block = trial_block(scratch, model->pool, &random);
    compare(scratch, gpu, model, &block, PRECISION_DOUBLE);
    compare(scratch, gpu, model, &block, PRECISION_SINGLE);
    arena_free(scratch);
}

// Holds a GPU to the CPU: the stand-in, or with the path of the CUDA module as its argument, a real one.
#include "testing.h"

#include <stdio.h>
#include <unistd.h>

#include "cuda/comparing.h"
#include "cuda/gpu_loss.h"
#include "cuda/trial.h"
#include "kernel/every_operation.h"

enum { SKIPPED = 77 };

static const char *module = STAND_IN;

TEST(the_trial_batch_agrees) {
    gpu_require_agreement(arena, gpu_open(arena, module));
}

TEST(every_activation_and_kind_of_block_agrees) {
    const Gpu *gpu = gpu_open(arena, module);
    for (int activation = ACTIVATION_LINEAR; activation <= ACTIVATION_SIGMOID; activation++) {
        const Model *model = random_model(arena, (Activation)activation);
        for (int precision = PRECISION_DOUBLE; precision <= PRECISION_SINGLE; precision++)
            assert_losses_agree(arena, model->weights,
                                both_losses(arena, gpu, model, varied_blocks(arena, model, 71), BLOCKS,
                                            (Precision)precision));
    }
}

TEST(every_operation_agrees) {
    enum { SITES = 40 };
    Model *model = model_create(arena, pool_create(arena), 2);
    ExprList formulas = every_operation(arena, model->pool);
    double points[2 * SITES] = {0, 0, 1, 1, NAN, 1, 1, NAN};
    Random random = {7};
    for (int i = 8; i < LENGTH(points); i++)
        points[i] = 3 * random_uniform(&random) - 1;
    LossBlock block = {SITES, formulas.count, 0, 1,
                       &(LossPart){.formulas = formulas.items, .points = points}};
    Losses losses = both_losses(arena, gpu_open(arena, module), model, &block, 1, PRECISION_DOUBLE);
    const double *got = rows_of(arena, losses.on_gpu, nullptr),
                 *want = rows_of(arena, losses.on_cpu, nullptr);
    for (size_t r = 0; r < losses.on_cpu.row_count; r++)
        assert_that(got[r] == want[r] || (isnan(got[r]) && isnan(want[r])) ||
                        fabs(got[r] - want[r]) <= 1e-11 * (1 + fabs(want[r])),
                    "row %zu is %.17g, not %.17g", r, got[r], want[r]);
}

// A small network, so that blocks can be larger than a wave.
TEST(many_sites_and_long_groups_agree) {
    enum { POINTS = 34000 };
    Model *model = model_create(arena, pool_create(arena), INPUTS);
    const Expr *feature = expr_input(model->pool, 0);
    model_add_network(model, &feature, 1);
    model_add_layer(model, (Layer){.width = 2, .activation = ACTIVATION_TANH, .is_output = true});
    randomize(model, 1);
    const Expr *formulas[] = {field_along(model, 0, 0, -1), field_along(model, 1, -1, -1)};
    const double *numbers = random_numbers(arena, POINTS * INPUTS, 4);
    LossPart parts[] = {{formulas, 1, numbers, numbers}, {formulas, POINTS, numbers, numbers}};
    LossBlock blocks[] = {{POINTS, 2, 0, 1, parts}, {0, 2, 0, 1, parts}, {1, 1, 0, 1, parts + 1}};
    assert_losses_agree(
        arena, model->weights,
        both_losses(arena, gpu_open(arena, module), model, blocks, LENGTH(blocks), PRECISION_DOUBLE));
}

TEST(refilled_points_are_used_and_the_same_ones_give_the_same_bytes) {
    const Model *model = random_model(arena, ACTIVATION_ELU);
    const LossBlock *blocks = varied_blocks(arena, model, 30);
    Losses losses = both_losses(arena, gpu_open(arena, module), model, blocks, BLOCKS, PRECISION_SINGLE);
    size_t count = model->weight_count, bytes = count * sizeof(double);
    double *rows = NEW(arena, double, losses.on_gpu.row_count), *gradients = NEW(arena, double, 2 * count);
    for (int repeat = 0; repeat < 2; repeat++)
        losses.on_gpu.gradient(losses.on_gpu.self, model->weights, rows, gradients + repeat * count);
    assert_memory_equal(gradients, gradients + count, bytes);
    memcpy((double *)blocks->parts->points, random_numbers(arena, 100, 9), 100 * sizeof(double));
    assert_losses_agree(arena, model->weights, losses);
}

static double *solution(Arena *arena, NormalEquations equations, LeastSquares loss, const double *weights) {
    int count = loss.weight_count;
    double *damping = NEW(arena, double, count), *vector = random_numbers(arena, count, 6);
    equations.linearize(equations.self, weights, NEW(arena, double, loss.row_count), damping);
    damping[count - 1] = -2 * damping[count - 1] - 1;
    assert_false(equations.factor(equations.self, damping));
    damping[count - 1] = 0;
    for (int w = 0; w < count; w++)
        damping[w] = 0.1 * damping[w] + 0.01 * (1 + w);
    assert_true(equations.factor(equations.self, damping));
    equations.solve(equations.self, vector);
    return vector;
}

TEST(normal_equations_agree) {
    const Gpu *gpu = gpu_open(arena, module);
    const Model *model = random_model(arena, ACTIVATION_TANH);
    Losses losses = both_losses(arena, gpu, model, varied_blocks(arena, model, 20), BLOCKS, PRECISION_DOUBLE);
    const double *want =
        solution(arena, normal_equations_create(arena, losses.on_cpu), losses.on_cpu, model->weights);
    assert_all_near(
        "solution",
        solution(arena, gpu_normal_equations(arena, gpu, losses.on_gpu), losses.on_gpu, model->weights), want,
        model->weight_count, 1e-11);
}

TEST(a_separable_loss_agrees) {
    double *weights;
    Losses losses = both_separable_losses(arena, gpu_open(arena, module), &weights);
    assert_losses_agree(arena, weights, losses);
}

// The third step meets a point that is not a number.
static const Adam *descend(Arena *arena, typeof(adam_descent_create) *create, LeastSquares loss,
                           Precision precision, double *point, double *weights) {
    Adam *adam = adam_create(arena, loss.weight_count, precision, 1e-3);
    AdamDescent descent = create(arena, adam, loss, weights);
    for (int step = 0; step < 5; step++) {
        *point = step == 2 ? NAN : 0.1 * step;
        assert_int_equal(descent.step(descent.self, NEW(arena, double, loss.row_count)), step != 2);
    }
    descent.fetch(descent.self);
    assert_int_equal(adam->step_count, 4);
    return adam;
}

TEST(adam_agrees_and_stays_put_where_the_gradient_is_not_finite) {
    const Gpu *gpu = gpu_open(arena, module);
    const Model *model = random_model(arena, ACTIVATION_TANH);
    const LossBlock *blocks = varied_blocks(arena, model, 20);
    size_t n = model->weight_count;
    for (int precision = PRECISION_DOUBLE; precision <= PRECISION_SINGLE; precision++) {
        Losses losses = both_losses(arena, gpu, model, blocks, BLOCKS, (Precision)precision);
        double *weights[2], *means[2];
        for (int side = 0; side < 2; side++) {
            weights[side] = COPY(arena, double, model->weights, n);
            const Adam *adam = descend(arena, side ? gpu_adam_descent : adam_descent_create,
                                       side ? losses.on_gpu : losses.on_cpu, (Precision)precision,
                                       (double *)blocks->parts->points, weights[side]);
            adam->kernels->to_double(adam->means, means[side] = NEW(arena, double, n), n);
        }
        assert_all_near("weight", weights[1], weights[0], n, losses.within);
        assert_all_near("mean", means[1], means[0], n, losses.within);
    }
}

static void open_gpu(void *arena) {
    printf("On %s\n", gpu_open(arena, module)->name);
}

int main(int argument_count, char **arguments) {
    if (argument_count > 1) {
        module = arguments[1];
        Arena *arena = arena_create(nullptr);
        Error error;
        bool opened = attempt(open_gpu, arena, &error);
        arena_free(arena);
        if (!opened && (strstr(error.message, "no usable GPU") || access(module, F_OK) != 0)) {
            printf("Skipped: %s\n", error.message);
            return SKIPPED;
        }
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_trial_batch_agrees),
        cmocka_unit_test(every_activation_and_kind_of_block_agrees),
        cmocka_unit_test(every_operation_agrees),
        cmocka_unit_test(many_sites_and_long_groups_agree),
        cmocka_unit_test(refilled_points_are_used_and_the_same_ones_give_the_same_bytes),
        cmocka_unit_test(normal_equations_agree),
        cmocka_unit_test(a_separable_loss_agrees),
        cmocka_unit_test(adam_agrees_and_stays_put_where_the_gradient_is_not_finite),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

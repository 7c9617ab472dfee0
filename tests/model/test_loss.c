#include "testing.h"

#include <stdio.h>

#include "model/loss.h"
#include "model/plan.h"
#include "model/varied_blocks.h"

#define REAL_BYTES 4
#include "kernel/every_kernel.h"

enum { KERNEL_TABLES = 2 * MOST_KERNELS };

static int both_precisions(const Kernels **tables) {
    int count = every_kernel(PRECISION_DOUBLE, tables);
    return count + every_kernel(PRECISION_SINGLE, tables + count);
}

static void assert_close(const Kernels *kernels, const char *what, const double *got, const double *want,
                         size_t count, double within) {
    char label[100];
    snprintf(label, sizeof label, "%s: %s", kernels->name, what);
    assert_all_near(label, got, want, count, kernels->real_size == 4 ? 1e-5 : within);
}

static double *rows_at(Arena *arena, const Model *model, const Expr **formulas, int count,
                       const double *points, int site_count, const Kernels *kernels) {
    LossBlock block = {site_count, count, 0, 1, &(LossPart){.formulas = formulas, .points = points}};
    return rows_of(arena, loss_create(arena, model, &block, 1, kernels, 1), model->weights);
}

TEST(every_channel_matches_the_network_written_out) {
    enum { SITES = TILE + 7 };
    const double *points = random_numbers(arena, SITES * INPUTS, 2);
    const Kernels *tables[KERNEL_TABLES];
    for (int activation = ACTIVATION_LINEAR; activation <= ACTIVATION_SIGMOID; activation++) {
        Model *model = random_model(arena, (Activation)activation);
        const Expr *formulas[] = {field_along(model, 3, -1, -1), field_along(model, 1, 0, -1),
                                  field_along(model, 0, 0, 0),   field_along(model, 2, 0, 2),
                                  laplacian(model, 2, 1),        field_along(model, 7, 1, 1)};
        const double *want = plain_values(arena, model, formulas, LENGTH(formulas), points, INPUTS, SITES);
        for (int t = both_precisions(tables) - 1; t >= 0; t--)
            assert_close(tables[t], "row",
                         rows_at(arena, model, formulas, LENGTH(formulas), points, SITES, tables[t]), want,
                         SITES * LENGTH(formulas), 1e-13);
    }
}

TEST(every_channel_matches_finite_differences) {
    const double step = 1e-6, point[INPUTS] = {0.3, 0.6, 0.8};
    Model *model = random_model(arena, ACTIVATION_ELU);
    const Kernels *tables[KERNEL_TABLES];
    for (int a = 0; a < INPUTS; a++) {
        double ends[2][INPUTS], want[INPUTS + 1];
        for (int i = 0; i < 2 * INPUTS; i++)
            ends[i / INPUTS][i % INPUTS] =
                point[i % INPUTS] + (i % INPUTS == a) * (i < INPUTS ? -step : step);
        const Expr *lower[INPUTS + 1], *higher[INPUTS + 1];
        for (int b = -1; b < INPUTS; b++) {
            lower[b + 1] = field_along(model, 2, b, -1);
            higher[b + 1] = field_along(model, 2, b, a);
        }
        const double *values =
            rows_at(arena, model, lower, INPUTS + 1, ends[0], 2, kernels_best(PRECISION_DOUBLE));
        for (int j = 0; j <= INPUTS; j++)
            want[j] = (values[2 * j + 1] - values[2 * j]) / (2 * step);
        for (int t = both_precisions(tables) - 1; t >= 0; t--)
            assert_close(tables[t], "channel", rows_at(arena, model, higher, INPUTS + 1, point, 1, tables[t]),
                         want, INPUTS + 1, 1e-8);
    }
}

static const Pass *pass_for(Arena *arena, const Model *model, const Expr *formula) {
    const Plan *plan = plan_create(arena, model, &formula, 1, kernels_best(PRECISION_DOUBLE), true);
    assert_int_equal(plan->network_count, 1);
    return &plan->networks[0].pass;
}

TEST(only_what_is_needed_is_computed) {
    Model *model = random_model(arena, ACTIVATION_TANH);
    ExprPool *pool = model->pool;
    const Expr *sum = laplacian(model, 0, 1);
    const Pass *pass = pass_for(arena, model, expr_mul(pool, expr_input(pool, 0), expr_pow(pool, sum, 2)));
    assert_int_equal(pass->first_count, 2);
    assert_int_equal(pass->second_count, 1);
    assert_memory_equal(pass->layers, ((bool[]){true, true, false, false}), 4 * sizeof(bool));
    assert_int_equal(pass_for(arena, model, laplacian(model, 0, 2))->second_count, 2);
    const Expr *step = expr_unary(pool, EXPR_SIGN, field_along(model, 0, 2, 2));
    assert_int_equal(pass_for(arena, model, expr_add(pool, sum, step))->second_count, 2);
}

TEST(rows_are_weighted_sums_over_parts_and_groups) {
    Model *model = random_model(arena, ACTIVATION_TANH);
    const LossBlock *blocks = varied_blocks(arena, model, 1) + 1;
    const double *rows = rows_of(
        arena, loss_create(arena, model, blocks, 2, kernels_best(PRECISION_DOUBLE), 1), model->weights);
    const LossPart *one = &blocks[0].parts[0], *many = &blocks[0].parts[1], *data = blocks[1].parts;
    const double *single = plain_values(arena, model, one->formulas, 1, one->points, INPUTS, JOINED_SITES);
    const double *grouped =
        plain_values(arena, model, many->formulas, 2, many->points, INPUTS, JOINED_SITES * GROUP);
    for (int row = 0; row < 2 * JOINED_SITES; row++) {
        double want = row < JOINED_SITES ? one->weights[row] * single[row] : 0;
        for (int g = 0; g < GROUP; g++)
            want += many->weights[row % JOINED_SITES * GROUP + g] * grouped[row * GROUP + g];
        assert_near(rows[row], want, 1e-13);
    }
    const double *misfits = plain_values(arena, model, data->formulas, 1, data->points, INPUTS + 1, 9);
    for (int site = 0; site < 9; site++)
        assert_near(rows[2 * JOINED_SITES + site], misfits[site], 1e-13);
}

typedef struct {
    double *rows, *gram, *gradient;
} Linearization;

static Linearization by_finite_differences(Arena *arena, LeastSquares loss, double *weights) {
    const double step = 1e-6;
    size_t n = loss.weight_count, m = loss.row_count;
    Linearization want = {rows_of(arena, loss, weights), NEW(arena, double, n *n), NEW(arena, double, n)};
    double *jacobian = NEW(arena, double, n *m), *lower = NEW(arena, double, m);
    for (size_t i = 0; i < n; i++) {
        double *column = jacobian + i * m, kept = weights[i];
        weights[i] = kept + step;
        loss.residuals(loss.self, weights, column);
        weights[i] = kept - step;
        loss.residuals(loss.self, weights, lower);
        weights[i] = kept;
        for (size_t r = 0; r < m; r++) {
            column[r] = (column[r] - lower[r]) / (2 * step);
            want.gradient[i] += column[r] * want.rows[r];
        }
        for (size_t k = 0; k <= i; k++)
            for (size_t r = 0; r < m; r++)
                want.gram[k * n + i] += column[r] * jacobian[k * m + r];
    }
    return want;
}

static void check_derivatives(Arena *arena, Activation activation, int site_count, int threads) {
    Model *model = random_model(arena, activation);
    const LossBlock *blocks = varied_blocks(arena, model, site_count);
    Linearization want = by_finite_differences(
        arena, loss_create(arena, model, blocks, BLOCKS, kernels_best(PRECISION_DOUBLE), 1), model->weights);
    const Kernels *tables[KERNEL_TABLES];
    for (int t = both_precisions(tables) - 1; t >= 0; t--) {
        LeastSquares loss = loss_create(arena, model, blocks, BLOCKS, tables[t], threads);
        size_t n = loss.weight_count;
        double *rows = NEW(arena, double, loss.row_count), *product = NEW(arena, double, n);
        double *gram = NEW(arena, double, n *n);
        loss.gradient(loss.self, model->weights, rows, product);
        assert_close(tables[t], "row", rows, want.rows, loss.row_count, 1e-13);
        assert_close(tables[t], "gradient", product, want.gradient, n, 1e-8);
        for (int repeat = 0; repeat < 2; repeat++) {
            memset(rows, 0, loss.row_count * sizeof(double));
            loss.linearize(loss.self, model->weights, rows, gram);
        }
        assert_close(tables[t], "linearized row", rows, want.rows, loss.row_count, 1e-13);
        assert_close(tables[t], "gram", gram, want.gram, n * n, 1e-8);
        rows_of(arena, loss, random_numbers(arena, n, 8));
        loss.pull_back(loss.self, want.rows, product);
        assert_close(tables[t], "pull-back", product, want.gradient, n, 1e-8);
    }
}

TEST(gradient_and_gram_match_finite_differences) {
    for (int activation = ACTIVATION_LINEAR; activation <= ACTIVATION_SIGMOID; activation++)
        check_derivatives(arena, (Activation)activation, 19, 1);
}

TEST(so_they_do_over_several_batches_and_threads) {
    check_derivatives(arena, ACTIVATION_TANH, 9 * TILE + 3, 2);
}

TEST(the_same_threads_give_the_same_bytes) {
    Model *model = random_model(arena, ACTIVATION_ELU);
    LeastSquares loss = loss_create(arena, model, varied_blocks(arena, model, 5 * TILE), BLOCKS,
                                    kernels_best(PRECISION_SINGLE), 3);
    size_t n = loss.weight_count;
    double *rows = NEW(arena, double, loss.row_count), *first = NEW(arena, double, n),
           *again = NEW(arena, double, n);
    loss.gradient(loss.self, model->weights, rows, first);
    for (int repeat = 0; repeat < 5; repeat++) {
        loss.gradient(loss.self, model->weights, rows, again);
        assert_memory_equal(first, again, n * sizeof(double));
    }
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_channel_matches_the_network_written_out),
        cmocka_unit_test(every_channel_matches_finite_differences),
        cmocka_unit_test(only_what_is_needed_is_computed),
        cmocka_unit_test(rows_are_weighted_sums_over_parts_and_groups),
        cmocka_unit_test(gradient_and_gram_match_finite_differences),
        cmocka_unit_test(so_they_do_over_several_batches_and_threads),
        cmocka_unit_test(the_same_threads_give_the_same_bytes),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

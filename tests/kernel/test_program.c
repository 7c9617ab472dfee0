#include "testing.h"

#include <float.h>

#include "base/random.h"
#include "kernel/every_operation.h"
#include "kernel/vector.h"

#define REAL_BYTES 8
#include "kernel/every_kernel.h"

static double input_of(void *point, const Expr *node) {
    return ((const double *)point)[node->index];
}

static void assert_same(const char *name, double got, double want) {
    assert_that(got == want || (isnan(got) && isnan(want)) || fabs(got - want) <= 1e-11 * (1 + fabs(want)),
                "%s gives %.17g, not %.17g", name, got, want);
}

// Runs the formulas of two inputs on every instruction set, and holds them to expr_value.
static void check_formulas(Arena *arena, const Expr *const *formulas, int count) {
    enum { POINTS = TILE - 3 };
    double points[POINTS][2] = {{0, 0}, {1, 1}, {NAN, 1}, {1, NAN}};
    Random random = {7};
    for (int p = 4; p < POINTS; p++)
        for (int i = 0; i < 2; i++)
            points[p][i] = 3 * random_uniform(&random) - 1;
    const Program *program = program_compile(arena, formulas, count, ~0U);
    double *registers = program_registers(arena, program);
    for (int k = 0; k < program->leaf_count; k++)
        tile_gather(&points[0][program->leaves[k]->index], 2, POINTS, program_register(registers, k));
    const Kernels *tables[MOST_KERNELS];
    for (int t = every_kernel(PRECISION_DOUBLE, tables) - 1; t >= 0; t--) { // leaves are filled only once
        tables[t]->run_program(program, registers, POINTS);
        for (int j = 0; j < count; j++)
            for (int p = 0; p < POINTS; p++)
                assert_same(tables[t]->name, program_register(registers, program->results[j])[p],
                            expr_value(formulas[j], input_of, points[p]));
    }
}

TEST(every_operation_matches_the_plain_value) {
    ExprList formulas = every_operation(arena, pool_create(arena));
    check_formulas(arena, formulas.items, formulas.count);
}

TEST(random_graphs_survive_fusing_and_register_reuse) {
    static const ExprKind kinds[] = {EXPR_ADD, EXPR_SUB, EXPR_MUL, EXPR_MUL, EXPR_ADD, EXPR_MAX};
    for (uint64_t seed = 0; seed < 60; seed++) {
        ExprPool *pool = pool_create(arena);
        Random random = {seed};
        const Expr *nodes[24] = {expr_input(pool, 0), expr_input(pool, 1), expr_number(pool, -0.7)};
        for (int i = 3; i < LENGTH(nodes); i++) {
            ExprKind kind = kinds[random_below(&random, LENGTH(kinds))];
            const Expr *a = nodes[random_below(&random, i)], *b = nodes[random_below(&random, i)];
            nodes[i] = expr_binary(pool, kind, a, b);
        }
        check_formulas(arena, nodes + LENGTH(nodes) - 4, 4);
    }
}

TEST(a_long_sum_needs_few_registers) {
    ExprPool *pool = pool_create(arena);
    const Expr *x = expr_input(pool, 0), *sum = x;
    for (int k = 2; k < 200; k++)
        sum = expr_add(pool, sum, expr_mul(pool, x, expr_unary(pool, EXPR_SIN, expr_scale(pool, k, x))));
    assert_in_range(program_compile(arena, &sum, 1, ~0U)->register_count, 1, 4);
}

TEST(parts_that_do_not_vary_are_leaves) {
    ExprPool *pool = pool_create(arena);
    const Expr *fixed = expr_unary(pool, EXPR_EXP, expr_scale(pool, 2, expr_input(pool, 0)));
    const Expr *field = expr_field(pool, 0, (Orders){0}), *formula = expr_mul(pool, fixed, field);
    const Program *program = program_compile(arena, &formula, 1, USES_FIELD);
    assert_int_equal(program->leaf_count, 2);
    assert_ptr_equal(program->leaves[0], fixed);
    assert_ptr_equal(program->leaves[1], field);
    assert_int_equal(program->instruction_count, 1);
}

TEST(formulas_run_over_many_tiles) {
    enum { POINTS = 2 * TILE + 5 };
    ExprPool *pool = pool_create(arena);
    const Expr *formulas[] = {expr_number(pool, 4), expr_sub(pool, expr_input(pool, 1), expr_input(pool, 0))};
    double points[POINTS][2], values[2][POINTS];
    for (int p = 0; p < POINTS; p++) {
        points[p][0] = p;
        points[p][1] = 3 * p;
    }
    formulas_at_points(arena, formulas, 2, points[0], 2, POINTS, values[0]);
    for (int p = 0; p < POINTS; p++) {
        assert_near(values[0][p], 4, 0);
        assert_near(values[1][p], 2 * p, 0);
    }
}

TEST(tanh_is_accurate_to_rounding) {
    enum { COUNT = 20003 };
    double *in = NEW(arena, double, COUNT), *out = NEW(arena, double, COUNT);
    Random random = {1};
    for (int i = 0; i < COUNT; i++)
        in[i] =
            random_normal(&random) * pow(10, i % 8 ? random_normal(&random) : 30 * random_normal(&random));
    in[0] = -INFINITY;
    const Kernels *tables[MOST_KERNELS];
    for (int t = every_kernel(PRECISION_DOUBLE, tables) - 1; t >= 0; t--) {
        tables[t]->tanh(in, out, COUNT);
        for (int i = 0; i < COUNT; i++)
            assert_near(out[i], tanh(in[i]), 3 * DBL_EPSILON * fabs(tanh(in[i])));
    }
    double special[] = {NAN, 0};
    vector_tanh(special, special, 2);
    assert_true(isnan(special[0]) && special[1] == 0);
}

TEST(the_transposed_product_fills_blocks_of_every_height) {
    enum { DEPTH = 5, STRIDE = 29, COLUMNS = 3 * WIDEST_VECTOR };
    double left[DEPTH][STRIDE], right[DEPTH][STRIDE + 1];
    Random random = {5};
    for (int k = 0; k < DEPTH; k++)
        for (int i = 0; i < STRIDE; i++)
            left[k][i] = random_normal(&random), right[k][i] = random_normal(&random);
    const Kernels *tables[MOST_KERNELS];
    for (int t = every_kernel(PRECISION_DOUBLE, tables) - 1; t >= 0; t--)
        for (int rows = 1; rows < STRIDE; rows++) {
            double out[STRIDE][STRIDE + 2] = {{1}};
            bool overwrites = rows % 3 == 0;
            tables[t]->transposed_product(&(TransposedProduct){rows, COLUMNS, DEPTH, *left, *right, *out,
                                                               STRIDE, STRIDE + 1, STRIDE + 2, overwrites});
            for (int i = 0; i <= rows; i++)
                for (int j = 0; j <= COLUMNS; j++) {
                    double want = !i && !j && !overwrites;
                    for (int k = 0; i < rows && j < COLUMNS && k < DEPTH; k++)
                        want += left[k][i] * right[k][j];
                    assert_near(out[i][j], want, 1e-13);
                }
        }
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_operation_matches_the_plain_value),
        cmocka_unit_test(random_graphs_survive_fusing_and_register_reuse),
        cmocka_unit_test(a_long_sum_needs_few_registers),
        cmocka_unit_test(parts_that_do_not_vary_are_leaves),
        cmocka_unit_test(formulas_run_over_many_tiles),
        cmocka_unit_test(tanh_is_accurate_to_rounding),
        cmocka_unit_test(the_transposed_product_fills_blocks_of_every_height),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

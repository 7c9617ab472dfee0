#include "testing.h"

#include "model/random_model.h"

// A sum of products of one-input networks with derivatives in it, a formula of every input's network, a
// formula of one input, and a constant.
static const Expr **mixed_formulas(Arena *arena, const Model *model) {
    ExprPool *pool = model->pool;
    const Expr *sum = expr_scalar(pool, 0), *x = expr_input(pool, 1);
    for (int rank = 0; rank < 2; rank++) {
        const Expr *product =
            expr_mul(pool, field_along(model, 4 + rank, 0, -1), field_along(model, 6 + rank, 1, 1));
        sum = expr_add(pool, sum, expr_mul(pool, product, field_along(model, 8 + rank, -1, -1)));
    }
    const Expr *formulas[] = {sum, expr_mul(pool, field_along(model, 2, 1, 2), x),
                              expr_mul(pool, expr_unary(pool, EXPR_COS, x), field_along(model, 6, -1, -1)),
                              expr_number(pool, 5)};
    return COPY(arena, const Expr *, formulas, LENGTH(formulas));
}

enum { FORMULAS = 4 };

static void assert_plain(Arena *arena, Model *model, const Expr **formulas, const double *points,
                         size_t count, const double *values) {
    const double *want = plain_values(arena, model, formulas, FORMULAS, points, INPUTS, count);
    for (size_t p = 0; p < count; p++)
        for (int j = 0; j < FORMULAS; j++)
            assert_near(values[p * FORMULAS + j], want[j * count + p], 1e-12);
}

TEST(scattered_points_follow_the_weights) {
    enum { POINTS = 601 };
    Model *model = random_model(arena, ACTIVATION_TANH);
    const Expr **formulas = mixed_formulas(arena, model);
    Evaluator *evaluator = evaluator_create(arena, model, formulas, FORMULAS, 2);
    double *points = random_numbers(arena, POINTS * INPUTS, 1), values[POINTS * FORMULAS];
    for (uint64_t seed = 0; seed < 2; seed++) {
        randomize(model, seed);
        evaluator_run(evaluator, points, POINTS, values);
        assert_plain(arena, model, formulas, points, POINTS, values);
    }
}

static void check_grids(Arena *arena, const Model *model, const Expr **formulas) {
    static const int shapes[][INPUTS] = {{7, 5, 9}, {2, 3, 131}, {3, 70, 1},
                                         {1, 1, 1}, {40, 1, 2},  {1, 4, 64}};
    Evaluator *evaluator = evaluator_create(arena, model, formulas, FORMULAS, 2);
    for (int s = 0; s < LENGTH(shapes); s++) {
        const int *counts = shapes[s];
        const double *nodes[INPUTS];
        for (int a = 0; a < INPUTS; a++)
            nodes[a] = random_numbers(arena, counts[a], 10 * s + a);
        size_t count = (size_t)counts[0] * counts[1] * counts[2];
        double *points = NEW(arena, double, count *INPUTS), *values = NEW(arena, double, count *FORMULAS);
        double *want = NEW(arena, double, count *FORMULAS);
        for (size_t p = 0; p < count; p++)
            for (size_t a = INPUTS, rest = p; a-- > 0; rest /= counts[a])
                points[p * INPUTS + a] = nodes[a][rest % counts[a]];
        evaluator_run(evaluator, points, count, want);
        evaluator_run_grid(evaluator, nodes, counts, values);
        for (size_t i = 0; i < count * FORMULAS; i++)
            assert_near(values[i], want[i], 1e-12);
    }
}

TEST(grids_of_every_shape_give_the_same) {
    Model *model = random_model(arena, ACTIVATION_TANH);
    check_grids(arena, model, mixed_formulas(arena, model));
}

TEST(so_they_do_for_lattices) {
    const double nodes[] = {0, 0.2, 0.5, 0.5, 0.6, 0.8, 0.9}, *values = random_numbers(arena, 7 * 7 * 7, 4);
    Model *model = model_create(arena, pool_create(arena), INPUTS);
    model_add_lattice(model, (Lattice){3, {0, 1, 2}, {7, 6, 7}, {nodes, nodes, nodes}, {3, 1, 3}, values, 0});
    model_add_lattice(model, (Lattice){2, {2, 0}, {7, 5}, {nodes, nodes}, {3, 0}, values, 0});
    model_add_lattice(model, (Lattice){1, {1}, {7}, {nodes}, {3}, values, 0});
    const Expr *formulas[FORMULAS] = {
        field_along(model, 0, -1, -1), field_along(model, 0, 2, -1), field_along(model, 1, 1, -1),
        expr_mul(model->pool, field_along(model, 1, -1, -1), field_along(model, 2, -1, -1))};
    check_grids(arena, model, formulas);
}

TEST(each_field_knows_its_coordinates) {
    Model *model = random_model(arena, ACTIVATION_TANH);
    model_add_lattice(model, (Lattice){.axis_count = 2, .inputs = {0, 2}});
    const uint32_t want[] = {7, 7, 7, 7, 1, 1, 2, 2, 4, 4, 5};
    assert_int_equal(model->field_count, LENGTH(want));
    assert_memory_equal(model_coordinates_of(arena, model), want, sizeof want);
}

static double value_at(Arena *arena, const Model *model, const Expr *formula, double t, double x) {
    double value;
    evaluator_run(evaluator_create(arena, model, &formula, 1, 1), (double[]){t, x, 0}, 1, &value);
    return value;
}

TEST(a_lattice_is_exact_for_cubics_on_each_side_of_a_break) {
    const double times[] = {0, 1}, places[] = {0, 0.1, 0.25, 0.3, 0.5, 0.5, 0.6, 0.8, 0.9, 1};
    double values[2][LENGTH(places)];
    for (int i = 0; i < 2; i++)
        for (int k = 0; k < LENGTH(places); k++)
            values[i][k] = (1 + times[i]) * (k < 5 ? pow(places[k], 3) : 2 - pow(places[k], 2));
    Model *model = model_create(arena, pool_create(arena), INPUTS);
    model_add_lattice(model,
                      (Lattice){2, {0, 1}, {2, LENGTH(places)}, {times, places}, {1, 3}, values[0], 0});
    for (int k = 0; k <= 40; k++) {
        double x = k / 40.0;
        assert_near(value_at(arena, model, field_along(model, 0, -1, -1), 0.3, x),
                    1.3 * (x < 0.5 ? x * x * x : 2 - x * x), 1e-13);
        assert_near(value_at(arena, model, field_along(model, 0, 0, 1), 1, x), x < 0.5 ? 3 * x * x : -2 * x,
                    1e-12);
        assert_near(value_at(arena, model, field_along(model, 0, 1, 1), 0, x), x < 0.5 ? 6 * x : -2, 1e-11);
    }
    assert_near(value_at(arena, model, field_along(model, 0, 2, -1), 0, 0.7), 0, 0);
}

TEST(a_lattice_may_hold_its_values_or_be_one_number) {
    const double times[] = {0, 1, 2}, values[] = {4, 7, 5};
    Model *model = model_create(arena, pool_create(arena), INPUTS);
    model_add_lattice(model, (Lattice){1, {0}, {3}, {times}, {0}, values, 0});
    model_add_lattice(model, (Lattice){1, {0}, {3}, {times}, {1}, values, 0});
    model_add_lattice(model, (Lattice){.values = values});
    const double at[] = {-1, 0.5, 1, 2, 3}, want[][5] = {{4, 4, 7, 5, 5}, {4, 5.5, 7, 5, 5}, {4, 4, 4, 4, 4}};
    for (int field = 0; field < LENGTH(want); field++)
        for (int i = 0; i < LENGTH(at); i++)
            assert_near(value_at(arena, model, field_along(model, field, -1, -1), at[i], 0), want[field][i],
                        0);
}

static void ask_for_a_third_derivative(void *arena) {
    Model *model = random_model(arena, ACTIVATION_TANH);
    value_at(arena, model, expr_field(model->pool, 0, (Orders){{1, 2}}), 0, 0);
}

TEST(a_third_derivative_is_refused) {
    Error error;
    assert_false(attempt(ask_for_a_third_derivative, arena, &error));
    assert_contains(error.message, "second order");
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scattered_points_follow_the_weights),
        cmocka_unit_test(grids_of_every_shape_give_the_same),
        cmocka_unit_test(so_they_do_for_lattices),
        cmocka_unit_test(each_field_knows_its_coordinates),
        cmocka_unit_test(a_lattice_is_exact_for_cubics_on_each_side_of_a_break),
        cmocka_unit_test(a_lattice_may_hold_its_values_or_be_one_number),
        cmocka_unit_test(a_third_derivative_is_refused),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

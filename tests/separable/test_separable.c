#include "testing.h"

#include "base/json.h"
#include "formula/calculus.h"
#include "separable/bench.h"
#include "separable/growth.h"
#include "separable/moments.h"
#include "separable/nodes.h"
#include "separable/shape.h"

static double *rows_of(const Bench *bench, const Separable *network, size_t *count) {
    const Collocation *collocation = collocate(bench, network);
    SeparableLoss *loss = separable_loss_create(bench->arena, network, collocation, nullptr);
    double *rows = NEW(bench->arena, double, *count = collocation->row_count);
    separable_loss_rows(loss, separable_loss_weights(bench->arena, loss), rows);
    return rows;
}

// jacobian[weight][row]
static double *differenced_jacobian(Arena *arena, const LeastSquares *problem, double *weights) {
    double *jacobian = NEW(arena, double, problem->weight_count * problem->row_count);
    double *below = NEW(arena, double, problem->row_count), step = 1e-6;
    for (int i = 0; i < problem->weight_count; i++) {
        double *column = jacobian + i * problem->row_count, weight = weights[i];
        weights[i] = weight + step;
        problem->residuals(problem->self, weights, column);
        weights[i] = weight - step;
        problem->residuals(problem->self, weights, below);
        weights[i] = weight;
        for (size_t row = 0; row < problem->row_count; row++)
            column[row] = (column[row] - below[row]) / (2 * step);
    }
    return jacobian;
}

static double dot(const double *a, const double *b, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

TEST(the_gram_matrix_and_gradient_match_finite_differences) {
    Bench bench = bench_create(arena);
    SeparableLoss *loss =
        separable_loss_create(arena, bench.network, collocate(&bench, bench.network), nullptr);
    LeastSquares problem = separable_loss_least_squares(arena, loss);
    size_t count = problem.weight_count, rows = problem.row_count;
    double *weights = separable_loss_weights(arena, loss), *residuals = NEW(arena, double, rows);
    Random random = {2};
    for (size_t i = 0; i < count; i++)
        weights[i] += 0.1 * random_normal(&random);
    double *gram = NEW(arena, double, count *count), *gradient = NEW(arena, double, count);
    problem.linearize(problem.self, weights, residuals, gram);
    const double *jacobian = differenced_jacobian(arena, &problem, weights);
    problem.pull_back(problem.self, residuals, gradient);
    for (size_t i = 0; i < count; i++) {
        double norm = sqrt(gram[i * count + i]) + 1e-2;
        assert_near(gradient[i], dot(jacobian + i * rows, residuals, rows),
                    1e-5 * norm * sqrt(dot(residuals, residuals, rows)));
        for (size_t j = i; j < count; j++)
            assert_near(gram[i * count + j], dot(jacobian + i * rows, jacobian + j * rows, rows),
                        1e-5 * norm * (sqrt(gram[j * count + j]) + 1e-2));
    }
}

// Wide enough for several strips to a factor, with more nodes than a batch and more joins than a wave.
TEST(a_large_gram_matrix_is_the_product_of_its_jacobians) {
    Bench bench = bench_create(arena);
    Random random = {4};
    for (int f = 0; f < 2; f++) {
        for (int k = 0; k < bench.network->fields[f].factor_count; k++)
            for (int m = 0; m < 20; m++)
                separable_add_unit(bench.network, f, k, random_uniform(&random), 5);
        for (int r = 0; r < 6; r++)
            separable_add_product(bench.network, f, 1, &random);
    }
    const TermPart ends[] = {{.fixed = 1}, {.fixed = 1, .at = {2}}};
    add_term(&bench, 6, 2, ends, (const Expr *[]){field(&bench, 0, 1, 0, 0), field(&bench, 1, 0, 0, 0)});
    Collocation *collocation =
        collocation_create(arena, bench.network, nodes_even(arena, bench.network, 60, false), bench.terms,
                           bench.term_count, (Sampling){6000, true, 5});
    SeparableLoss *loss = separable_loss_create(arena, bench.network, collocation, nullptr);
    LeastSquares problem = separable_loss_least_squares(arena, loss);
    size_t count = problem.weight_count;
    double *weights = separable_loss_weights(arena, loss), *gram = NEW(arena, double, count *count),
           *direction = NEW(arena, double, count), *want = NEW(arena, double, count), *rows[2], step = 1e-6;
    for (size_t i = 0; i < count; i++) {
        weights[i] += 0.1 * random_normal(&random);
        direction[i] = random_normal(&random);
    }
    problem.linearize(problem.self, weights, NEW(arena, double, problem.row_count), gram);
    for (int side = 0; side < 2; side++) {
        for (size_t i = 0; i < count; i++)
            weights[i] += (side ? 2 : -1) * step * direction[i];
        problem.residuals(problem.self, weights, rows[side] = NEW(arena, double, problem.row_count));
    }
    for (size_t row = 0; row < problem.row_count; row++)
        rows[1][row] = (rows[1][row] - rows[0][row]) / (2 * step);
    problem.pull_back(problem.self, rows[1], want);
    double length = sqrt(dot(rows[1], rows[1], problem.row_count));
    for (size_t i = 0; i < count; i++) {
        double got = 0;
        for (size_t j = 0; j < count; j++)
            got += gram[i <= j ? i * count + j : j * count + i] * direction[j];
        assert_near(got, want[i], 1e-7 * length * sqrt(gram[i * count + i]));
    }
}

// The model's own derivative channels are independent of the separable network's.
TEST(the_model_gives_the_same_values_and_derivatives) {
    Bench bench = bench_create(arena);
    Model *model = model_create(arena, bench.pool, AXES);
    const Expr **formulas = separable_add_to_model(bench.network, model);
    const double points[][AXES] = {{0.3, -0.7, 3.2}, {1.9, 0.8, 3.9}, {0, 0.1, 3}, {2, 1.5, 4}};
    const Expr *channels[] = {field(&bench, 0, 0, 0, 0), field(&bench, 0, 1, 0, 0), field(&bench, 0, 0, 2, 0),
                              field(&bench, 0, 0, 1, 1), field(&bench, 1, 0, 0, 0), field(&bench, 1, 0, 1, 0),
                              field(&bench, 2, 0, 0, 0), field(&bench, 3, 0, 0, 0)};
    for (int c = 0; c < LENGTH(channels); c++) {
        bench.term_count = 0;
        add_term(&bench, 0, 1, &(TermPart){0}, &channels[c]);
        bench.terms[0].weight = sqrt(LENGTH(points));
        bench.terms[0].points = points[0];
        bench.terms[0].point_count = LENGTH(points);
        size_t count;
        const double *rows = rows_of(&bench, bench.network, &count);
        const Expr *formula =
            expr_substitute_fields(bench.pool, channels[c], formulas, model_coordinates_of(arena, model));
        double values[LENGTH(points)];
        evaluator_run(evaluator_create(arena, model, &formula, 1, 1), points[0], count, values);
        for (size_t p = 0; p < count; p++)
            assert_near(values[p], rows[p], 1e-11);
        if (c == 0) {
            assert_true(fabs(values[0]) > 1e-6);
            assert_near(values[2], 0, 1e-15);
            assert_near(values[3], 0, 1e-15);
        }
    }
}

static void assert_same_rows(const Bench *bench, const Separable *other) {
    size_t count;
    const double *want = rows_of(bench, bench->network, &count), *got = rows_of(bench, other, &count);
    for (size_t row = 0; row < count; row++)
        assert_near(got[row], want[row], 1e-11);
}

TEST(growing_and_balancing_leave_the_values_alone) {
    Bench bench = bench_create(arena);
    Separable *grown = separable_copy(arena, bench.network);
    const Collocation *collocation = collocate(&bench, grown);
    SeparableLoss *loss = separable_loss_create(arena, grown, collocation, nullptr);
    LeastSquares problem = separable_loss_least_squares(arena, loss);
    double *rows = NEW(arena, double, problem.row_count);
    problem.linearize(problem.self, separable_loss_weights(arena, loss), rows,
                      NEW(arena, double, (size_t)problem.weight_count *problem.weight_count));
    separable_grow(grown, loss, collocation, rows, 0, &(Random){3});
    for (int f = 0; f < FIELDS; f++)
        separable_balance(grown, f, 1);
    assert_true(grown->fields[0].rank > bench.network->fields[0].rank);
    assert_true(grown->fields[0].factors[1].unit_count > bench.network->fields[0].factors[1].unit_count);
    assert_same_rows(&bench, grown);
}

TEST(a_saved_network_comes_back_whole) {
    Bench bench = bench_create(arena);
    separable_add_unit(bench.network, 1, 0, 0.3, 20);
    Separable *loaded = started_network(arena, 9);
    separable_from_json(loaded, json_owned(arena, separable_to_json(bench.network)));
    assert_same_rows(&bench, loaded);
}

TEST(nodes_resolve_a_sharp_unit_and_keep_to_their_segments) {
    Separable *network = started_network(arena, 1);
    separable_add_unit(network, 1, 1, 0.7, 1e4);
    const AxisNodes *nodes = &nodes_resolving(arena, network, 1, 4)[1];
    double bump = 0, step = 0;
    for (const Node *node = nodes->nodes; node < nodes->nodes + nodes->count; node++) {
        bump += node->weight * 1e4 * (1 - pow(tanh(1e4 * (node->at - 0.7)), 2));
        step += node->weight * node->segment;
    }
    assert_near(bump, 2, 0.02);
    assert_near(step, 0.6, 1e-12);
    assert_true(nodes->count < 150);
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_gram_matrix_and_gradient_match_finite_differences),
        cmocka_unit_test(a_large_gram_matrix_is_the_product_of_its_jacobians),
        cmocka_unit_test(the_model_gives_the_same_values_and_derivatives),
        cmocka_unit_test(growing_and_balancing_leave_the_values_alone),
        cmocka_unit_test(a_saved_network_comes_back_whole),
        cmocka_unit_test(nodes_resolve_a_sharp_unit_and_keep_to_their_segments),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

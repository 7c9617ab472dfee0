#include "testing.h"

#include "optim/gauss_newton.h"

// Rosenbrock's valley, r = (100 (y - x²), 1 - x): narrow and curved, so it needs the acceleration.
static void valley_rows(void *self, const double *weights, double *rows) {
    (void)self;
    rows[0] = 100 * (weights[1] - weights[0] * weights[0]);
    rows[1] = 1 - weights[0];
}

static void valley_linearize(void *self, const double *weights, double *rows, double *gram) {
    double slope = *(double *)self = -200 * weights[0];
    valley_rows(self, weights, rows);
    gram[0] = slope * slope + 1;
    gram[1] = slope * 100;
    gram[3] = 100 * 100;
}

static void valley_pull_back(void *self, const double *rows, double *product) {
    product[0] = *(double *)self * rows[0] - rows[1];
    product[1] = 100 * rows[0];
}

static GaussNewton *valley_optimizer(Arena *arena) {
    LeastSquares valley = {NEW(arena, double, 1), 2,      2, valley_rows, valley_linearize,
                           valley_pull_back,      nullptr};
    return gauss_newton_create(arena, valley, normal_equations_create(arena, valley));
}

TEST(a_curved_valley_takes_few_steps) {
    GaussNewton *optimizer = valley_optimizer(arena);
    double weights[] = {-1.2, 1}, before = INFINITY;
    for (int step = 0; step < 10 && gauss_newton_step(optimizer, weights); step++) {
        assert_true(optimizer->loss < before);
        before = optimizer->loss;
    }
    assert_near(weights[0], 1, 1e-9);
    assert_near(weights[1], 1, 1e-9);
}

TEST(the_response_follows_the_minimum) {
    GaussNewton *optimizer = valley_optimizer(arena);
    double change[2];
    optimizer->damping = 1e-12;
    gauss_newton_linearize(optimizer, (double[]){1, 1});
    gauss_newton_respond(optimizer, (double[]){0, 1}, change); // 1 - x becomes 1 + e - x: x = 1 + e, y = x²
    assert_near(change[0], 1, 1e-6);
    assert_near(change[1], 2, 1e-6);
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_curved_valley_takes_few_steps),
        cmocka_unit_test(the_response_follows_the_minimum),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

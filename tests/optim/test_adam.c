#include "testing.h"

#include "optim/adam.h"

enum { WEIGHTS = 19, STEPS = 50 };

// On Σ i (w_i - 1)² / 2 from zero, where weight 0 has no gradient.
static double textbook_adam(int i) {
    double weight = 0, mean = 0, square = 0;
    for (int t = 1; t <= STEPS; t++) {
        double slope = i * (weight - 1);
        mean = 0.9 * mean + 0.1 * slope;
        square = 0.999 * square + 0.001 * slope * slope;
        weight -= 0.01 * (mean / (1 - pow(0.9, t))) / (sqrt(square / (1 - pow(0.999, t))) + 1e-8);
    }
    return weight;
}

TEST(both_precisions_follow_the_textbook) {
    Adam *doubled = adam_create(arena, WEIGHTS, PRECISION_DOUBLE, 0.01);
    Adam *single = adam_create(arena, WEIGHTS, PRECISION_SINGLE, 0.01);
    double weights[WEIGHTS] = {0}, gradient[WEIGHTS];
    float single_weights[WEIGHTS] = {0}, single_gradient[WEIGHTS];
    for (int t = 0; t < STEPS; t++) {
        for (int i = 0; i < WEIGHTS; i++) {
            gradient[i] = i * (weights[i] - 1);
            single_gradient[i] = (float)i * (single_weights[i] - 1);
        }
        adam_step(doubled, weights, gradient);
        adam_step(single, single_weights, single_gradient);
    }
    for (int i = 0; i < WEIGHTS; i++) {
        assert_near(weights[i], textbook_adam(i), 1e-13);
        assert_near(single_weights[i], textbook_adam(i), 1e-5);
    }
}

int main() {
    const struct CMUnitTest tests[] = {cmocka_unit_test(both_precisions_follow_the_textbook)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

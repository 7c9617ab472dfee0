#include "testing.h"

#include "kernel/batch.h"
#include "model/loss.h"
#include "model/random_model.h"

enum { MOST_POINTS = 256, FIELDS = 2 };

static float *as_floats(Arena *arena, const double *values, size_t count) {
    float *floats = NEW(arena, float, count);
    kernels_best(PRECISION_SINGLE)->from_double(values, floats, count);
    return floats;
}

// With the fields as their own cotangents, the gradient is that of a loss whose rows are the fields.
TEST(batches_of_any_size_match_the_loss) {
    ExprPool *pool = pool_create(arena);
    Model *model = model_create(arena, pool, INPUTS);
    model_add_network(model, (const Expr *[]){expr_input(pool, 0), expr_input(pool, 1), expr_input(pool, 2)},
                      INPUTS);
    model_add_layer(model, (Layer){.width = 17, .activation = ACTIVATION_RELU});
    model_add_layer(model, (Layer){.width = FIELDS, .is_output = true});
    randomize(model, 4);
    int n = model->weight_count;
    const double *points = random_numbers(arena, MOST_POINTS * INPUTS, 6);
    const Expr *formulas[FIELDS] = {field_along(model, 0, -1, -1), field_along(model, 1, -1, -1)};
    Batch *batch = batch_create(arena, &model->networks[0], MOST_POINTS);
    float fields[MOST_POINTS * FIELDS], *gradient = NEW(arena, float, n);
    double rows[MOST_POINTS * FIELDS], *want = NEW(arena, double, n);
    const int counts[] = {MOST_POINTS, 1, 37};
    for (int i = 0; i < LENGTH(counts); i++) {
        int count = counts[i];
        LossBlock block = {count, FIELDS, 0, 1, &(LossPart){.formulas = formulas, .points = points}};
        LeastSquares loss = loss_create(arena, model, &block, 1, kernels_best(PRECISION_DOUBLE), 1);
        loss.gradient(loss.self, model->weights, rows, want);
        batch_forward(batch, as_floats(arena, model->weights, n), as_floats(arena, points, count * INPUTS),
                      count, fields);
        batch_backward(batch, fields, gradient);
        for (int k = 0; k < count * FIELDS; k++)
            assert_near(fields[k], rows[k % FIELDS * count + k / FIELDS], 1e-5);
        for (int w = 0; w < n; w++)
            assert_near(gradient[w], want[w], 1e-5 * count);
    }
}

int main() {
    const struct CMUnitTest tests[] = {cmocka_unit_test(batches_of_any_size_match_the_loss)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

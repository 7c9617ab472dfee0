// What goes wrong with a GPU, staged on the stand-in.
#include "testing.h"

#include "cuda/comparing.h"
#include "cuda/controls.h"
#include "cuda/trial.h"

// The message of the machine's failure that `body` must meet.
static const char *failure_of(Arena *arena, void (*body)(void *arena)) {
    Arena *scratch = arena_create(arena);
    Error *error = NEW(arena, Error, 1);
    assert_false(attempt(body, scratch, error));
    arena_free(scratch);
    assert_int_equal(error->kind, ERROR_MACHINE);
    return error->message;
}

static void open_nothing(void *arena) {
    gpu_open(arena, STAND_IN ".missing");
}

static void start(void *arena) {
    gpu_require_agreement(arena, gpu_open(arena, STAND_IN));
}

TEST(a_missing_module_driver_or_device_is_named) {
    assert_contains(failure_of(arena, open_nothing), "-DPINNACE_CUDA=ON");
    reset_stand_in()->lacks_driver = true;
    assert_contains(failure_of(arena, start), "no usable GPU: no NVIDIA driver is installed");
    reset_stand_in()->lacks_device = true;
    assert_contains(failure_of(arena, start), "no usable GPU: no CUDA-capable device");
}

TEST(a_gpu_that_miscalculates_is_stopped_at_the_start) {
    const double skews[] = {1e-6, NAN};
    for (int i = 0; i < LENGTH(skews); i++) {
        reset_stand_in()->skew = skews[i];
        assert_contains(failure_of(arena, start), "disagree on a trial batch");
    }
}

TEST(a_failure_of_any_call_is_reported_and_nothing_leaks) {
    const StandIn *controls = reset_stand_in();
    Arena *scratch = arena_create(arena);
    start(scratch);
    arena_free(scratch);
    for (long call = 1, count = controls->call_count; call <= count; call++) {
        reset_stand_in()->failing_call = call;
        assert_null(strstr(failure_of(arena, start), "disagree"));
        assert_int_equal(controls->call_count, call);
    }
    reset_stand_in();
}

TEST(scarce_memory_gives_smaller_waves_and_the_same_results) {
    StandIn *controls = reset_stand_in();
    const Model *model = random_model(arena, ACTIVATION_TANH);
    const LossBlock *blocks = varied_blocks(arena, model, 150);
    Losses losses = both_losses(arena, gpu_open(arena, STAND_IN), model, blocks, BLOCKS, PRECISION_DOUBLE);
    size_t gram_bytes = sizeof(double) * model->weight_count * gpu_stride(model->weight_count);
    controls->capacity = controls->bytes_in_use + gram_bytes + 600000;
    assert_losses_agree(arena, model->weights, losses);
    assert_true(controls->refused_allocations > 0);
}

TEST(scarce_memory_gives_a_separable_jacobian_in_parts) {
    StandIn *controls = reset_stand_in();
    double *weights;
    Losses losses = both_separable_losses(arena, gpu_open(arena, STAND_IN), &weights);
    size_t count = losses.on_gpu.weight_count;
    controls->capacity =
        controls->bytes_in_use + sizeof(double) * gpu_stride(count) * (count + losses.on_gpu.row_count / 2);
    assert_losses_agree(arena, weights, losses);
    assert_true(controls->refused_allocations > 0);
}

static void compare_wide_layers(void *arena) {
    Model *model = model_create(arena, pool_create(arena), INPUTS);
    const Expr *features[] = {expr_input(model->pool, 0), expr_input(model->pool, 1)};
    model_add_network(model, features, LENGTH(features));
    for (int l = 0; l < 2; l++)
        model_add_layer(model, (Layer){.width = 21, .activation = ACTIVATION_TANH});
    model_add_layer(model, (Layer){.width = 1, .is_output = true});
    randomize(model, 1);
    const Expr *formula = field_along(model, 0, 0, 1);
    LossBlock block = {50, 1, 0, 1,
                       &(LossPart){.formulas = &formula, .points = random_numbers(arena, 50 * INPUTS, 4)}};
    assert_losses_agree(arena, model->weights,
                        both_losses(arena, gpu_open(arena, STAND_IN), model, &block, 1, PRECISION_DOUBLE));
}

// Its teams take several tasks each, and a layer's rows in parts.
TEST(a_small_gpu_gives_the_same_results_or_says_what_it_lacks) {
    StandIn *controls = reset_stand_in();
    controls->team_count = 3;
    controls->team_bytes = 8500;
    compare_wide_layers(arena);
    controls->team_bytes = 1000;
    assert_contains(failure_of(arena, compare_wide_layers), "of shared memory");
}

static void run_without_room(void *arena) {
    StandIn *controls = reset_stand_in();
    const Model *model = random_model(arena, ACTIVATION_TANH);
    LeastSquares loss = gpu_loss_create(arena, gpu_open(arena, STAND_IN), model,
                                        varied_blocks(arena, model, 150), BLOCKS, PRECISION_DOUBLE);
    controls->capacity = controls->bytes_in_use + 1000;
    rows_of(arena, loss, model->weights);
}

TEST(too_little_memory_is_a_clear_error) {
    assert_contains(failure_of(arena, run_without_room), "the stand-in GPU is out of memory");
    reset_stand_in()->capacity = 100;
    assert_contains(failure_of(arena, start), "MB more were needed");
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_missing_module_driver_or_device_is_named),
        cmocka_unit_test(a_gpu_that_miscalculates_is_stopped_at_the_start),
        cmocka_unit_test(a_failure_of_any_call_is_reported_and_nothing_leaks),
        cmocka_unit_test(scarce_memory_gives_smaller_waves_and_the_same_results),
        cmocka_unit_test(scarce_memory_gives_a_separable_jacobian_in_parts),
        cmocka_unit_test(a_small_gpu_gives_the_same_results_or_says_what_it_lacks),
        cmocka_unit_test(too_little_memory_is_a_clear_error),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

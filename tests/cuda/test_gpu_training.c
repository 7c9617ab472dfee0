// --device cuda through the public calls. Once the stand-in is loaded, it answers to the module's name.
#include "testing.h"

#include "base/text.h"
#include "cuda/controls.h"
#include "cuda/device.h"
#include "pinnace.h"

enum { MOST_STEPS = 4 };

typedef pinnace_result *(*Command)(const pinnace_problem *, const pinnace_options *, pinnace_error *);

static const char ODE[] = "domain: {t: [0, 1]}\nstates: [y]\ncontrols: [u]\nequations: [y_t = -y^3 + u]\n"
                          "conditions: {t = 0: y = 1}\nminimize: {domain: y^2 + u^2}\n";

static const char *rod(Arena *arena, const char *equation) {
    return text_format(
        arena,
        "domain: {t: [0, 1], x: [0, 1]}\nstates: [T]\ncontrols: {u: {of: [t], levels: [0, 1]}}\n"
        "equations: [%s]\nconditions: {t = 0: T = 1, x = 0: T_x = T, x = 1: T_x = u}\n"
        "minimize: {x = 0.5: (T - 0.5)^2}\n"
        "feedback: {period: 0.1, sensors: {x: {count: 3}}, starts: {T: [0, 1]}}\n",
        equation);
}

typedef struct {
    int step_count;
    double losses[MOST_STEPS];
    pinnace_error error;
    bool failed;
} Outcome;

static void note_loss(void *listener, const pinnace_progress *progress) {
    Outcome *outcome = listener;
    if (!progress->note && isfinite(progress->loss) && outcome->step_count < MOST_STEPS)
        outcome->losses[outcome->step_count++] = progress->loss;
}

typedef struct {
    Command command;
    const char *problem;
    long iterations;
    pinnace_preset preset;
    pinnace_method method;
} Request;

static Outcome run_on(pinnace_device device, Request request) {
    Outcome outcome = {0};
    pinnace_problem *problem = pinnace_problem_parse(request.problem, nullptr, &outcome.error);
    assert_that(problem, "%s", outcome.error.message);
    pinnace_options options;
    pinnace_options_default(&options, problem);
    options.threads = 1;
    options.no_check = true;
    options.device = device;
    options.iterations = request.iterations;
    options.preset = request.preset;
    options.method = request.method;
    options.on_progress = note_loss;
    options.listener = &outcome;
    pinnace_result *result = request.command(problem, &options, &outcome.error);
    outcome.failed = !result;
    pinnace_result_free(result);
    pinnace_problem_free(problem);
    return outcome;
}

// What the GPU did beyond its trial batch.
static StandIn assert_follows_the_cpu(Arena *arena, Request request, double within) {
    const StandIn *controls = reset_stand_in();
    Arena *scratch = arena_create(arena);
    device_use_gpu(scratch, &(Run){0});
    arena_free(scratch);
    StandIn trial = *controls;
    reset_stand_in();
    Outcome want = run_on(PINNACE_DEVICE_CPU, request);
    assert_int_equal(controls->call_count, 0);
    Outcome got = run_on(PINNACE_DEVICE_CUDA, request);
    assert_that(!got.failed, "%s", got.error.message);
    assert_true(want.step_count > 0);
    assert_int_equal(got.step_count, want.step_count);
    for (int step = 0; step < want.step_count; step++)
        assert_near(got.losses[step], want.losses[step], within * want.losses[step]);
    return (StandIn){.call_count = controls->call_count - trial.call_count,
                     .factor_count = controls->factor_count - trial.factor_count};
}

TEST(the_papers_trainers_follow_the_cpu) {
    Request solve = {pinnace_solve, ODE, 2, .preset = PINNACE_PRESET_PAPER};
    assert_true(assert_follows_the_cpu(arena, solve, 1e-3).call_count > 0);
    Request surrogate = {pinnace_surrogate, rod(arena, "T_t = T_xx"), 1, .preset = PINNACE_PRESET_PAPER};
    assert_true(assert_follows_the_cpu(arena, surrogate, 1e-3).call_count > 0);
}

TEST(the_default_trainer_follows_the_cpu) {
    Request request = {pinnace_solve, ODE, .iterations = MOST_STEPS};
    assert_true(assert_follows_the_cpu(arena, request, 1e-6).factor_count > 0);
}

TEST(a_surrogate_follows_the_cpu) {
    Request request = {pinnace_surrogate, rod(arena, "T_t = T_xx - 5*T^3"), .iterations = MOST_STEPS};
    assert_true(assert_follows_the_cpu(arena, request, 1e-6).factor_count > 0);
}

TEST(no_gpu_is_a_failure_of_the_machine) {
    reset_stand_in()->lacks_device = true;
    Outcome outcome = run_on(PINNACE_DEVICE_CUDA, (Request){pinnace_solve, ODE, .iterations = 1});
    assert_true(outcome.failed);
    assert_int_equal(outcome.error.code, ERROR_MACHINE);
    assert_contains(outcome.error.message, "no usable GPU");
}

TEST(work_without_a_gpu_back_end_refuses_one) {
    const Request requests[] = {{pinnace_solve, ODE, 1, .method = PINNACE_METHOD_GRID},
                                {pinnace_learn, rod(arena, "T_t = T_xx"), .iterations = 1}};
    for (int i = 0; i < LENGTH(requests); i++) {
        Outcome outcome = run_on(PINNACE_DEVICE_CUDA, requests[i]);
        assert_int_equal(outcome.error.code, ERROR_INPUT);
        assert_contains(outcome.error.message, "runs on the CPU only");
    }
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_papers_trainers_follow_the_cpu),
        cmocka_unit_test(the_default_trainer_follows_the_cpu),
        cmocka_unit_test(a_surrogate_follows_the_cpu),
        cmocka_unit_test(no_gpu_is_a_failure_of_the_machine),
        cmocka_unit_test(work_without_a_gpu_back_end_refuses_one),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

// The default trainer alone, with no grid, against closed forms.
#include "testing.h"

#include "base/measure.h"
#include "base/random.h"
#include "base/text.h"
#include "kernel/program.h"
#include "pinn/problem_text.h"
#include "pinn/train.h"

enum { POINT_COUNT = 400 };

static Run quiet_run(double tol, long iterations) {
    return (Run){.tol = tol,
                 .threads = 1,
                 .time_limit = INFINITY,
                 .iterations = iterations,
                 .started = clock_seconds()};
}

static Trained train_with(Trainer trainer, double tol, TrainingOutcome want) {
    TrainingOutcome outcome = TRAINING_NEAR;
    while (outcome == TRAINING_NEAR || outcome == TRAINING_PAUSED)
        outcome = trainer.run(trainer.self, tol, INFINITY);
    assert_int_equal(outcome, want);
    return trainer.result(trainer.self);
}

static Trained train(Arena *arena, const Problem *problem, double tol) {
    Run *run = NEW(arena, Run, 1);
    *run = quiet_run(tol, 500);
    return train_with(default_trainer(arena, problem, run, nullptr), tol, TRAINING_CONVERGED);
}

// The same points, as parts of each input's range, for every problem.
static double *sample_points(Arena *arena, const Problem *problem) {
    double *points = NEW(arena, double, (size_t)POINT_COUNT * problem->input_count);
    Random random = {7};
    for (int k = 0; k < POINT_COUNT * problem->input_count; k++) {
        const Input *input = &problem->inputs[k % problem->input_count];
        points[k] = input->low + random_uniform(&random) * (input->high - input->low);
    }
    return points;
}

static double *field_values(Arena *arena, const Problem *problem, const Model *model, int field) {
    double *values = NEW(arena, double, POINT_COUNT);
    evaluator_run(evaluator_create(arena, model, &model->outputs[field], 1, 1), sample_points(arena, problem),
                  POINT_COUNT, values);
    return values;
}

static void assert_solves(Arena *arena, const char *text, double tol) {
    const Problem *problem = problem_from(arena, text);
    Trained trained = train(arena, problem, tol);
    int compared = 0;
    for (int f = 0; f < problem->field_count; f++) {
        if (!problem->exact[f])
            continue;
        double *want = NEW(arena, double, POINT_COUNT);
        formulas_at_points(arena, &problem->exact[f], 1, sample_points(arena, problem), problem->input_count,
                           POINT_COUNT, want);
        double error =
            relative_error(field_values(arena, problem, trained.model, f), want, nullptr, POINT_COUNT, 1, 0);
        assert_that(error <= 1.5 * tol, "%s is off by %.2g", problem->field_names[f], error);
        compared++;
    }
    assert_true(compared > 0);
}

static const char *const reach = "domain: {t: [0, 1], x: [0, 1]}\nstates: [y]\ncontrols: [u]\n"
                                 "equations: [y_t = y_xx/pi^2 + u]\n"
                                 "conditions: {t = 0: y = 0, t = 1: y = sin(pi*x), boundary: y = 0}\n"
                                 "minimize: {domain: u^2}\n"
                                 "exact: {y: sinh(t)/sinh(1)*sin(pi*x), u: exp(t)/sinh(1)*sin(pi*x)}\n";

TEST(a_terminal_constraint_is_met_at_least_cost) {
    assert_solves(arena, reach, 1e-4);
}

TEST(a_saturating_control_has_its_exact_kink) {
    assert_solves(arena,
                  "domain: {t: [0, 2]}\nstates: [y]\ncontrols: {u: {max: 1}}\nequations: [y_t = u]\n"
                  "conditions: {t = 0: y = 0}\nminimize: {domain: u^2/2 - y}\nexact:\n  u: min(2 - t, 1)\n",
                  1e-3);
}

TEST(a_limit_is_reached_and_held) {
    assert_solves(arena,
                  "domain: {t: [0, 2]}\nstates: [y]\ncontrols: [u]\nequations: [y_t = u]\n"
                  "conditions: {t = 0: y = 0, domain: y <= 0.5}\nminimize: {domain: u^2/2 - y}\n"
                  "exact:\n  u: max(1 - t, 0)\n  y: 0.5 - max(1 - t, 0)^2/2\n",
                  2e-2);
}

// Bryson and Denham's problem, with a second limit that is never reached. The adjoint of p jumps twice.
TEST(a_position_limit_is_held_between_given_ends) {
    assert_solves(arena,
                  "domain: {t: [0, 1]}\nstates: [p, v]\ncontrols: [a]\nequations: [p_t = v, v_t = a]\n"
                  "conditions: {t = 0: [p = 0, v = 1], t = 1: [p = 0, v = -1], domain: [p <= 1/9, p >= -1]}\n"
                  "minimize: {domain: a^2/2}\ndefine:\n  s: max(abs(6*t - 3) - 1, 0)/2\n"
                  "exact: {a: -6*s, p: (1 - s^3)/9}\n",
                  1e-2);
}

TEST(a_limit_holds_across_a_jump_in_the_target) {
    assert_solves(arena,
                  "domain: {x: [0, 1]}\nstates: [T]\ncontrols: [u]\nequations: [T_xx + u = 0]\n"
                  "conditions: {boundary: T = 0, domain: T <= 0.1}\n"
                  "minimize:\n  domain: u^2/2 - if(x < 0.5, 1, -1)*T\n"
                  "exact:\n  u: (0.5 - x)*min(x, 1 - x)/2\n",
                  1e-2);
}

// T = a(t) sin(πx), with a' = u - a.
TEST(a_cheap_control_meets_a_target_at_a_point) {
    assert_solves(arena,
                  "domain: {t: [0, 1], x: [0, 1]}\nstates: [T]\ncontrols: {u: {of: [t]}}\n"
                  "equations: [T_t = T_xx/pi^2 + u*sin(pi*x)]\nconditions: {t = 0: T = 0, boundary: T = 0}\n"
                  "minimize:\n  t = 1, x = 0.5: (T - 1)^2\n  domain: 1e-3*u^2\n"
                  "exact:\n  u: exp(t - 1)/(1e-3 + (1 - exp(-2))/2)\n",
                  2e-2);
}

// T = q (1 - r²)/4, so the cost (q/4 - 1)² + q²/16 is least at q = 2.
TEST(a_cost_may_read_a_state_on_the_axis) {
    assert_solves(arena,
                  "geometry: cylindrical\ndomain: {r: [0, 1]}\nstates: [T]\ncontrols: {q: {of: []}}\n"
                  "equations: [laplace(T) + q = 0]\nconditions: {r = 1: T = 0}\n"
                  "minimize: {r = 0: (T - 1)^2, r = 1: q^2/16}\nexact: {T: (1 - r^2)/2}\n",
                  2e-2);
}

TEST(flux_is_continuous_between_layers) {
    assert_solves(arena,
                  "domain: {x: [0, 1]}\nstates: [T]\ndefine:\n  k: if(x < 0.3, 0.5, 100)\nequations: "
                  "[div(k*grad(T)) = 0]\n"
                  "conditions: {x = 0: T = 300, x = 1: k*T_n = 50}\n"
                  "exact:\n  T: 300 + 100*min(x, 0.3) + 0.5*max(x - 0.3, 0)\n",
                  1e-5);
}

TEST(data_that_disagree_at_a_corner_are_solved_well) {
    assert_solves(arena,
                  "domain: {t: [0, 1], x: [0, 1]}\nstates: [T]\nequations: [T_t = T_xx/4]\n"
                  "conditions: {t = 0: T = 20, x = 0: T = 80, x = 1: T = 20}\n"
                  "exact:\n  T: 20 + 60*(erfc(x/sqrt(t)) - erfc((2 - x)/sqrt(t)) + erfc((2 + x)/sqrt(t)) - "
                  "erfc((4 - x)/sqrt(t)))\n",
                  1e-3);
    assert_solves(
        arena,
        "domain: {x: [0, 1], y: [0, 1]}\nstates: [T]\nequations: [laplace(T) = 0]\n"
        "conditions: {x = 0: T = 1, y = 0: T = 0, x = 1: T = 2/pi*atan(y), y = 1: T = 1 - 2/pi*atan(x)}\n"
        "exact: {T: 2/pi*atan(y/x)}\n",
        1e-3);
}

TEST(one_training_answers_a_range_of_parameters) {
    assert_solves(arena,
                  "parameters: {a: [0.5, 2], start: [1, 2]}\ndomain: {t: [0, 1]}\nstates: [y]\nequations: "
                  "[y_t = -a*y]\n"
                  "conditions: {t = 0: y = start}\nexact: {y: start*exp(-a*t)}\n",
                  1e-3);
}

// A slab heated through one face, with its lengths, times and temperatures in any units.
static const Problem *slab(Arena *arena, double metre, double second, double zero) {
    return problem_from(arena,
                        text_format(arena,
                                    "constants: {m: %.17g, s: %.17g, zero: %.17g, L: 0.03*m, end: 600*s, k: "
                                    "30/(m*s), heat: 3.6e6/m^3}\n"
                                    "domain: {t: [0, end], x: [0, L]}\nstates: [T]\ncontrols: {q: {of: [t], "
                                    "min: 0}}\nequations: [heat*T_t = k*T_xx]\n"
                                    "conditions: {t = 0: T = zero + 20, x = 0: k*T_n = q, x = L: T_n = 0}\n"
                                    "minimize: {t = end: (T - zero - 300)^2/m, x = 0: 1e-10*(q*m^2*s)^2/s}\n",
                                    metre, second, zero));
}

TEST(units_change_neither_the_answer_nor_the_work) {
    const double tol = 1e-2, metre = 1000, second = 1.0 / 60;
    const Problem *in_si = slab(arena, 1, 1, 273.15), *in_shop = slab(arena, metre, second, 0);
    Trained si = train(arena, in_si, tol), shop = train(arena, in_shop, tol);
    for (int f = 0; f < 2; f++) {
        double *converted = field_values(arena, in_shop, shop.model, f);
        for (int p = 0; p < POINT_COUNT; p++)
            converted[p] = f == 0 ? converted[p] + 273.15 : converted[p] * metre * metre * second;
        assert_near(
            relative_error(converted, field_values(arena, in_si, si.model, f), nullptr, POINT_COUNT, 1, 0), 0,
            tol);
    }
    assert_near(shop.cost / si.cost, 1, 5 * tol);
    assert_near(log((double)shop.iterations / (double)si.iterations), 0, log(1.5));
}

// y = source/rate (1 - exp(-rate t)), logged with noise.
static Trained fit_decay(Arena *arena, const char *unknowns, const char *equation) {
    Text log = {.arena = arena};
    Random random = {3};
    text_add(&log, "t,y\n");
    for (int k = 1; k <= 40; k++)
        text_add(&log, "%g,%.6f\n", 0.1 * k, 3 / 0.8 * (1 - exp(-0.08 * k)) + 0.01 * random_normal(&random));
    const char *text = text_format(arena,
                                   "unknowns: %s\ndomain: {t: [0, 4]}\nstates: [y]\nequations: [%s]\n"
                                   "conditions: {t = 0: y = 0}\ndata: [{file: log.csv}]\n",
                                   unknowns, equation);
    ProblemSource source = {"fit.yaml", text, strlen(text), .attachment_count = 1,
                            .attachments = &(Attachment){"log.csv", log.data, log.length}};
    return train(arena, problem_parse(arena, &source), 1e-3);
}

TEST(unknowns_are_found_from_guesses_a_thousand_times_off) {
    Trained fit =
        fit_decay(arena, "{rate: {guess: 0.0008, min: 0}, source: {guess: 3000}}", "y_t = source - rate*y");
    assert_near(fit.unknowns[0], 0.8, 3 * fit.std_errors[0]);
    assert_near(fit.unknowns[1], 3, 3 * fit.std_errors[1]);
    assert_true(fit.std_errors[0] < 0.01 && fit.std_errors[1] < 0.02);
}

TEST(unknowns_that_only_occur_together_get_no_standard_error) {
    Trained fit =
        fit_decay(arena, "{a: {guess: 1}, b: {guess: 2}, source: {guess: 1}}", "y_t = source - a*b*y");
    assert_near(fit.unknowns[0] * fit.unknowns[1], 0.8, 0.02);
    assert_true(isinf(fit.std_errors[0]) && isinf(fit.std_errors[1]) && isfinite(fit.std_errors[2]));
}

TEST(pauses_change_nothing) {
    const Problem *problem = problem_from(arena, reach);
    Run run = quiet_run(1e-3, -1);
    Trainer pausing = default_trainer(arena, problem_from(arena, reach), &run, nullptr);
    int pauses = 0;
    for (; pausing.run(pausing.self, run.tol, 0) == TRAINING_PAUSED; pauses++)
        pausing.result(pausing.self);
    assert_true(pauses > 0);
    assert_string_equal(pausing.result(pausing.self).state, train(arena, problem, run.tol).state);
}

TEST(training_resumes_from_its_state) {
    const Problem *problem = problem_from(arena, reach);
    Run first = quiet_run(1e-6, 12), none = first, second = quiet_run(1e-4, -1);
    Trained stopped =
        train_with(default_trainer(arena, problem, &first, nullptr), first.tol, TRAINING_STOPPED);
    Trained reloaded =
        train_with(default_trainer(arena, problem, &none, &stopped), none.tol, TRAINING_STOPPED);
    assert_near(reloaded.cost, stopped.cost, 1e-12);
    Trained resumed =
        train_with(default_trainer(arena, problem, &second, &stopped), second.tol, TRAINING_CONVERGED);
    assert_int_equal(resumed.history->row_count, resumed.iterations);
    assert_near(resumed.cost, (exp(2) - 1) / (4 * pow(sinh(1), 2)), 1e-3);
}

static void train_on_a_negative_root(void *arena) {
    train(
        arena,
        problem_from(
            arena,
            "domain: {t: [0, 1]}\nstates: [y]\nequations: [y_t = sqrt(y - 2)]\nconditions: {t = 0: y = 1}\n"),
        1e-3);
}

TEST(a_formula_that_gives_no_number_is_named_with_the_point) {
    Error error;
    assert_false(attempt(train_on_a_negative_root, arena, &error));
    assert_contains(error.message, "sqrt(y - 2)");
    assert_contains(error.message, "gives no number at t = ");
}

static void train_many_states(void *arena) {
    Text states = {.arena = arena}, equations = {.arena = arena}, starts = {.arena = arena};
    for (int s = 0; s < 64; s++) {
        text_add(&states, "%sy%d", s ? ", " : "", s);
        text_add(&equations, "%sy%d_t = -y%d", s ? ", " : "", s, s);
        text_add(&starts, "%sy%d = a", s ? ", " : "", s);
    }
    const char *text = text_format(arena,
                                   "domain: {t: [0, 1], a: [0, 1], b: [0, 1], c: [0, 1]}\nstates: "
                                   "[%s]\nequations: [%s]\nconditions: {t = 0: [%s]}\n",
                                   states.data, equations.data, starts.data);
    train(arena, problem_from(arena, text), 1e-3);
}

TEST(a_network_too_large_to_factor_is_refused) {
    Error error;
    assert_false(attempt(train_many_states, arena, &error));
    assert_contains(error.message, "weights, and the limit is 12000");
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_terminal_constraint_is_met_at_least_cost),
        cmocka_unit_test(a_saturating_control_has_its_exact_kink),
        cmocka_unit_test(a_limit_is_reached_and_held),
        cmocka_unit_test(a_position_limit_is_held_between_given_ends),
        cmocka_unit_test(a_limit_holds_across_a_jump_in_the_target),
        cmocka_unit_test(a_cheap_control_meets_a_target_at_a_point),
        cmocka_unit_test(a_cost_may_read_a_state_on_the_axis),
        cmocka_unit_test(flux_is_continuous_between_layers),
        cmocka_unit_test(data_that_disagree_at_a_corner_are_solved_well),
        cmocka_unit_test(one_training_answers_a_range_of_parameters),
        cmocka_unit_test(units_change_neither_the_answer_nor_the_work),
        cmocka_unit_test(unknowns_are_found_from_guesses_a_thousand_times_off),
        cmocka_unit_test(unknowns_that_only_occur_together_get_no_standard_error),
        cmocka_unit_test(a_network_too_large_to_factor_is_refused),
        cmocka_unit_test(pauses_change_nothing),
        cmocka_unit_test(training_resumes_from_its_state),
        cmocka_unit_test(a_formula_that_gives_no_number_is_named_with_the_point),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

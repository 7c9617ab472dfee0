// The weak form alone, from a network that has taken no step, against closed forms.
#include "testing.h"

#include "base/measure.h"
#include "pinn/finish.h"
#include "pinn/problem_text.h"
#include "separable/nodes.h"

static Finish *started(Arena *arena, const Problem *problem, const json_t *saved) {
    Run *run =
        COPY(arena, Run, (&(Run){.threads = 1, .time_limit = INFINITY, .started = clock_seconds()}), 1);
    Logbook *logbook =
        COPY(arena, Logbook, (&(Logbook){run, .last_iteration = 300, .history = {.arena = arena}}), 1);
    Continuation *continuation = continuation_create(arena, logbook, problem, nullptr, nullptr);
    return finish_create(arena, logbook, &continuation->relaxer, continuation->learner, saved);
}

// Returns the number of steps.
static int converge(Finish *finish, double tol) {
    int steps = 0;
    TrainingOutcome outcome = TRAINING_PAUSED;
    for (; outcome == TRAINING_PAUSED; steps++)
        outcome = finish_step(finish, tol);
    assert_int_equal(outcome, TRAINING_CONVERGED);
    return steps;
}

static void assert_exact(Arena *arena, const Problem *problem, const Finish *finish, double tol) {
    Approximation answer = finish_answer(finish, NEW(arena, double, problem->field_count));
    int side = problem->input_count == 1 ? 3000 : 90, compared = 0;
    for (int f = 0; f < problem->field_count; f++) {
        if (!problem->exact[f])
            continue;
        const Expr *formulas[] = {answer.fields[f], problem->exact[f]};
        const double *values[2];
        for (int k = 0; k < 2; k++)
            values[k] = probe_grid(arena, problem, answer.network,
                                   nodes_even(arena, answer.network, side, false), formulas[k]);
        double error =
            relative_error(values[0], values[1], nullptr, (size_t)pow(side, problem->input_count), 1, 0);
        assert_that(error <= tol * error_allowance(problem, f), "%s is off by %.2g", problem->field_names[f],
                    error);
        compared++;
    }
    assert_true(compared > 0);
}

static void assert_finishes(Arena *arena, const char *text, double tol) {
    const Problem *problem = problem_from(arena, text);
    Finish *finish = started(arena, problem, nullptr);
    converge(finish, tol);
    assert_exact(arena, problem, finish, tol);
}

// Mittelmann's parabolic example 5.1.
TEST(a_bounded_control_acts_through_a_radiating_face) {
    assert_finishes(
        arena,
        "constants: {L: pi/4, a: exp(1/3), b: exp(2/3)}\ndomain: {t: [0, 1], x: [0, L]}\nstates: [y]\n"
        "controls: {u: {of: [t], min: 0, max: 1}}\ndefine:\n  best: clip((exp(t) - a)/(b - a), 0, 1)\n"
        "equations: [y_t = y_xx]\nconditions:\n  t = 0: y = cos(x)\n  x = 0: y_x = 0\n"
        "  x = L: y_x + y + y*abs(y)^3 = exp(-4*t)/4 - best + u\n"
        "minimize:\n  t = 1: (y - (exp(1) + exp(-1))*cos(x))^2/2\n"
        "  x = L: (b - a)/sqrt(2)/2*u^2 - exp(-2*t)*y + a/sqrt(2)*u\n"
        "exact: {y: exp(-t)*cos(x), u: best, y_adj: -exp(t)*cos(x)}\n",
        2e-4);
}

// With k = tanh(1), T = w sinh(y)/sinh(1) has the flux w/k, and w = k cos(x)/(1 + k²) is best.
TEST(a_given_value_is_chosen_for_its_flux_around_a_ring) {
    assert_finishes(
        arena,
        "constants: {k: tanh(1)}\ndomain: {x: [0, 2*pi], y: [0, 1]}\nperiodic: [x]\nstates: [T]\n"
        "controls: {w: {of: [x]}}\nequations: [laplace(T) = 0]\nconditions: {y = 0: T = 0, y = 1: T = w}\n"
        "minimize: {y = 1: (T_y - cos(x))^2 + w^2}\n"
        "exact: {w: k*cos(x)/(1 + k^2), T: k*cos(x)/(1 + k^2)*sinh(y)/sinh(1),"
        " T_adj: -2*k^2*cos(x)/(1 + k^2)*sinh(y)/sinh(1)}\n",
        1e-4);
}

TEST(flux_is_continuous_between_the_layers_of_a_sphere) {
    assert_finishes(
        arena,
        "geometry: spherical\ndomain: {r: [0, 1]}\nstates: [T]\nequations:\n  - div(if(r < 0.5, 1, "
        "4)*grad(T)) + 6 = 0\n"
        "conditions: {r = 1: 4*T_n = -T}\nexact:\n  T: 2 + if(r < 0.5, 7/16 - r^2, (1 - r^2)/4)\n",
        1e-4);
}

TEST(a_condition_holds_a_state_that_another_equation_differentiates) {
    assert_finishes(arena,
                    "domain: {x: [0, 1], t: [0, 2]}\nstates: [w, v]\nequations: [w_t = v, v_t = w_xx]\n"
                    "conditions: {t = 0: [w = sin(pi*x/2), v = 0], x = 0: w = 0, x = 1: w_x = 0}\n"
                    "exact: {w: sin(pi*x/2)*cos(pi*t/2), v: -pi/2*sin(pi*x/2)*sin(pi*t/2)}\n",
                    1e-3);
}

// Bryson and Denham's problem.
static const char *const held_mass =
    "domain: {t: [0, 1]}\nstates: [p, v]\ncontrols: [a]\nequations: [p_t = v, v_t = a]\n"
    "conditions: {t = 0: [p = 0, v = 1], t = 1: [p = 0, v = -1], domain: p <= 1/9}\n"
    "minimize: {domain: a^2/2}\ndefine:\n  s: max(abs(6*t - 3) - 1, 0)/2\n"
    "exact: {a: -6*s, p: (1 - s^3)/9}\n";

TEST(a_limit_is_held_between_given_ends) {
    assert_finishes(arena, held_mass, 1e-2);
}

TEST(a_control_with_no_price_switches_at_the_right_time) {
    assert_finishes(arena,
                    "domain: {t: [0, 3]}\nstates: [p, v]\ncontrols: {a: {min: -1, max: 2}}\nequations: [p_t "
                    "= v, v_t = a]\n"
                    "conditions: {t = 0: [p = 0, v = 0], t = 3: v = 0}\nminimize: {t = 3: -p}\n"
                    "exact:\n  a: if(t < 1, 2, -1)\n  v: min(2*t, 3 - t)\n",
                    2e-2);
}

// Storing never pays while the price falls, so the supply is the demand, and the adjoint its marginal cost.
TEST(an_adjoint_jumps_with_a_price_while_a_limit_holds) {
    assert_finishes(arena,
                    "domain: {t: [0, 2]}\nstates: [y]\ncontrols: [u]\ndefine:\n  price: if(t < 0.7, 2, 1)\n"
                    "equations: [y_t = u - (3 - t)]\nconditions: {t = 0: y = 0, domain: y >= 0}\n"
                    "minimize: {domain: price*u + u^2/2}\nexact: {u: 3 - t, y_adj: t - 3 - price}\n",
                    1e-3);
}

TEST(it_goes_on_from_the_level_that_was_saved) {
    const Problem *problem = problem_from(arena, held_mass);
    Finish *first = started(arena, problem, nullptr);
    int steps = converge(first, 2e-2);
    json_t *saved = finish_to_json(first);
    Finish *second = started(arena, problem, saved);
    json_decref(saved);
    assert_true(converge(second, 2e-2) <= steps / 2);
    assert_exact(arena, problem, second, 2e-2);
}

TEST(a_problem_with_parameters_has_no_weak_form) {
    assert_null(started(arena,
                        problem_from(arena, "parameters: {k: [1, 2]}\ndomain: {t: [0, 1]}\nstates: [y]\n"
                                            "equations: [y_t = -k*y]\nconditions: {t = 0: y = 1}\n"),
                        nullptr));
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bounded_control_acts_through_a_radiating_face),
        cmocka_unit_test(a_given_value_is_chosen_for_its_flux_around_a_ring),
        cmocka_unit_test(flux_is_continuous_between_the_layers_of_a_sphere),
        cmocka_unit_test(a_condition_holds_a_state_that_another_equation_differentiates),
        cmocka_unit_test(a_limit_is_held_between_given_ends),
        cmocka_unit_test(a_control_with_no_price_switches_at_the_right_time),
        cmocka_unit_test(an_adjoint_jumps_with_a_price_while_a_limit_holds),
        cmocka_unit_test(it_goes_on_from_the_level_that_was_saved),
        cmocka_unit_test(a_problem_with_parameters_has_no_weak_form),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

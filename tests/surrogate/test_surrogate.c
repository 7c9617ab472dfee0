// Surrogates against closed forms, and against the grid on plants of each kind.
#include "pinn/problem_text.h"

#include "surrogate/verdict.h"

static Run plain_run() {
    return (Run){.tol = 1e-3, .threads = 1, .time_limit = 1e3, .iterations = -1, .started = clock_seconds()};
}

// `lines` holds the equations and the conditions.
static const Problem *rod_with(Arena *arena, const char *lines, const char *sensors) {
    return problem_from(arena, text_format(arena,
                                           "domain: {t: [0, 20], x: [0, 1]}\nstates: [T]\n"
                                           "controls: {u: {of: [t], levels: [0, 0.5, 1]}}\n%s\n"
                                           "feedback: {period: 0.1, sensors: {x: %s}, starts: {T: [0, 1]}}\n",
                                           lines, sensors));
}

#define HEAT "equations: [T_t = T_xx]\n"
#define ENDS "conditions: {t = 0: T = 1, x = 0: T_x = T, x = 1: T_x = u}"

static SurrogateVerdict verdict_on(Arena *arena, const Problem *problem) {
    Run run = plain_run();
    Surrogate surrogate = surrogate_train(arena, problem, &run);
    return surrogate_judge(arena, &surrogate, &run, true);
}

static void assert_verified(Arena *arena, const Problem *problem) {
    SurrogateVerdict verdict = verdict_on(arena, problem);
    assert_that(verdict.status == STATUS_VERIFIED, "%s", verdict.message);
}

// With T_x = 0 at 0 and u at 1: T = u (t + x²/2) + exp(-π² t) cos(π x) / 4.
TEST(follows_a_closed_form_inside_the_period) {
    const Problem *problem =
        rod_with(arena, HEAT "conditions: {t = 0: T = 1, x = 0: T_x = 0, x = 1: T_x = u}", "{count: 11}");
    Run run = plain_run();
    Surrogate surrogate = surrogate_train(arena, problem, &run);
    double situation[12], values[3], held = situation[11] = 0.5;
    for (int s = 0; s < 11; s++)
        situation[s] = held * s * s / 200 + cos(M_PI * s / 10) / 4;
    Spot spots[] = {{.at = {0.1, 0.37}}, {.at = {0.043, 0.9}}, {.at = {0.1, 0.37}, .orders = {{0, 1}}}};
    view_read(view_create(arena, &surrogate, spots, LENGTH(spots)), situation, values);
    for (int s = 0; s < 2; s++) {
        double t = spots[s].at[0], x = spots[s].at[1];
        assert_near(values[s], held * (t + x * x / 2) + exp(-M_PI * M_PI * t) * cos(M_PI * x) / 4, 1e-4);
    }
    assert_near(values[2], held * 0.37 - M_PI * exp(-M_PI * M_PI / 10) * sin(M_PI * 0.37) / 4, 5e-4);
}

TEST(holds_radiation) {
    assert_verified(arena, rod_with(arena, "equations: [T_t = T_xx - 2*T^4]\n" ENDS, "{count: 9}"));
}

TEST(holds_a_wall_temperature_that_switches) {
    assert_verified(
        arena, rod_with(arena, HEAT "conditions: {t = 0: T = 0, x = 0: T = 0, x = 1: T = u}", "{count: 9}"));
}

TEST(conserves_flux_across_a_jump) {
    assert_verified(arena, rod_with(arena, "equations: ['T_t = div(if(x < 0.4, 0.2, 1)*grad(T))']\n" ENDS,
                                    "{count: 11}"));
}

TEST(holds_a_sphere_in_kelvin) {
    assert_verified(
        arena,
        problem_from(arena, "geometry: spherical\ndomain: {t: [0, 3000], r: [0, 0.03]}\nstates: [T]\n"
                            "controls: {W: {of: [t], levels: [300, 310]}}\n"
                            "equations: [3.6e6*T_t = 20*laplace(T)]\n"
                            "conditions: {t = 0: T = 300, r = 0.03: 20*T_r = 400*(W - T)}\n"
                            "feedback: {period: 10, sensors: {r: {count: 5}}, starts: {T: [300, 310]}}\n"));
}

TEST(holds_two_states_on_a_ring) {
    assert_verified(
        arena,
        problem_from(arena, "domain: {x: [0, 1], t: [0, 20]}\nperiodic: [x]\nstates: [T, S]\n"
                            "controls: {u: {of: [t], min: 0, max: 2}}\n"
                            "equations: [T_t = 0.1*T_xx - T_x/2 + S - 2*T + u*cos(2*pi*x), S_t = T - S]\n"
                            "conditions: {t = 0: [T = 0, S = 0]}\n"
                            "feedback: {period: 0.2, sensors: {x: {count: 12}}, starts: {T: [0, 1]}}\n"));
}

TEST(takes_a_parameter_of_an_ode) {
    assert_verified(
        arena,
        problem_from(arena, "parameters: {leak: [0.5, 1]}\ndomain: {t: [0, 20]}\nstates: [y]\n"
                            "controls: {u: {levels: [0, 1]}}\nequations: [y_t = u - leak*y]\n"
                            "conditions: {t = 0: y = 0}\nfeedback: {period: 0.2, starts: {y: [0, 1]}}\n"));
}

TEST(shows_that_one_sensor_is_too_few) {
    SurrogateVerdict verdict = verdict_on(arena, rod_with(arena, HEAT ENDS, "[0.5]"));
    assert_int_equal(verdict.status, STATUS_INACCURATE);
    assert_contains(verdict.message, "sensors do not determine");
}

TEST(fails_the_surrogate_of_another_plant) {
    Run run = plain_run();
    const Problem *trained = rod_with(arena, HEAT ENDS, "{count: 5}");
    Surrogate surrogate = surrogate_train(arena, trained, &run);
    assert_null(
        plant_difference(rod_with(arena, "equations: [T_t = 2*T_xx/2]\n" ENDS, "{count: 5}"), trained));
    surrogate.problem = rod_with(arena, "equations: [T_t = 1.05*T_xx]\n" ENDS, "{count: 5}");
    assert_contains(plant_difference(surrogate.problem, trained), "equations");
    assert_int_equal(surrogate_judge(arena, &surrogate, &run, true).status, STATUS_INACCURATE);
}

TEST(the_papers_network_has_its_sizes_and_learns) {
    Run run = plain_run();
    run.paper_preset = true;
    run.iterations = 20;
    Surrogate surrogate = surrogate_train(arena, rod_with(arena, HEAT ENDS, "{count: 11}"), &run);
    const Network *network = surrogate.model->networks;
    static const int widths[] = {28, 42, 28, 14, 7, 1};
    assert_int_equal(network->feature_count, 14);
    assert_int_equal(network->layer_count, LENGTH(widths));
    for (int l = 0; l < LENGTH(widths); l++)
        assert_int_equal(network->layers[l].width, widths[l]);
    assert_true(surrogate.history->rows[19].values[0] < surrogate.history->rows[0].values[0] / 2);
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(follows_a_closed_form_inside_the_period),
        cmocka_unit_test(holds_radiation),
        cmocka_unit_test(holds_a_wall_temperature_that_switches),
        cmocka_unit_test(conserves_flux_across_a_jump),
        cmocka_unit_test(holds_a_sphere_in_kelvin),
        cmocka_unit_test(holds_two_states_on_a_ring),
        cmocka_unit_test(takes_a_parameter_of_an_ode),
        cmocka_unit_test(shows_that_one_sensor_is_too_few),
        cmocka_unit_test(fails_the_surrogate_of_another_plant),
        cmocka_unit_test(the_papers_network_has_its_sizes_and_learns),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

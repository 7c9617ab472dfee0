// Verdicts on models that are exact formulas, with errors of known size planted in them.
#include "grid/formulas.h"

#include "check/check.h"

enum { MOST_FIELDS = 5 };

// `formulas` has one for each field.
static const Model *model_of(Arena *arena, const Problem *problem, const char *const *formulas) {
    Model *model = model_create(arena, problem->pool, problem->input_count);
    for (int field = 0; field < problem->field_count && field < MOST_FIELDS; field++)
        model_add_output(model, problem->field_names[field], formula_of(problem, formulas[field]));
    return model;
}

static Verdict judged(Arena *arena, const char *text, double tol, const char *const *formulas) {
    const Problem *problem = parsed(arena, text);
    return checker_judge(checker_create(arena, problem, run_with(arena, tol)),
                         model_of(arena, problem, formulas), nullptr);
}

#define JUDGED(text, tol, ...) judged(arena, text, tol, (const char *[MOST_FIELDS]){__VA_ARGS__})
static void assert_status(Verdict verdict, Status wanted) {
    assert_that(verdict.status == wanted, "status %d: %s", verdict.status, verdict.message);
}

// The least heating that reaches sin(pi x): u = gain exp(pi^2 t) sin(pi x), and the adjoint is -2u.
#define REACH                                                                                                \
    HEATED "constants: {gain: pi^2/sinh(pi^2)}\nconditions: {t = 0: T = 0, t = 1: T = sin(pi*x), boundary: " \
           "T = 0}\nminimize: {domain: u^2}"
#define REACH_STATE "sinh(pi^2*t)/sinh(pi^2)*sin(pi*x)"
#define REACH_CONTROL "gain*exp(pi^2*t)*sin(pi*x)"

TEST(verifies_the_exact_optimum_to_a_tight_tolerance) {
    Verdict verdict = JUDGED(REACH, 1e-6, REACH_STATE, REACH_CONTROL, "-2*" REACH_CONTROL);
    assert_status(verdict, STATUS_VERIFIED);
    assert_near(verdict.cost, M_PI * M_PI / (1 - exp(-2 * M_PI * M_PI)), 1e-8);
    assert_near(verdict.uncontrolled_cost, 0, 0);
    for (int t = 0; t < verdict.time_count; t++)
        assert_near(verdict.errors_by_time[t], 0, 1e-6);
    double value;
    evaluator_run(evaluator_create(arena, verdict.reference, verdict.reference->outputs, 1, 1),
                  (double[]){1, 0.3}, 1, &value);
    assert_near(value, sin(0.3 * M_PI), 1e-5);
}

// One checker meets them all, as it does while training goes on.
TEST(measures_an_error_planted_in_each_field) {
    const Problem *problem = parsed(arena, REACH);
    Checker *checker = checker_create(arena, problem, run_with(arena, 1e-3));
    static const double SIZES[] = {0.1, 0.02, 3e-3, 1.2e-3, 3e-4};
    for (int i = 0; i < 3 * LENGTH(SIZES); i++) {
        const char *formulas[MOST_FIELDS] = {REACH_STATE, REACH_CONTROL, ("-2*" REACH_CONTROL)};
        int field = i % 3;
        double size = SIZES[i / 3];
        formulas[field] = text_format(arena, "%s*(1 + %g*sqrt(2)*cos(6*pi*x))", formulas[field], size);
        Verdict verdict = checker_judge(checker, model_of(arena, problem, formulas), nullptr);
        assert_status(verdict, size < (field == 2 ? 1e-2 : 1e-3) ? STATUS_VERIFIED : STATUS_INACCURATE);
        assert_near(verdict.errors[field], size, 0.1 * size);
        assert_near(verdict.errors[(field + 1) % 3], 0, 1e-4);
    }
}

// It obeys the equation and reaches the target, so a replay alone would pass it.
TEST(a_feasible_control_that_is_not_optimal_is_inaccurate) {
    Verdict verdict = JUDGED(REACH, 1e-3, "t*sin(pi*x)", "(1 + pi^2*t)*sin(pi*x)", "-2*" REACH_CONTROL);
    assert_status(verdict, STATUS_INACCURATE);
    assert_near(verdict.errors_by_time[verdict.time_count / 2], 0, 1e-4);
    assert_near(verdict.cost, (1 + M_PI * M_PI + pow(M_PI, 4) / 3) / 2, 1e-6);
}

TEST(an_adjoint_of_the_wrong_sign_is_inaccurate) {
    Verdict verdict = JUDGED(REACH, 1e-3, REACH_STATE, REACH_CONTROL, "2*" REACH_CONTROL);
    assert_status(verdict, STATUS_INACCURATE);
    assert_contains(verdict.message, "T_adj");
}

// A ripple in so cheap a control barely moves the state, the cost or the gradient.
TEST(sees_an_error_that_the_gradient_hides) {
    const char *text = PLATE "constants: {price: 1e-6, share: 1/(1 + 4*pi^4*price)}\ncontrols: [f]\ndefine: "
                             "{hill: sin(pi*x)*sin(pi*y)}\n"
                             "equations: [-laplace(T) = f]\n" CLAMPED
                             "minimize: {domain: (T - hill/(2*pi^2))^2/2 + price/2*f^2}";
    Verdict exact = JUDGED(text, 1e-4, "share*hill/(2*pi^2)", "share*hill", "-price*share*hill");
    assert_status(exact, STATUS_VERIFIED);
    Verdict rippled = JUDGED(text, 1e-4, "share*hill/(2*pi^2)", "share*hill + 3e-4*sin(9*pi*x)*sin(9*pi*y)",
                             "-price*share*hill");
    assert_status(rippled, STATUS_INACCURATE);
    assert_near(rippled.errors[1], 3e-4, 1e-5);
}

TEST(an_offset_hides_no_error) {
    const char *text = "domain: {x: [0, 1]}\nstates: [T]\nequations: [T_xx = 0]\nconditions: {x = 0: T = "
                       "300, x = 1: T = 310}";
    Verdict verdict = JUDGED(text, 1e-3, "300.05 + 10*x");
    assert_status(verdict, STATUS_INACCURATE);
    assert_near(verdict.errors[0], 5e-3, 1e-4);
}

TEST(a_field_that_is_zero_has_a_natural_scale) {
    const char *text = "domain: {t: [0, 1]}\nstates: [y, z]\ncontrols: [u]\nequations: [y_t = u, z_t = -z]\n"
                       "conditions: {t = 0: [y = 0, z = 1]}\nminimize: {domain: u^2, t = 1: (y - 2)^2}";
    assert_status(JUDGED(text, 1e-3, "t", "exp(-t)", "1", "-2", "1e-5*t"), STATUS_VERIFIED);
    assert_status(JUDGED(text, 1e-3, "t", "exp(-t)", "1", "-2", "t"), STATUS_INACCURATE);
}

// Doing nothing satisfies the optimality system, in an ODE with factors and in a PDE without.
TEST(a_saddle_is_not_verified) {
    static const char *const PROBLEMS[] = {
        "domain: {t: [0, 1]}\nstates: [y]\ncontrols: [u]\nequations: [y_t = u]\nconditions: {t = 0: y = 0}\n"
        "minimize: {domain: u^2, t = 1: (y^2 - 1)^2}",
        HEATED COLD "minimize: {domain: 0.01*u^2 + (T^2 - 1)^2}",
    };
    for (int i = 0; i < LENGTH(PROBLEMS); i++) {
        Verdict verdict = JUDGED(PROBLEMS[i], 1e-2, "0", "0", "0");
        assert_status(verdict, STATUS_INACCURATE);
        assert_contains(verdict.message, "saddle");
    }
    assert_status(JUDGED(PROBLEMS[0], 1e-3, "t/sqrt(2)", "1/sqrt(2)", "-sqrt(2)"), STATUS_VERIFIED);
}

#define CART "domain: {t: [0, 1]}\nstates: [p, v]\nequations: [p_t = v, v_t = u]\n"

// Bryson and Denham's problem. The first adjoint jumps where the limit is reached and left.
TEST(judges_within_a_limit_and_a_target) {
    const char *text = CART "controls: [u]\ndefine:\n  a: max(1 - 3*t, 0)\n  b: max(3*t - 2, 0)\n"
                            "conditions: {t = 0: [p = 0, v = 1], t = 1: [p = 0, v = -1], domain: p <= "
                            "1/9}\nminimize: {domain: u^2/2}";
    const char *push = "if(t < 1/3, 18, if(t < 2/3, 0, -18))";
    Verdict exact = JUDGED(text, 1e-2, "(1 - a^3 - b^3)/9", "a^2 - b^2", "-6*(a + b)", push, "6*(a + b)");
    assert_status(exact, STATUS_VERIFIED);
    assert_near(exact.cost, 4, 1e-4);
    Verdict spiked = JUDGED(text, 1e-2, "(1 - a^3 - b^3)/9 + 3e-3*exp(-((t - 0.5)/0.005)^2)", "a^2 - b^2",
                            "-6*(a + b)", push, "6*(a + b)");
    assert_status(spiked, STATUS_INACCURATE);
    assert_contains(spiked.message, "p <= 1/9");
    assert_near(spiked.violations[0], 3e-3, 2e-4);
}

TEST(judges_a_bang_bang_control_by_its_switch) {
    const char *text = CART "controls: {u: {min: -1, max: 1}}\nconditions: {t = 0: [p = 0, v = 0.3], t = 1: "
                            "v = 0}\nminimize: {t = 1: -p}";
    const char *position = "0.3*t + t^2/2 - max(t - 0.35, 0)^2", *speed = "0.65 - abs(t - 0.35)";
    assert_status(JUDGED(text, 1e-2, position, speed, "if(t < 0.35, 1, -1)", "-1", "t - 0.35"),
                  STATUS_VERIFIED);
    Verdict late = JUDGED(text, 1e-2, position, speed, "if(t < 0.3504, 1, -1)", "-1", "t - 0.35");
    assert_status(late, STATUS_INACCURATE);
    assert_near(late.errors[2], 2 * sqrt(4e-4), 0.015);
}

TEST(names_the_limit_that_cannot_be_met) {
    static const struct {
        const char *text, *message;
    } CASES[] = {
        {ROD "controls: {u: {of: [t], min: 0, max: 1}}\nequations: [T_t = T_xx + u]\n"
             "conditions: {t = 0: T = 0, boundary: T_n = 0, domain: T <= 5, t = 1: T >= 1.25}\nminimize: "
             "{domain: u^2}",
         "`T >= 1.25` (line 5): the nearest misses it by up to 0.25"},
        {HEATED
         "conditions: {t = 0: T = sin(pi*x), boundary: T = 0, domain: T <= 0.5}\nminimize: {domain: u^2}",
         "`T <= 0.5`"},
        {HEATED "conditions: {t = 0: T = 0, boundary: T = t, domain: T <= 0.5}\nminimize: {domain: u^2}",
         "`T <= 0.5`"},
        {ROD "equations: [T_t = T_xx + 1]\nconditions: {t = 0: T = 0, boundary: T_n = 0, domain: T <= 0.5}",
         "The solution breaks `T <= 0.5`"},
    };
    for (int i = 0; i < LENGTH(CASES); i++) {
        Verdict verdict = JUDGED(CASES[i].text, 1e-2, "t", "1", "0");
        assert_status(verdict, STATUS_INFEASIBLE);
        assert_contains(verdict.message, CASES[i].message);
    }
}

TEST(a_poor_model_does_not_make_a_tight_limit_infeasible) {
    Verdict verdict = JUDGED(
        ROD "controls: {u: {of: [t], min: 0, max: 1}}\nequations: [T_t = T_xx + u]\n"
            "conditions: {t = 0: T = 0, boundary: T_n = 0, t = 1: T >= 0.999}\nminimize: {domain: u^2}",
        1e-3, "0", "0", "0");
    assert_status(verdict, STATUS_INACCURATE);
}

TEST(samples_the_range_of_the_parameters) {
    const char *text =
        ROD "parameters: {a: [0.1, 0.3], height: [-1, 1]}\nequations: [T_t = a*T_xx]\n"
            "conditions: {t = 0: T = height*sin(pi*x), boundary: T = 0}\nminimize: {domain: a}";
    Verdict exact = JUDGED(text, 1e-3, "height*exp(-a*pi^2*t)*sin(pi*x) + 1e-5");
    assert_status(exact, STATUS_VERIFIED);
    assert_near(exact.cost, 0.2, 1e-12);
    Verdict off = JUDGED(text, 1e-3, "height*exp(-min(a, 0.29)*pi^2*t)*sin(pi*x)");
    assert_status(off, STATUS_INACCURATE);
    assert_contains(off.message, "a = 0.3");
}

// No node of an even grid of a few elements comes near the source.
TEST(does_not_miss_a_narrow_source) {
    Verdict verdict = JUDGED(ROD "equations: [T_t = T_xx + 100*exp(-((x - 0.313)/0.001)^2)]\nconditions: {t "
                                 "= 0: T = sin(pi*x), boundary: T = 0}",
                             1e-3, "exp(-pi^2*t)*sin(pi*x)");
    assert_status(verdict, STATUS_INACCURATE);
}

// The first steps are so long that both grids damp the swing away.
TEST(does_not_trust_a_grid_that_resolves_nothing) {
    assert_status(JUDGED("domain: {t: [0, 1000]}\nstates: [p, v]\nequations: [p_t = v, v_t = "
                         "-p]\nconditions: {t = 0: [p = 1, v = 0]}",
                         1e-3, "cos(t)", "-sin(t)"),
                  STATUS_VERIFIED);
}

TEST(a_model_that_is_not_finite_is_inaccurate) {
    assert_status(JUDGED(REACH, 1e-3, REACH_STATE, "sqrt(x - 0.5)", "0"), STATUS_INACCURATE);
}

TEST(says_what_no_grid_can_check) {
    Verdict wide = JUDGED("domain: {w: [0, 1], x: [0, 1], y: [0, 1], z: [0, 1]}\nstates: [T]\nequations: "
                          "[laplace(T) = 0]\n" CLAMPED,
                          1e-3, "0");
    assert_status(wide, STATUS_UNCHECKED);
    assert_contains(wide.message, "4 space dimensions");
    Verdict jump = JUDGED(ROD "equations: [T_t + T_x = 0]\nconditions: {t = 0: T = 0, x = 0: T = 1}", 1e-4,
                          "if(x < t, 1, 0)");
    assert_status(jump, STATUS_UNCHECKED);
    assert_contains(jump.message, "No affordable grid is fine enough");
}

TEST(relative_error_uses_the_smaller_of_size_and_range) {
    assert_near(relative_error((double[]){1.1, 9, -0.9, 9}, (double[]){1, 0, -1, 0}, nullptr, 2, 2, 1), 0.1,
                1e-12);
    assert_near(relative_error((double[]){301, 311}, (double[]){300, 310}, (double[]){3, 1}, 2, 1, 1), 0.1,
                1e-12);
    assert_near(relative_error((double[]){101}, (double[]){100}, nullptr, 1, 1, 1), 1, 1e-12);
    assert_near(relative_error((double[]){1}, (double[]){0}, nullptr, 1, 1, 50), 0.02, 1e-12);
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(verifies_the_exact_optimum_to_a_tight_tolerance),
        cmocka_unit_test(measures_an_error_planted_in_each_field),
        cmocka_unit_test(a_feasible_control_that_is_not_optimal_is_inaccurate),
        cmocka_unit_test(an_adjoint_of_the_wrong_sign_is_inaccurate),
        cmocka_unit_test(sees_an_error_that_the_gradient_hides),
        cmocka_unit_test(an_offset_hides_no_error),
        cmocka_unit_test(a_field_that_is_zero_has_a_natural_scale),
        cmocka_unit_test(a_saddle_is_not_verified),
        cmocka_unit_test(judges_within_a_limit_and_a_target),
        cmocka_unit_test(judges_a_bang_bang_control_by_its_switch),
        cmocka_unit_test(names_the_limit_that_cannot_be_met),
        cmocka_unit_test(a_poor_model_does_not_make_a_tight_limit_infeasible),
        cmocka_unit_test(samples_the_range_of_the_parameters),
        cmocka_unit_test(does_not_miss_a_narrow_source),
        cmocka_unit_test(does_not_trust_a_grid_that_resolves_nothing),
        cmocka_unit_test(a_model_that_is_not_finite_is_inaccurate),
        cmocka_unit_test(says_what_no_grid_can_check),
        cmocka_unit_test(relative_error_uses_the_smaller_of_size_and_range),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

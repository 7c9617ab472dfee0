#include "grid/formulas.h"

#include "check/check.h"

enum { SIDE = 41 };

// Of a field of a problem of one or two coordinates, at points that are not the grid's.
static double true_error(Arena *arena, const Problem *problem, const Model *model, int field,
                         const char *exact) {
    int count = SIDE * SIDE, inputs = problem->input_count;
    double *points = NEW(arena, double, (size_t)count *inputs), *got = NEW(arena, double, count),
           *wanted = NEW(arena, double, count);
    for (int i = 0; i < count * inputs; i++) {
        const Input *input = &problem->inputs[i % inputs];
        int point = i / inputs;
        points[i] = input->low + (input->high - input->low) *
                                     (i % inputs ? (point % SIDE + 0.5) / SIDE : (point + 0.5) / count);
    }
    const Expr *formula = formula_of(problem, exact);
    formulas_at_points(arena, &formula, 1, points, inputs, count, wanted);
    evaluator_run(evaluator_create(arena, model, &model->outputs[field], 1, 1), points, count, got);
    return relative_error(got, wanted, nullptr, count, 1, 1);
}

static GridAnswer solved(Arena *arena, const Problem *problem, double tol) {
    GridAnswer answer = grid_method_solve(arena, problem, run_with(arena, tol), nullptr);
    assert_that(answer.verdict.status == STATUS_VERIFIED, "%s", answer.verdict.message);
    return answer;
}

static double value_at(Arena *arena, const Model *model, int field, const double *point) {
    double value;
    evaluator_run(evaluator_create(arena, model, &model->outputs[field], 1, 1), point, 1, &value);
    return value;
}

// Mittelmann's parabolic example 5.1.
#define RADIATING                                                                                            \
    "constants: {L: pi/4, a: exp(1/3), b: exp(2/3)}\ndomain: {t: [0, 1], x: [0, L]}\nstates: [y]\n"          \
    "controls: {u: {of: [t], min: 0, max: 1}}\ndefine:\n  best: clip((exp(t) - a)/(b - a), 0, "              \
    "1)\nequations: [y_t = y_xx]\n"                                                                          \
    "conditions: {t = 0: y = cos(x), x = 0: y_x = 0, x = L: y_x + y + y*abs(y)^3 = exp(-4*t)/4 - best + "    \
    "u}\n"                                                                                                   \
    "minimize: {t = 1: (y - (exp(1) + exp(-1))*cos(x))^2/2, x = L: (b - a)/sqrt(2)/2*u^2 - exp(-2*t)*y + "   \
    "a/sqrt(2)*u}"

TEST(reaches_the_tolerance_within_bounds) {
    const Problem *problem = parsed(arena, RADIATING);
    GridAnswer answer = solved(arena, problem, 1e-5);
    assert_near(true_error(arena, problem, answer.model, 0, "exp(-t)*cos(x)"), 0, 1e-5);
    assert_near(true_error(arena, problem, answer.model, 1, "best"), 0, 1e-5);
    assert_near(true_error(arena, problem, answer.model, 2, "-exp(t)*cos(x)"), 0, 1e-4);
    for (int i = 0; i <= 200; i++) {
        double control = value_at(arena, answer.model, 1, (double[]){i / 200.0, 0});
        assert_true(control >= 0 && control <= 1);
    }
    assert_int_equal(answer.history->row_count, answer.iterations);
}

// Just after an edge of the first mesh, or just after the start, a switch lies before the first stage of any
// degree.
TEST(finds_a_switch_that_lies_just_after_the_start_of_a_step) {
    const double times[] = {0.502, 0.002};
    for (int k = 0; k < LENGTH(times); k++) {
        const Problem *problem = parsed(
            arena,
            text_format(
                arena,
                "domain: {t: [0, 1]}\nstates: [y]\ncontrols: {u: {min: 0, max: 1}}\nequations: [y_t = u]\n"
                "conditions: {t = 0: y = 0}\nminimize: {domain: (%g - t)*u + 1e-6*y}",
                times[k]));
        GridAnswer answer = solved(arena, problem, 1e-2);
        assert_near(value_at(arena, answer.model, 1, (double[]){times[k] - 5e-4}), 0, 0.01);
        assert_near(value_at(arena, answer.model, 1, (double[]){times[k] + 5e-4}), 1, 0.01);
    }
}

TEST(stops_at_the_iterations_asked_and_goes_on_from_there) {
    const Problem *problem = parsed(arena, RADIATING);
    Run *run = run_with(arena, 1e-3);
    run->iterations = 2;
    GridAnswer early = grid_method_solve(arena, problem, run, nullptr);
    assert_int_equal(early.iterations, 2);
    assert_int_equal(early.verdict.status, STATUS_INACCURATE);
    assert_contains(early.verdict.message, "--iterations");
    run->iterations = -1;
    assert_int_equal(grid_method_solve(arena, problem, run, early.model).verdict.status, STATUS_VERIFIED);
    run->interrupted = true;
    assert_int_equal(grid_method_solve(arena, problem, run, nullptr).verdict.status, STATUS_INTERRUPTED);
}

// With u = max(-λ, 0) this is the optimum by construction. The grid is too large for factors.
TEST(finds_where_a_distributed_control_rests_on_its_bound) {
    const Problem *problem =
        parsed(arena, PLATE "controls: {f: {min: 0}}\n"
                            "define:\n  hill: sin(pi*x)*sin(pi*y)\n  wave: sin(3*pi*x)*sin(pi*y)\n"
                            "equations: [-laplace(T) = f + 2*pi^2*hill - 2*(wave + abs(wave))]\n" CLAMPED
                            "minimize: {domain: (T - hill - 0.4*pi^2*wave)^2/2 + 0.01*f^2/2}");
    GridAnswer answer = solved(arena, problem, 3e-3);
    assert_near(true_error(arena, problem, answer.model, 1, "4*max(wave, 0)"), 0, 3e-3);
}

TEST(resolves_data_that_disagree_at_a_corner) {
    const Problem *problem =
        parsed(arena, "domain: {t: [0, 0.01], x: [0, 1]}\nstates: [T]\nequations: [T_t = T_xx]\n"
                      "conditions: {t = 0: T = 0, x = 0: T = 1, x = 1: T = 0}");
    assert_near(true_error(arena, problem, solved(arena, problem, 1e-4).model, 0, "erfc(x/(2*sqrt(t)))"), 0,
                1e-4);
}

TEST(units_do_not_change_the_answer) {
    static const double UNITS[][4] = {{1, 1, 273.15, 1},
                                      {1e3, 1 / 60.0, 0, 1e-6}}; // length, time, zero, heat flux
    double costs[2], fluxes[2];
    for (int i = 0; i < 2; i++) {
        const double *unit = UNITS[i];
        const Problem *problem = parsed(
            arena,
            text_format(arena,
                        "constants: {m: %.17g, s: %.17g, zero: %.17g, W: %.17g, L: 0.04*m, end: 900*s}\n"
                        "domain: {t: [0, end], x: [0, L]}\nstates: [T]\ncontrols: {q: {of: [t], min: 0, max: "
                        "1e5*W}}\n"
                        "equations: [T_t = 8e-6*m^2/s*T_xx]\n"
                        "conditions: {t = 0: T = zero + 20, x = 0: 28.6*m*W*T_n = q, x = L: T_n = 0, t = "
                        "end: T >= zero + 450}\n"
                        "minimize: {x = 0: 1e-11*(q/W)^2/s}",
                        unit[0], unit[1], unit[2], unit[3]));
        GridAnswer answer = solved(arena, problem, 3e-3);
        costs[i] = answer.verdict.cost;
        fluxes[i] = value_at(arena, answer.model, 1, (double[]){800 * unit[1], 0}) / unit[3];
    }
    assert_near(costs[1] / costs[0], 1, 1e-3);
    assert_near(fluxes[1] / fluxes[0], 1, 3e-3);
}

// The ripples of the polynomials below the limit must not hold the control back.
TEST(a_limit_that_the_start_only_touches_changes_nothing) {
    double costs[2];
    for (int i = 0; i < 2; i++)
        costs[i] =
            solved(arena,
                   parsed(arena, text_format(arena,
                                             ROD "controls: {u: {of: [t]}}\nequations: [T_t = 0.3*T_xx]\n"
                                                 "conditions: {t = 0: T = 0, x = 0: T_x = 0, x = 1: T_x = "
                                                 "u%s}\nminimize: {domain: (T - 1)^2, x = 1: 0.01*u^2}",
                                             i ? ", domain: T >= 0" : "")),
                   1e-2)
                .verdict.cost;
    assert_near(costs[1] / costs[0], 1, 1e-3);
}

TEST(holds_a_state_that_would_blow_up) {
    const Problem *problem =
        parsed(arena, "domain: {t: [0, 10]}\nstates: [y]\ncontrols: [u]\nequations: [y_t = y^2 + u]\n"
                      "conditions: {t = 0: y = 1}\nminimize: {domain: y^2 + u^2}");
    GridAnswer answer = solved(arena, problem, 1e-3);
    assert_near(answer.verdict.cost, 2.0 / 3 * sqrt(8),
                1e-5); // by Hamilton and Jacobi, for an endless horizon
    assert_true(isnan(answer.verdict.uncontrolled_cost));
}

static const Problem *decay_with(Arena *arena, const char *unknowns, const char *rate) {
    Text table = {.arena = arena};
    text_add(&table, "t,y\n");
    for (int i = 1; i <= 40; i++)
        text_add(&table, "%g,%.12g\n", 0.05 * i, 3 * exp(-0.035 * i) + (i % 2 ? 1e-3 : -1e-3));
    return accepted(
        arena,
        source_of(
            arena,
            text_format(arena,
                        "unknowns: {%s, start: {guess: 0}}\ndomain: {t: [0, 2]}\nstates: [y]\n"
                        "equations: [y_t = -%s*y]\nconditions: {t = 0: y = start}\ndata: [{file: a.csv}]",
                        unknowns, rate),
            table.data));
}

TEST(fits_unknowns_from_a_far_guess) {
    const Problem *problem = decay_with(arena, "k: {guess: 1e-3, min: 0}", "k");
    GridAnswer answer = solved(arena, problem, 1e-4);
    assert_near(answer.unknowns[0], 0.7, 1e-4);
    assert_near(answer.unknowns[1], 3, 2e-4);
    assert_near(answer.std_errors[0], 2.0e-4, 0.2e-4);
    Checker *checker = checker_create(arena, problem, run_with(arena, 1e-4));
    assert_int_equal(checker_judge(checker, answer.model, answer.unknowns).status, STATUS_VERIFIED);
    assert_int_equal(checker_judge(checker, answer.model, (double[]){0.71, 3}).status, STATUS_INACCURATE);
}

TEST(unknowns_that_only_count_together_have_no_standard_error) {
    GridAnswer answer =
        solved(arena, decay_with(arena, "a: {guess: 1, min: 0}, b: {guess: 5, min: 0}", "a*b"), 1e-4);
    assert_near(answer.unknowns[0] * answer.unknowns[1], 0.7, 1e-4);
    assert_true(isinf(answer.std_errors[0]) && isinf(answer.std_errors[1]) && answer.std_errors[2] < 1e-3);
}

TEST(simulates_a_held_control_and_keeps_it_as_given) {
    const Problem *problem =
        parsed(arena, "domain: {t: [0, 1]}\nstates: [y]\ncontrols: {u: {max: 1}}\nequations: [y_t = u]\n"
                      "conditions: {t = 0: y = 0, domain: y <= 0.1}\nminimize: {domain: u^2}");
    Model *controls = model_create(arena, problem->pool, 1);
    Lattice held = {1, {0}, {3}, {(double[]){0, 0.3, 0.71}}, .values = (double[]){2, 0, -1}};
    model_add_output(controls, "u",
                     expr_field(problem->pool, model_add_lattice(controls, held), (Orders){0}));
    GridAnswer answer = grid_method_simulate(arena, problem, run_with(arena, 1e-6), controls);
    assert_int_equal(answer.verdict.status, STATUS_VERIFIED);
    assert_near(true_error(arena, problem, answer.model, 0, "2*min(t, 0.3) - max(t - 0.71, 0)"), 0, 1e-9);
    assert_near(value_at(arena, answer.model, 1, &(double){0.2}), 2, 0);
    assert_near(answer.verdict.cost, 1.49, 1e-9);
    assert_near(answer.verdict.violations[0], 0.5, 1e-9);
    assert_near(grid_method_simulate(arena, problem, run_with(arena, 1e-6), nullptr).verdict.cost, 0, 0);
}

typedef struct {
    Arena *arena;
    const char *text;
} Solving;

static void solve_text(void *context) {
    const Solving *solving = context;
    solved(solving->arena, parsed(solving->arena, solving->text), 1e-3);
}

TEST(refuses_by_name_what_it_cannot_do) {
    static const char *const CASES[][2] = {
        {HEAT COLD "parameters: {a: [0, 1]}\nminimize: {domain: a*T}", "`parameters`"},
        {HEATED COLD, "`minimize`"},
        {ROD "equations: [T_t = T_xx + T_xx^3]\n" COLD, "not linear in its second derivatives"},
        {"domain: {t: [0, 2]}\nstates: [y]\nequations: [y_t = y^2]\nconditions: {t = 0: y = 1}", "blows up"},
    };
    for (int i = 0; i < LENGTH(CASES); i++) {
        Error error;
        assert_false(attempt(solve_text, &(Solving){arena, CASES[i][0]}, &error));
        assert_contains(error.message, CASES[i][1]);
    }
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reaches_the_tolerance_within_bounds),
        cmocka_unit_test(finds_a_switch_that_lies_just_after_the_start_of_a_step),
        cmocka_unit_test(stops_at_the_iterations_asked_and_goes_on_from_there),
        cmocka_unit_test(finds_where_a_distributed_control_rests_on_its_bound),
        cmocka_unit_test(resolves_data_that_disagree_at_a_corner),
        cmocka_unit_test(units_do_not_change_the_answer),
        cmocka_unit_test(a_limit_that_the_start_only_touches_changes_nothing),
        cmocka_unit_test(holds_a_state_that_would_blow_up),
        cmocka_unit_test(fits_unknowns_from_a_far_guess),
        cmocka_unit_test(unknowns_that_only_count_together_have_no_standard_error),
        cmocka_unit_test(simulates_a_held_control_and_keeps_it_as_given),
        cmocka_unit_test(refuses_by_name_what_it_cannot_do),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

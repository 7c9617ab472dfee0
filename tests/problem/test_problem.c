#include "problem/parsing.h"

#include <glob.h>

#include "formula/calculus.h"

static double input_at(void *point, const Expr *leaf) {
    return leaf->kind == EXPR_INPUT ? ((const double *)point)[leaf->index] : 1; // fields are 1
}

static double value_at(const Expr *e, double first, double second) {
    return expr_value(e, input_at, (double[]){first, second});
}

TEST(every_example_parses_cleanly_and_again_without_its_folder) {
    glob_t found;
    assert_int_equal(glob(SOURCE_DIR "/examples/*.yaml", 0, nullptr, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const Problem *problem = accepted(arena, problem_source_read(arena, found.gl_pathv[i]));
        assert_that(!problem->warning_count, "%s", problem->warnings[0]);
        ProblemSource stored = problem->source;
        stored.folder = nullptr;
        const Problem *again = accepted(arena, stored);
        assert_int_equal(again->measurement_count, problem->measurement_count);
        assert_int_equal(pool_size(again->pool), pool_size(problem->pool));
    }
    globfree(&found);
}

// The equation, the adjoint's equation and stationarity, worked out by hand.
TEST(the_closed_forms_of_the_examples_are_optimal) {
    static const char *const cases[][4] = {
        {"heat-reach", "y_t - y_xx - u", "y_adj_t + y_adj_xx", "2*u + y_adj"},
        {"lq-ode", "y_t - y/2 - u", "y_adj_t + y_adj/2 + 2*y", "u + y_adj"},
        {"poisson", "laplace(T) + f", "laplace(T_adj) + T - sin(pi*x)*sin(pi*y)/(2*pi^2)", "alpha*f + T_adj"},
    };
    for (int i = 0; i < LENGTH(cases); i++) {
        const Problem *problem = accepted(
            arena,
            problem_source_read(arena, text_format(arena, SOURCE_DIR "/examples/%s.yaml", cases[i][0])));
        for (int k = 1; k < LENGTH(cases[i]); k++) {
            const Expr *residual = formula_parse(problem->pool, &problem->scope, cases[i][k]).left;
            assert_near(
                value_at(expr_substitute_fields(problem->pool, residual, problem->exact, nullptr), 0.8, 0.3),
                0, 1e-14);
        }
    }
}

TEST(declarations_keep_their_order_and_options) {
    const Problem *problem = parsed(
        arena,
        "title: 010\nconstants: {L: 2, on: L/4, T_ext: 1}\n"
        "parameters: {a: [1, L]}\ndomain: {x: [0, L], t: [0, 1]}\nstates: y\n"
        "controls: {u: {of: t, min: -on, guess: a*t, levels: [0, on]}, w: {of: [], min: -.inf, max: null}}\n"
        "equations: y_t = a*y_xx + u + w\nperiodic: x\nconditions: {t = 0: y = 0}\n"
        "minimize: {domain: u^2}\nexact: {y_adj: x}\nsolver: {tol: 1e-5}\n");
    assert_string_equal(problem->title, "010");
    assert_true(problem->time == 1 && problem->radius == -1 && problem->input_count == 3 &&
                problem->field_count == 4);
    assert_true(problem->inputs[0].periodic && problem->inputs[2].high == 2);
    const Control *u = &problem->controls[0];
    assert_true(u->of == 2 && u->min == -0.5 && u->max == INFINITY && u->levels[1] == 0.5 && u->guess);
    assert_true(problem->coordinates_of[2] == 0 && problem->coordinates_of[3] == 3);
    assert_true(problem->controls[1].min == -INFINITY && problem->controls[1].max == INFINITY);
    assert_string_equal(problem->field_names[3], "y_adj");
    assert_true(problem->exact[3] && !problem->exact[0]);
    assert_string_equal(problem->settings[0].value, "1e-5");
    assert_int_equal(parsed(arena, HEATED COLD)->field_count, 2);
}

TEST(an_override_flows_into_later_constants) {
    ProblemSource source = source_of(arena,
                                     "constants: {one: 1, size: 1, end: 2*size}\ndomain: {t: [0, end]}\n"
                                     "states: [y]\nequations: [y_t = y]\nconditions: {t = 0: y = 1}\n",
                                     nullptr);
    source.override_count = 1;
    source.overrides = (const char *[]){"size = 3*one"};
    assert_near(accepted(arena, source)->inputs[0].high, 6, 0);
    static const char *const cases[][2] = {{"sise=3", "did you mean `size`?"},
                                           {"size", "NAME=VALUE"},
                                           {"y=3", "`y` is a state"},
                                           {"size=1/(one - 1)", "not a finite"},
                                           {"size=", "--set size="}};
    for (int i = 0; i < LENGTH(cases); i++) {
        source.overrides[0] = cases[i][0];
        assert_contains(refusal(arena, source), cases[i][1]);
    }
}

TEST(files_as_editors_save_them_mean_the_same) {
    static const char *const texts[] = {
        HEAT "conditions: {t = 0: [T = if(x < 0.5, 100, min(20, 30))], boundary: T = 0}\n",
        HEAT "define: {start: if(x < 0.5, 100, 20), wall: 0}\nconditions: {t = 0: T = start, boundary: T = "
             "wall}\n",
        "\ufeff---\r\n" HEAT "conditions:\r\n\u00a0\u00a0t\u00a0= 0:\u00a0T = if(x < 0.5, 100, 20) # hot\r\n"
        "  x = 0: &wall T = 0\r\n  x = 1: *wall\r\n...\r\n",
        ("{\"domain\":{\"t\":[0,1],\"x\":[0,1]},\"states\":[\"T\"],\"equations\":[\"T_t = T_xx\"],\n"
         "\t\"conditions\":{\"t = 0\":\"T = if(x < 0.5, 100, 20)\",\"boundary\":\"T = 0\"}}"),
    };
    for (int i = 0; i < LENGTH(texts); i++) {
        const Problem *problem = parsed(arena, texts[i]);
        assert_int_equal(problem->condition_count, 3);
        assert_near(value_at(problem_condition(problem, 0, 0, 0)->right, 0, 0.2), 100, 0);
        assert_near(value_at(problem_condition(problem, 0, 0, 0)->right, 0, 0.7), 20, 0);
    }
}

TEST(boundary_fills_the_faces_that_are_left) {
    const Problem *problem =
        parsed(arena, PLATE "define: {flux: -2*T_n, loss: 3*flux}\nequations: [laplace(T) = 0]\n"
                            "conditions:\n  boundary: [loss = T, T >= -1]\n  y = 0.1*3/0.3: T = 7\n"
                            "minimize: {boundary: flux, \"y = 0.5, x = 1\": T_n}\n");
    assert_true(problem->condition_count == 4 && problem->limit_count == 4 && problem->cost_count == 5);
    assert_near(value_at(problem_condition(problem, 0, 1, 1)->right, 0, 0), 7, 0);
    assert_near(value_at(problem_condition(problem, 0, 0, 0)->left, 0, 0), 6, 0);
    assert_near(value_at(problem_condition(problem, 0, 0, 1)->left, 0, 0), -6, 0);
    assert_near(value_at(problem->limits[0].formula, 0, 0), -2, 0);
    assert_string_equal(place_print(arena, problem, &problem->costs[4].place), "x = 1, y = 0.5");
}

#define PAIR "domain: {t: [0, 1], x: [0, 1]}\nstates: [y, v]\n"
#define AT_REST "conditions:\n  t = 0: [y = 0, v = 0]\n"

TEST(each_condition_finds_its_state) {
    static const char *const cases[][2] = {
        {PAIR "equations: [y_t = v, v_t = y_xx]\n" AT_REST "  x = 0: y = 0\n  x = 1: v + y_n = 0\n",
         "y0 y1 "},
        {PAIR "equations: [y_t = y_xx, v_t = v_xx]\n" AT_REST
              "  x = 0: v = y\n  boundary: [y = v, y + v_n = 0]\n",
         "v0 y0 y1 v1 "},
        {PAIR "equations: [y_t = -v_x, v_t = -y_x]\n" AT_REST "  boundary: v = 0\n", "v0 v1 "},
        {PAIR "equations: [y_t = -y_x, v_t = v_x]\n" AT_REST "  x = 0: y = 0\n  x = 1: v = y\n", "y0 v1 "},
        {"geometry: cylindrical\ndomain: {t: [0, 1], r: [0, 1]}\nstates: [y]\nequations: [y_t = laplace(y)]\n"
         "conditions: {t = 0: y = 1, r = 0: y_r = 0, boundary: y = 0}\n",
         "y1 "},
    };
    for (int i = 0; i < LENGTH(cases); i++) {
        const Problem *problem = parsed(arena, cases[i][0]);
        Text owners = {.arena = arena};
        for (int k = 0; k < problem->condition_count; k++)
            if (problem->conditions[k].coordinate == 1)
                text_add(&owners, "%s%d ", problem->field_names[problem->conditions[k].state],
                         problem->conditions[k].side);
        assert_string_equal(text_string(&owners), cases[i][1]);
    }
}

TEST(a_control_on_one_face_loses_the_coordinate_across_it) {
    const Problem *problem = parsed(
        arena, HEAT "controls: [u, start]\nconditions: {t = 0: T = start, x = 1: T = u, x = 0: T = 0}\n"
                    "minimize: {x = 1: u^2, t = 0: start^2}\n");
    assert_true(problem->controls[0].of == 1 && problem->coordinates_of[1] == 1 &&
                problem->controls[1].of == 2);
}

TEST(the_volume_weight_follows_the_geometry) {
    for (int power = 1; power <= 2; power++) {
        const Problem *problem = parsed(arena, text_format(arena,
                                                           "geometry: %s\ndomain: {r: [0, 4]}\nstates: [T]\n"
                                                           "equations: [laplace(T) = 1]\n" CLAMPED,
                                                           power == 1 ? "cylindrical" : "spherical"));
        assert_near(value_at(problem_volume_weight(problem), 3, 0), power == 1 ? 6 * M_PI : 36 * M_PI, 1e-12);
    }
}

TEST(a_cost_at_a_point_or_on_the_axis_has_no_weight) {
    const Problem *problem =
        parsed(arena, "geometry: cylindrical\ndomain: {t: [0, 1], r: [0, 3]}\nstates: [T]\n"
                      "equations: [T_t = laplace(T)]\n" COLD
                      "minimize:\n  r = 3: T\n  r = 0: T\n  r = 3, t = 1: T\n");
    for (int i = 0; i < 3; i++)
        assert_near(value_at(problem_cost_weight(problem, &problem->costs[i].place), 0, 3), i ? 1 : 6 * M_PI,
                    1e-12);
}

TEST(breaks_are_found_and_told_apart) {
    static const char *const cases[][2] = {
        {"div(if(x < 0.3, 1, 400)*grad(T))", "x 0.3 flux "},
        {"div(if(t < 0.3, 1, 400)*grad(T))", "t 0.3 jump "},
        {"div(if(x <= 0.3, 1, 0.7 + x)*grad(T))", "x 0.3 kink "},
        {"T_xx + abs(x - 0.5) + if(2*x > 1, 1, 0) + clip(t, 0.25, 2)", "t 0.25 kink x 0.5 jump "},
        {"T_xx + if(sin(7*x) > 0, 1, 0)", "x 0.448798950513 jump x 0.897597901026 jump "},
        {"T_xx + if(abs(t - 0.3) < 1e-5, 1, 0)", "t 0.29999 jump t 0.3 kink t 0.30001 jump "},
        {"T_xx + if((t - 0.3)^2 < 1e-10, 1, 0)", "t 0.29999 jump t 0.30001 jump "},
        {"T_xx + abs(x - t) + max(T, 0) + abs(x) + if(x + t < 1, 1, 0) + abs(sin(400*x))", ""},
        {"T_xx + if(x > 0.5, sqrt(x - 0.5)*T, 0)", "x 0.5 kink "},
        {"T_xx + line", "t 0.5 kink "},
        {"T_xx + steps", "x 0.25 jump x 0.5 jump "},
        {"diff(steps*T_x, x)", "x 0.25 flux x 0.5 flux "},
    };
    for (int i = 0; i < LENGTH(cases); i++) {
        const char *text = text_format(arena,
                                       ROD COLD "tables:\n  line: {file: a.csv, of: t}\n  steps: {file: "
                                                "a.csv, of: x, column: line, between: hold}\n"
                                                "equations: [T_t = %s]\n",
                                       cases[i][0]);
        const Problem *problem =
            accepted(arena, source_of(arena, text, "t,x,line\n0,0,1\n.25,.25,2\n1,1,3\n.5,.5,3\n"));
        Text found = {.arena = arena};
        for (const Break *b = problem->breaks; b && b < problem->breaks + problem->break_count; b++)
            text_add(&found, "%s %.12g %s ", problem->inputs[b->coordinate].name, b->at,
                     b->in_flux ? "flux"
                     : b->jumps ? "jump"
                                : "kink");
        assert_string_equal(text_string(&found), cases[i][1]);
    }
    const Problem *problem =
        parsed(arena, HEAT COLD
               "  domain: T <= abs(t - 0.25)\nminimize:\n  t = 1: if(x < 0.3, T, 0)*abs(t - 0.5)\n");
    assert_true(problem->break_count == 2 && problem->breaks[0].at == 0.25 && problem->breaks[1].at == 0.3);
}

TEST(likely_slips_get_warnings) {
    static const char *const cases[][2] = {
        {HEAT COLD "  x = 1:\n    - 2*T_n = 5*(T - 20)\n", "p.yaml:8:7: warning: this wall feeds in more"},
        {HEAT COLD "  x = 0: T_x = -T^4\n", "this wall feeds in more"},
        {ROD COLD "equations: [T_t = if(x < 0.5, 1, 9)*T_xx]\n", "write `div(k*grad(T))`"},
        {ROD COLD "equations: [if(x < 0.5, 1, 9)*T_t = if(t < 0.5, 1, 9)*T_xx]\n", nullptr},
        {HEAT COLD "  x = 0: T_x = T^4\n", nullptr},
        {HEAT COLD "  x = 0: (1 + T)*T_n = 5\n", nullptr},
        {ROD COLD "equations:\n  -T_t = -T_xx\n", "read as a minus sign"},
        {ROD COLD "equations: -T_t = -T_xx\n", nullptr},
        {ROD COLD "controls: {u: {levels: [0, 1,500]}}\nequations: [T_t = T_xx + u]\n",
         "`1,500` is read as two numbers"},
        {ROD COLD "controls: {u: {levels: [0,1,500]}}\nequations: [T_t = (1 - 20*T)*T_xx + u]\n", nullptr},
    };
    for (int i = 0; i < LENGTH(cases); i++) {
        const Problem *problem = parsed(arena, cases[i][0]);
        assert_int_equal(problem->warning_count, cases[i][1] != nullptr);
        if (cases[i][1])
            assert_contains(problem->warnings[0], cases[i][1]);
    }
}

TEST(data_skips_empty_cells_and_forgives_rounding) {
    const Problem *problem = accepted(
        arena, source_of(arena, PAIR "equations: [y_t = v, v_t = y]\n" AT_REST "data: [{file: a.csv}]\n",
                         "v;x;t;y\n;1,00001;0,5;2\n3;0;1;4\n;;;\n"));
    assert_int_equal(problem->measurement_count, 3);
    const Measurement *first = &problem->measurements[0], *last = &problem->measurements[2];
    assert_true(first->state == 0 && first->value == 2 && first->at[0] == 0.5 && first->at[1] == 1);
    assert_true(last->state == 1 && last->value == 3);
}

TEST(sensors_form_a_lattice) {
    const Feedback *feedback =
        parsed(arena, "domain: {x: [0, 2], t: [0, 1], y: [0, 1]}\nstates: [T]\ncontrols: [u]\n"
                      "equations: [T_t = laplace(T) + u]\nconditions: {t = 0: T = 5, boundary: T = 0}\n"
                      "feedback: {period: 0.1, history: 3, sensors: {y: [0.5, 1], x: {count: 3}}}\n")
            ->feedback;
    assert_true(feedback->sensor_count == 6 && feedback->history == 3 && feedback->start_low[0] == 5 &&
                feedback->start_high[0] == 5);
    assert_true(feedback->sensors[3 * 2] == 1 && feedback->sensors[3 * 2 + 2] == 0.5 &&
                feedback->sensors[3 * 5] == 2);
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_example_parses_cleanly_and_again_without_its_folder),
        cmocka_unit_test(the_closed_forms_of_the_examples_are_optimal),
        cmocka_unit_test(declarations_keep_their_order_and_options),
        cmocka_unit_test(an_override_flows_into_later_constants),
        cmocka_unit_test(files_as_editors_save_them_mean_the_same),
        cmocka_unit_test(boundary_fills_the_faces_that_are_left),
        cmocka_unit_test(each_condition_finds_its_state),
        cmocka_unit_test(a_control_on_one_face_loses_the_coordinate_across_it),
        cmocka_unit_test(the_volume_weight_follows_the_geometry),
        cmocka_unit_test(a_cost_at_a_point_or_on_the_axis_has_no_weight),
        cmocka_unit_test(breaks_are_found_and_told_apart),
        cmocka_unit_test(likely_slips_get_warnings),
        cmocka_unit_test(data_skips_empty_cells_and_forgives_rounding),
        cmocka_unit_test(sensors_form_a_lattice),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

#include "problem/parsing.h"

#define CASE(text, message) {text, nullptr, message}

TEST(a_message_points_at_the_fault_inside_the_formula) {
    static const char *const cases[][2] = {
        {ROD "equations:\n  - T_t = T_xx + heat\n", "p.yaml:4:18: "},
        {ROD "equations:\n  - T_t = T_xx + heat\n", "\n      - T_t = T_xx + heat\n                     ^"},
        {"\ufeffdomain: {t: [0, end]}\r\nstates: [y]\r\nequations: [y_t = y]\r\n", "p.yaml:1:17: "},
        {ROD "equations: [\"T_t = π²·T_xx + heat\"]\n", "p.yaml:3:30: "},
        {ROD "equations:\r  - T_t = T_xx\r      + heat\r", "p.yaml:5:9: "},
        {ROD "equations: [T_t = min(1,2,  3)*heat]\n", "p.yaml:3:32: "},
        {HEAT COLD "  x = 1, t = end: T <= 1\n", "p.yaml:7:14: "},
    };
    for (int i = 0; i < LENGTH(cases); i++)
        assert_contains(refusal(arena, source_of(arena, cases[i][0], nullptr)), cases[i][1]);
}

TEST(yaml_slips_show_the_corrected_line) {
    ASSERT_REFUSED(
        CASE("```yaml\n" HEAT, "belongs to Markdown"), CASE("", "p.yaml:1:1: the file is empty"),
        CASE("title: Rod: it's hot\n" HEAT, "Write `title: 'Rod: it''s hot'`"),
        CASE("title: *Hot* rod\n" HEAT, "Write `title: '*Hot* rod'`"),
        CASE(ROD "equations:\n  * T_t = T_xx\n", "Write `  - T_t = T_xx`"),
        CASE(HEAT COLD "minimize:\n  domain: *T^2\n", "Write `  domain: T^2`"),
        CASE(HEAT "conditions:\n  x = 1: - T_n = T\n", "Write `  x = 1: -T_n = T`"),
        CASE(HEAT "conditions:\n\tt = 0: T = 0\n", "never tabs"),
        CASE("domain: {t: [0, 1]}\nstates:[y]\nequations: [y_t = y]\n", "Write `states: [y]`"),
        CASE(HEAT "conditions:\n  t = 0:\n    T = 0\n    2*T <= 1\n", "Write `[T = 0, 2*T <= 1]`"),
        CASE(HEAT "conditions:\n  t = 0: T = max(0, x), T <= 1\n", "Write `[T = max(0, x), T <= 1]`"),
        CASE(ROD "equations: |\n  T_t = 1\n  T_x = 2\n", "Write `[T_t = 1, T_x = 2]`"),
        CASE(HEAT "conditions: {t = 0: T = 0, T <= 1}\n", "several relations in brackets"),
        CASE(ROD "equations:\n  - T_t = T_xx\n  * 2\n", "Write `      * 2`"),
        CASE(HEAT "minimize:\n  * domain: T\n", "Write `  domain: T`"),
        CASE(HEAT "minimize:\n  domain: [T - 1]^2\n", "group with `( )`"),
        CASE(HEAT "minimize:\n  domain: |T - 1|\n", "write `abs( )`"),
        CASE(HEAT "constants: {k: 28,6}\n", "(28.6)"),
        CASE(HEAT "controls: {u: {min:0}}\n", "Write `min: 0`"),
        CASE(HEAT "controls:\n  u:\n", "`u` has no value"),
        CASE(HEAT "controls: {u: {levels: [0, 5000, 10,000]}}\n",
             "levels must increase, but 10 follows 5000"),
        CASE(ROD "equations:\n  - - T_t = T_xx\n", "a list inside a list"),
        CASE(HEAT COLD "minimize:\n  domain:\n    - T^2\n", "a cost is one formula, not a list"),
        CASE(HEAT "constants: {a: 1\n", "not valid YAML"), CASE(HEAT "---\nstates: [y]\n", "one problem"),
        CASE("title: 20 \xb0 C\n", "p.yaml:1:11: this is not plain UTF-8"),
        CASE("[1, 2]: 3\n", "a key must be plain text"));
}

TEST(keys_and_names_are_checked) {
    ASSERT_REFUSED(
        CASE(HEAT "minimise: {domain: T}\n", "did you mean `minimize`?"),
        CASE(HEAT "controls: {u: {maximum: 1}}\n", "unknown key `maximum`"),
        CASE(HEAT "maximize: {domain: T}\n", "change the sign"),
        CASE(HEAT "constraints: {domain: T <= 1}\n", "4:1: unknown key `constraints`; write them under"),
        CASE(HEAT "constants: {k = 2}\n", "an entry is `key: value`"),
        CASE("parameters: {L: 2}\ndomain: {x: [0, L]}\nstates: [y]\nequations: [y_xx = 1]\n",
             "belongs under `constants`"),
        CASE(HEAT "states: [v]\n", "already given on line 2"), CASE(ROD, "`equations` is missing"),
        CASE(HEAT "constants: {T: 1}\n", "`T` is declared twice"),
        CASE(HEAT "constants: {a: 1, a: 2}\n", "`a` is declared twice"),
        CASE(HEAT "constants: {T_n: 1}\n", "spells a derivative of `T`"),
        CASE(HEAT "define: {T_xt: 1}\n", "spells a derivative of `T`"),
        CASE(HEAT "constants: {T_adj: 1}\n", "names the adjoint"),
        CASE(HEAT "constants: {a: b, b: 1}\n", "move it up"),
        CASE(HEAT "define: {a: b, b: 1}\n", "move it up"),
        CASE(HEAT "constants: {a: x}\n", "`x` is a coordinate; only constants"),
        CASE(HEAT "constants: {z: 0, a: 1/z}\n", "not a finite number"),
        CASE(HEAT "constants: {a: [0, 1]}\n", "under `parameters`"),
        CASE(HEAT "parameters: {a: 1}\n", "under `constants`"), CASE(HEAT "controls: u, v\n", "not one name"),
        CASE(HEAT "controls: {u: {of: [z]}}\n", "unknown coordinate `z`"),
        CASE(HEAT "controls: {u: {min: 2, max: 1}}\n", "`min` (2) is above `max` (1)"),
        CASE(HEAT "controls: {u: {max: x}}\n", "`x` varies"),
        CASE(HEAT "controls: {u: {max: 1, levels: [0, 2]}}\n", "outside the bounds"),
        CASE(HEAT "periodic: [t]\n", "time cannot be periodic"),
        CASE(HEAT "geometry: spherical\n", "needs a radius"),
        CASE(HEAT COLD "exact: {T: T}\n", "known in advance"),
        CASE(HEAT COLD "exact: {T_adj: 0}\n", "unknown state, control or adjoint"),
        CASE(HEAT COLD "solver: {tol: 1, tol: 2}\n", "already given"),
        CASE("domain: {t: [1, 1]}\nstates: [y]\nequations: [y_t = y]\n", "is empty"),
        CASE("domain: {t: [0, 1,5]}\nstates: [y]\nequations: [y_t = y]\n", "decimals with a point"),
        CASE("domain: {r: [0, 1]}\nstates: [y]\nequations: [y_rr = y]\n", "must state its geometry"));
}

TEST(equations_have_their_form) {
    ASSERT_REFUSED(
        CASE(ROD "equations: [T_t = T_xx, T_t = 1]\n", "one equation for each state"),
        CASE(ROD "equations: [T_t - T_xx]\n", "add the `=`"),
        CASE(ROD "equations: [T_tt = T_xx]\n", "not a first time derivative"),
        CASE(ROD "equations: [T_t^2 = T_xx]\n", "linear in `T_t`"),
        CASE(ROD "constants: {c: 0}\nequations: [c*T_t = T_xx]\n", "is zero"),
        CASE("domain: {t: [0, 1]}\nstates: [p, v]\nequations: [v_t = p, p_t = v]\n",
             "in the order of `states`"),
        CASE(ROD "equations: [T_t = -T_xx]\n" COLD, "backward diffusion"),
        CASE(ROD "equations:\n  - T_t = - div((1 + T^2)*grad(T))\n" COLD, "backward diffusion"),
        CASE(HEAT "controls: [u]\n" COLD "minimize: {domain: u^2}\n", "appears in no equation or condition"),
        CASE(ROD "equations: [T_t = T_xx + sqrt(x - 0.1)*T]\n", "`sqrt(x - 0.1)` gives NaN at t = "),
        CASE(ROD "constants: {c: 0}\nequations: [T_t = T_xx/c]\n", "gives infinity"),
        CASE(HEAT COLD "minimize: {x = 0: T*log(x)}\n", "`log(x)` gives infinity"),
        CASE(PLATE "equations: [laplace(T) = 1]\nconditions: {boundary: T_n = 0}\n", "only up to a constant"),
        CASE(PLATE
             "constants: {h: 0}\nequations: [div((1 + T)*grad(T)) = 0]\nconditions: {boundary: -T_n = h*T}\n",
             "only up to a constant"));
}

#define DRIFT ROD "equations: [T_t + 2*T_x = 0]\nconditions:\n  t = 0: T = 0\n"
#define BALL "geometry: spherical\ndomain: {r: [0, 1]}\nstates: [T]\nequations: [laplace(T) = 1]\n"

TEST(conditions_are_neither_missing_nor_spare) {
    ASSERT_REFUSED(
        CASE(HEAT "conditions: {boundary: T = 0}\n", "`T` at t = 0 is missing"),
        CASE(HEAT "conditions: {t = 0: T = 0, x = 0: T = 0, x = 1: T <= 1}\n", "`T` at x = 1 is missing"),
        CASE(HEAT COLD "  t=0.0: T = 1\n", "already has a condition at t = 0, on line 5"),
        CASE(HEAT COLD "  boundary: T_n = 0\n", "already has a condition at x = 0"),
        CASE(HEAT COLD "  t = 1: T = 1\n", "no control to reach"),
        CASE(HEAT COLD "  x = 0.5: T = 1\n", "inside the domain"),
        CASE(HEAT COLD "  x = 2: T = 1\n", "outside the domain"),
        CASE(HEAT COLD "  x = 1, t = 1: T = 1\n", "corner or edge"),
        CASE(HEAT COLD "  x = 0, x = 1: T = 1\n", "fixed twice"),
        CASE(HEAT COLD "  domain: T = 1\n", "whole domain"),
        CASE(HEAT COLD "  boundry: T = 1\n", "did you mean `boundary`?"),
        CASE(HEAT COLD "  x = 1: 20\n", "a condition is a relation"),
        CASE(HEAT COLD "  x = 1: T_xx = 0\n", "values and first derivatives"),
        CASE(HEAT COLD "  domain: x <= 1\n", "holds no state"),
        CASE(HEAT "conditions: {t = 0: T_t = 0}\n", "not derivatives"),
        CASE(HEAT "periodic: [x]\nconditions: {x = 0: T = 0}\n", "is periodic"),
        CASE(HEAT "define: {flux: -T_n}\n" COLD "minimize: {domain: flux^2}\n", "only on a face"),
        CASE(ROD "equations: [T_t = -T]\n" COLD, "takes no condition at x = 0"),
        CASE(DRIFT, "at x = 0 is missing"), CASE(DRIFT "  x = 1: T = 0\n", "leaves at x = 1"),
        CASE(ROD "equations: [T_t + T*T_x = 0]\n" COLD, "takes one condition"),
        CASE("domain: {x: [0, 1]}\nstates: [y, v]\nequations: [y_x = v, v_x = y]\nconditions: {x = 0: y = "
             "0}\n",
             "that makes 2, but there is 1"),
        CASE(BALL "conditions: {r = 0: T = 0, r = 1: T = 0}\n", "the axis r = 0 takes no condition"),
        CASE(HEAT "controls: [u]\n" COLD "  x = 1: T = u\nminimize: {domain: u^2}\n", "`u: {of: [t]}`"));
}

TEST(what_is_not_built_is_refused_by_name) {
    ASSERT_REFUSED(
        CASE("domain: {t: [0, 1]}\nstates: {y: {of: [t]}}\nequations: [y_t = y]\n",
             "states of fewer coordinates"),
        CASE(HEAT COLD "minimize: {domain: mean(T)}\n", "mean"),
        CASE(HEAT COLD "minimize: {domain: T(0.5)}\n", "at a point"),
        CASE(HEAT COLD "  x = 1, t < 0.5: T = 1\n", "part of a face"),
        CASE(HEAT COLD "minimize: {t = 0.5: T}\n", "a time inside the horizon"),
        CASE(HEATED COLD "minimize: {domain: u_t^2}\n", "derivatives of controls"),
        CASE(HEATED COLD "minimize: {t = u: T}\n", "free final time"),
        CASE("domain: {t: [0, end]}\nstates: [y]\ncontrols: [end]\nequations: [y_t = y]\n",
             "free final time"),
        CASE("domain: {t: [0, 1]}\nstates: [y, p]\nequations: [y_t = p, p = y]\n",
             "without a time derivative"),
        CASE(ROD "equations: [T_t = -laplace(laplace(T))]\n", "fourth order"),
        CASE("domain: {x: [0, 1], y: [0, x]}\nstates: [T]\nequations: [T = 0]\n", "other than boxes"),
        CASE(PLATE "equations: [laplace(T) = 0]\nconditions: {x^2 + y^2 = 1: T = 0}\n", "other than boxes"),
        CASE("geometry: cylindrical\ndomain: {r: [0, 1], theta: [0, 1]}\nstates: [T]\nequations: [T = 0]\n",
             "angles"),
        CASE(PLATE "equations: [\"div(if(x^2 + y^2 < 0.5, 1, 2)*grad(T)) = 1\"]\n" CLAMPED, "along a curve"),
        CASE(PLATE "equations: [\"div(if(T < 1, 1, 2)*grad(T)) = 1\"]\n" CLAMPED,
             "with the value of a state"),
        CASE(PLATE "parameters: {a: [0, 1]}\nequations: [\"div(if(x < a, 1, 2)*grad(T)) = 1\"]\n" CLAMPED,
             "set by a parameter"),
        CASE(PLATE "equations: [\"laplace(if(x < 0.5, 1, 2)*T) = 1\"]\n" CLAMPED,
             "second derivative of something that jumps"));
}

#define PLANNED HEAT COLD "tables: {w: {file: a.csv, of: t}}\n"
#define LOGGED ROD "unknowns: {k: {guess: 1}}\nequations: [T_t = k*T_xx]\n" COLD
#define DATA "data: [{file: a.csv}]\n"

TEST(tables_and_data_fit_the_problem) {
    ASSERT_REFUSED(
        CASE(PLANNED, "`a.csv` was not stored"), {PLANNED, "t,w\n0,1\n0.9,2\n", "does not cover its range"},
        {PLANNED, "t,w\n0,\n", "has no values"},
        {PLANNED, "t,w\n0,1\n1,2\n0,3\n", "a.csv:4: t = 0 already has another value on line 2"},
        {PLANNED, "t,w\n0,1\n,2\n", "a.csv:3: this row has a value but no `t`"},
        {PLANNED, "t,v\n0,1\n", "no column is named `w`"},
        CASE(HEAT "tables: {k: {file: a.csv, of: T}}\n", "a table of a state is not supported"),
        CASE(LOGGED, "need measurements"),
        {LOGGED DATA "minimize: {domain: T}\n", "t,x,T\n0,0,0\n", "cannot go together with `minimize`"},
        {LOGGED DATA, "t,x,T\n0,0,0\n0,50,0\n", "a.csv:3: x = 50 is outside the domain"},
        {LOGGED DATA, "t,x,T\n,0,0\n", "a.csv:2: this row has a measurement but no `t`"},
        {LOGGED DATA, "t,x,T\n0,0,\n", "holds no measurement"},
        {HEAT COLD DATA "unknowns: {k: {guess: 1}}\n", "t,x,T\n0,0,0\n", "no data can fit it"},
        CASE(HEAT "unknowns: {k: {min: 0}}\n", "`guess` is missing"),
        CASE(HEAT "unknowns: {k: {guess: -1, min: 0}}\n", "outside the bounds"));
}

TEST(feedback_is_checked) {
    ASSERT_REFUSED(CASE(HEAT COLD "feedback: {period: 0.1}\n", "needs a control"),
                   CASE(HEATED COLD "feedback: {period: 2}\n", "longer than the horizon"),
                   CASE(HEATED COLD "feedback: {period: 0}\n", "must be positive"),
                   CASE(HEATED COLD "feedback: {period: 0.1}\n", "`sensors` is missing"),
                   CASE(HEATED COLD "feedback: {period: 0.1, sensors: {x: [0, 2]}}\n", "x = 2 is outside"),
                   CASE(HEATED COLD "feedback: {period: 0.1, sensors: {x: [0, 0,5]}}\n", "already a sensor"),
                   CASE(HEATED COLD "feedback: {period: 0.1, sensors: {x: {count: 2.5}}}\n", "whole number"),
                   CASE(HEATED COLD "feedback: {period: 0.1, sensors: {x: 0}, starts: {u: [0, 1]}}\n",
                        "unknown state `u`"));
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_message_points_at_the_fault_inside_the_formula),
        cmocka_unit_test(yaml_slips_show_the_corrected_line),
        cmocka_unit_test(keys_and_names_are_checked),
        cmocka_unit_test(equations_have_their_form),
        cmocka_unit_test(conditions_are_neither_missing_nor_spare),
        cmocka_unit_test(what_is_not_built_is_refused_by_name),
        cmocka_unit_test(tables_and_data_fit_the_problem),
        cmocka_unit_test(feedback_is_checked),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

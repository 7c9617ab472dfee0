// Optimality systems that are known from the textbooks, as `explain` writes them.
#include <glob.h>

#include "base/text.h"
#include "pinn/explain.h"
#include "pinn/system.h"
#include "problem_text.h"

#define ROD "domain: {t: [0, 1], x: [0, 1]}\n"
#define LAYERS                                                                                               \
    ROD "states: [T]\ncontrols: {u: {of: [t]}}\ndefine: {k: 'if(x < 0.3, 1, 5)', c: 'if(t < 0.5, 2, 7)'}\n"  \
        "conditions: {t = 0: T = 0, x = 0: T = u, x = 1: T_n = 0}\n"

static const Problem *example(Arena *arena, const char *name) {
    ProblemSource source =
        problem_source_read(arena, text_format(arena, SOURCE_DIR "/examples/%s.yaml", name));
    return problem_parse(arena, &source);
}

// `lines` are whole lines of the explanation, separated by `|`.
static void check_lines(Arena *arena, const Problem *problem, const char *lines) {
    const char *text = explain_problem(arena, problem);
    while (*lines) {
        size_t length = strcspn(lines, "|");
        assert_contains(text, text_format(arena, "\n  %.*s\n", (int)length, lines));
        lines += length + (lines[length] != '\0');
    }
}

static int count_relations(Arena *arena, const Problem *problem, RelationKind kind) {
    const System *system = system_derive(arena, problem);
    int count = 0;
    for (int r = 0; r < system->relation_count; r++)
        count += system->relations[r].kind == kind;
    return count;
}

TEST(examples_give_their_known_systems) {
    static const char *const CASES[][2] = {
        {"heat", "y_adj_t = -a*y_adj_xx|t = 1: y_adj = 2*(y - height*sin(pi*x))|boundary: y_adj = 0|u: 2*u + "
                 "y_adj = 0|domain: u^2, integrated over t, x"},
        {"heat-3d", "T_t = 0.1*laplace(T) + u|T_adj_t = -0.1*laplace(T_adj) - 2*(T - t*spot)"},
        {"poisson", "f: alpha*f + T_adj = 0"},
        {"steel-slab", "rho*c*T_adj_t = -k*T_adj_xx|t = 900: T_adj = 2*(T - 500)/(rho*c)|q: 2e-11*q + T_adj "
                       "= 0 at x = 0|q is a function of t, from 0 to 100000"},
        {"bounded-rod", "x = 1: y_adj_x + y_adj = 0|u: 0.001*u + y_adj = 0 at x = 1"},
        {"rod-open-loop", "x = 0.5: T_adj_x jumps by -2*(T - 0.5)"},
        {"wall-flux",
         "y = 1: T_adj = 2*(T_y - cos(2*pi*x))|ends of x: T_adj_x is continuous|wall: T_adj_y = 0 at y = 1"},
        {"zone-heaters", "left: integral over x of (0.02*left + exp(-((x - 0.25)/0.15)^2)*T_adj) = 0"},
        {"van-der-pol", "p_adj_t = v_adj*(2*v*p + 1) - 2*p|domain: v >= -0.25"},
        {"two-layers",
         "x = 0.5: k*T_x is continuous|x = 0.5: a jump inside a flux|k = if(x < 0.5, 1.38, 400)"},
        {"sphere", "r = 0: the axis, which needs none"},
        {"logger-fit", "k starts at 200, at least 0"},
    };
    for (int i = 0; i < LENGTH(CASES); i++)
        check_lines(arena, example(arena, CASES[i][0]), CASES[i][1]);
}

TEST(every_relation_accounts_for_every_coordinate) {
    glob_t files;
    assert_int_equal(glob(SOURCE_DIR "/examples/*.yaml", 0, nullptr, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        ProblemSource source = problem_source_read(arena, files.gl_pathv[i]);
        const Problem *problem = problem_parse(arena, &source);
        const System *system = system_derive(arena, problem);
        for (const Relation *relation = system->relations;
             relation < system->relations + system->relation_count; relation++) {
            assert_true(relation->part_count > 0);
            for (const Part *part = relation->parts; part < relation->parts + relation->part_count; part++) {
                assert_int_equal(relation->over + part->place.fixed + part->integrated,
                                 problem->coordinates_of[0]);
                assert_false(part->formula->uses & USES_DIFF);
            }
        }
        assert_contains(explain_problem(arena, problem), "\nScales");
    }
    globfree(&files);
}

TEST(a_terminal_constraint_leaves_the_adjoint_free) {
    assert_null(strstr(explain_problem(arena, example(arena, "heat-reach")), "t = 1: y_adj"));
}

TEST(first_order_states_get_conditions_where_they_leave) {
    const Problem *carried = problem_from(
        arena, ROD "states: [y]\ncontrols: {u: {of: [t]}, start: {of: [x]}}\nequations: [y_t + 2*y_x = 0]\n"
                   "conditions: {t = 0: y = start, x = 0: y = u}\nminimize: {x = 1: (y - 1)^2, x = 0: u^2, t "
                   "= 0: start^2}\n");
    check_lines(arena, carried,
                "y_adj_t = -2*y_adj_x|x = 1: y_adj = y - 1|u: 2*u + 2*y_adj = 0 at x = 0|start: 2*start + "
                "y_adj = 0 at t = 0");
    assert_int_equal(count_relations(arena, carried, RELATION_CONDITION), 4);
    const Problem *still =
        problem_from(arena, ROD "states: [y]\ncontrols: [u]\nequations: [y_t + cos(pi*x/2)*y_x = u]\n"
                                "conditions: {t = 0: y = 1, x = 0: y = 1}\nminimize: {domain: y^2 + u^2}\n");
    assert_int_equal(count_relations(arena, still, RELATION_CONDITION), 3);
}

TEST(a_wave_has_conditions_on_one_adjoint_only) {
    const Problem *wave =
        problem_from(arena, ROD "states: [y, v]\ncontrols: {u: {of: [t]}}\nequations: [y_t = v, v_t = y_xx]\n"
                                "conditions: {t = 0: [y = sin(pi*x), v = 0], x = 0: y = 0, x = 1: y = "
                                "u}\nminimize: {t = 1: y_x^2 + v^2, x = 1: u^2}\n");
    check_lines(arena, wave,
                "y_adj_t = -v_adj_xx|v_adj_t = -y_adj|t = 1: y_adj = -2*y_xx|boundary: v_adj = 0|u: 2*u - "
                "v_adj_x = 0 at x = 1");
    assert_int_equal(count_relations(arena, wave, RELATION_CONDITION), 8);
}

TEST(round_bodies_weigh_only_the_integrals) {
    check_lines(
        arena,
        problem_from(
            arena,
            "geometry: spherical\ndomain: {t: [0, 1], r: [0, 1]}\nstates: [T]\ncontrols: {u: {of: [t]}}\n"
            "define: {k: 1 + T^2}\nequations: [(2 + T)*T_t = div(k*grad(T))]\nconditions: {t = 0: T = 0, r = "
            "1: k*T_n = u}\n"
            "minimize: {t = 1: (T - 1)^2, r = 1: u^2}\n"),
        "(2 + T)*T_adj_t = -k*laplace(T_adj)|t = 1: T_adj = 2*(T - 1)/(2 + T)|u: 4*pi*r^2*(2*u + T_adj) = 0 "
        "at r = 1");
}

typedef struct {
    Arena *arena;
    const Problem *problem;
} Call;

static void derive(void *context) {
    const Call *call = context;
    system_derive(call->arena, call->problem);
}

TEST(adjoints_that_would_jump_are_refused) {
    static const char *const CASES[][2] = {
        {LAYERS "equations: [T_t = div(k*grad(T))/k]\nminimize: {domain: T^2 + u^2}",
         "second derivative jumps across x = 0.3"},
        {LAYERS "equations: [c*T_t = T_xx]\nminimize: {domain: T^2 + u^2}", "`T_t` jumps across t = 0.5"},
        {LAYERS "equations: [T_t = T_xx]\nminimize: {x = 0.5: T_x^2 + u^2}", "the slope of `T` at x = 0.5"},
        {LAYERS "equations: [T_t = T_xx]\nminimize: {t = 1: T_t^2, domain: u^2}",
         "a derivative of `T` at t = 1"},
        {LAYERS "equations: [T_t = T_xx]\nminimize: {t = 1: u^2}", "its value at t = 1 alone"},
    };
    for (int i = 0; i < LENGTH(CASES); i++) {
        Error error;
        assert_false(attempt(derive, &(Call){arena, problem_from(arena, CASES[i][0])}, &error));
        assert_int_equal(error.kind, ERROR_INPUT);
        assert_contains(error.message, "test.yaml:");
        assert_contains(error.message, CASES[i][1]);
    }
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(examples_give_their_known_systems),
        cmocka_unit_test(every_relation_accounts_for_every_coordinate),
        cmocka_unit_test(a_terminal_constraint_leaves_the_adjoint_free),
        cmocka_unit_test(first_order_states_get_conditions_where_they_leave),
        cmocka_unit_test(a_wave_has_conditions_on_one_adjoint_only),
        cmocka_unit_test(round_bodies_weigh_only_the_integrals),
        cmocka_unit_test(adjoints_that_would_jump_are_refused),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

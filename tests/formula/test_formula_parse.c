#include "base/text.h"
#include "sample_scope.h"

static void check_fault(const Sample *sample, const char *text, size_t offset, const char *part) {
    Parsed parsed = formula_parse(sample->pool, &sample->scope, text);
    assert_that(!parsed.left, "%s was accepted", text);
    assert_contains(parsed.fault, part);
    assert_that(parsed.fault_offset == offset, "%s: the fault is at %zu", text, parsed.fault_offset);
}

TEST(operators_bind_as_in_mathematics) {
    static const struct {
        const char *text;
        double value;
    } CASES[] = {
        {"-x^2", -4},
        {"x^-2", 0.25},
        {"x^3^2", 512},
        {"x**3", 8},
        {"8/x/x", 2},
        {"1 - x - 1", -2},
        {"3*-x", -6},
        {"010 + .5 + 2. + 1e2 + 0.0025E+2", 112.75},
        {"min(3, x, 5) + max(1, 0, x)", 4},
        {"clip(x, 0, 1)", 1},
        {"if(x < 2, 1, 0) + if(x <= 2, 2, 0) + if(x > 2, 4, 0) + if(x >= 2, 8, 0) + if(x > 1, 16, 0)", 26},
        {"−x²\u00a0× 3·π", -12 * M_PI},
        {"x⁻¹ + 1e−1", 0.6},
        {"wanted", 4},
        {"erf(x) + erfc(x)", 1}};
    Sample sample = sample_create(arena, GEOMETRY_CARTESIAN);
    for (int i = 0; i < LENGTH(CASES); i++)
        assert_near(value_at(parse(&sample, CASES[i].text), 2, 2), CASES[i].value, 1e-14);
}

TEST(relations_keep_their_sign) {
    Sample sample = sample_create(arena, GEOMETRY_CARTESIAN);
    Parsed parsed = formula_parse(sample.pool, &sample.scope, "y ≤ 2");
    assert_int_equal(parsed.comparison, COMPARE_AT_MOST);
    assert_int_equal(parsed.comparison_offset, 2);
    assert_ptr_equal(parsed.right, expr_number(sample.pool, 2));
    assert_int_equal(formula_parse(sample.pool, &sample.scope, "y >= 2").comparison, COMPARE_AT_LEAST);
    assert_int_equal(formula_parse(sample.pool, &sample.scope, "y = 2").comparison, COMPARE_EQUAL);
}

TEST(derivatives_are_read_from_names) {
    Sample sample = sample_create(arena, GEOMETRY_CARTESIAN);
    assert_ptr_equal(parse(&sample, "y_x1x1"), expr_field(sample.pool, 0, (Orders){{0, 0, 2}}));
    assert_ptr_equal(parse(&sample, "y_x1x"), parse(&sample, "diff(y_x, x1)"));
    assert_ptr_equal(parse(&sample, "laplace(y)"), parse(&sample, "y_xx + y_x1x1"));
    assert_ptr_equal(parse(&sample, "div(-u*grad(y))"),
                     parse(&sample, "diff(-u*y_x, x) + diff(-u*y_x1, x1)"));
    sample.scope.normal_axis = 1;
    sample.scope.normal_sign = -1;
    assert_ptr_equal(parse(&sample, "y_n"), parse(&sample, "-y_x"));
    bind(&sample, "y_t", expr_number(sample.pool, 3));
    bind(&sample, "λ_0", expr_number(sample.pool, 4));
    assert_ptr_equal(parse(&sample, "y_t*λ_0"), expr_number(sample.pool, 12));
}

TEST(laplace_follows_the_geometry) {
    for (Geometry geometry = GEOMETRY_CYLINDRICAL; geometry <= GEOMETRY_SPHERICAL; geometry++) {
        Sample sample = sample_create(arena, geometry);
        const Expr *e = expr_expand_diffs(sample.pool, parse(&sample, "laplace(r^2)"), nullptr);
        assert_near(value_at(e, 0, 0.7), geometry == GEOMETRY_SPHERICAL ? 6 : 4, 1e-14);
    }
    Sample sample = sample_create(arena, GEOMETRY_CYLINDRICAL);
    assert_string_equal(show(&sample, parse(&sample, "laplace(y)")), "diff(r*y_r, r)/r + y_x1x1");
}

TEST(faults_name_the_cause_and_the_fix) {
    static const struct {
        const char *text;
        size_t offset;
        const char *part;
    } CASES[] = {{"1 + 2x", 5, "`1 + 2*x`"},
                 {"sin(2 pi)", 6, "`sin(2*pi)`"},
                 {"alpha(1 + x)", 5, "`alpha*(1 + x)`"},
                 {"πx", 2, "`π*x`"},
                 {"alhpa", 0, "`alpha`?"},
                 {"Y_t", 0, "`y_t`?"},
                 {"yxx", 0, "`y_xx`?"},
                 {"alphay", 0, "`alpha*y`?"},
                 {"dy/dt", 0, "derivative as y_t"},
                 {"alpha*d2y/dx2", 6, "derivative as y_t or y_xx"},
                 {"dy_dx", 0, "derivative as y_t"},
                 {"dye", 0, "under `constants`"},
                 {"9 mm", 2, "without units"},
                 {"y.^2", 1, "without a point"},
                 {"sinn(x)", 0, "`sin`?"},
                 {"ln(x)", 0, "log(x)"},
                 {"y_z", 0, "`t`, `x`, `x1`"},
                 {"y_n", 0, "only on a face"},
                 {"mean(y)", 0, "not supported yet"},
                 {"1 + y(0.5)", 4, "values at a point"},
                 {"wanted(t)", 0, "alone"},
                 {"wanted_t", 0, "diff(wanted"},
                 {"grad(y)", 0, "vector"},
                 {"div(y)", 4, "needs a gradient"},
                 {"div(grad(y) + 1)", 4, "vector"},
                 {"div(grad(y)*grad(u))", 12, "vector"},
                 {"diff(y, alpha)", 8, "coordinate"},
                 {"(x", 0, "never closed"},
                 {"x)", 1, "closes nothing"},
                 {"x +", 2, "ends after `+`"},
                 {" ", 0, "empty"},
                 {"0,5", 1, "point"},
                 {"1 000", 2, "without spaces"},
                 {"0 <= y <= 1", 7, "two relations"},
                 {"y == 1", 2, "one `=`"},
                 {"if(x, 1, 2)", 4, "test"},
                 {"if(0 < x < 1, 1, 2)", 9, "if(a < x"},
                 {"min(x)", 0, "2 arguments or more"},
                 {"sin x", 0, "sin(x)"},
                 {"x/0", 2, "zero"},
                 {"1 + sqrt(-1)", 4, "`sqrt(-1)`"},
                 {"1e999", 0, "finite"},
                 {"|x|", 0, "abs"},
                 {"clip(x, 1, 0)", 8, "low end"},
                 {"x\xff", 1, "no meaning"}};
    Sample sample = sample_create(arena, GEOMETRY_CARTESIAN);
    for (int i = 0; i < LENGTH(CASES); i++)
        check_fault(&sample, CASES[i].text, CASES[i].offset, CASES[i].part);
}

TEST(huge_formulas_fail_cleanly) {
    Sample sample = sample_create(arena, GEOMETRY_CARTESIAN);
    Text brackets = {.arena = arena}, sum = {.arena = arena};
    for (int i = 0; i < 100000; i++) {
        text_add(&brackets, "(");
        text_add(&sum, "x + ");
    }
    check_fault(&sample, brackets.data, 100, "nested");
    check_fault(&sample, sum.data, 0, "operations");
    check_fault(&sample, "diff(diff(diff(diff(diff(y*y, x), x), x), x), x)", 0, "nested");
}

TEST(few_names_are_reserved) {
    static const char *const FREE[] = {"T_ext", "e", "beta", "lambda", "ρ", "x1", "sign"};
    static const char *const TAKEN[] = {"pi", "sin", "if", "laplace", "2x", "a b", " a", "a-b", ""};
    for (int i = 0; i < LENGTH(FREE); i++)
        assert_null(formula_name_fault(arena, FREE[i]));
    for (int i = 0; i < LENGTH(TAKEN); i++)
        assert_non_null(formula_name_fault(arena, TAKEN[i]));
    static const char *const KEYS[] = {"minimize", "domain", "define", "of"};
    assert_string_equal(nearest_word("minimise", KEYS, LENGTH(KEYS)), "minimize");
    assert_string_equal(nearest_word("Domian", KEYS, LENGTH(KEYS)), "domain");
    assert_null(nearest_word("banana", KEYS, LENGTH(KEYS)));
}

TEST(printing_gives_back_what_was_typed) {
    static const char *const TEXTS[] = {"-alpha*y_xx + u",
                                        "y - (u - 1)",
                                        "y/(u*x)",
                                        "(-x)^2 - x^(-2)",
                                        "(x^y)^u",
                                        "-(y + u)*(-x)",
                                        "y - (-u*x)",
                                        "1e-6*min(y_tx1, 0)",
                                        "if(x > 0.5, wanted, -1)",
                                        "diff(u*y_x, x)",
                                        "2*(y - goal)"};
    Sample sample = sample_create(arena, GEOMETRY_CARTESIAN);
    bind(&sample, "goal", parse(&sample, "0.1*sin(pi*x)"));
    for (int i = 0; i < LENGTH(TEXTS); i++)
        assert_string_equal(show(&sample, parse(&sample, TEXTS[i])), TEXTS[i]);
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operators_bind_as_in_mathematics),
        cmocka_unit_test(relations_keep_their_sign),
        cmocka_unit_test(derivatives_are_read_from_names),
        cmocka_unit_test(laplace_follows_the_geometry),
        cmocka_unit_test(faults_name_the_cause_and_the_fix),
        cmocka_unit_test(huge_formulas_fail_cleanly),
        cmocka_unit_test(few_names_are_reserved),
        cmocka_unit_test(printing_gives_back_what_was_typed),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

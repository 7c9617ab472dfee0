#include "base/random.h"
#include "sample_scope.h"

static const Expr *along_x(const Sample *sample, const Expr *e) {
    return expr_derivative(sample->pool, e, 1, nullptr);
}

TEST(every_function_matches_finite_differences) {
    static const char *const TEXTS[] = {"sin(x^2)",
                                        "cos(2*x)",
                                        "tan(x)",
                                        "asin(x)",
                                        "acos(x)",
                                        "atan(3*x)",
                                        "sinh(x)",
                                        "cosh(x)",
                                        "tanh(x)",
                                        "exp(-x)",
                                        "log(x)",
                                        "sqrt(x)",
                                        "abs(x - 1)^3",
                                        "erf(x)",
                                        "erfc(x)",
                                        "x^x",
                                        "2^x",
                                        "x^alpha",
                                        "x/(1 + x^2)",
                                        "min(x^2, x)*max(x^2, x)",
                                        "max(0, x)^2 + min(x, 1)^3",
                                        "clip(x, 0, 0.1)*x",
                                        "if(x < 1, x^3, x)*sign(x)"};
    Sample sample = sample_create(arena, GEOMETRY_CARTESIAN);
    for (int i = 0; i < LENGTH(TEXTS); i++) {
        const Expr *e = parse(&sample, TEXTS[i]);
        for (int order = 1; order <= 2; order++) {
            double difference = (value_at(e, 0, 0.4 + 1e-6) - value_at(e, 0, 0.4 - 1e-6)) / 2e-6;
            assert_ptr_equal(expr_partial(sample.pool, e, parse(&sample, "x")), along_x(&sample, e));
            e = along_x(&sample, e);
            assert_near(value_at(e, 0, 0.4), difference, 1e-7);
        }
    }
}

TEST(kinks_and_unused_branches_give_no_nan) {
    static const char *const TEXTS[] = {
        "x^2",           "x*abs(x)^3",           "x*abs(x)^0.25",       "x*sqrt(abs(x))", "sqrt(max(x, 0))",
        "max(0, x)^1.5", "if(x > 0, log(x), 0)", "sqrt(clip(x, 0, 1))", "x^(4*alpha)"};
    Sample sample = sample_create(arena, GEOMETRY_CARTESIAN);
    for (int i = 0; i < LENGTH(TEXTS); i++) {
        const Expr *first = along_x(&sample, parse(&sample, TEXTS[i])), *second = along_x(&sample, first);
        for (int x = -1; x <= 0; x++)
            assert_that(isfinite(value_at(first, 0, x) + value_at(second, 0, x) +
                                 value_at(expr_simplify(sample.pool, second), 0, x)),
                        "%s at %d", TEXTS[i], x);
    }
}

TEST(a_table_has_the_slopes_of_its_lines) {
    Sample sample = sample_create(arena, GEOMETRY_CARTESIAN);
    const Expr *slope = expr_derivative(sample.pool, parse(&sample, "wanted"), 0, nullptr);
    static const double EXPECTED[][2] = {{-0.1, 0}, {0, 2}, {0.5, 2}, {2, -3}, {3, -3}, {3.1, 0}};
    for (int i = 0; i < LENGTH(EXPECTED); i++)
        assert_near(value_at(slope, EXPECTED[i][0], 0), EXPECTED[i][1], 0);
    assert_ptr_equal(slope, expr_derivative(sample.pool, parse(&sample, "wanted"), 0, nullptr));
    assert_true(expr_is_zero(expr_derivative(sample.pool, slope, 0, nullptr)));
    assert_string_equal(show(&sample, slope), "diff(wanted, t)");
}

TEST(fields_follow_their_coordinates_and_formulas) {
    Sample sample = sample_create(arena, GEOMETRY_CARTESIAN);
    const uint32_t coordinates_of[] = {7, 1};
    assert_string_equal(
        show(&sample, expr_expand_diffs(sample.pool, parse(&sample, "diff(u*y_x, x)"), coordinates_of)),
        "u*y_xx");
    const Expr *formulas[] = {parse(&sample, "t*x^3"), nullptr};
    assert_near(
        value_at(expr_substitute_fields(sample.pool, parse(&sample, "y + y_txx"), formulas, nullptr), 5, 2),
        52, 0);
    assert_ptr_equal(expr_substitute_fields(sample.pool, parse(&sample, "u_t"), formulas, nullptr),
                     parse(&sample, "u_t"));
    const Expr *inner = parse(&sample, "sin(y)");
    assert_ptr_equal(expr_partial(sample.pool, parse(&sample, "u*sin(y) + y"), inner), parse(&sample, "u"));
}

TEST(shared_and_deep_graphs_are_walked_once) {
    Sample sample = sample_create(arena, GEOMETRY_CARTESIAN);
    ExprPool *pool = sample.pool;
    const Expr *x = parse(&sample, "x"), *shared = x, *deep = x;
    for (int i = 0; i < 200; i++)
        shared = expr_add(pool, expr_unary(pool, EXPR_SIN, shared), expr_scale(pool, 1e-9, shared));
    assert_near(value_at(expr_simplify(pool, along_x(&sample, shared)), 0, 0), 1, 1e-6);
    assert_contains(show(&sample, shared), "...");
    for (int i = 0; i < 100000; i++)
        deep = expr_add(pool, deep, x);
    assert_ptr_equal(along_x(&sample, deep), expr_number(pool, 100001));
    ExprPool *other = pool_create(arena);
    assert_int_equal(expr_rewrite(other, deep, nullptr, nullptr)->id, 100000);
}

TEST(simplifying_cancels_and_reads_well) {
    static const char *const CASES[][2] = {{"y + u - y", "u"},
                                           {"alpha*(y + u) - u*alpha - y*alpha", "0"},
                                           {"(y + 1)^2 - y^2 - 1", "2*y"},
                                           {"(y - x)*2", "2*(y - x)"},
                                           {"x*y*x/(2*x)", "x*y/2"},
                                           {"-y + u", "u - y"},
                                           {"(y + u)*x/(y + u)", "x"},
                                           {"sin(y + y) - sin(2*y)", "0"},
                                           {"(x^2)^0.5", "(x^2)^0.5"},
                                           {"0.1*y + 0.2*y - 0.3*y", "0"},
                                           {"-(-y - u)*alpha", "alpha*(y + u)"}};
    Sample sample = sample_create(arena, GEOMETRY_CARTESIAN);
    for (int i = 0; i < LENGTH(CASES); i++)
        assert_string_equal(show(&sample, expr_simplify(sample.pool, parse(&sample, CASES[i][0]))),
                            CASES[i][1]);
}

static const Expr *random_formula(ExprPool *pool, Random *random, int depth) {
    if (!depth)
        return random_below(random, 3) ? expr_input(pool, random_below(random, 3))
                                       : expr_number(pool, random_below(random, 7) - 3);
    const Expr *a = random_formula(pool, random, depth - 1),
               *b = random_formula(pool, random, random_below(random, depth));
    switch (random_below(random, 8)) {
    case 0: return expr_neg(pool, a);
    case 1: return expr_unary(pool, EXPR_COS, a);
    case 2: return expr_pow(pool, a, 2 + random_below(random, 2));
    case 3: return expr_div(pool, a, expr_add(pool, expr_number(pool, 1), expr_pow(pool, b, 2)));
    case 4: return expr_add(pool, b, a);
    case 5: return expr_sub(pool, b, a);
    default: return expr_mul(pool, b, a);
    }
}

TEST(simplifying_and_printing_keep_the_value) {
    Sample sample = sample_create(arena, GEOMETRY_CARTESIAN);
    Random random = {1};
    for (int i = 0; i < 2000; i++) {
        const Expr *e = random_formula(sample.pool, &random, 4), *simple = expr_simplify(sample.pool, e);
        double value = value_at(e, 0.9, -0.6), within = 1e-7 * (1 + fabs(value));
        assert_near(value_at(simple, 0.9, -0.6), value, within);
        assert_near(value_at(parse(&sample, show(&sample, e)), 0.9, -0.6), value, within);
        assert_near(value_at(parse(&sample, show(&sample, simple)), 0.9, -0.6), value, within);
    }
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_function_matches_finite_differences),
        cmocka_unit_test(kinks_and_unused_branches_give_no_nan),
        cmocka_unit_test(a_table_has_the_slopes_of_its_lines),
        cmocka_unit_test(fields_follow_their_coordinates_and_formulas),
        cmocka_unit_test(shared_and_deep_graphs_are_walked_once),
        cmocka_unit_test(simplifying_cancels_and_reads_well),
        cmocka_unit_test(simplifying_and_printing_keep_the_value),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

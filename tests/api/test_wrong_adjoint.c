// The check must not trust the derived system. The linker sends the library's calls of system_derive here.
#include "testing.h"

#include "pinn/system.h"
#include "pinnace.h"

static bool plants_fault;

const System *__real_system_derive(Arena *arena, const Problem *problem);

static const Expr *negate_rate(void *context, const Expr *node) {
    const Problem *problem = context;
    bool is_rate = node->kind == EXPR_FIELD && node->index == problem_adjoint_field(problem, 0) &&
                   node->orders.along[problem->time];
    return is_rate ? expr_neg(problem->pool, node) : nullptr;
}

// The adjoint's time derivative gets the wrong sign. That system is still consistent, so training converges.
const System *__wrap_system_derive(Arena *arena, const Problem *problem) {
    const System *system = __real_system_derive(arena, problem);
    for (int r = 0; plants_fault && r < system->relation_count; r++)
        for (Part *part = system->relations[r].parts;
             part < system->relations[r].parts + system->relations[r].part_count; part++)
            part->formula = expr_rewrite(problem->pool, part->formula, negate_rate, (void *)problem);
    return system;
}

static pinnace_status status_of_solving(bool with_fault, bool no_check) {
    plants_fault = with_fault;
    pinnace_error error;
    pinnace_options options;
    pinnace_problem *problem =
        pinnace_problem_parse("domain: {t: [0, 0.5]}\nstates: [y]\ncontrols: [u]\n"
                              "equations: [y_t = y/2 + u]\nconditions: {t = 0: y = 1}\n"
                              "minimize: {domain: y^2 + u^2}\n",
                              nullptr, &error);
    pinnace_options_default(&options, problem);
    options.threads = 1;
    options.no_check = no_check;
    pinnace_result *result = pinnace_solve(problem, &options, &error);
    assert_that(result, "%s", error.message);
    pinnace_status status = pinnace_result_status(result);
    if (status == PINNACE_INACCURATE)
        assert_contains(pinnace_result_text(result), "--method grid");
    pinnace_result_free(result);
    pinnace_problem_free(problem);
    return status;
}

TEST(a_wrong_sign_in_the_adjoint_fools_training_but_not_the_check) {
    assert_int_equal(status_of_solving(false, false), PINNACE_VERIFIED);
    assert_int_equal(status_of_solving(true, true), PINNACE_UNCHECKED);
    assert_int_equal(status_of_solving(true, false), PINNACE_INACCURATE);
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wrong_sign_in_the_adjoint_fools_training_but_not_the_check)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

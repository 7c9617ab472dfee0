// The library as a program of the user's meets it.
#include "testing.h"

#include <locale.h>
#include <pthread.h>

#include "output/scratch_folder.h"
#include "pinnace.h"

static void *solve_on_one_thread(void *problem) {
    pinnace_options options;
    pinnace_options_default(&options, problem);
    options.threads = 1;
    return pinnace_solve(problem, &options, nullptr);
}

static void assert_same_file(const pinnace_result *a, const pinnace_result *b, const char *name) {
    size_t a_size, b_size;
    assert_non_null(a);
    assert_non_null(b);
    const char *a_bytes = pinnace_result_file(a, name, &a_size),
               *b_bytes = pinnace_result_file(b, name, &b_size);
    assert_true(a_size > 0 && a_size == b_size);
    assert_memory_equal(a_bytes, b_bytes, a_size);
}

TEST(two_threads_solve_one_problem_to_the_same_bytes) {
    pinnace_problem *problem = pinnace_problem_read("lq-ode", nullptr, nullptr);
    pthread_t other;
    void *theirs;
    assert_int_equal(pthread_create(&other, nullptr, solve_on_one_thread, problem), 0);
    pinnace_result *ours = solve_on_one_thread(problem);
    pthread_join(other, &theirs);
    assert_same_file(ours, theirs, "model.safetensors");
    pinnace_result_free(ours);
    pinnace_result_free(theirs);
    pinnace_problem_free(problem);
}

TEST(a_locale_with_decimal_commas_changes_nothing) {
    const char *folder = scratch_folder(arena);
    // NOLINTNEXTLINE(bugprone-command-processor): the test's own command
    assert_int_equal(system(text_format(arena, "localedef -i de_DE -f ISO-8859-1 %s/de_DE", folder)), 0);
    setenv("LOCPATH", folder, true);
    pinnace_result *results[2];
    for (int i = 0; i < LENGTH(results); i++) {
        assert_non_null(setlocale(LC_NUMERIC, i ? "C" : "de_DE"));
        pinnace_problem *problem = pinnace_problem_read("heat-reach", nullptr, nullptr);
        results[i] = solve_on_one_thread(problem);
        pinnace_problem_free(problem);
        assert_string_equal(text_format(arena, "%g", 0.5), i ? "0.5" : "0,5");
    }
    assert_same_file(results[0], results[1], "model.safetensors");
    assert_same_file(results[0], results[1], "report.html");
    pinnace_result_free(results[0]);
    pinnace_result_free(results[1]);
}

TEST(options_set_in_the_struct_are_checked_too) {
    pinnace_problem *problem = pinnace_problem_read("lq-ode", nullptr, nullptr);
    pinnace_options options;
    pinnace_error error;
    pinnace_options_default(&options, problem);
    options.tol = NAN;
    assert_null(pinnace_solve(problem, &options, &error));
    assert_int_equal(error.code, PINNACE_BAD_INPUT);
    assert_contains(error.message, "--tol must be");
    assert_null(pinnace_solve(nullptr, nullptr, &error));
    assert_contains(error.message, "no problem");
    pinnace_problem_free(problem);
}

TEST(a_run_that_is_asked_to_stop_gives_an_interrupted_result) {
    pinnace_problem *problem = pinnace_problem_read("heat", nullptr, nullptr);
    bool stop = true;
    pinnace_options *options = pinnace_options_create(problem, nullptr, &stop);
    pinnace_result *result = pinnace_solve(problem, options, nullptr);
    assert_non_null(result);
    assert_int_equal(pinnace_result_status(result), PINNACE_INTERRUPTED);
    free(options);
    pinnace_result_free(result);
    pinnace_problem_free(problem);
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_threads_solve_one_problem_to_the_same_bytes),
        cmocka_unit_test(a_locale_with_decimal_commas_changes_nothing),
        cmocka_unit_test(options_set_in_the_struct_are_checked_too),
        cmocka_unit_test(a_run_that_is_asked_to_stop_gives_an_interrupted_result),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

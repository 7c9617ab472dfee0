// Under mpirun, with the number of ranks as its argument: each rank computes alone, and then with the others.
#include "testing.h"

#include <stdlib.h>

#include "base/ranks.h"
#include "separable/bench.h"

static long expected_ranks;

typedef struct {
    size_t weight_count, row_count;
    double *rows, *trial_rows, *gradient, *gram;
} Sums;

static Sums sums_of(const Bench *bench) {
    Arena *arena = bench->arena;
    SeparableLoss *loss =
        separable_loss_create(arena, bench->network, collocate(bench, bench->network), nullptr);
    LeastSquares problem = separable_loss_least_squares(arena, loss);
    size_t count = problem.weight_count, rows = problem.row_count;
    Sums sums = {count,
                 rows,
                 NEW(arena, double, rows),
                 NEW(arena, double, rows),
                 NEW(arena, double, count),
                 NEW(arena, double, count *count)};
    double *weights = separable_loss_weights(arena, loss);
    for (int pass = 0; pass < 2; pass++) { // nothing of the first may be left in the second
        problem.linearize(problem.self, weights, sums.rows, sums.gram);
        for (size_t i = 0; i < count; i++)
            weights[i] += 0.01;
        problem.residuals(problem.self, weights, sums.trial_rows);
        problem.pull_back(problem.self, sums.trial_rows, sums.gradient);
    }
    return sums;
}

static void assert_agree(const double *got, const double *want, size_t count) {
    double largest = 0;
    for (size_t i = 0; i < count; i++)
        largest = fmax(largest, fabs(want[i]));
    assert_true(largest > 0);
    for (size_t i = 0; i < count; i++)
        assert_near(got[i], want[i], 1e-13 * largest);
}

static void sum_unlike_counts(void *values) {
    ranks_sum(values, ranks_own() ? 1 : 2);
}

TEST(ranks_agree_with_one_process_and_notice_when_they_differ) {
    Bench bench = bench_create(arena);
    Sums alone = sums_of(&bench);
    ranks_join();
    assert_int_equal(ranks_count(), expected_ranks);
    Sums together = sums_of(&bench);
    assert_agree(together.rows, alone.rows, alone.row_count);
    assert_agree(together.trial_rows, alone.trial_rows, alone.row_count);
    assert_agree(together.gradient, alone.gradient, alone.weight_count);
    for (size_t i = 0, count = alone.weight_count; i < count; i++)
        for (size_t j = i; j < count; j++)
            assert_near(together.gram[i * count + j], alone.gram[i * count + j],
                        1e-13 * sqrt(alone.gram[i * count + i] * alone.gram[j * count + j]));
    Error error;
    if (ranks_count() > 1) {
        assert_false(attempt(sum_unlike_counts, together.rows, &error));
        assert_contains(error.message, "different ways");
    }
    ranks_leave("done");
}

int main(int count, char **words) {
    expected_ranks = count > 1 ? strtol(words[1], nullptr, 10) : 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_agree_with_one_process_and_notice_when_they_differ)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

#include "testing.h"

#include <omp.h>

#include "base/random.h"
#include "optim/cholesky.h"

// RᵀR in the upper triangle, and NaN below it, which must not be read.
static double *random_gram(Arena *arena, size_t size, Random *random) {
    double *gram = NEW(arena, double, size *size), *row = NEW(arena, double, size);
    for (size_t k = 0; k < size / 2; k++) {
        for (size_t i = 0; i < size; i++)
            row[i] = random_normal(random);
        for (size_t i = 0; i < size * size; i++)
            gram[i] = i / size <= i % size ? gram[i] + row[i / size] * row[i % size] : NAN;
    }
    return gram;
}

static double *random_positives(Arena *arena, size_t size, Random *random) {
    double *values = NEW(arena, double, size);
    for (size_t i = 0; i < size; i++)
        values[i] = 0.5 + random_uniform(random);
    return values;
}

TEST(it_solves_systems_that_end_anywhere_in_a_tile) {
    Random random = {1};
    const size_t sizes[] = {1, 7, 8, 47, 48, 49, 100, 301};
    for (int s = 0; s < LENGTH(sizes); s++) {
        size_t size = sizes[s];
        const double *gram = random_gram(arena, size, &random),
                     *diagonal = random_positives(arena, size, &random),
                     *right = random_positives(arena, size, &random);
        double *x = COPY(arena, double, right, size);
        Cholesky *cholesky = cholesky_create(arena, (int)size);
        assert_true(cholesky_factor(cholesky, gram, diagonal));
        cholesky_solve(cholesky, x);
        for (size_t i = 0; i < size; i++) {
            double sum = diagonal[i] * x[i];
            for (size_t j = 0; j < size; j++)
                sum += gram[i <= j ? i * size + j : j * size + i] * x[j];
            assert_near(sum, right[i], 1e-10);
        }
    }
}

TEST(it_refuses_a_matrix_that_is_not_definite_and_can_try_again) {
    enum { SIZE = 250 };
    Random random = {2};
    const double *gram = random_gram(arena, SIZE, &random);
    double *diagonal = random_positives(arena, SIZE, &random);
    Cholesky *cholesky = cholesky_create(arena, SIZE);
    for (int i = 0; i < SIZE; i += 83) {
        diagonal[i] = i % 2 ? NAN : -1e4;
        assert_false(cholesky_factor(cholesky, gram, diagonal));
        diagonal[i] = 1;
        assert_true(cholesky_factor(cholesky, gram, diagonal));
    }
}

TEST(the_threads_change_no_bit_of_the_factor) {
    enum { SIZE = 400 };
    Random random = {3};
    const double *gram = random_gram(arena, SIZE, &random),
                 *diagonal = random_positives(arena, SIZE, &random);
    double *solutions[2];
    for (int k = 0; k < 2; k++) {
        Cholesky *cholesky = cholesky_create(arena, SIZE);
        omp_set_num_threads(1 + 2 * k);
        assert_true(cholesky_factor(cholesky, gram, diagonal));
        omp_set_num_threads(1);
        cholesky_solve(cholesky, solutions[k] = COPY(arena, double, diagonal, SIZE));
    }
    assert_memory_equal(solutions[0], solutions[1], sizeof(double[SIZE]));
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_solves_systems_that_end_anywhere_in_a_tile),
        cmocka_unit_test(it_refuses_a_matrix_that_is_not_definite_and_can_try_again),
        cmocka_unit_test(the_threads_change_no_bit_of_the_factor),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

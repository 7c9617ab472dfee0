#include "problem/parsing.h"

#include "grid/plant.h"

static const double POINTS[] = {0, 0, 0, 0.37, 0, 1};

static void cosine(void *context, const double *point, double *states) {
    states[0] = *(double *)context * cos(M_PI * point[1]);
}

static double middle_reading(Arena *arena, const Plant *plant) {
    double readings[3];
    probe_read(probe_create(arena, plant, POINTS, 3), plant, readings);
    return readings[1];
}

// The first is stepped as one affine map, the second as linear equations that change, and the third by
// Newton.
TEST(follows_the_exact_solution_however_it_is_stepped) {
    static const char *const SOURCES[] = {"u", "u + 1e-14*t*T", "u + 1e-14*T^2"};
    for (int i = 0; i < LENGTH(SOURCES); i++) {
        const Problem *problem = parsed(
            arena, text_format(arena,
                               ROD "parameters: {a: [0.1, 0.5]}\ncontrols: {u: {of: [t]}}\n"
                                   "equations: [T_t = a*T_xx + %s]\nconditions: {t = 0: T = a, boundary: T_n "
                                   "= 0}\nminimize: {domain: T + t, x = 1: u^2, t = 1: T}",
                               SOURCES[i]));
        Plant *plant = plant_create(arena, problem, 0.1, (PlantResolution){0});
        assert_near(middle_reading(arena, plant), 0.3, 1e-12);
        plant_set_profile(plant, cosine, &(double){2});
        assert_true(plant_advance(plant, &(double){1}));
        plant_set_parameters(plant, &(double){0.5});
        assert_true(plant_advance(plant, &(double){3}));
        assert_near(plant_time(plant), 0.2, 1e-15);
        assert_near(middle_reading(arena, plant), 0.4 + 2 * exp(-0.08 * M_PI * M_PI) * cos(0.37 * M_PI),
                    1e-5);
        assert_near(plant_cost_rate(plant), 0.4 + 0.2 + 9, 1e-8);
        plant_reset(plant);
        assert_near(middle_reading(arena, plant), 0.5, 1e-12);
    }
}

TEST(a_restored_plant_repeats_itself) {
    const Problem *problem = parsed(arena, ROD "controls: {u: {of: [t]}}\nequations: [T_t = T_xx - T^4 + t]\n"
                                               "conditions: {t = 0: T = 1, x = 0: T_x = T, x = 1: T_x = u}");
    Plant *plant = plant_create(arena, problem, 0.1, (PlantResolution){0});
    double *snapshot = NEW(arena, double, plant_snapshot_size(plant));
    assert_true(plant_advance(plant, &(double){1}));
    plant_save(plant, snapshot);
    assert_true(plant_advance(plant, &(double){0.5}));
    double first = middle_reading(arena, plant);
    assert_true(plant_advance(plant, &(double){0}));
    assert_true(fabs(middle_reading(arena, plant) - first) > 1e-3);
    plant_restore(plant, snapshot);
    assert_true(plant_advance(plant, &(double){0.5}));
    assert_near(middle_reading(arena, plant), first, 1e-9);
}

// There a cosine is an eigenvector, and one backward Euler step divides it by 1 + dt (2 - 2 cos(pi h))/h^2.
TEST(the_lowest_order_is_the_classical_finite_volume_scheme) {
    const Problem *problem = parsed(arena, HEAT "conditions: {t = 0: T = cos(pi*x), boundary: T_n = 0}");
    Plant *plant = plant_create(arena, problem, 0.1, (PlantResolution){10, 1, 1, 1});
    double readings[3];
    assert_true(plant_advance(plant, nullptr));
    probe_read(probe_create(arena, plant, POINTS, 3), plant, readings);
    assert_near(readings[0], 1 / (1 + 0.1 * 200 * (1 - cos(M_PI / 10))), 1e-10);
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(follows_the_exact_solution_however_it_is_stepped),
        cmocka_unit_test(a_restored_plant_repeats_itself),
        cmocka_unit_test(the_lowest_order_is_the_classical_finite_volume_scheme),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

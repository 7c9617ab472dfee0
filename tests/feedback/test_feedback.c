// Processes, baselines and the plant handle.
#include "pinn/problem_text.h"

#include "feedback/contest.h"
#include "feedback/q_learning.h"
#include "pinnace.h"

#define ROD(cost)                                                                                            \
    "parameters: {goal: [0.4, 0.6]}\ndomain: {t: [0, 20], x: [0, 1]}\nstates: [T]\n"                         \
    "controls: {u: {of: [t], levels: [0, 0.25, 0.5, 0.75, 1]}}\nequations: [T_t = T_xx]\n"                   \
    "conditions: {t = 0: T = 1, x = 0: T_x = T, x = 1: T_x = u}\nminimize: " cost "\n"                       \
    "feedback: {period: 0.1, sensors: {x: {count: 11}}, starts: {T: [0, 1]}}\n"

typedef struct {
    Run run;
    Task task;
    Surrogate surrogate;
} Rig;

static Rig *rig_create(Arena *arena, const char *text) {
    Rig *rig = NEW(arena, Rig, 1);
    rig->run =
        (Run){.tol = 1e-3, .threads = 1, .time_limit = 1e3, .iterations = -1, .started = clock_seconds()};
    rig->task = task_of_learning(arena, problem_from(arena, text));
    rig->surrogate = surrogate_train(arena, rig->task.problem, &rig->run);
    return rig;
}

static Process *surrogate_of(Arena *arena, Rig *rig) {
    return process_on_surrogate(arena, &rig->task, &rig->surrogate);
}

static Contest contest_after(Arena *arena, Rig *rig, long steps) {
    Process *practice = surrogate_of(arena, rig);
    Survey survey = survey_create(arena, practice, surrogate_of(arena, rig), &rig->run);
    rig->run.iterations = steps;
    Learnt learnt = q_learn(arena, practice, &survey, &rig->run);
    assert_int_equal(learnt.steps, steps);
    return contest_run(arena, &rig->task,
                       (Entrants){learnt.policy, &survey, practice, surrogate_of(arena, rig), nullptr},
                       &rig->run);
}

TEST(both_plants_charge_the_same_cost) {
    Rig *rig = rig_create(arena, ROD("{domain: x*(T - goal)^2 + T_x^2 + u^2/10, x = 1: T^2}"));
    Process *plants[] = {surrogate_of(arena, rig),
                         process_on_grid(arena, &rig->task, (PlantResolution){0}, false)};
    Start start = start_random(rig->task.problem, START_SMOOTH, &(Random){3});
    process_start(plants[0], start);
    process_start(plants[1], start);
    for (int p = 0; p < 10; p++) {
        double cost = process_act(plants[1], 3 * p % 5);
        assert_near(process_act(plants[0], 3 * p % 5), cost, 1e-3 * cost);
        assert_near(plants[0]->readings[7], plants[1]->readings[7], 1e-4);
    }
}

// Bang-bang's 0.0142, and the 0.0035 of the best cycle of levels, come from finite differences on 40 cells.
TEST(the_baselines_match_their_references) {
    Contest contest = contest_after(arena, rig_create(arena, ROD("{x = 0.5: (goal - T)^2}")), 0);
    assert_near(contest.contenders[BANG_BANG].quantity.deviation, 0.0142, 1e-4);
    assert_near(contest.contenders[MPC].quantity.deviation, 0.0035, 1e-4);
    assert_near(contest.contenders[PI].quantity.deviation, 0.0035, 1e-3);
    assert_near(contest.contenders[PI].quantity.mean, 0.5, 1e-3);
    assert_contains(contest.message, "beats it");
    assert_false(contest.is_out_of_reach);
}

TEST(a_cost_over_the_domain_has_no_single_loop) {
    Contest contest = contest_after(arena, rig_create(arena, ROD("{domain: (T - goal)^2}")), 24000);
    assert_false(contest.contenders[BANG_BANG].took_part || contest.contenders[PI].took_part);
    assert_contains(contest.contenders[PI].note, "at a point");
    double ratio = contest.contenders[DQN].cost / contest.contenders[MPC].cost;
    assert_that(ratio < 1.1, "the policy costs %g times what MPC does", ratio);
}

// The steady state under u = 1 is T = 1 + x.
TEST(says_when_no_level_holds_the_target) {
    Contest contest = contest_after(arena, rig_create(arena, ROD("{x = 0.5: (T - 2)^2}")), 0);
    assert_true(contest.is_out_of_reach);
    assert_near(contest.reach.highest, 1.5, 1e-3);
    assert_contains(contest.message, "No level can hold");
}

static void the_plant_handle_steps_and_refuses(void **) {
    pinnace_error error;
    pinnace_problem *problem = pinnace_problem_parse(ROD("{x = 0.5: (T - goal)^2}"), nullptr, &error);
    pinnace_plant *plant = pinnace_plant_create(problem, nullptr, &error);
    pinnace_problem_free(problem);
    pinnace_plant_shape shape = pinnace_plant_describe(plant);
    assert_true(shape.readings == 11 && shape.parameters == 1 && shape.controls == 1 && shape.periods == 200);
    double range[2], sensors[12] = {0}, again[12] = {0}, reward = NAN;
    const double *levels;
    int level_count;
    assert_string_equal(pinnace_plant_control(plant, 0, range, &levels, &level_count), "u");
    assert_true(level_count == 5 && levels[1] == 0.25 && range[1] == 1);
    assert_null(pinnace_plant_control(plant, 1, range, &levels, &level_count));

    assert_true(pinnace_plant_set_parameters(plant, (double[]){0.6}, &error));
    for (int p = 0; p < shape.periods; p++)
        assert_true(pinnace_plant_step(plant, (double[]){1}, &reward, &error));
    pinnace_plant_read(plant, sensors);
    assert_near(sensors[10], 2, 1e-5);
    assert_near(sensors[11], 0.6, 0);
    assert_near(reward, -0.9 * 0.9, 1e-5);

    assert_true(pinnace_plant_reset(plant, 7, nullptr, &error));
    pinnace_plant_read(plant, sensors);
    assert_true(pinnace_plant_reset(plant, 7, nullptr, &error));
    pinnace_plant_read(plant, again);
    assert_memory_equal(sensors, again, sizeof sensors);
    assert_true(sensors[0] > 0 && sensors[0] < 1);
    assert_false(pinnace_plant_step(plant, (double[]){NAN}, &reward, &error));
    assert_false(pinnace_plant_reset(plant, -1, (double[]){0.7}, &error));
    assert_contains(error.message, "`goal` must be a number from 0.4 to 0.6");
    pinnace_plant_free(plant);
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_plants_charge_the_same_cost),
        cmocka_unit_test(the_baselines_match_their_references),
        cmocka_unit_test(a_cost_over_the_domain_has_no_single_loop),
        cmocka_unit_test(says_when_no_level_holds_the_target),
        cmocka_unit_test(the_plant_handle_steps_and_refuses),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

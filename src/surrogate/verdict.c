#include "surrogate/verdict.h"

#include <string.h>

#include "base/text.h"
#include "grid/plant.h"
#include "surrogate/trial.h"

enum { CHECKED_TRIALS = 4, SCATTERED_POINTS = 128 };
static const uint64_t CHECK_STREAM = 0x636865636b;

int line_points(const Problem *problem, const double *through, double *points) {
    int width = problem->coordinate_count, along = width > 1 ? !problem->time : -1;
    for (int p = 0; p < LINE_POINTS; p++)
        for (int c = 0; c < width; c++) {
            const Input *input = &problem->inputs[c];
            double part = c == along ? p / (LINE_POINTS - 1.0) : 0.5;
            points[p * width + c] =
                through && c != along ? through[c] : (1 - part) * input->low + part * input->high;
        }
    return along;
}

static Rows field_points(Arena *arena, const Problem *problem) {
    int width = problem->coordinate_count;
    Rows points = rows_create(arena, LINE_POINTS + (width > 2 ? SCATTERED_POINTS : 0), width);
    line_points(problem, nullptr, points.values);
    Random random = {CHECK_STREAM};
    for (int p = LINE_POINTS; p < points.count; p++)
        for (int c = 0; c < width; c++)
            rows_at(points, p)[c] =
                problem->inputs[c].low +
                (problem->inputs[c].high - problem->inputs[c].low) * random_uniform(&random);
    return points;
}

// On a line the grid is cheap, so it is made finer than whatever the surrogate needed.
static PlantResolution check_resolution(const Surrogate *surrogate) {
    TrunkSize size = surrogate->trunk ? surrogate->trunk->size : (TrunkSize){0, 1, 4};
    return surrogate->problem->coordinate_count > 2
               ? (PlantResolution){0}
               : (PlantResolution){2 + 4 * size.splits, 5, 2 + size.time_pieces / 2, 3};
}

// Returns whether it had the time.
static bool run_on_grid(Arena *arena, const Surrogate *surrogate, Rows points, Chains *field, Chains *sensed,
                        Run *run) {
    const Problem *problem = surrogate->problem;
    const Feedback *feedback = problem->feedback;
    Plant *plant = plant_create(arena, problem, feedback->period, check_resolution(surrogate));
    const Probe *between = probe_create(arena, plant, points.values, points.count);
    const Probe *sensors = probe_create(arena, plant, feedback->sensors, feedback->sensor_count);
    for (int t = 0; t < CHECKED_TRIALS; t++) {
        Trial trial = trial_create(problem, field->seed, t);
        start_plant(&trial.start, plant);
        for (int row = t * CHAIN_PERIODS; trial.age < CHAIN_PERIODS; row++) {
            if (run_must_stop(run))
                return false;
            trial_advance(&trial);
            if (!plant_advance(plant, trial.controls))
                break;
            probe_read(between, plant, rows_at(field->values, row));
            probe_read(sensors, plant, rows_at(sensed->values, row));
        }
    }
    return true;
}

static const char *advice(const Surrogate *surrogate, const Run *run, double at_sensors) {
    if (!surrogate->trunk)
        return "The default preset is more accurate.";
    if (run->iterations >= 0 && surrogate->history->row_count >= run->iterations)
        return "Training stopped at --iterations.";
    if (!surrogate->is_resolved)
        return "The states have finer detail than a surrogate can hold: try a longer period, or `learn "
               "--plant grid`.";
    if (at_sensors <= run->tol)
        return "The readings are right, but they do not determine the state between the sensors: add "
               "sensors.";
    if (surrogate->problem->coordinate_count == 1)
        return "The plant amplifies small errors, or is strongly nonlinear: narrow `starts`, or use `learn "
               "--plant grid`.";
    return "Either the sensors do not determine the state (add some), or the plant amplifies small errors or "
           "is "
           "strongly nonlinear (`learn --plant grid` needs no surrogate).";
}

static SurrogateVerdict without_grid(Arena *arena, const Surrogate *surrogate, const Run *run,
                                     const char *why) {
    SurrogateVerdict verdict = {.status = surrogate->drift > run->tol ? STATUS_INACCURATE : STATUS_UNCHECKED,
                                why};
    if (!isnan(surrogate->drift))
        verdict.message = text_format(
            arena, "%s By training's own estimate the readings drift by %.1e over %d periods; --tol is %g.",
            why, surrogate->drift, CHAIN_PERIODS, run->tol);
    if (run->interrupted)
        verdict =
            (SurrogateVerdict){.status = STATUS_INTERRUPTED, "Stopped before the surrogate was checked."};
    return verdict;
}

SurrogateVerdict surrogate_judge(Arena *arena, const Surrogate *surrogate, Run *run, bool on_grid) {
    const Problem *problem = surrogate->problem;
    if (!on_grid)
        return without_grid(arena, surrogate, run, "No check on the grid was asked for.");
    Rows points = field_points(arena, problem);
    uint64_t seed = run->seed ^ CHECK_STREAM;
    Chains field =
        chains_create(arena, seed, CHECKED_TRIALS, CHAIN_PERIODS, problem->state_count * points.count);
    Chains sensed = chains_create(arena, seed, CHECKED_TRIALS, CHAIN_PERIODS, reading_count(problem));
    if (!run_on_grid(arena, surrogate, points, &field, &sensed, run))
        return without_grid(arena, surrogate, run, "The time ran out before the check on the grid ended.");

    double period = problem->feedback->period, *at_sensors = NEW(arena, double, problem->state_count);
    SurrogateVerdict verdict = {.errors = NEW(arena, double, problem->state_count), .grid = field};
    verdict.network = chains_of_surrogate(arena, surrogate, &field,
                                          point_spots(arena, problem, points.values, points.count, period));
    Chains readings = chains_of_surrogate(arena, surrogate, &sensed, sensor_spots(arena, problem, period));
    double drift = chains_error(arena, problem, &readings, &sensed, at_sensors);
    double between = chains_error(arena, problem, &verdict.network, &field, verdict.errors);
    for (int s = 0; s < problem->state_count; s++)
        verdict.errors[s] = fmax(verdict.errors[s], at_sensors[s]);
    verdict.status = fmax(drift, between) <= run->tol ? STATUS_VERIFIED : STATUS_INACCURATE;

    Text message = {.arena = arena};
    text_add(
        &message,
        "Chained over %d periods in %d random trials, the surrogate's readings are off the grid's by %.1e",
        CHAIN_PERIODS, CHECKED_TRIALS, drift);
    if (problem->coordinate_count > 1)
        text_add(&message, ", and its whole profile by %.1e", between);
    text_add(&message, "; --tol is %g.", run->tol);
    if (verdict.status == STATUS_INACCURATE)
        text_add(&message, " %s", advice(surrogate, run, drift));
    verdict.message = message.data;
    return verdict;
}

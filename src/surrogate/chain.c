#include "surrogate/chain.h"

#include <string.h>

#include "check/check.h"
#include "surrogate/trial.h"

Chains chains_create(Arena *arena, uint64_t seed, int trial_count, int period_count, int spot_count) {
    Chains chains = {seed, trial_count, period_count,
                     rows_create(arena, trial_count * period_count, spot_count)};
    for (size_t i = 0; i < (size_t)chains.values.count * spot_count; i++)
        chains.values.values[i] = NAN;
    return chains;
}

Chains chains_of_surrogate(Arena *arena, const Surrogate *surrogate, const Chains *like, const Spot *spots) {
    const Problem *problem = surrogate->problem;
    Chains chains =
        chains_create(arena, like->seed, like->trial_count, like->period_count, like->values.width);
    const View *sensors = view_create(
        arena, surrogate, sensor_spots(arena, problem, problem->feedback->period), reading_count(problem));
    const View *shown = view_create(arena, surrogate, spots, like->values.width);
    for (int t = 0; t < chains.trial_count; t++) {
        Trial trial = trial_create(problem, chains.seed, t);
        double situation[MAX_INPUTS];
        start_readings(&trial.start, problem->feedback->sensors, problem->feedback->sensor_count, situation);
        for (int p = 0; p < chains.period_count; p++) {
            trial_advance(&trial);
            trial_situation(&trial, situation);
            view_read(shown, situation, rows_at(chains.values, t * chains.period_count + p));
            view_read(sensors, situation, situation);
        }
    }
    return chains;
}

double chains_error(Arena *arena, const Problem *problem, const Chains *got, const Chains *want,
                    double *errors) {
    int points = want->values.width / problem->state_count;
    int periods = got->period_count < want->period_count ? got->period_count : want->period_count;
    size_t room = (size_t)want->trial_count * periods * points;
    double *found = NEW(arena, double, room), *wanted = NEW(arena, double, room), worst = 0;
    for (int s = 0; s < problem->state_count; s++) {
        size_t count = 0;
        for (int row = 0; row < want->trial_count * periods; row++) {
            int t = row / periods, p = row % periods;
            memcpy(found + count, rows_at(got->values, t * got->period_count + p) + s * points,
                   points * sizeof(double));
            memcpy(wanted + count, rows_at(want->values, t * want->period_count + p) + s * points,
                   points * sizeof(double));
            count += isfinite(wanted[count]) ? points : 0;
        }
        double error = count ? relative_error(found, wanted, nullptr, count, 1, start_size(problem, s)) : NAN;
        error = isnan(error) ? INFINITY : error;
        worst = fmax(worst, error);
        if (errors)
            errors[s] = error;
    }
    return worst;
}

#include "feedback/survey.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/sorting.h"

enum {
    PULSES = 4,
    LONGEST_MEMORY = 100,
    SHORTEST_EPISODE = 60,
    LONGEST_STRIDE = 16,
    EPISODES = 12,
    STRIDE_EPISODES = 3
};
constexpr double SHAKE = 0.15; // the share of random actions in every other episode
static const uint64_t SURVEY_STREAM = 0x737572766579;

// The periods for which one period's action is felt: until its effect is under a third of its peak.
static int find_memory(Process *process, Process *twin, Random *random) {
    const Task *task = process->task;
    double effects[LONGEST_MEMORY] = {0}, peak = 0;
    for (int pulse = 0; pulse < PULSES; pulse++) {
        Start start = start_random(task->problem, START_SMOOTH, random);
        int held = random_below(random, task->actions.count);
        int other = (held + 1 + random_below(random, task->actions.count - 1)) % task->actions.count;
        process_start(process, start);
        process_start(twin, start);
        for (int p = 0; p < LONGEST_MEMORY; p++) {
            double effect = process_act(process, held) - process_act(twin, p ? held : other);
            if (isnan(effect))
                break;
            if (task->quantity)
                effect = process_value(process, task->quantity) - process_value(twin, task->quantity);
            effects[p] += fabs(effect);
        }
    }
    int memory = 1;
    for (int p = 1; p < LONGEST_MEMORY; p++) { // the first holds the price of the control
        peak = fmax(peak, effects[p]);
        memory = effects[p] > peak / 3 ? p + 1 : memory;
    }
    return memory;
}

typedef struct {
    Controller steady;
    double chance;
    Random *random;
} Shaker;

static int shaken_choose(void *self, const Process *process, int age) {
    const Shaker *shaker = self;
    return random_uniform(shaker->random) < shaker->chance
               ? random_below(shaker->random, process->task->actions.count)
               : shaker->steady.choose(shaker->steady.self, process, age);
}

static Controller pilot(Arena *arena, Process *twin, int stride) {
    int moves = affordable_moves(twin->task, twin->is_quick ? 150 : 30);
    return mpc_create(arena, twin, (Horizon){moves, stride}, false);
}

// Doubles it while that lowers the settled cost.
static int find_stride(Arena *arena, Process *process, Process *twin, int length, Run *run) {
    Episode episode = episode_create(arena, process, length, 0);
    double best = INFINITY;
    int chosen = 1;
    for (int stride = 1; stride <= LONGEST_STRIDE && stride <= 2 * chosen && !run_must_stop(run);
         stride *= 2) {
        Random random = {run->seed ^ SURVEY_STREAM};
        double cost = 0;
        for (int e = 0; e < STRIDE_EPISODES; e++) {
            episode_run(&episode, process, start_random(process->task->problem, START_SMOOTH, &random),
                        pilot(arena, twin, stride), run);
            cost += episode_spread(&episode, episode.costs, length / 2).mean;
        }
        if (!isfinite(best) || cost < best - 0.05 * fabs(best)) {
            best = cost;
            chosen = stride;
        }
    }
    return isfinite(best) ? chosen : 1;
}

static void add_observation(Rows *observations, const Episode *episode, const Start *start, int period) {
    double *row = rows_at(*observations, observations->count++);
    for (int age = 0; age < start->problem->feedback->history; age++, row += episode->readings.width)
        memcpy(row, rows_at(episode->readings, age < period ? period - age : 0),
               episode->readings.width * sizeof(double));
    memcpy(row, start->parameters, parameter_count(start->problem) * sizeof(double));
}

// Some episodes may start where the target cannot be reached, so this takes one of the better ones.
static double lower_median(double *values, int count) {
    qsort(values, count, sizeof(double), compare_numbers);
    return count ? values[(count - 1) / 2] : 0;
}

static void observe_pilot(Arena *arena, Survey *survey, Process *process, Process *twin, Random *random,
                          Run *run) {
    const Problem *problem = process->task->problem;
    int length = survey->episode_length, counts[2] = {0};
    Episode episode = episode_create(arena, process, length, length);
    double means[EPISODES], deviations[2][EPISODES];
    for (int e = 0; e < EPISODES && !(e > 1 && run_must_stop(run)); e++) {
        int shaken = e % 2;
        Start start = start_random(problem, START_SMOOTH, random);
        Shaker shaker = {pilot(arena, twin, survey->stride), SHAKE * shaken, random};
        episode_run(&episode, process, start, (Controller){&shaker, shaken_choose}, run);
        Spread settled = episode_spread(&episode, episode.costs, length / 2);
        if (!isfinite(settled.deviation))
            continue;
        if (!shaken)
            means[counts[0]] = settled.mean;
        deviations[shaken][counts[shaken]++] = settled.deviation;
        for (int p = 0; p < length; p++)
            add_observation(&survey->visited, &episode, &start, p);
        for (int p = length / 2; p < length; p++)
            add_observation(&survey->settled, &episode, &start, p);
    }
    survey->costs.usual = lower_median(means, counts[0]);
    survey->costs.spread =
        fmax(lower_median(deviations[0], counts[0]), 0.02 * lower_median(deviations[1], counts[1]));
    survey->costs.spread = survey->costs.spread > 0 ? survey->costs.spread : 1;
}

static bool prices_control(Arena *arena, const Problem *problem) {
    for (int c = 0; c < problem->cost_count; c++) {
        ExprList fields = expr_find(arena, &problem->costs[c].formula, 1, EXPR_FIELD);
        for (int f = 0; f < fields.count; f++)
            if (fields.items[f]->index >= problem->state_count)
                return true;
    }
    return false;
}

Survey survey_create(Arena *arena, Process *process, Process *twin, Run *run) {
    const Problem *problem = process->task->problem;
    Random random = {run->seed + SURVEY_STREAM};
    int memory = find_memory(process, twin, &random);
    int length = (int)fmax(SHORTEST_EPISODE, fmin(4 * memory, horizon_periods(problem)));
    Survey survey = {.episode_length = length,
                     .stride = find_stride(arena, process, twin, length, run),
                     .visited = rows_create(arena, EPISODES * length, observation_size(problem)),
                     .settled = rows_create(arena, EPISODES * length, observation_size(problem))};
    survey.visited.count = survey.settled.count = 0;
    observe_pilot(arena, &survey, process, twin, &random, run);
    if (!survey.visited.count && !run->interrupted)
        fail(ERROR_INPUT,
             "%s: from `starts` the plant runs away, whatever the levels; narrow `starts`, or widen the "
             "levels",
             problem->source.name);
    // A mistake is mended within a few strides. But a control that has a price repays it only over the
    // memory.
    double sight =
        fmax(3 + 3 * survey.stride + memory / 10.0, prices_control(arena, problem) ? 2 * memory : 0);
    survey.discount = 1 - 1 / sight;
    return survey;
}

// Values span five orders of magnitude between a cold start and the set-point, and it is the smallest that
// decide how well a policy holds. So the network gives h(Q), with h(q) = asinh(q / VALUE_UNIT), and its
// target is
//     h(r + γ h⁻¹(target(s', argmax online(s')))).
// On a plant without chance that has the same best policy (Pohlen et al., "Observe and Look Further").
#include "feedback/q_learning.h"

#include <string.h>

#include "feedback/policy.h"
#include "feedback/q_network.h"
#include "optim/adam.h"
#include "surrogate/layers.h"

enum {
    DEFAULT_STEPS = 80000,
    STEPS_PER_TARGET = 200,
    BATCH = 32,
    REPLAY_SIZE = 1 << 16,
    WARM_UP_STEPS = 256,
    EXAMS = 50,
    EXAM_EPISODES = 12,
};
constexpr double VALUE_UNIT = 4;
constexpr double HUBER_WIDTH = 0.5;
constexpr double FIRST_RATE = 2e-3;
constexpr double MOST_CHANCE = 0.4;
constexpr double LAST_RATE_SHARE = 0.01;
constexpr double EXPLORING_SHARE = 0.1;
constexpr double LARGEST_VALUE = 30;

typedef struct {
    float *befores, *afters; // [step][feature]
    float *rewards;
    int *actions;
} Replay;

typedef struct {
    Process *process;
    const Survey *survey;
    Run *run;
    Random random;
    Actor *actor;
    int weight_count, first_trained;
    float *online, *target, *best, *gradient;
    Batch *batch;
    Adam *adam;
    Replay replay;
    long step, steps;
    double loss_sum; // since the last exam
    long loss_count;
} Learner;

// The head is a dueling one: h(Q) = value + advantage - mean advantage.
static float head_value(const float *fields, int action_count, int action) {
    float sum = 0;
    for (int a = 0; a < action_count; a++)
        sum += fields[a];
    return fields[action_count] + fields[action] - sum / (float)action_count;
}

// The newest step is always in the batch, so the action that is best after it comes free, and is returned.
static int update(Learner *learner) {
    const Replay *replay = &learner->replay;
    int size = learner->actor->size, actions = learner->process->task->actions.count, width = actions + 1;
    int stored = learner->step < REPLAY_SIZE ? (int)learner->step : REPLAY_SIZE;
    int picks[BATCH], next_actions[BATCH];
    float befores[BATCH * MAX_INPUTS], afters[BATCH * MAX_INPUTS], fields[BATCH * (MOST_ACTIONS + 1)],
        targets[BATCH];
    for (int b = 0; b < BATCH; b++) {
        picks[b] = b ? random_below(&learner->random, stored) : (int)((learner->step - 1) % REPLAY_SIZE);
        memcpy(befores + b * size, replay->befores + (size_t)picks[b] * size, size * sizeof(float));
        memcpy(afters + b * size, replay->afters + (size_t)picks[b] * size, size * sizeof(float));
    }
    batch_forward(learner->batch, learner->online, afters, BATCH, fields);
    for (int b = 0; b < BATCH; b++)
        next_actions[b] = largest_of(fields + b * width, actions);
    batch_forward(learner->batch, learner->target, afters, BATCH, fields);
    for (int b = 0; b < BATCH; b++) {
        float later = head_value(fields + b * width, actions, next_actions[b]);
        later = fabsf(later) < LARGEST_VALUE ? later : copysignf((float)LARGEST_VALUE, later);
        targets[b] = asinhf(replay->rewards[picks[b]] + (float)learner->survey->discount * sinhf(later));
    }
    batch_forward(learner->batch, learner->online, befores, BATCH, fields);
    for (int b = 0; b < BATCH; b++) {
        float *own = fields + b * width;
        int action = replay->actions[picks[b]];
        float miss = head_value(own, actions, action) - targets[b];
        float slope = fabsf(miss) < HUBER_WIDTH ? miss : copysignf((float)HUBER_WIDTH, miss);
        learner->loss_sum += slope * (miss - slope / 2);
        for (int a = 0; a < actions; a++)
            own[a] = slope * ((float)(a == action) - 1.0F / (float)actions);
        own[actions] = slope;
    }
    learner->loss_count += BATCH;
    batch_backward(learner->batch, fields, learner->gradient);
    learner->adam->rate =
        FIRST_RATE * fmax(LAST_RATE_SHARE, 1 - (double)learner->step / (double)learner->steps);
    adam_step(learner->adam, learner->online + learner->first_trained,
              learner->gradient + learner->first_trained);
    if (learner->step % STEPS_PER_TARGET == 0)
        memcpy(learner->target, learner->online, learner->weight_count * sizeof(float));
    return next_actions[0];
}

// Some episodes keep close to the policy, to learn where it will live; others stray.
static double chance_of_exploring(Learner *learner) {
    double early = 1 - (double)learner->step / (EXPLORING_SHARE * (double)learner->steps);
    return fmax(early, MOST_CHANCE * random_uniform(&learner->random));
}

static void train_for_an_episode(Learner *learner) {
    Process *process = learner->process;
    const Problem *problem = process->task->problem;
    const Survey *survey = learner->survey;
    Actor *actor = learner->actor;
    Random *random = &learner->random;
    double chance = chance_of_exploring(learner);
    process_start(process,
                  start_random(problem, random_below(random, 8) ? START_SMOOTH : START_INITIAL, random));
    actor_observe(actor, process->readings, process->parameters, 0);
    int length = 1 + random_below(random, 3 * survey->episode_length / 2);
    for (int age = 1, greedy = actor_choose(actor); age <= length && learner->step < learner->steps; age++) {
        size_t slot = learner->step++ % REPLAY_SIZE;
        int action =
            random_uniform(random) < chance ? random_below(random, process->task->actions.count) : greedy;
        memcpy(learner->replay.befores + slot * actor->size, actor->features, actor->size * sizeof(float));
        double reward =
            (survey->costs.usual - process_act(process, action)) / (survey->costs.spread * VALUE_UNIT);
        bool broke_down = !(fabs(reward) < sinh(LARGEST_VALUE));
        if (!broke_down)
            actor_observe(actor, process->readings, process->parameters, age);
        memcpy(learner->replay.afters + slot * actor->size, actor->features, actor->size * sizeof(float));
        learner->replay.rewards[slot] = (float)(broke_down ? -sinh(LARGEST_VALUE) : reward);
        learner->replay.actions[slot] = action;
        greedy = learner->step < WARM_UP_STEPS ? actor_choose(actor) : update(learner);
        if (broke_down)
            return;
    }
}

// The same episodes each time, with no exploring. Fills figures[] for the history, and returns the score.
static double examine(Learner *learner, Episode *episode, double *figures) {
    const Problem *problem = learner->process->task->problem;
    Random random = {~learner->run->seed};
    double score = 0;
    figures[0] = figures[1] = 0;
    for (int e = 0; e < EXAM_EPISODES; e++) {
        Start start = e ? start_random(problem, START_SMOOTH, &random) : start_of_test(problem);
        episode_run(episode, learner->process, start, actor_controller(learner->actor), learner->run);
        score += episode_score(episode, learner->survey->costs);
        figures[0] += episode_spread(episode, episode->costs, 0).mean / EXAM_EPISODES;
        figures[1] += episode_spread(episode, episode->costs, episode->length / 2).mean / EXAM_EPISODES;
    }
    figures[2] = learner->loss_count ? learner->loss_sum / (double)learner->loss_count : NAN;
    learner->loss_sum = 0;
    learner->loss_count = 0;
    return score;
}

static void equip(Arena *arena, Learner *learner, const Model *model) {
    const Network *network = &model->networks[0];
    size_t replayed = (size_t)REPLAY_SIZE * network->feature_count;
    learner->actor = actor_create(arena, learner->process->task, model);
    learner->weight_count = model->weight_count;
    learner->first_trained = network->layers[1].offset;
    learner->actor->weights = learner->online = weights_narrowed(arena, model);
    learner->target = weights_narrowed(arena, model);
    learner->best = weights_narrowed(arena, model);
    learner->gradient = NEW(arena, float, model->weight_count);
    learner->batch = batch_create(arena, network, BATCH);
    learner->adam =
        adam_create(arena, model->weight_count - learner->first_trained, PRECISION_SINGLE, FIRST_RATE);
    learner->replay = (Replay){NEW(arena, float, replayed), NEW(arena, float, replayed),
                               NEW(arena, float, REPLAY_SIZE), NEW(arena, int, REPLAY_SIZE)};
}

Learnt q_learn(Arena *arena, Process *process, const Survey *survey, Run *run) {
    static const char *names[] = {"mean cost", "mean cost once settled", "Huber loss"};
    History *history = history_create(arena, names, LENGTH(names));
    Learner learner = {
        process, survey, run, {run->seed}, .steps = run->iterations >= 0 ? run->iterations : DEFAULT_STEPS};
    Model *model = q_network_create(arena, process->task, survey, &learner.random);
    equip(arena, &learner, model);
    Episode exam = episode_create(arena, process, 2 * survey->episode_length, 0);
    double best_score = INFINITY, started = clock_seconds();
    for (int round = 1; round <= EXAMS && learner.step < learner.steps && !run_must_stop(run); round++) {
        // Exams crowd towards the end, where the best policy is likely to be.
        double due = fmax((double)learner.steps * sqrt((double)round / EXAMS), (double)learner.step + 1);
        while ((double)learner.step < due && !run_must_stop(run))
            train_for_an_episode(&learner);
        double figures[LENGTH(names)], score = examine(&learner, &exam, figures);
        history_add(history, learner.step, run_seconds(run), figures);
        run_report(run, "learn", learner.step, figures[2], NAN);
        if (score < best_score) {
            best_score = score;
            memcpy(learner.best, learner.online, learner.weight_count * sizeof(float));
        }
    }
    weights_widen(model, learner.best);
    return (Learnt){model, history, learner.step, clock_seconds() - started};
}

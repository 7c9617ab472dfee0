// The network ends in a softmax, and is fitted by cross-entropy to its own outputs with one replaced by
//     Q + β (r + γ max target(s') - Q).
// The paper gives no reward. This one is exp(-10 √(cost / worst)), which lies in [0, 1] as that loss needs.
#include <string.h>

#include "base/assume.h"
#include "feedback/policy.h"
#include "feedback/q_learning.h"
#include "optim/adam.h"
#include "surrogate/layers.h"

enum {
    EPISODES = 400,
    EPISODE_STEPS = 20,
    BATCH = 16,
    EPOCHS = 4,
    STEPS_PER_TARGET = 64,
    SCALING_STARTS = 64
};
constexpr double BETA = 0.9;
constexpr double DISCOUNT = 0.1;
constexpr double RATE = 1e-3;
constexpr double CHANCE_DECAY = 0.99;
constexpr double LEAST_CHANCE = 0.1;
constexpr double REWARD_SHARPNESS = 10;

typedef struct {
    Process *process;
    int look_ahead, action_count;
    double best_cost, worst_cost, chance;
    Random random;
    Actor *actor;
    int weight_count;
    float *online, *target, *gradient;
    Batch *batch;
    Adam *adam;
    double *snapshot;
    long step;
    float befores[BATCH * MAX_INPUTS], afters[BATCH * MAX_INPUTS], rewards[BATCH];
    int actions[BATCH];
} PaperLearner;

// Readings are mapped from `starts` to [0, 1], which leaves the paper's own as they are.
static Model *build_network(Arena *arena, const Task *task, Random *random) {
    const Problem *problem = task->problem;
    const Feedback *feedback = problem->feedback;
    int size = observation_size(problem), remembered = size - parameter_count(problem);
    double centres[MAX_INPUTS], gains[MAX_INPUTS];
    for (int i = 0; i < size; i++) {
        int state = i % reading_count(problem) / feedback->sensor_count;
        Input range = i < remembered
                          ? (Input){.low = feedback->start_low[state], .high = feedback->start_high[state]}
                          : problem->inputs[problem->coordinate_count + i - remembered];
        centres[i] = range.low;
        gains[i] = range.high > range.low ? 1 / (range.high - range.low) : 1;
    }
    Model *model = model_create(arena, problem->pool, size);
    add_scaled_network(model, 0, centres, gains, size);
    static const int multiples[] = {2, 4, 2, 1};
    for (int l = 0; l < LENGTH(multiples); l++)
        add_random_layer(model, (Layer){.width = multiples[l] * size, .activation = ACTIVATION_SIGMOID},
                         random);
    add_random_layer(model, (Layer){.width = task->actions.count, .is_output = true}, random);
    return model;
}

static void softmax_forward(PaperLearner *learner, const float *weights, const float *features,
                            float *outputs) {
    int count = learner->action_count;
    ASSUME(count > 0);
    batch_forward(learner->batch, weights, features, BATCH, outputs);
    for (float *own = outputs; own < outputs + BATCH * count; own += count) {
        float largest = own[largest_of(own, count)], sum = 0;
        for (int a = 0; a < count; a++)
            sum += own[a] = expf(own[a] - largest);
        for (int a = 0; a < count; a++)
            own[a] /= sum;
    }
}

static void fit_batch(PaperLearner *learner) {
    int count = learner->action_count;
    float wanted[BATCH * MOST_ACTIONS], outputs[BATCH * MOST_ACTIONS], totals[BATCH];
    softmax_forward(learner, learner->target, learner->afters, outputs);
    softmax_forward(learner, learner->online, learner->befores, wanted);
    for (int b = 0; b < BATCH; b++) {
        float *taken = wanted + b * count + learner->actions[b], *later = outputs + b * count;
        float change =
            (float)(BETA * (learner->rewards[b] + DISCOUNT * later[largest_of(later, count)] - *taken));
        *taken += change;
        totals[b] = 1 + change;
    }
    for (int epoch = 0; epoch < EPOCHS; epoch++) {
        softmax_forward(learner, learner->online, learner->befores, outputs);
        for (int i = 0; i < BATCH * count; i++) // the slope of -Σ wanted log(output), before the softmax
            outputs[i] = (totals[i / count] * outputs[i] - wanted[i]) / BATCH;
        batch_backward(learner->batch, outputs, learner->gradient);
        adam_step(learner->adam, learner->online, learner->gradient);
    }
}

static double cost_ahead(const PaperLearner *learner, int action, double cost) {
    Process *process = learner->process;
    process->save(process, learner->snapshot);
    for (int p = 1; p < learner->look_ahead && !isnan(cost); p++)
        cost = process_act(process, action);
    process->restore(process, learner->snapshot);
    return cost;
}

static void find_cost_range(PaperLearner *learner) {
    Process *process = learner->process;
    for (int s = 0; s < SCALING_STARTS; s++) {
        int action = s % learner->action_count;
        process_start(process, start_random(process->task->problem, START_STRAIGHT, &learner->random));
        double cost = cost_ahead(learner, action, process_act(process, action));
        learner->best_cost = fmin(learner->best_cost, cost);
        learner->worst_cost = fmax(learner->worst_cost, cost);
    }
}

// Adds the episode's mean cost and mean reward to figures[].
static void run_episode(PaperLearner *learner, long most_steps, double *figures) {
    Process *process = learner->process;
    Actor *actor = learner->actor;
    process_start(process, start_random(process->task->problem, START_STRAIGHT, &learner->random));
    actor_observe(actor, process->readings, process->parameters, 0);
    for (int age = 1; age <= EPISODE_STEPS && learner->step < most_steps; age++) {
        int slot = (int)(learner->step++ % BATCH);
        int action = learner->actions[slot] = random_uniform(&learner->random) < learner->chance
                                                  ? random_below(&learner->random, learner->action_count)
                                                  : actor_choose(actor);
        learner->chance = fmax(LEAST_CHANCE, learner->chance * CHANCE_DECAY);
        memcpy(learner->befores + slot * actor->size, actor->features, actor->size * sizeof(float));
        double cost = process_act(process, action);
        if (!isnan(cost))
            actor_observe(actor, process->readings, process->parameters, age);
        memcpy(learner->afters + slot * actor->size, actor->features, actor->size * sizeof(float));
        double share = (cost_ahead(learner, action, cost) - learner->best_cost) /
                       (learner->worst_cost - learner->best_cost);
        learner->rewards[slot] = isnan(share) ? 0 : (float)exp(-REWARD_SHARPNESS * sqrt(fmax(share, 0)));
        figures[0] += cost / EPISODE_STEPS;
        figures[1] += learner->rewards[slot] / EPISODE_STEPS;
        if (slot == BATCH - 1)
            fit_batch(learner);
        if (learner->step % STEPS_PER_TARGET == 0)
            memcpy(learner->target, learner->online, learner->weight_count * sizeof(float));
        if (isnan(cost))
            return;
    }
}

Learnt paper_q_learn(Arena *arena, Process *process, int look_ahead, Run *run) {
    static const char *names[] = {"mean cost", "mean reward"};
    History *history = history_create(arena, names, LENGTH(names));
    PaperLearner *learner = NEW(arena, PaperLearner, 1);
    *learner =
        (PaperLearner){process, look_ahead, process->task->actions.count, .chance = 1, .random = {run->seed}};
    Model *model = build_network(arena, process->task, &learner->random);
    learner->actor = actor_create(arena, process->task, model);
    learner->weight_count = model->weight_count;
    learner->actor->weights = learner->online = weights_narrowed(arena, model);
    learner->target = weights_narrowed(arena, model);
    learner->gradient = NEW(arena, float, model->weight_count);
    learner->batch = batch_create(arena, &model->networks[0], BATCH);
    learner->adam = adam_create(arena, model->weight_count, PRECISION_SINGLE, RATE);
    learner->snapshot = NEW(arena, double, process->snapshot_size);
    find_cost_range(learner);
    long steps = run->iterations >= 0 ? run->iterations : EPISODES * EPISODE_STEPS;
    double started = clock_seconds();
    while (learner->step < steps && !run_must_stop(run)) {
        double figures[LENGTH(names)] = {0};
        run_episode(learner, steps, figures);
        history_add(history, learner->step, run_seconds(run), figures);
        run_report(run, "learn", learner->step, figures[0], NAN);
    }
    weights_widen(model, learner->online);
    return (Learnt){model, history, learner->step, clock_seconds() - started};
}

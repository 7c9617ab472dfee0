#include "feedback/policy.h"

#include <string.h>

#include "base/error.h"
#include "surrogate/layers.h"

Actor *actor_create(Arena *arena, const Task *task, const Model *policy) {
    int size = observation_size(task->problem), spare = policy->field_count - task->actions.count;
    if (policy->network_count != 1 || policy->input_count != size ||
        policy->networks[0].feature_count != size || policy->networks[0].field_count != policy->field_count ||
        spare < 0 || spare > 1)
        fail(ERROR_INPUT, "the policy is damaged: its network does not fit its problem");
    Actor *actor = NEW(arena, Actor, 1);
    *actor = (Actor){.task = task,
                     .size = size,
                     .weights = weights_narrowed(arena, policy),
                     .batch = batch_create(arena, &policy->networks[0], 1)};
    for (int i = 0; i < size; i++)
        feature_scaling(policy->networks[0].features[i], &actor->centres[i], &actor->gains[i]);
    return actor;
}

void actor_observe(Actor *actor, const double *readings, const double *parameters, int age) {
    const Problem *problem = actor->task->problem;
    int count = reading_count(problem), remembered = count * problem->feedback->history;
    for (int i = remembered - 1; i >= 0; i--)
        actor->observation[i] = age && i >= count ? actor->observation[i - count] : readings[i % count];
    memcpy(actor->observation + remembered, parameters, parameter_count(problem) * sizeof(double));
    for (int i = 0; i < actor->size; i++)
        actor->features[i] = (float)((actor->observation[i] - actor->centres[i]) * actor->gains[i]);
}

int actor_choose(Actor *actor) {
    batch_forward(actor->batch, actor->weights, actor->features, 1, actor->ranks);
    return largest_of(actor->ranks, actor->task->actions.count);
}

static int observe_and_choose(void *self, const Process *process, int age) {
    actor_observe(self, process->readings, process->parameters, age);
    return actor_choose(self);
}

Controller actor_controller(Actor *actor) {
    return (Controller){actor, observe_and_choose};
}

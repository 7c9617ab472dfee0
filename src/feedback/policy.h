// A policy is a model of an observation, whose first fields rank the actions: it takes the largest.
#pragma once

#include "feedback/episode.h"
#include "kernel/batch.h"

// Turns a process's readings into the features of the policy's network, and those into an action.
typedef struct {
    const Task *task;
    int size;
    double centres[MAX_INPUTS], gains[MAX_INPUTS];
    double observation[MAX_INPUTS];
    float features[MAX_INPUTS];
    float ranks[MOST_ACTIONS + 1]; // of the last choice
    const float *weights;          // may be pointed at others of the same shape
    Batch *batch;
} Actor;

// Fails if the model does not fit the task.
Actor *actor_create(Arena *arena, const Task *task, const Model *policy);
// At age 0 the whole history is filled with these readings.
void actor_observe(Actor *actor, const double *readings, const double *parameters, int age);
int actor_choose(Actor *actor);
Controller actor_controller(Actor *actor);

static inline int largest_of(const float *values, int count) {
    int largest = 0;
    for (int i = 1; i < count; i++)
        largest = values[i] > values[largest] ? i : largest;
    return largest;
}

// Deep Q-learning on a process.
#pragma once

#include "feedback/survey.h"

typedef struct {
    const Model *policy;
    const History *history;
    long steps;     // of the plant, with one update each
    double seconds; // that those took
} Learnt;

// Double DQN with replay and a target network. It returns the best policy that it saw.
Learnt q_learn(Arena *arena, Process *process, const Survey *survey, Run *run);

// Section 3.4 of "Heat Conduction Control using Deep Q-Learning approach with Physics-Informed Neural
// Networks". An action is rewarded by the cost after it has been held for `look_ahead` periods.
Learnt paper_q_learn(Arena *arena, Process *process, int look_ahead, Run *run);

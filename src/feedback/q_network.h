// The default Q-network.
#pragma once

#include "feedback/survey.h"

// A fixed layer that rescales the observation, two of 64 rectified units, and a linear head: one advantage
// for each action, then the value. The weights that train are those from layer 1 on.
Model *q_network_create(Arena *arena, const Task *task, const Survey *survey, Random *random);

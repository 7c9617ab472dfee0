// The scales of a task, from a few episodes under a short-sighted predictive controller. Q-learning takes its
// units and its discount from these, and none of the actions.
#pragma once

#include "feedback/baselines.h"

typedef struct {
    int episode_length; // periods in which a good controller settles, and then holds for as long
    int stride;         // of the moves that predict best
    double discount;
    CostScale costs;
    Rows visited, settled; // observations: all of them, and those after settling
} Survey;

// `twin` is a second process like `process`.
Survey survey_create(Arena *arena, Process *process, Process *twin, Run *run);

// The policy and the baselines in the test episode, on the fine grid.
#pragma once

#include "feedback/survey.h"

enum { DQN, BANG_BANG, PI, MPC, CONTENDERS };

typedef struct {
    const char *name;
    const char *note; // its settings, or why it does not apply
    bool took_part;
    Episode episode;
    // NaN if the plant broke down under it.
    double cost;
    double settled_cost; // the mean rate over the last three quarters
    Spread quantity;     // over the same
    int switches;
} Contender;

typedef struct {
    Contender contenders[CONTENDERS];
    double set_point; // or NaN
    Reach reach;
    bool is_out_of_reach;
    const char *message; // who wins, and whether the set-point can be held at all
} Contest;

typedef struct {
    const Model *policy;
    const Survey *survey;
    Process *practice;        // on which PI is tuned
    Process *predictor;       // MPC's surrogate, or null
    const char *no_predictor; // why there is none
} Entrants;

Contest contest_run(Arena *arena, const Task *task, Entrants entrants, Run *run);

// One training on several MPI ranks. All run the same trainer, whose loss sums their shares. Rank 0 alone
// tells the time, checks and writes, and says when to train.
#pragma once

#include "pinn/train.h"

typedef Trainer StartTrainer(Arena *arena, const Problem *problem, Run *run, const Trained *resume);

// With one rank, this is start(...). On ranks after the first it does not return: they train as told, and
// fail once rank 0 has left.
Trainer team_trainer(StartTrainer *start, Arena *arena, const Problem *problem, Run *run,
                     const Trained *resume);

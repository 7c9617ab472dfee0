// The files of `surrogate` and of `learn`.
#pragma once

#include "feedback/contest.h"
#include "feedback/q_learning.h"
#include "output/answer.h"
#include "surrogate/verdict.h"

Outcome surrogate_outcome(Arena *arena, const Surrogate *surrogate, const SurrogateVerdict *verdict,
                          const Run *run);

typedef struct {
    const Task *task;
    const char *plant;  // "surrogate" or "grid"
    double plant_speed; // periods a second
    Learnt learnt;
    Status status;
    const char *message;
    const Contest *contest; // null with --no-check
} Lessons;

Outcome learning_outcome(Arena *arena, const Lessons *lessons, const Run *run);

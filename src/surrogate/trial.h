// Random experiments on a plant: a profile to start from, and controls that switch at random.
#pragma once

#include "base/random.h"
#include "grid/plant.h"
#include "surrogate/setup.h"

typedef enum {
    START_INITIAL,  // the problem's initial condition
    START_SMOOTH,   // a few long waves within `starts`
    START_STRAIGHT, // the paper's: a straight line within `starts`, and noise of 1% of that range
} StartKind;

typedef struct {
    const Problem *problem;
    StartKind kind;
    uint64_t seed;
    double parameters[MOST_PARAMETERS];
} Start;

// With parameters anywhere in their ranges.
Start start_random(const Problem *problem, StartKind kind, Random *random);
// The initial condition, with parameters at the middle of their ranges.
Start start_of_test(const Problem *problem);
// Fills states[state] at point[coordinate]. `start` is a Start.
void start_states(void *start, const double *point, double *states);
// readings[state][point] at points[point][coordinate].
void start_readings(Start *start, const double *points, int point_count, double *readings);
void start_plant(Start *start, Plant *plant);

typedef struct {
    Start start;
    Random random;
    double switch_chance; // in each period
    bool between_levels;
    int age; // periods so far
    double controls[MOST_FIELDS];
} Trial;

// Trials of consecutive numbers differ in kind: from switching in every period to holding for a hundred.
// Number 0 is the start of the test, with levels drawn afresh in every period.
Trial trial_create(const Problem *problem, uint64_t seed, int number);
// Sets the controls of the next period.
void trial_advance(Trial *trial);
// Completes a situation that holds the readings.
void trial_situation(const Trial *trial, double *situation);

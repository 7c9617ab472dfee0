// A problem's equations as a plant that is stepped one period at a time, under held controls.
// After plant_create nothing here uses an arena, so each thread may step a plant of its own.
#pragma once

#include "problem/problem.h"

// {0}: fine enough to stand for the true plant. {n - 1, 1, 1, 1} is the classical finite-volume scheme on n
// evenly spaced nodes, with one backward Euler step a period.
typedef struct {
    int elements; // along each space coordinate; breaks and inner places may add some
    int degree;   // of the polynomials in an element
    int steps;    // in a period; they are shorter at its start, where a switch is felt
    int stages;   // of each Radau IIA step
} PlantResolution;

typedef struct Plant Plant;

// Starts at the initial condition, with parameters at the middle of their ranges and unknowns at their
// guesses. Fails if no grid can hold the problem.
Plant *plant_create(Arena *arena, const Problem *problem, double period, PlantResolution resolution);

// parameters[parameter]. It is cheap unless the equations use them.
void plant_set_parameters(Plant *plant, const double *parameters);

// Back to the start of the horizon and the problem's initial condition.
void plant_reset(Plant *plant);
// Sets every state from a function that fills states[state] at point[coordinate]. The time stays.
void plant_set_profile(Plant *plant, void (*profile)(void *context, const double *point, double *states),
                       void *context);

// One period, with each of controls[control] the same everywhere. False if the equations could not be solved;
// the plant must then be reset or restored.
bool plant_advance(Plant *plant, const double *controls);
double plant_time(const Plant *plant);
// The rate of the running cost now, under the controls of the last period.
double plant_cost_rate(Plant *plant);

// Reads the states at points[point][coordinate], whose time is unused. It serves every plant of that
// resolution.
typedef struct Probe Probe;
const Probe *probe_create(Arena *arena, const Plant *plant, const double *points, int point_count);
// readings[state][point]
void probe_read(const Probe *probe, const Plant *plant, double *readings);

// The time and the whole state, but not the parameters, as plant_snapshot_size numbers.
int plant_snapshot_size(const Plant *plant);
void plant_save(const Plant *plant, double *snapshot);
void plant_restore(Plant *plant, const double *snapshot);

// Points of a problem's domain, at which results are written and drawn.
#pragma once

#include "model/model.h"
#include "problem/problem.h"

// A point that is outside a range by this part of it has only been rounded, and counts as on its end.
constexpr double RANGE_SLACK = 1e-6;

// The last input varies fastest. An input with one node, as each parameter has, is at its middle.
typedef struct {
    int input_count;
    int node_counts[MAX_INPUTS];
    const double *nodes[MAX_INPUTS];
    size_t strides[MAX_INPUTS], point_count;
} Samples;

// node_counts[coordinate]; 0 counts as 1.
Samples *samples_create(Arena *arena, const Problem *problem, const int *node_counts);

// values[point][output] for `count` of the model's outputs from `first` on.
double *samples_evaluate(Arena *arena, const Samples *samples, const Model *model, int first, int count,
                         int threads);

// points[point][input], spread over the ranges of all the inputs.
double *scattered_points(Arena *arena, const Problem *problem, int count);

// The first `most` space coordinates of those in the mask `among`. Returns how many there were.
int space_coordinates(const Problem *problem, uint32_t among, int most, int *coordinates);

static inline double input_middle(const Input *input) {
    return (input->low + input->high) / 2;
}

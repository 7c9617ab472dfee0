// Linear statistics of samples, which are the rows of a matrix.
#pragma once

#include "base/arena.h"

typedef struct {
    int count, width;
    double *values; // [sample][column]
} Rows;

Rows rows_create(Arena *arena, int count, int width);

static inline double *rows_at(Rows rows, int sample) {
    return rows.values + (size_t)sample * rows.width;
}

// Principal components, the widest first.
typedef struct {
    double *mean;    // [column]
    double *spreads; // [component]: the standard deviation along it
    Rows directions; // [component][column], of length 1
} Components;

Components components_find(Arena *arena, Rows samples);
// How many of them, up to `most` but at least one, are wider than `spread`.
int components_above(const Components *components, double spread, int most);
// The first `count` coordinates of each sample, about the mean.
Rows components_project(Arena *arena, const Components *components, Rows samples, int count);

// map[output][input, then 1] that minimizes the mean of weights[sample] × |map (input, 1) - output|², as if
// each input carried noise of the size `noise`.
Rows rows_regress(Arena *arena, Rows inputs, Rows outputs, const double *weights, double noise);
// outputs -= map (inputs, 1)
void rows_subtract_map(Rows map, Rows inputs, Rows outputs);

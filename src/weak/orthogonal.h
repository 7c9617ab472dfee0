// Orthogonal decompositions of tables of functions.
#pragma once

#include "base/arena.h"

typedef struct {
    int count;
    double *values; // [row][count]
} Columns;

// Sets mixes[mix][column] of the columns that are orthonormal, and returns their number. Those that would be
// smaller than `least` times the largest are left out.
int orthonormal_mixes(Arena *arena, int rows, Columns columns, double least, double *mixes);

// Takes off each of `columns` its least-squares fit by `span`.
void remove_span(Arena *arena, int rows, Columns span, Columns columns);

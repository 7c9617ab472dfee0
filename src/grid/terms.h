// Evaluating the terms on a grid, one step at a time. A piece's arrays are [row of its span][point].
#pragma once

#include "grid/grid.h"

// The piece's rows within a step; there may be none.
Span piece_rows(const Grid *grid, const Piece *piece, int step);

static inline size_t piece_size(const Piece *piece) {
    return (size_t)(piece->end_row - piece->first_row) * piece->point_count;
}

static inline size_t piece_offset(const Piece *piece, int row) {
    return (size_t)(row - piece->first_row) * piece->point_count;
}

// What weighs the piece's row in a cost's integral, or in a constraint's mean.
double piece_duration(const Grid *grid, const Piece *piece, int row);

// A window onto values, or a gradient: `rows` points at the step's first row, and the row before is there
// too. Each number may be several lanes, side by side; `work` then has room for lanes × grid->most_lanes.
typedef struct {
    int step, lanes;
    double *rows, *work;
} Window;

Window grid_window(const Grid *grid, const double *values, int step);

// A jet at the piece's points; and the transpose, which adds to the window.
void piece_read_jet(const Grid *grid, const Piece *piece, int jet, const Window *window, double *points);
void piece_add_jet(const Grid *grid, const Piece *piece, int jet, const double *points, const Window *window);

// Runs one of the term's programs in a step. Result k is left at grid->results + k × the count returned.
size_t piece_run(const Grid *grid, const Piece *piece, const Program *program, const double *values,
                 int step);

// residuals[stage][size] of one step.
void grid_residuals(const Grid *grid, const double *values, int step, double *residuals);
// Sets `gradient`, unless that is null.
double grid_cost(const Grid *grid, const double *values, double *gradient);

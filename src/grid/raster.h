// Fields at a tensor of points: how grids exchange them with each other and with models.
#pragma once

#include "grid/scales.h"

// Samples are arrays [time][first axis of space]...; an absent axis has one point.
typedef struct {
    int counts[AXES];
    double *at[AXES];
    double *weights[AXES]; // each axis's sum to 1; only a Gauss raster has them
} Raster;

static inline size_t raster_size(const Raster *raster) {
    return (size_t)raster->counts[0] * raster->counts[1] * raster->counts[2] * raster->counts[3];
}

// Between samples that are neighbours along an axis.
static inline size_t raster_stride(const Raster *raster, int axis) {
    size_t stride = 1;
    for (int a = AXES - 1; a > axis; a--)
        stride *= raster->counts[a];
    return stride;
}

// With so many Gauss points in each element of each axis.
Raster raster_gauss(Arena *arena, const Form *form, const Mesh *mesh, const int per_element[AXES]);
// A grid's own rows and points.
Raster raster_of_grid(Arena *arena, const Grid *grid);

// The raster's weight at an index into the tensor of the axes from `first` up to `end`.
static inline double raster_weight(const Raster *raster, int first, int end, size_t index) {
    double weight = 1;
    for (int a = end - 1; a >= first; index /= raster->counts[a--])
        weight *= raster->weights[a][index % raster->counts[a]];
    return weight;
}

// Of the samples less `less`, which may be null.
Extent raster_extent(const Raster *raster, const double *samples, const double *less);

// Any field of the problem; an adjoint is read from the multipliers, and is still times its equation's
// divisor.
void grid_read_field(const Grid *grid, const double *values, const double *multipliers, int field,
                     const Raster *raster, double *samples);
// A control, clipped to its bounds, which its polynomials may overshoot between their nodes.
void grid_read_control(const Grid *grid, const double *values, int field, const Raster *raster,
                       double *samples);
// Sets a state or a control from samples on raster_of_grid.
void grid_load_field(const Grid *grid, int field, const double *samples, double *values);

// Appends a row to the matrix: from the values to a state at point[coordinate]. If `in_row`, from one row
// instead. It takes at most grid_reading_size entries.
void grid_add_reading(const Grid *grid, int state, const double *point, bool in_row, Sparse *matrix);
size_t grid_reading_size(const Grid *grid);

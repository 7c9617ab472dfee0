// The weak form on a mesh: where each value is stored, and the stencils of each term.
//
// Values are an array [row][width]. Row 0 is the start, or all of a steady problem; then comes a row for each
// stage of each step. A row holds the states at their nodes and the slopes (`size` numbers, as many as it has
// equations), then the controls that vary in time, then the other controls, repeated in every row. Residuals
// and multipliers are arrays [row][size]. Step 0 is row 0 alone.
#pragma once

#include "grid/mesh.h"
#include "grid/sparse.h"

// A term at its points.
typedef struct {
    const Term *term;
    int first_row, end_row;
    bool running; // integrated over time
    int point_count;
    double *at[AXES]; // [point], in space
    double *weights;  // [point], in space; a constraint's sum to 1
    Sparse *stencils; // [jet]: from a row to the points, less any derivative in time
    Sparse test;      // an equation's: from the points to a row's equations
} Piece;

typedef struct {
    int first, count;
} Span;

// A state or a control: a tensor of nodes in space, the last axis fastest.
typedef struct {
    BasisKind basis;
    bool along[AXES];
    int counts[AXES]; // of nodes in space
    Span columns;
} Layout;

typedef struct {
    Arena *arena;
    const Form *form;
    Order order;
    Axis axes[AXES];
    int step_count, row_count;
    int size, varying_count, lasting_count, width; // varying and lasting controls
    Layout *layouts;                               // [state or control]
    int **slope_columns;                           // [slope][node of a state], or -1
    double *volumes;                               // [column]: each field's sum to 1; a slope's is 0
    double *durations;                             // [row]: the weights in time; 1 if steady
    double *rate_weights;                          // [stage][stages + 1], for a step of length 1
    Piece *pieces;                                 // [term]

    // The caller may change these between solves.
    const double *parameters; // [input], from the first parameter on
    const double *unknowns;
    double time_shift; // added to the time that formulas see

    // Scratch
    size_t most_lanes; // points of a piece in one step
    double *registers, *jets, *results, *work;
} Grid;

Grid *grid_create(Arena *arena, const Form *form, const Mesh *mesh, Order order);

static inline Span grid_step_rows(const Grid *grid, int step) {
    return step ? (Span){1 + (step - 1) * grid->order.stages, grid->order.stages} : (Span){0, 1};
}

static inline double grid_step_length(const Grid *grid, int step) {
    return grid->axes[TIME_AXIS].edges[step] - grid->axes[TIME_AXIS].edges[step - 1];
}

static inline size_t grid_value_count(const Grid *grid) {
    return (size_t)grid->row_count * grid->width;
}

static inline size_t grid_equation_count(const Grid *grid) {
    return (size_t)grid->row_count * grid->size;
}

// The controls alone are an array too: the varying ones of each row after the first, then the lasting ones.
static inline size_t grid_control_count(const Grid *grid) {
    return (size_t)(grid->row_count - 1) * grid->varying_count + grid->lasting_count;
}

void grid_set_controls(const Grid *grid, const double *controls, double *values);
void grid_get_controls(const Grid *grid, const double *values, double *controls);
// The transpose of grid_set_controls.
void grid_sum_controls(const Grid *grid, const double *gradient, double *controls);
// For each control value, the share of its field's domain that it stands for, over the square of sizes[its
// field].
void grid_control_volumes(const Grid *grid, const double *sizes, double *controls);

// Gives a state or a control one value everywhere.
void grid_fill_field(const Grid *grid, int field, double level, double *values);
// Sets each slope to the derivative of its state's polynomial.
void grid_fill_slopes(const Grid *grid, double *values);

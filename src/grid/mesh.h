// A tensor mesh of elements, and the polynomials that live along each of its axes.
#pragma once

#include "grid/form.h"
#include "grid/quadrature.h"

// An absent axis has one element.
typedef struct {
    int counts[AXES];
    double *edges[AXES]; // [count + 1]
} Mesh;

// Has edges at the problem's breaks and inner places, and no element longer than 1/least_counts[axis] of its
// axis.
Mesh mesh_create(Arena *arena, const Form *form, const int least_counts[AXES]);
// Adds edges, in any order; those at or beyond an edge that exists are dropped.
void mesh_cut(Arena *arena, Mesh *mesh, int axis, const double *cuts, int count);

// In space, `degree` 1 is the classical vertex-centred finite-volume scheme. In time, the steps are Radau
// IIA, and one stage is backward Euler.
typedef struct {
    int degree, stages;
} Order;

typedef struct {
    int size, node_count;       // in an element, and in all
    double unit[2][MOST_NODES]; // where they lie in [0, 1]: in the first element, and in the others
    int *nodes;                 // [element][size]
} Basis;

// States are continuous. Controls are not from step to step, nor where the problem's data jump.
typedef enum { BASIS_STATE, BASIS_CONTROL } BasisKind;

// Its points are the controls' nodes, element by element, and carry a quadrature rule.
typedef struct {
    int element_count, point_count;
    const double *edges;
    double *at, *weights; // [point]; the weights include the geometry's
    Basis bases[2];
} Axis;

Axis axis_create(Arena *arena, const Form *form, const Mesh *mesh, int index, Order order);
// The geometry's weight at a position on an axis.
double axis_density(const Form *form, int index, double at);

bool data_jump_at(const Form *form, int index, double at);

// A position, as an element and a fraction of it.
typedef struct {
    int element;
    double unit;
} Spot;

Spot axis_point(const Axis *axis, int point);
Spot axis_find(const Axis *axis, double at); // an edge belongs to the element above it
// A hair inside the element at its ends, so that data that jump there are read on the right side.
double axis_position(const Axis *axis, Spot spot);

typedef struct {
    int count;
    int nodes[MOST_NODES];
    double weights[MOST_NODES];
} Stencil;

// A derivative of the given order at a spot, from the values at the nodes.
Stencil axis_stencil(const Axis *axis, BasisKind kind, Spot spot, int order);

// Reading a lattice between its nodes.
#pragma once

#include "model/model.h"

// The field's derivative of the given orders, at the point whose input i is point[i*stride].
double lattice_value(const Lattice *lattice, Orders orders, const double *point, size_t stride);

// The same at every point of the grid nodes[input][node_counts[input]] along the lattice's axes, the last
// axis varying fastest. It needs at least one axis, and takes them in turn, which takes a few operations a
// point instead of 4^axes.
double *lattice_on_grid(Arena *arena, const Lattice *lattice, Orders orders, const double *const *nodes,
                        const int *node_counts);

// The lattice that gives this node of a formula, or null.
const Lattice *lattice_of(const Model *model, const Expr *node);

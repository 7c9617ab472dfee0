// A control that switches between two nodes could do so anywhere between them, and the solutions of two
// degrees may agree on the wrong place. They always do between a step's start, where it has no node, and its
// first stage.
#pragma once

#include "grid/refine.h"

// The mean square of the error that this may leave in a control, by where it lies.
Roughness unseen_switches(Arena *arena, const Mesh *mesh, const Grid *grid, const double *values, int field);

// If a bounded control has no price, adds a very short step at the start and after each jump of the data, so
// that a switch just after those shows as a jump too.
void mesh_see_switches(Arena *arena, const Form *form, double tol, Mesh *mesh);

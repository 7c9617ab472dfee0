// Reading a lattice between its nodes.
#pragma once

#include "model/model.h"

// The field's derivative of the given orders, at the point whose input i is point[i*stride].
double lattice_value(const Lattice *lattice, Orders orders, const double *point, size_t stride);

// Where to look at a separable network: nodes that resolve its units and the problem's data.
#pragma once

#include "separable/terms.h"

enum { PANEL_NODES = 3 };

// How fast a factor can vary at a position inside a segment: its units to a length there, or the steepness of
// a sharp one nearby.
double factor_resolution(const Factor *factor, const Axis *axis, int segment, double at);

// Gauss panels on each axis, none across a cut. At `density` 1 there are about two nodes for each free weight
// along an axis. Each seed gives other nodes.
AxisNodes *nodes_resolving(Arena *arena, const Separable *network, double density, uint64_t seed);

// `count` evenly spaced nodes on each axis, for measuring errors; with `ends`, the first and last are 0
// and 1.
AxisNodes *nodes_even(Arena *arena, const Separable *network, int count, bool ends);

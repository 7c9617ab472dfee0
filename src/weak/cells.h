// How the units of a weak-form network are spaced along one axis: one to a cell.
#pragma once

#include "separable/terms.h"

typedef struct {
    double from, to;
    int segment;
} Cell;

// In order, and none across a cut.
typedef struct {
    int count;
    Cell *items;
} Cells;

static inline double cell_width(const Cell *cell) {
    return cell->to - cell->from;
}

const Cell *cell_of(Cells cells, Node node);

// One for each panel of the nodes.
Cells cells_of_panels(Arena *arena, const Axis *axis, const AxisNodes *nodes);

// Cell k becomes about parts[k] cells, or more so that neighbours differ little in width.
Cells cells_divide(Arena *arena, Cells cells, const double *parts);
// The same with as many parts for each.
Cells cells_scaled(Arena *arena, Cells cells, double parts);

json_t *cells_to_json(Cells cells);
// None if they do not fit the axis.
Cells cells_from_json(Arena *arena, const Axis *axis, const json_t *saved);

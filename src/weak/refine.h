// Where a space needs more units.
#pragma once

#include "weak/space.h"

// Something in a field's basis that must be resolved.
typedef struct {
    int field;
    const double *core;
    double importance; // multiplies it
} Witness;

// Sets cells[axis] to about `growth` times the space's in all, most of them where the witnesses are roughest.
void refine_cells(Arena *arena, const Space *space, const Witness *witnesses, int witness_count,
                  double growth, Cells *cells);

// Where a space needs more units.
#pragma once

#include "weak/space.h"

// Sets cells[axis] to about `growth` times the space's in all, most of them where the fields are
// roughest. importance[field] multiplies each field.
void refine_cells(Arena *arena, const Space *space, const double *weights, const double *importance,
                  double growth, Cells *cells);

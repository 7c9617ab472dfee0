// A cost or a limit that acts at one instant on the axis r = 0 gives an adjoint of infinite RMS, against
// which no error can be measured. Times r/R it has a finite one, and is measured so.
#pragma once

#include "grid/raster.h"

// Whether the problem can have such an adjoint, and these samples on a Gauss raster crowd at the axis as one
// does.
bool is_infinite_at_pole(Arena *arena, const Form *form, const Raster *raster, const double *samples);

void weigh_by_radius(const Form *form, const Raster *raster, double *samples);

// Plain loops over arrays, on the widest instructions that the machine has.
#pragma once

#include <stddef.h>

// Within a few units in the last place. `out` may be `in`. Safe inside an OpenMP region.
void vector_tanh(const double *in, double *out, size_t count);

#define KERNELS kernels_portable_double
#define VECTOR_BYTES 16
#define REAL_BYTES 8
#include "kernel/simd/source.h"

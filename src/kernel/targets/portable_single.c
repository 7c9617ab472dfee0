#define KERNELS kernels_portable_single
#define VECTOR_BYTES 16
#define REAL_BYTES 4
#include "kernel/simd/source.h"

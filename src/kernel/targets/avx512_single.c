#ifdef __x86_64__
#define KERNELS kernels_avx512_single
#define VECTOR_BYTES 64
#define REAL_BYTES 4
#include "kernel/simd/source.h"
#endif

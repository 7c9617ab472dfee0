#ifdef __x86_64__
#define KERNELS kernels_avx512_double
#define VECTOR_BYTES 64
#define REAL_BYTES 8
#define SLEEF(name, accuracy) Sleef_##name##d8_##accuracy##avx512f
#include "kernel/simd/source.h"
#endif

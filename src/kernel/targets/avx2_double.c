#ifdef __x86_64__
#define KERNELS kernels_avx2_double
#define VECTOR_BYTES 32
#define REAL_BYTES 8
#define SLEEF(name, accuracy) Sleef_##name##d4_##accuracy##avx2
#include "kernel/simd/source.h"
#endif

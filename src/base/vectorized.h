// Loops outside the kernels that the compiler builds twice, with and without AVX2.
#pragma once

#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define VECTORIZED __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define VECTORIZED
#endif

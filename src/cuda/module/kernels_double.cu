#define KERNELS gpu_kernels_double
#define REAL_BYTES 8
#include "cuda/module/kernels.h"

#define KERNELS gpu_kernels_single
#define REAL_BYTES 4
#include "cuda/module/kernels.h"

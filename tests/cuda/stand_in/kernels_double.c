#include "kernel_language.h"

#include "cuda/module/kernels_double.cu"

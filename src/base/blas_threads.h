// OpenBLAS wakes its threads for products that are too small to repay it.
#pragma once

#include <omp.h>

// Call before a BLAS routine of that many operations. Give what it returns to omp_set_num_threads afterwards.
static inline int blas_threads_fit(double operations) {
    int before = omp_get_max_threads();
    if (operations < 2e7)
        omp_set_num_threads(1);
    return before;
}

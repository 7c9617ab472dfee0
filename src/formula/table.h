// The body of table_value, for kernels to compile in.
#pragma once

#include <math.h>

#include "formula/expr.h"

#ifdef __CUDACC__
#define ON_ANY_DEVICE __host__ __device__
#else
#define ON_ANY_DEVICE
#endif

static inline ON_ANY_DEVICE double table_look_up(const Table *table, double at) {
    int low = 0, high = table->count - 1;
    if (isnan(at))
        return at;
    if (at <= table->at[low])
        return table->values[low];
    if (at >= table->at[high])
        return table->values[high];
    while (high - low > 1) {
        int middle = low + (high - low) / 2;
        if (table->at[middle] <= at)
            low = middle;
        else
            high = middle;
    }
    if (table->hold)
        return table->values[low];
    double fraction = (at - table->at[low]) / (table->at[high] - table->at[low]);
    return table->values[low] + fraction * (table->values[high] - table->values[low]);
}

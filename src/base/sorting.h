// The order of doubles, for qsort and bsearch.
#pragma once

static inline int compare_numbers(const void *a, const void *b) {
    double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

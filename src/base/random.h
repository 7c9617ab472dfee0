// Seeded random numbers (SplitMix64). Start a stream as `Random random = {seed}`.
#pragma once

#include <math.h>
#include <stdint.h>

typedef struct {
    uint64_t state;
} Random;

static inline uint64_t random_bits(Random *random) {
    uint64_t z = (random->state += 0x9e3779b97f4a7c15U);
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
    return z ^ (z >> 31);
}

// In [0, 1).
static inline double random_uniform(Random *random) {
    return (double)(random_bits(random) >> 11) * 0x1p-53;
}

// In 0 .. count - 1.
static inline int random_below(Random *random, int count) {
    return (int)(random_uniform(random) * count);
}

static inline double random_normal(Random *random) {
    double radius = sqrt(-2 * log(1 - random_uniform(random)));
    return radius * cos(2 * M_PI * random_uniform(random));
}

// The vector layer of kernel/simd/lanes.h for a GPU, where each thread has one lane.
#pragma once

#include <math.h>

#if REAL_BYTES == 4
typedef float Real;
#else
typedef double Real;
#endif

#define INLINE static __device__ __forceinline__

typedef Real Lanes;

INLINE Lanes load(const Real *from) {
    return *from;
}

INLINE void store(Real *to, Lanes value) {
    *to = value;
}

INLINE Lanes splat(Real value) {
    return value;
}

INLINE Lanes choose(bool condition, Lanes then, Lanes otherwise) {
    return condition ? then : otherwise;
}

// These take the precision of their argument.
#define magnitude fabs
#define with_sign_of copysign
#define square_root sqrt
#define REAL_ROOT sqrt
#define exp_minus_one expm1
#define hyperbolic_tangent tanh

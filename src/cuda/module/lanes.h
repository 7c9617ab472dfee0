// The vector layer of kernel/simd/lanes.h for a GPU, where each thread has one lane.
#pragma once

#include <math.h>

#if REAL_BYTES == 4
typedef float Real;
#define REAL_MATH(name) name##f
#else
typedef double Real;
#define REAL_MATH(name) name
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

#define magnitude REAL_MATH(fabs)
#define with_sign_of REAL_MATH(copysign)
#define square_root REAL_MATH(sqrt)
#define exp_minus_one REAL_MATH(expm1)
#define hyperbolic_tangent REAL_MATH(tanh)

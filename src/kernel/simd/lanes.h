// The thin vector layer: `Lanes` is VECTOR_BYTES of reals, each of REAL_BYTES, one for each point.
#pragma once

#include <math.h>
#include <stdint.h>

#if REAL_BYTES == 4
typedef float Real;
typedef uint32_t RealBits;
#define REAL_ROOT sqrtf
#else
typedef double Real;
typedef uint64_t RealBits;
#define REAL_ROOT sqrt
#endif

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")

enum { LANES = VECTOR_BYTES / REAL_BYTES };

typedef Real Lanes __attribute__((vector_size(VECTOR_BYTES)));
typedef Real UnalignedLanes __attribute__((vector_size(VECTOR_BYTES), aligned(REAL_BYTES)));
typedef RealBits LaneBits __attribute__((vector_size(VECTOR_BYTES)));
typedef typeof((Lanes){0} < (Lanes){1}) LaneMask;

INLINE Lanes load(const Real *from) {
    return *(const UnalignedLanes *)from;
}

INLINE void store(Real *to, Lanes value) {
    *(UnalignedLanes *)to = value;
}

INLINE Lanes splat(Real value) {
    return value - (Lanes){0};
}

INLINE Lanes choose(LaneMask condition, Lanes then, Lanes otherwise) {
    return (Lanes)((condition & (LaneMask)then) | (~condition & (LaneMask)otherwise));
}

INLINE LaneBits sign_bits(Lanes x) {
    return (LaneBits)x & ((RealBits)1 << (8 * REAL_BYTES - 1));
}

INLINE Lanes magnitude(Lanes x) {
    return (Lanes)((LaneBits)x ^ sign_bits(x));
}

INLINE Lanes with_sign_of(Lanes x, Lanes sign) {
    return (Lanes)((LaneBits)magnitude(x) | sign_bits(sign));
}

INLINE Lanes square_root(Lanes x) {
    Real roots[LANES];
    store(roots, x);
#pragma omp simd
    for (int i = 0; i < LANES; i++)
        roots[i] = REAL_ROOT(roots[i]);
    return load(roots);
}

// e^x - 1 for x <= 0. With x = k ln 2 + r, it is 2^k (e^r - 1) + (2^k - 1), and e^r - 1 is its Taylor series.
// Inlined, it is several times faster than a library call, and activations spend their time here.
INLINE Lanes exp_minus_one(Lanes x) {
    static const double inverse_factorials[] = {
        1.0 / 2,     1.0 / 6,      1.0 / 24,      1.0 / 120,      1.0 / 720,       1.0 / 5040,
        1.0 / 40320, 1.0 / 362880, 1.0 / 3628800, 1.0 / 39916800, 1.0 / 479001600, 1.0 / 6227020800};
    enum {
        TERMS = REAL_BYTES == 4 ? 6 : 12,
        MANTISSA_BITS = REAL_BYTES == 4 ? 23 : 52,
        EXPONENT_BIAS = REAL_BYTES == 4 ? 127 : 1023
    };
    const Real lowest = -40; // e^x is below rounding from here on
    const Real ln2_high = 0.693359375, ln2_low = (Real)-2.121944400546905827679e-4;
    // Adding this rounds to a whole number, and leaves that number's exponent field in the lowest bits.
    const Real rounder = (Real)((RealBits)3 << (MANTISSA_BITS - 1)) + EXPONENT_BIAS;

    x = choose(x < lowest, splat(lowest), x);
    Lanes rounded = x * (Real)M_LOG2E + rounder, k = rounded - rounder;
    Lanes r = x - k * ln2_high - k * ln2_low;
    Lanes square = r * r;
    Lanes even = splat((Real)inverse_factorials[TERMS - 2]), odd = splat((Real)inverse_factorials[TERMS - 1]);
    UNROLLED
    for (int i = TERMS - 4; i >= 0; i -= 2) {
        even = even * square + (Real)inverse_factorials[i];
        odd = odd * square + (Real)inverse_factorials[i + 1];
    }
    Lanes power = (Lanes)((LaneBits)rounded << MANTISSA_BITS);
    return power * ((odd * r + even) * square + r) + (power - 1);
}

INLINE Lanes hyperbolic_tangent(Lanes x) {
    Lanes e = exp_minus_one(-2 * magnitude(x));
    return with_sign_of(e / (e + 2), x);
}

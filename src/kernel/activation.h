// Activations and their derivative channels, for one unit. The CPU and the GPU share these rules: each
// includes its own lanes.h first.
//
// With a = σ(z), slope = σ', bend = σ''/σ' and twist = d bend/da are all functions of a alone:
//     a_i  = slope z_i
//     a_ij = slope (z_ij + bend z_i z_j)
// So a layer is activated in place, and the reverse pass needs no z.
#pragma once

#include "kernel/pass.h"

INLINE Lanes activation_value(Activation activation, Lanes z) {
    switch (activation) {
    case ACTIVATION_TANH: return hyperbolic_tangent(z);
    case ACTIVATION_ELU: return choose(z > 0, z, exp_minus_one(-magnitude(z)));
    case ACTIVATION_RELU: return choose(z < 0, splat(0), z);
    case ACTIVATION_SIGMOID: return (hyperbolic_tangent(z / 2) + 1) / 2;
    default: return z;
    }
}

typedef struct {
    Lanes slope, bend;
    Real twist;
} Shape;

INLINE Shape activation_shape(Activation activation, Lanes a) {
    Lanes zero = splat(0), one = splat(1);
    switch (activation) {
    case ACTIVATION_TANH: return (Shape){1 - a * a, -2 * a, -2};
    case ACTIVATION_ELU: return (Shape){choose(a > 0, one, a + 1), choose(a > 0, zero, one), 0};
    case ACTIVATION_RELU: return (Shape){choose(a > 0, one, zero), zero, 0};
    case ACTIVATION_SIGMOID: return (Shape){a * (1 - a), 1 - 2 * a, -2};
    default: return (Shape){one, zero, 0};
    }
}

// `unit` holds a in channel 0 and the derivatives of z in the others, which become those of a. Channels are
// `step` apart.
INLINE void activate_derivatives(Activation activation, const Pass *pass, Real *unit, size_t step) {
    Shape shape = activation_shape(activation, load(unit));
    for (int s = 0; s < pass->second_count; s++) {
        const SecondChannel *second = &pass->seconds[s];
        Real *channel = unit + (1 + pass->first_count + s) * step;
        Lanes products = splat(0);
        for (int t = 0; t < second->term_count; t++)
            products += load(unit + second->a[t] * step) * load(unit + second->b[t] * step);
        store(channel, shape.slope * (load(channel) + shape.bend * products));
    }
    for (int c = 1; c <= pass->first_count; c++)
        store(unit + c * step, shape.slope * load(unit + c * step));
}

// Turns the cotangents ā of a unit's channels into those of z:
//     z̄_ij = slope ā_ij
//     z̄_i  = slope ā_i + bend Σ ā_ij a_j
//     z̄    = slope ā + bend (Σ ā_i a_i + Σ ā_ij a_ij) + twist Σ ā_ij a_i a_j
INLINE void activate_backward(Activation activation, const Pass *pass, const Real *unit, Real *cotangent,
                              size_t step) {
    Shape shape = activation_shape(activation, load(unit));
    Lanes bent = splat(0), twisted = splat(0);
    for (int c = 1; c <= pass->first_count + pass->second_count; c++) {
        Lanes seed = load(cotangent + c * step);
        bent += seed * load(unit + c * step);
        store(cotangent + c * step, shape.slope * seed);
        if (c <= pass->first_count)
            continue;
        const SecondChannel *second = &pass->seconds[c - 1 - pass->first_count];
        for (int t = 0; t < second->term_count; t++) {
            size_t i = second->a[t] * step, j = second->b[t] * step;
            store(cotangent + i, load(cotangent + i) + shape.bend * seed * load(unit + j));
            store(cotangent + j, load(cotangent + j) + shape.bend * seed * load(unit + i));
            twisted += seed * load(unit + i) * load(unit + j);
        }
    }
    store(cotangent, shape.slope * load(cotangent) + shape.bend * bent + shape.twist * twisted);
}

// From derivatives by a factor's values at one node to those by its weights:
//     jacobian = Σ_order Σ_r z[order][r] dF[order][r]/dweights.
#pragma once

#include "separable/loss_parts.h"

// The orders that are there. A store of Lanes may alias anything, so this is passed by value.
typedef struct {
    int order_count, rank;
    size_t vectors; // in a line of weights
    int slots[ORDER_COUNT];
    const Lanes *bases[ORDER_COUNT], *mix;
} Spreader;

// slots[order] is where that order starts in z, or -1.
static inline Spreader spreader_of(const FactorState *state, const int *slots) {
    Spreader spreader = {0, state->rank, state->factor->basis_count / LANES,
                         .mix = (const Lanes *)state->linear.mix};
    for (size_t order = 0; order < ORDER_COUNT; order++)
        if (slots[order] >= 0) {
            spreader.slots[spreader.order_count] = slots[order];
            spreader.bases[spreader.order_count++] =
                (const Lanes *)state->linear.basis + order * 3 * spreader.vectors;
        }
    return spreader;
}

#define CALL_FOR_ORDERS(loop, count, ...)                                                                    \
    ((count) == 1   ? (loop)(1, __VA_ARGS__)                                                                 \
     : (count) == 2 ? (loop)(2, __VA_ARGS__)                                                                 \
     : (count) == 3 ? (loop)(3, __VA_ARGS__)                                                                 \
                    : (void)0)

// Sets the weights in `lines`, of which `jacobian` is the first, or adds to them.
SPECIALIZED void spread_at_node(int order_count, Spreader spreader, Lines lines, size_t node, const double *z,
                                bool add, double *jacobian) {
    const Lanes none = {0};
    size_t vectors = spreader.vectors, at = node * ORDER_COUNT * 3 * vectors;
    Lanes *out = (Lanes *)jacobian;
    int line = lines.first;
    for (; line < lines.end && line < spreader.rank; line++, out += vectors) {
        double weights[ORDER_COUNT];
        for (int k = 0; k < order_count; k++)
            weights[k] = z[spreader.slots[k] + line];
        for (size_t m = 0; m < vectors; m++) {
            Lanes sum = add ? out[m] : none;
            for (int k = 0; k < order_count; k++)
                sum += weights[k] * spreader.bases[k][at + m];
            out[m] = sum;
        }
    }
    for (size_t m = 0; line < lines.end && m < vectors; m++) {
        Lanes through_unit[ORDER_COUNT] = {0};
        for (int r = 0; r < spreader.rank; r++)
            for (int k = 0; k < order_count; k++)
                through_unit[k] += z[spreader.slots[k] + r] * spreader.mix[r * vectors + m];
        for (int change = line; change < lines.end; change++) {
            Lanes *to = out + (change - line) * vectors + m, sum = add ? *to : none;
            for (int k = 0; k < order_count; k++)
                sum += through_unit[k] * spreader.bases[k][at + (change - spreader.rank + 1) * vectors + m];
            *to = sum;
        }
    }
}

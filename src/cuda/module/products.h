// Matrix products in a team's memory. A thread holds a square of sums, and steps through the depth a square
// at a time, so that eight loads feed 64 multiplications.
#pragma once

typedef struct {
    alignas(16) Real at[QUAD];
} Quad;

typedef struct {
    Quad rows[QUAD];
} Square;

// The rows of a square lie `stride` apart, and the next square along the depth starts `step` further on.
typedef struct {
    const Real *start;
    int stride, step;
    bool transposed;
} Operand;

INLINE Square load_square(Operand operand, int index) {
    Square square;
    UNROLLED
    for (int i = 0; i < QUAD; i++)
        square.rows[i] = *(const Quad *)(operand.start + index * operand.step + i * operand.stride);
    return square;
}

// Σ over `depth` reals, left × right
INLINE Square multiply_squares(Operand left, Operand right, int depth) {
    Square sums = {};
    for (int index = 0; index < depth / QUAD; index++) {
        Square a = load_square(left, index), b = load_square(right, index);
        UNROLLED
        for (int k = 0; k < QUAD; k++) {
            UNROLLED
            for (int i = 0; i < QUAD; i++) {
                UNROLLED
                for (int j = 0; j < QUAD; j++)
                    sums.rows[i].at[j] += (left.transposed ? a.rows[k].at[i] : a.rows[i].at[k]) *
                                          (right.transposed ? b.rows[j].at[k] : b.rows[k].at[j]);
            }
        }
    }
    return sums;
}

INLINE void fetch_quad(Real *to, const Real *from) {
    UNROLLED
    for (int i = 0; i < QUAD; i += 16 / REAL_BYTES)
        FETCH(to + i, from + i, 16);
}
